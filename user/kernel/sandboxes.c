#include "kernel/sandboxes.h"

#include "sandbox/clock.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <picket.skel.h>

enum {
	FEW_SANDBOXES = 32,
	SANDBOXES_A_BATCH = 64, /* more than share a bucket of the map */
};

static int table_of(const struct guard *guard)
{
	return bpf_map__fd(guard->bpf->maps.sandboxes);
}

void terms_add(struct terms *terms, size_t place, const struct placed_policy *placed)
{
	terms->images[place] = placed->ref;
	terms->hooked |= placed->policy->hooked;
	terms->watched |= placed->policy->watched;
	terms->enforced |= placed->policy->enforced;
	terms->keeps_environment |= placed->policy->needs_environment;
}

void terms_add_daemons(struct terms *terms, const struct terms *daemons)
{
	terms->images[IMAGE_DAEMON] = daemons->images[IMAGE_RULES];
	terms->owners[1] = daemons->owners[0];
	terms->hooked |= daemons->hooked;
	terms->watched |= daemons->watched;
	terms->enforced |= daemons->enforced;
	terms->keeps_environment |= daemons->keeps_environment;
}

uint32_t terms_slot(const struct guard *guard)
{
	return (uint32_t)(guard->state->generation % TERMS_SLOTS);
}

int sandboxes_add(struct guard *guard, const struct sandbox *model)
{
	struct guard_state *state = guard->state;
	struct sandbox box = *model;
	const bool is_counted = box.kind == SANDBOX_SELECTED || box.kind == SANDBOX_JOINED;

	if (is_counted && state->sandbox_count >= state->sandboxes_most)
		return guard_fail(guard, -EDQUOT, "the daemon has its max_sandboxes, %llu",
				  state->sandboxes_most);
	box.started = box.started ?: boot_nanoseconds();
	if (box.id < HOST_ID)
		__atomic_fetch_or(&state->depths, UINT64_C(1) << box.depth, __ATOMIC_SEQ_CST);
	if (box.id < HOST_ID && box.level)
		state->has_raised = true;
	/* The kernel may end it at once, and a count below 0 would turn every cgroup away. */
	__atomic_fetch_add(&state->sandbox_count, is_counted, __ATOMIC_SEQ_CST);

	const int err = bpf_map_update_elem(table_of(guard), &box.id, &box, BPF_NOEXIST);

	if (err < 0) {
		__atomic_fetch_sub(&state->sandbox_count, is_counted, __ATOMIC_SEQ_CST);
		return guard_fail(guard, err, "cannot add a sandbox");
	}
	/* Without a daemon, threads remember that their cgroup is no sandbox. */
	if (!guard->needs.pinned)
		__atomic_fetch_add(&guard->bpf->data_changes->changes, 1, __ATOMIC_SEQ_CST);
	return 0;
}

int sandboxes_read(const struct guard *guard, uint64_t id, struct sandbox *box)
{
	return bpf_map_lookup_elem(table_of(guard), &id, box);
}

static int amend(const struct guard *guard, struct amendment amendment)
{
	const int result = guard_run(guard, TOOL_AMEND, &amendment, sizeof(amendment));

	return result < 0 ? result : -result;
}

int sandboxes_set_terms(const struct guard *guard, uint64_t id, uint32_t slot, const struct terms *terms)
{
	return amend(guard,
		     (struct amendment){ .sandbox = id, .kind = AMEND_TERMS, .slot = slot, .terms = *terms });
}

int sandboxes_raise(const struct guard *guard, uint64_t id, enum level level)
{
	return amend(guard, (struct amendment){ .sandbox = id, .kind = AMEND_RAISE, .level = level });
}

int sandboxes_lower(const struct guard *guard, uint64_t id, enum level from, enum level to)
{
	return amend(guard,
		     (struct amendment){ .sandbox = id, .kind = AMEND_LOWER, .level = to, .expected = from });
}

void sandboxes_drop_request(const struct guard *guard, uint64_t id)
{
	amend(guard, (struct amendment){ .sandbox = id, .kind = AMEND_DROP_REQUEST });
}

void sandboxes_remove(struct guard *guard, uint64_t id)
{
	struct sandbox box;

	/* The ring goes first: after a kill, only the entry leads to it. */
	if (sandboxes_read(guard, id, &box) == 0 && box.kind == SANDBOX_JOINED)
		bpf_map_delete_elem(bpf_map__fd(guard->bpf->maps.run_rings), &id);
	/* In one step, since the kernel lowers the count for one that ends meanwhile. */
	if (bpf_map_lookup_and_delete_elem(table_of(guard), &id, &box) == 0 && !box.ended &&
	    (box.kind == SANDBOX_SELECTED || box.kind == SANDBOX_JOINED))
		__atomic_fetch_sub(&guard->state->sandbox_count, 1, __ATOMIC_SEQ_CST);
}

sandbox_list sandboxes_list(const struct guard *guard, struct arena *arena)
{
	return sandboxes_list_in(table_of(guard), arena);
}

/* False if there are more. The walk starts again whenever its last key has gone. */
static bool list_few(int table, sandbox_list *list, struct arena *arena)
{
	uint64_t ids[FEW_SANDBOXES];
	size_t count = 0;
	int err = 0;

	while (count < FEW_SANDBOXES &&
	       !(err = bpf_map_get_next_key(table, count ? &ids[count - 1] : NULL, &ids[count])))
		count++;
	if (err != -ENOENT)
		return false;
	for (size_t i = 0; i < count; i++) {
		struct sandbox box;
		size_t first = 0;

		while (ids[first] != ids[i])
			first++;
		err = first == i ? bpf_map_lookup_elem(table, &ids[i], &box) : -ENOENT;
		if (!err)
			VEC_PUSH(arena, list, box);
		else if (err != -ENOENT)
			return false;
	}
	return true;
}

/* A batch pays five times as much for an empty bucket, but needs no call for each entry. */
sandbox_list sandboxes_list_in(int table, struct arena *arena)
{
	sandbox_list list = { 0 };
	uint64_t cursor = 0;

	if (list_few(table, &list, arena))
		return list;
	list.count = 0;
	for (int err = 0, batch = 0; !err; batch++) {
		uint64_t ids[SANDBOXES_A_BATCH];
		struct sandbox boxes[SANDBOXES_A_BATCH];
		uint32_t count = SANDBOXES_A_BATCH;

		err = bpf_map_lookup_batch(table, batch ? &cursor : NULL, &cursor, ids, boxes, &count, NULL);
		/* Only for lack of memory. Whatever were missing from the list would be swept away. */
		if (err < 0 && err != -ENOENT)
			abort();
		for (uint32_t i = 0; i < count; i++)
			VEC_PUSH(arena, &list, boxes[i]);
	}
	return list;
}

int sandboxes_open_read_only(const struct guard *guard)
{
	LIBBPF_OPTS(bpf_get_fd_by_id_opts, options, .open_flags = BPF_F_RDONLY);
	struct bpf_map_info info = { 0 };
	const int err = bpf_obj_get_info_by_fd(table_of(guard), &info, &(uint32_t){ sizeof(info) });

	return err < 0 ? err : bpf_map_get_fd_by_id_opts(info.id, &options);
}
