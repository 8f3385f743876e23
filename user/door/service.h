/*
 * Has systemd start a supervisor. A child of the daemon's would be killed with its unit, and could never shed
 * that unit's filters and its bounds on capabilities.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Whether this process is one that the machine's systemd has started. */
bool service_is_own(void);
/* Queues a transient service that runs picket with `input` as stdin. `caller` is for its name. 0 or a
 * negative errno. */
int service_start(const char *command, int input, uid_t caller);
