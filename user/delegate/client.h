/* `picket run` for whoever lacks root's powers: a member of the daemon's group, or a process in a sandbox. */
#pragma once

#include "cli/run_options.h"

/* Whether this run should ask the daemon. Before launch_prepare(). */
bool client_is_wanted(const struct run_options *options);
/*
 * The command's wait status, or a negative errno, logged, if it never started. -EALREADY if the run has to
 * try alone after all: there is no daemon, or it refuses a caller that has root's powers.
 */
int client_run(struct run_options *options, char *const *arguments);
