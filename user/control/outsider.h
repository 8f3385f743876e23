/* Tells the operator from the workloads: nobody inside a sandbox may give orders, whatever their user. */
#pragma once

#include "sandbox/cgroup.h"

#include <sys/socket.h>

typedef VEC(uint64_t) sandbox_ids;

/* Whether the daemon or a run knows the process as one of a sandbox that is not among `own`. */
bool has_left_a_sandbox(pid_t pid, const sandbox_ids *own);
/*
 * Whether the cgroup lies in a sandbox of any run or of the daemon, or the process has left one. `top` is the
 * top of the cgroup tree. `processes` is one more map of processes, or -1.
 */
bool is_in_sandbox(const struct cgroup *top, const char *cgroup, pid_t pid, int processes);
/* "uid 0 (pid 7, logged in as uid 1000)", for the log. */
const char *describe_peer(const struct ucred *peer, struct arena *arena);
