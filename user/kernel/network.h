/* Holds a profile's network in a sandbox, and watches the answers that give rules their names. */
#pragma once

#include "event/container.h"
#include "kernel/guard.h"
#include "kernel/network_setting.h"
#include "lang/profile_entries.h"

/* These return a negative errno, and set the guard's `failure`. */
/* Gives the key for a sandbox's terms, or 0 if the policy leaves all open and no rule needs names. */
int network_store(struct guard *guard, const struct network_policy *policy, uint64_t *key);
/* Likewise, with the container's own resolvers, search domains and hosts. */
int network_store_for(struct guard *guard, const struct network_policy *policy,
		      const struct container *container, uint64_t *key);
/* For a policy with all the entries of the one at `*key`. What answers have opened under that stays open. */
int network_store_wider(struct guard *guard, const struct network_policy *policy,
			const struct network_setting *setting, uint64_t *key);
/* The programs find the sandbox of each socket in or below the cgroup, and count in place of
 * those of programs_attach_counters(). */
int network_attach(struct guard *guard, const struct cgroup *cgroup);
/* Before a lone run's sandbox can be raised: what its sockets still hold must not leave when the run ends. */
int network_hold_levels(struct guard *guard, const struct cgroup *cgroup);

struct str network_programs(void);
/* For guard_open() and guard_close(). */
void network_choose(struct guard *guard);
void network_close(struct guard *guard);
