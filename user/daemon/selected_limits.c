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

uint16_t applied_limits(const struct profile *profile)
{
	uint16_t limits = 0;

	for (enum limit_kind kind = 0; kind < LIMIT_KINDS; kind++)
		limits |= limit_is_applied(profile, kind) << kind;
	return limits;
}

void lift_limits(uint16_t limits, const char *cgroup)
{
	for (enum limit_kind kind = 0; kind < LIMIT_KINDS; kind++)
		if (limits >> kind & 1 && files[kind])
			cgroup_write(cgroup, files[kind], "max");
	if (limits >> LIMIT_MEMORY & 1)
		cgroup_write(cgroup, "memory.swap.max", "max");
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
