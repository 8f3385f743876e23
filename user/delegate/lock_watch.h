/* Bounds how long a supervisor keeps the daemon's lock, even while a file system keeps it from dying. */
#pragma once

#include <sys/types.h>

/* Starts a process that, after that time, kills this one and lifts the flock. Its pid, or a negative errno.
 */
pid_t lock_watch_start(int lock, int timeout_ms);
/* Does nothing unless the pid is positive. */
void lock_watch_stop(const pid_t *watcher);
