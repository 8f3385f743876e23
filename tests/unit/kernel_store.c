/* The store, against a model that is only a list of what it should hold. */
#include "kernel/store.h"
#include "support/generate_dice.h"
#include "support/lane.h"

#include <bpf/libbpf.h>
#include <criterion/criterion.h>
#include <errno.h>
#include <picket.skel.h>

enum {
	ROOM = 16384,
	STEPS = 400,
	FILLS = 4, /* few, so that the same bytes come again */
};

struct kept {
	uint32_t offset, len;
	uint8_t fill;
};

struct trial {
	uint64_t seed;
	struct dice dice;
	struct guard guard;
	struct kept entries[ROOM / STORE_ALIGNMENT]; /* by offset */
	size_t count;
	size_t shared, refused, freed;
};

/* Only the last byte tells the fills apart, and the others could pass for a block's head. */
static struct str bytes_of(struct kept entry)
{
	static char bytes[2 * ROOM];

	memset(bytes, STORE_ALIGNMENT, entry.len);
	if (entry.len)
		bytes[entry.len - 1] = (char)entry.fill;
	return (struct str){ bytes, entry.len };
}

static size_t size_of(struct kept entry)
{
	return STORE_ALIGNMENT * (1 + (((size_t)entry.len + STORE_ALIGNMENT - 1) / STORE_ALIGNMENT));
}

static size_t start_of(const struct trial *trial, size_t place)
{
	return place < trial->count ? trial->entries[place].offset - STORE_ALIGNMENT : ROOM;
}

static size_t end_before(const struct trial *trial, size_t place)
{
	return place ? start_of(trial, place - 1) + size_of(trial->entries[place - 1]) : 0;
}

static size_t widest_gap(const struct trial *trial)
{
	size_t widest = 0;

	for (size_t place = 0; place <= trial->count; place++)
		widest = MAX(widest, start_of(trial, place) - end_before(trial, place));
	return widest;
}

static uint32_t any_length(struct trial *trial)
{
	struct dice *dice = &trial->dice;
	const size_t gap = widest_gap(trial);

	if (gap > STORE_ALIGNMENT && one_in(dice, 16))
		return (uint32_t)(gap - STORE_ALIGNMENT + roll(dice, 2)); /* just fits, or just does not */
	if (one_in(dice, 2))
		return (uint32_t)((roll(dice, 4) * STORE_ALIGNMENT) + roll(dice, 2));
	return (uint32_t)roll(dice, one_in(dice, 16) ? 2 * ROOM : ROOM / 16);
}

static const struct kept *equal_entry(const struct trial *trial, struct kept entry)
{
	for (size_t place = 0; place < trial->count; place++)
		if (trial->entries[place].len == entry.len && trial->entries[place].fill == entry.fill)
			return &trial->entries[place];
	return NULL;
}

static void add_entry(struct trial *trial, struct kept entry)
{
	size_t place = trial->count++;

	for (; place && trial->entries[place - 1].offset > entry.offset; place--)
		trial->entries[place] = trial->entries[place - 1];
	trial->entries[place] = entry;
}

static void put(struct trial *trial)
{
	struct kept entry = { .len = any_length(trial), .fill = (uint8_t)roll(&trial->dice, FILLS) };
	const struct kept *equal = equal_entry(trial, entry);
	const bool fits = equal || !entry.len || size_of(entry) <= widest_gap(trial);

	trial->guard.failure = NULL;
	cr_assert_eq(store_put(&trial->guard, bytes_of(entry), &entry.offset), fits ? 0 : -ENOSPC,
		     "seed %lu: %u bytes, and a gap of %zu", trial->seed, entry.len, widest_gap(trial));
	cr_assert_eq(!trial->guard.failure, fits);
	if (equal || !fits || !entry.len)
		cr_assert_eq(entry.offset, equal ? equal->offset : 0, "seed %lu", trial->seed);
	else
		add_entry(trial, entry);
	trial->shared += equal != NULL;
	trial->refused += !fits;
}

/* Callers list offsets in any order, more than once, and 0 for what they lack. */
static void keep_some(struct trial *trial)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const size_t odds = 1 + roll(&trial->dice, 4);
	offset_list offsets = { 0 };
	size_t kept = 0;

	for (size_t place = 0; place < trial->count; place++)
		if (!one_in(&trial->dice, odds))
			trial->entries[kept++] = trial->entries[place];
	trial->freed += trial->count - kept;
	trial->count = kept;
	for (size_t place = kept; place-- > 0;) {
		VEC_PUSH(&arena, &offsets, trial->entries[place].offset);
		VEC_PUSH(&arena, &offsets,
			 one_in(&trial->dice, 2) ? 0 : trial->entries[roll(&trial->dice, kept)].offset);
	}
	store_keep_only(&trial->guard, &offsets);
}

static void compare(const struct trial *trial)
{
	size_t used = 0;
	bool agrees = true;

	for (size_t place = 0; place < trial->count; place++) {
		const struct kept entry = trial->entries[place];

		agrees &= entry.offset % STORE_ALIGNMENT == 0 &&
			  end_before(trial, place + 1) <= start_of(trial, place + 1) &&
			  str_equal(store_get(&trial->guard, entry.offset), bytes_of(entry));
		used += size_of(entry);
	}
	cr_assert(agrees, "seed %lu: an entry is misplaced or changed", trial->seed);
	cr_assert_eq(store_used(&trial->guard), used, "seed %lu", trial->seed);
}

Test(store, holds_what_a_plain_list_does)
{
	/* It is never loaded, so waiting for its programs returns at once. */
	struct picket_bpf *unloaded = picket_bpf__open();
	size_t shared = 0;
	size_t refused = 0;
	size_t freed = 0;

	cr_assert(unloaded);
	for (uint64_t seed = 1; seed <= counted(2000); seed++) {
		AUTO(free_text) char *memory = calloc(1, ROOM);
		struct store store = { .base = memory, .size = ROOM };
		struct trial trial = { .seed = seed,
				       .dice = { seed },
				       .guard = { .bpf = unloaded, .store = &store } };

		for (int step = 0; step < STEPS; step++) {
			if (one_in(&trial.dice, 24))
				keep_some(&trial);
			else
				put(&trial);
			compare(&trial);
		}

		uint32_t offset;

		store_keep_only(&trial.guard, &(offset_list){ 0 });
		cr_assert_eq(store_put(&trial.guard, bytes_of((struct kept){ .len = ROOM - STORE_ALIGNMENT }),
				       &offset),
			     0, "seed %lu: the free blocks were not joined", seed);
		arena_free(&trial.guard.arena);
		shared += trial.shared;
		refused += trial.refused;
		freed += trial.freed;
	}
	cr_assert(shared && refused && freed, "%zu shared, %zu refused, %zu freed", shared, refused, freed);
	picket_bpf__destroy(unloaded);
}
