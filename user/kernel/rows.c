#include "kernel/rows.h"

#include "base/table.h"
#include "bpf/activity_abi.h"
#include "bpf/net_abi.h"
#include "kernel/containers.h"
#include "kernel/sandboxes.h"
#include "kernel/store.h"

#include <bpf/bpf.h>
#include <network.skel.h>
#include <picket.skel.h>

/* If the last key has gone, the kernel starts again, so a key that was seen is passed over. */
struct keys_of_map map_keys(const struct bpf_map *map, struct arena *arena)
{
	AUTO(arena_free) struct arena work = { 0 };
	AUTO(buf_free) struct buf keys = { 0 };
	const size_t size = bpf_map__key_size(map);
	const size_t steps_most = (size_t)4 * bpf_map__max_entries(map);
	char *key = arena_alloc(&work, 1, size);
	struct table seen = { 0 };

	for (size_t step = 0;
	     step < steps_most && bpf_map_get_next_key(bpf_map__fd(map), step ? key : NULL, key) == 0;
	     step++) {
		void **slot = table_slot(&work, &seen, (struct str){ key, size });

		if (!*slot)
			buf_add(&keys, key, size);
		*slot = key;
	}
	return (struct keys_of_map){ arena_copy(arena, buf_str(&keys).data, keys.len), seen.count };
}

static uint64_t sandbox_at(const void *row)
{
	uint64_t id;

	memcpy(&id, row, sizeof(id));
	return id;
}

static int compare_rows(const void *a, const void *b)
{
	return (sandbox_at(a) > sandbox_at(b)) - (sandbox_at(a) < sandbox_at(b));
}

void rows_sort(void *rows, size_t count, size_t size)
{
	if (count)
		qsort(rows, count, size, compare_rows);
}

size_t rows_find(const void *rows, size_t count, size_t size, uint64_t sandbox)
{
	size_t low = 0;

	for (size_t high = count; low < high;) {
		const size_t middle = (low + high) / 2;

		if (sandbox_at((const char *)rows + (middle * size)) < sandbox)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct references {
	struct arena arena;
	struct table sandboxes, networks, owners, short_owners;
	offset_list offsets;
};

static void note(struct references *live, struct table *table, struct str key)
{
	*table_slot(&live->arena, table, key) = live;
}

static void note_terms(struct references *live, const struct terms *terms)
{
	for (size_t i = 0; i < SANDBOX_IMAGES; i++) {
		VEC_PUSH(&live->arena, &live->offsets, terms->images[i].image);
		VEC_PUSH(&live->arena, &live->offsets, terms->images[i].binding);
	}
	for (size_t i = 0; i < TERMS_OWNERS; i++) {
		const uint32_t low = (uint32_t)terms->owners[i];

		note(live, &live->owners, KEY_OF(terms->owners[i]));
		note(live, &live->short_owners, KEY_OF(low));
	}
	VEC_PUSH(&live->arena, &live->offsets, terms->sockets);
	note(live, &live->networks, KEY_OF(terms->network));
}

static void note_policy(struct references *live, const struct guard *guard)
{
	const uint32_t slot = terms_slot(guard);
	const struct str bytes = store_get(guard, guard->state->selections[slot]);
	const struct selection *selection = (const struct selection *)bytes.data;
	const struct terms pending = containers_pending(guard, slot);

	VEC_PUSH(&live->arena, &live->offsets, guard->state->selections[slot]);
	VEC_PUSH(&live->arena, &live->offsets, guard->proof_image);
	note_terms(live, &guard->state->daemon_terms[slot]);
	note_terms(live, &pending);
	for (size_t i = 0; bytes.len && i < selection->count; i++)
		note_terms(live, &selection->terms[i]);
}

/* A map whose keys say, in `size` bytes at `at`, whose they are. */
struct owned_map {
	const struct bpf_map *map;
	const struct table *owners;
	size_t at, size;
};

/* `holders` were read before the sandboxes were listed. */
static void free_act_slots(struct act_slot *slots, const uint64_t *holders, const struct references *live)
{
	for (size_t i = 0; i < ACT_SLOTS; i++) {
		if (!holders[i] || table_get(&live->sandboxes, KEY_OF(holders[i])))
			continue;
		memset(slots[i].acts, 0, sizeof(slots[i].acts));
		__atomic_store_n(&slots[i].sandbox, 0, __ATOMIC_RELEASE);
	}
}

void rows_sweep(struct guard *guard)
{
	struct references live = { 0 };
	const struct picket_bpf *first = guard->bpf;
	const struct network_bpf *network = guard->network ?: &(struct network_bpf){ 0 };
	const size_t word = sizeof(uint64_t);
	/* A policy's own entry goes before its rows, so that it never stands without them. */
	const struct owned_map maps[] = {
		{ first->maps.tallies, &live.sandboxes, 0, word },
		{ first->maps.requests, &live.sandboxes, 0, word },
		{ first->maps.activities, &live.sandboxes, 0, word },
		{ first->maps.call_counts, &live.sandboxes, 0, word },
		{ first->maps.address_names, &live.sandboxes, 0, word },
		{ first->maps.homes, &live.owners, 0, word },
		{ first->maps.own_files, &live.owners, 0, word },
		{ backend_uses_hooks(guard->backend) ? NULL : first->maps.fence_paths, &live.short_owners,
		  offsetof(struct fence_path, owner), sizeof(uint32_t) },
		{ network->maps.net_questions, &live.sandboxes, 0, word },
		{ network->maps.net_grants, &live.sandboxes, 0, word },
		{ network->maps.net_flows, &live.sandboxes, 0, word },
		{ network->maps.net_policies, &live.networks, 0, word },
		{ network->maps.net_names, &live.networks, 0, word },
		{ network->maps.net_ranges, &live.networks, offsetof(struct net_range_key, policy), word },
	};
	struct keys_of_map keys[ARRAY_SIZE(maps)];

	/* The keys come first: the sandbox of each was there before it. */
	for (size_t i = 0; i < ARRAY_SIZE(maps); i++)
		keys[i] = maps[i].map ? map_keys(maps[i].map, &live.arena) : (struct keys_of_map){ 0 };

	struct act_slot *slots = guard->bpf->data_acts->act_slots;
	uint64_t *holders = NEW_ARRAY(&live.arena, uint64_t, ACT_SLOTS);

	for (size_t i = 0; i < ACT_SLOTS; i++)
		holders[i] = slots[i].sandbox;

	const sandbox_list boxes = sandboxes_list(guard, &live.arena);

	VEC_EACH(box, &boxes) {
		note(&live, &live.sandboxes, KEY_OF(box->id));
		note_terms(&live, &box->terms[terms_slot(guard)]);
		VEC_PUSH(&live.arena, &live.offsets, box->identity);
	}
	note_policy(&live, guard);
	guard_await_runs(guard);
	for (size_t i = 0; i < ARRAY_SIZE(maps); i++) {
		for (size_t row = 0; row < keys[i].count; row++) {
			const char *key =
				(const char *)keys[i].items + (row * bpf_map__key_size(maps[i].map));

			if (!table_get(maps[i].owners, (struct str){ key + maps[i].at, maps[i].size }))
				bpf_map_delete_elem(bpf_map__fd(maps[i].map), key);
		}
	}
	free_act_slots(slots, holders, &live);
	store_keep_only(guard, &live.offsets);
	arena_free(&live.arena);
}
