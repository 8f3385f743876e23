#include "kernel/activity.h"

#include <bpf/bpf.h>
#include <picket.skel.h>

enum {
	SEEN_FOLDERS = 8192,
};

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
	const volatile struct act_slot *slot = &guard->bpf->data_acts->act_slots[act_place(sandbox)];
	struct activity activity = { 0 };

	bpf_map_lookup_elem(bpf_map__fd(guard->bpf->maps.activities), &sandbox, &activity);
	for (enum act act = 0; act < ACT_KINDS && slot->sandbox == sandbox; act++)
		activity.acts[act] += slot->acts[act];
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

/* The first release pinned the map itself. */
int activity_prepare(struct guard *guard)
{
	const int holder = bpf_map__fd(guard->bpf->maps.folder_memory);
	const uint32_t only = 0;
	uint32_t id;

	if (!(guard->needs.watched & WATCH_NOVELTY) || bpf_map_lookup_elem(holder, &only, &id) == 0)
		return 0;

	AUTO(close_fd) int map = guard->needs.pinned ? pinned_map(guard->needs.pinned, "seen_folders") : -1;

	if (map < 0)
		map = bpf_map_create(BPF_MAP_TYPE_LRU_HASH, "seen_folders", sizeof(struct folder_key),
				     sizeof(uint8_t), SEEN_FOLDERS, NULL);

	const int err = map < 0 ? map : bpf_map_update_elem(holder, &only, &map, BPF_ANY);

	return err < 0 ? guard_fail(guard, err, "cannot make room for the folders that were seen") : 0;
}
