/* Takes the process that a client has made for its command into the sandbox. */
#pragma once

#include "door/caller.h"

/*
 * Moves it there if it is the caller's own child, and can gain no privilege: a user's rules must never judge,
 * or record, a set-user-ID program. Gives a pidfd, or a negative errno, logged. After that the cgroup has to
 * be killed.
 */
int parked_admit(const struct caller *caller, const struct cgroup *cgroup, pid_t pid);
