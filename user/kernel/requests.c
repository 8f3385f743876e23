#include "kernel/requests.h"

#include "kernel/rows.h"
#include "kernel/sandboxes.h"
#include "sandbox/clock.h"

#include <bpf/bpf.h>
#include <picket.skel.h>

#define KEPT_NANOSECONDS (UINT64_C(3600) * 1000000000)

static int map_of(const struct guard *guard)
{
	return bpf_map__fd(guard->bpf->maps.requests);
}

request_list requests_list(const struct guard *guard, struct arena *arena)
{
	const struct keys_of_map keys = map_keys(guard->bpf->maps.requests, arena);
	request_list list = { 0 };

	for (size_t i = 0; i < keys.count; i++) {
		struct request_row row = { .key = ((const struct request_key *)keys.items)[i] };

		if (bpf_map_lookup_elem(map_of(guard), &row.key, &row.request) == 0)
			VEC_PUSH(arena, &list, row);
	}
	rows_sort(list.items, list.count, sizeof(*list.items));
	return list;
}

request_list requests_within(const request_list *list, uint64_t sandbox)
{
	const size_t first = rows_find(list->items, list->count, sizeof(*list->items), sandbox);
	const size_t end = rows_find(list->items, list->count, sizeof(*list->items), sandbox + 1);

	return (request_list){ .items = first < end ? list->items + first : NULL, .count = end - first };
}

int requests_grant(const struct guard *guard, const struct request_row *row, uint64_t milliseconds)
{
	struct request_state request = row->request;

	request.granted = boot_nanoseconds() + (milliseconds * 1000000);
	return bpf_map_update_elem(map_of(guard), &row->key, &request, BPF_EXIST);
}

void requests_expire(const struct guard *guard)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const request_list list = requests_list(guard, &arena);
	const uint64_t now = boot_nanoseconds();

	VEC_EACH(row, &list)
		if (row->request.granted < now && row->request.asked + KEPT_NANOSECONDS < now &&
		    bpf_map_delete_elem(map_of(guard), &row->key) == 0)
			sandboxes_drop_request(guard, row->key.sandbox);
}
