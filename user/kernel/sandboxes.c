#include "kernel/sandboxes.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <picket.skel.h>
#include <time.h>

enum {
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

uint32_t terms_slot(const struct guard *guard)
{
	return (uint32_t)(guard->state->generation % TERMS_SLOTS);
}

int sandboxes_add(struct guard *guard, uint64_t id, uint32_t depth, const struct terms *terms)
{
	struct sandbox box = { .id = id, .terms = { *terms, *terms }, .depth = depth };
	struct timespec now = { 0 };

	clock_gettime(CLOCK_BOOTTIME, &now);
	box.started = (uint64_t)(now.tv_sec * INT64_C(1000000000) + now.tv_nsec);
	__atomic_fetch_or(&guard->state->depths, UINT64_C(1) << depth, __ATOMIC_SEQ_CST);

	const int err = bpf_map_update_elem(table_of(guard), &id, &box, BPF_NOEXIST);

	return err < 0 ? guard_fail(guard, err, "cannot add a sandbox") : 0;
}

int sandboxes_read(const struct guard *guard, uint64_t id, struct sandbox *box)
{
	return bpf_map_lookup_elem(table_of(guard), &id, box);
}

static int amend(const struct guard *guard, struct amendment amendment)
{
	LIBBPF_OPTS(bpf_test_run_opts, options, .ctx_in = &amendment, .ctx_size_in = sizeof(amendment));
	const int err = bpf_prog_test_run_opts(bpf_program__fd(guard->bpf->progs.amend), &options);

	return err < 0 ? err : -(int)options.retval;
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

void sandboxes_remove(struct guard *guard, uint64_t id)
{
	bpf_map_delete_elem(table_of(guard), &id);
}

/* A batch goes by buckets. Going by keys would start again whenever the last one had gone. */
sandbox_list sandboxes_list(const struct guard *guard, struct arena *arena)
{
	sandbox_list list = { 0 };
	uint64_t cursor = 0;

	for (int err = 0, batch = 0; !err; batch++) {
		uint64_t ids[SANDBOXES_A_BATCH];
		struct sandbox boxes[SANDBOXES_A_BATCH];
		uint32_t count = SANDBOXES_A_BATCH;

		err = bpf_map_lookup_batch(table_of(guard), batch ? &cursor : NULL, &cursor, ids, boxes,
					   &count, NULL);
		for (uint32_t i = 0; (!err || err == -ENOENT) && i < count; i++)
			VEC_PUSH(arena, &list, boxes[i]);
	}
	return list;
}

struct counters sandboxes_counters(const struct guard *guard, uint64_t id)
{
	struct sandbox box = { 0 };

	sandboxes_read(guard, id, &box);
	return box.counters;
}
