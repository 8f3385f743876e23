/* What a daemon holds, for tests that see it all given back. */
#pragma once

#include "support/daemon.h"

/* A line for each pinned map, such as "tallies 0", and for "descriptors" and "policy_memory". */
const char *holdings(const struct test_daemon *daemon);
/* The number after `name`, on the first line that starts with it. */
long figure_in(const char *text, const char *name);
/* A figure of /proc/PID/status, such as "VmRSS:". */
long memory_kib(const struct test_daemon *daemon, const char *kind);
