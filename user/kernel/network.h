/* Holds a profile's network in a sandbox, and watches the answers that give rules their names. */
#pragma once

#include "kernel/guard.h"
#include "lang/profile_entries.h"

/*
 * Follows guard_add_sandbox(), and does nothing unless the policy confines or the guard needs names. Returns
 * a negative errno, and sets the guard's `failure`.
 */
int network_guard(struct guard *guard, const struct cgroup *cgroup, const struct network_policy *policy,
		  enum mode mode);
/* For guard_open() and guard_close(). */
void network_choose(struct guard *guard);
void network_close(struct guard *guard);
