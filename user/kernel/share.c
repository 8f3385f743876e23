#include "kernel/share.h"

#include "kernel/rows.h"

#include <picket.skel.h>

static const struct guard *bounded;
static size_t rows_left[SHARED_TABLES];

void share_impose(const struct guard *guard)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const struct bpf_map *const maps[SHARED_TABLES] = {
		[SHARED_HOMES] = guard->bpf->maps.homes,
		[SHARED_OWN_FILES] = guard->bpf->maps.own_files,
		[SHARED_FENCE_PATHS] = guard->bpf->maps.fence_paths,
	};

	bounded = guard;
	for (enum shared_table table = 0; table < SHARED_TABLES; table++) {
		const size_t half = bpf_map__max_entries(maps[table]) / 2;
		const size_t used = map_keys(maps[table], &arena).count;

		rows_left[table] = half - MIN(half, used);
	}
}

bool share_take(const struct guard *guard, enum shared_table table)
{
	if (guard != bounded)
		return true;
	if (!rows_left[table])
		return false;
	rows_left[table]--;
	return true;
}
