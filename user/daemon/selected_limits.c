#include "daemon/selected_limits.h"

#include "base/log.h"
#include "sandbox/cgroup.h"

#include <inttypes.h>

enum {
	CPU_PERIOD_US = 100000,
};

static const char *const files[LIMIT_KINDS] = {
	[LIMIT_MEMORY] = "memory.max", [LIMIT_CPUS] = "cpu.max", [LIMIT_PIDS] = "pids.max"
};

bool limit_is_applied(const struct profile *profile, enum limit_kind kind)
{
	return files[kind] && profile->limits[kind].amount && !profile->limits[kind].origin.is_builtin;
}

bool has_applied_limits(const struct profile *profile)
{
	for (enum limit_kind kind = 0; kind < LIMIT_KINDS; kind++)
		if (limit_is_applied(profile, kind))
			return true;
	return false;
}

void apply_limits(const struct profile *profile, const char *cgroup)
{
	AUTO(arena_free) struct arena arena = { 0 };

	for (enum limit_kind kind = 0; kind < LIMIT_KINDS; kind++) {
		if (!limit_is_applied(profile, kind))
			continue;

		const uint64_t amount = profile->limits[kind].amount;
		const char *text = kind == LIMIT_CPUS
					   ? arena_printf(&arena, "%" PRIu64 " %d",
							  amount * CPU_PERIOD_US / 1000, CPU_PERIOD_US)
					   : arena_printf(&arena, "%" PRIu64, amount);
		const int err = cgroup_write(cgroup, files[kind], text);

		if (err < 0)
			log_errno(err, "limits.%s does not hold in %s: cannot write %s", limit_key(kind),
				  cgroup, files[kind]);
		else if (kind == LIMIT_MEMORY)
			cgroup_write(cgroup, "memory.swap.max",
				     "0"); /* The limit includes swap, if there is any. */
	}
}
