/* Holds the baseline on the hook backends. On the others these do nothing. */
#pragma once

#include "kernel/guard.h"

/* Before loading: turns on the programs that the refused items need. */
int baseline_choose(struct guard *guard);
/*
 * Makes these files and folders picket's, with /run/picket. Each folder and link on the way to one must then
 * keep its name. What is neither a file nor a folder, such as /dev/null or a pipe, is left out.
 */
int baseline_protect(struct guard *guard, const char *const *paths, size_t count);
/* For a daemon, before it attaches: an earlier release did not set the bits of its own files. */
void baseline_adopt_files(const struct guard *guard);
/* Whether a real path is one of those, or lies below one. */
bool paths_cover(const char *const *paths, size_t count, const char *path);
