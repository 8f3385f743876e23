/* `picket run` for whoever lacks root's powers: a member of the daemon's group, or a process in a sandbox. */
#pragma once

#include "cli/run_options.h"

/* Whether this run should ask the daemon. Before launch_prepare(). */
bool client_is_wanted(const struct run_options *options);
/*
 * The command's wait status, or a negative errno, logged, if it never started. -EALREADY, without a word, if
 * the caller is root and has to do it alone after all.
 */
int client_run(struct run_options *options, char *const *arguments);
