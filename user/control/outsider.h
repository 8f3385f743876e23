/* Tells the operator from the workloads: nobody inside a sandbox may give orders, whatever their user. */
#pragma once

#include "sandbox/cgroup.h"

/*
 * Whether the cgroup lies in a sandbox of any run or of the daemon, or the process has left one. `top` is the
 * top of the cgroup tree. `processes` is one more map of processes, or -1.
 */
bool is_in_sandbox(const struct cgroup *top, const char *cgroup, pid_t pid, int processes);
