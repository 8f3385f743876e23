/* Job control: the caller's shell sees only picket, which must look and act as the command would. */
#pragma once

#include "sandbox/companion.h"

/*
 * A command such as timeout(1) makes itself a group leader, which changes nothing when it leads the job
 * already. Under picket it lands in the background instead. If that happened while picket's job has the
 * terminal, this gives the terminal to the command's group, continues that group, and returns true.
 */
bool job_lend_terminal(pid_t command);
/* After the command ended: takes the terminal back if its group still has it. */
void job_reclaim_terminal(pid_t command);
/* The command was stopped by `stop_signal`: stops picket alike, until one of the two is continued. */
void job_follow_stop(pid_t command, int stop_signal, const struct companion *guardian);
