/* A transient scope of systemd's for this process, whose cgroup systemd delegates and leaves alone. */
#pragma once

#include "sandbox/cgroup.h"

/* Whether this path, as in /proc/PID/cgroup, is that of a scope with nothing but slices above it. */
bool unit_scope_is_plain(const char *path);
/* Whether a limit or a weight is set in this folder of a cgroup. Its number of tasks does not count. */
bool unit_scope_has_limits(const char *folder);

/* Whether systemd runs, and the caller is root and in a plain scope. Then `own` is that cgroup, and `top` the
 * root. */
bool unit_scope_find(struct cgroup *top, struct cgroup *own);
/*
 * Moves the caller from `own` to a new scope in the same slice, which stops when `own` is stopped. It stays
 * if `own` confines it in any way, or is delegated. Logs a failure, after which the caller can go on where it
 * is.
 */
void unit_scope_take(const struct cgroup *top, const struct cgroup *own);
