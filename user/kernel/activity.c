#include "kernel/activity.h"

#include "kernel/network.h"

#include <bpf/bpf.h>
#include <picket.skel.h>

const char *act_name(enum act act)
{
	static const char *const names[ACT_KINDS] = {
		[ACT_READ] = "reads",	      [ACT_WRITE] = "writes",	  [ACT_DELETION] = "deletions",
		[ACT_PROCESS] = "forks",      [ACT_PROGRAM] = "programs", [ACT_CONNECTION] = "connections",
		[ACT_DATAGRAM] = "datagrams",
	};

	return names[act];
}

struct activity activity_read(const struct guard *guard, uint64_t sandbox)
{
	struct activity activity = { 0 };

	bpf_map_lookup_elem(bpf_map__fd(guard->bpf->maps.activities), &sandbox, &activity);
	network_add_contacts(guard, sandbox, &activity);
	return activity;
}

bool activity_read_calls(const struct guard *guard, uint64_t sandbox, struct call_counts *counts)
{
	return bpf_map_lookup_elem(bpf_map__fd(guard->bpf->maps.call_counts), &sandbox, counts) == 0;
}

uint64_t call_counts_sum(const struct call_counts *counts)
{
	uint64_t sum = 0;

	for (size_t table = 0; table < COUNTED_TABLES; table++)
		for (size_t number = 0; number < CALL_NUMBERS; number++)
			sum += counts->of[table][number];
	return sum;
}
