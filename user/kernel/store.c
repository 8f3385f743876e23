#include "kernel/store.h"

#include "kernel/growth.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

enum {
	RESERVATION = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE,
	PIECES_MOST = 1024,
	PIECE_BYTES_LEAST = 16384,
	RESERVE_BYTES = 256 << 10, /* of a small store: for a proof, and for the names of a run */
};

/* Each change is one word, written when all is ready for it, so that a kill at any moment leaves this sound.
 */
struct block {
	uint32_t size; /* with its head; 0 for all the rest of the arena */
	uint32_t len;  /* 0 if it is free */
};

static size_t piece_size(const struct guard *guard)
{
	const size_t least = MAX((size_t)PIECE_BYTES_LEAST, (size_t)getpagesize());

	return MIN(MAX(guard->store->size / PIECES_MOST, least), guard->store->size);
}

static size_t rounded_up(size_t bytes)
{
	size_t size = ARENA_SLACK;

	while (size < bytes)
		size *= 2;
	return size;
}

/* 0 if it is no map. */
static size_t size_of_map(int map)
{
	struct bpf_map_info info = { 0 };

	return bpf_obj_get_info_by_fd(map, &info, &(uint32_t){ sizeof(info) }) < 0
		       ? 0
		       : info.value_size - ARENA_SLACK;
}

size_t store_choose_size(const struct guard *guard)
{
	const struct guard_needs *needs = &guard->needs;

	if (!needs->pinned)
		return rounded_up(needs->arena_bytes + needs->spare_bytes + STORE_OVERHEAD);
	if (needs->enlarges)
		return rounded_up(needs->arena_bytes);
	growth_recover(needs->pinned);

	AUTO(close_fd) int map = pinned_map(needs->pinned, STORE_PIN);

	return size_of_map(map) ?: rounded_up(needs->arena_bytes);
}

static int use_map(struct store *store, int map, size_t size)
{
	int own = fcntl(map, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	char *base = own < 0 || !size ? MAP_FAILED : mmap(NULL, size, PROT_NONE, RESERVATION, -1, 0);

	if (base == MAP_FAILED) {
		const int err = -errno;

		close_fd(&own);
		return err;
	}
	store->outgrown = (struct str){ store->base, store->size };
	store->base = base;
	store->size = size;
	close_fd(&store->map);
	store->map = own;
	memset(store->is_mapped, 0, PIECES_MOST * sizeof(*store->is_mapped));
	return 0;
}

/* False if the store has moved, and the new map cannot be had. */
static bool follow(const struct guard *guard)
{
	struct store *store = guard->store;

	if (!store->may_move || __atomic_load_n(&guard->state->joined.store, __ATOMIC_ACQUIRE) != STORE_FINAL)
		return true;

	AUTO(close_fd) int map = pinned_map(guard->needs.pinned, STORE_PIN);

	store->may_move = map < 0 || use_map(store, map, size_of_map(map)) < 0;
	return !store->may_move;
}

static void unmap_outgrown(struct store *store)
{
	if (store->outgrown.len)
		munmap((void *)store->outgrown.data, store->outgrown.len);
	store->outgrown.len = 0;
}

void store_unmap(struct guard *guard)
{
	struct store *store = guard->store;

	unmap_outgrown(store);
	if (!memchr(store->is_mapped, true, PIECES_MOST))
		return;
	if (mmap(store->base, store->size, PROT_NONE, RESERVATION | MAP_FIXED, -1, 0) == MAP_FAILED)
		abort();
	memset(store->is_mapped, 0, PIECES_MOST * sizeof(*store->is_mapped));
}

void store_close(struct guard *guard)
{
	struct store *store = guard->store;

	if (!store)
		return;
	unmap_outgrown(store);
	if (store->base)
		munmap(store->base, store->size);
	close_fd(&store->map);
}

static char *bytes_at(const struct guard *guard, size_t at, size_t len)
{
	const size_t size = piece_size(guard);

	for (size_t piece = at / size; guard->store->is_mapped && piece * size < at + len; piece++) {
		if (guard->store->is_mapped[piece])
			continue;
		if (mmap(guard->store->base + piece * size, size, PROT_READ | PROT_WRITE,
			 MAP_SHARED | MAP_FIXED, guard->store->map,
			 (off_t)(piece * size)) == MAP_FAILED) /* for want of memory */
			abort();
		guard->store->is_mapped[piece] = true;
	}
	return guard->store->base + at;
}

static struct block *block_at(const struct guard *guard, size_t at)
{
	return (struct block *)bytes_at(guard, at, sizeof(struct block));
}

static size_t size_at(const struct guard *guard, size_t at)
{
	return block_at(guard, at)->size ?: guard->store->size - at;
}

/* The free space behind the copy joins any at its end. */
static int copy_pinned(const struct guard *guard)
{
	AUTO(close_fd) int map = pinned_map(guard->needs.pinned, STORE_PIN);
	const size_t size = size_of_map(map);
	void *old = size ? mmap(NULL, size, PROT_READ, MAP_SHARED, map, 0) : MAP_FAILED;
	size_t at = 0;

	if (old == MAP_FAILED)
		return -errno;
	memcpy(bytes_at(guard, 0, size), old, size);
	munmap(old, size);
	while (at < size && (block_at(guard, at)->len || at + size_at(guard, at) < size))
		at += size_at(guard, at);
	*block_at(guard, at) = (struct block){ 0 };
	return 0;
}

int store_open(struct guard *guard, int map, size_t size)
{
	const struct guard_needs *needs = &guard->needs;
	struct store *store = NEW(&guard->arena, struct store);

	*store = (struct store){ .map = -1, .is_mapped = NEW_ARRAY(&guard->arena, bool, PIECES_MOST) };
	guard->store = store;
	/* Until programs have been proved, no run can have joined. */
	if (needs->pinned && !needs->enlarges && !guard->state->proved_set)
		guard->state->joined.store = size < needs->arena_bytes_most ? STORE_SMALL : STORE_FINAL;
	store->may_move = !needs->enlarges && guard->state->joined.store != STORE_FINAL;

	const int err = use_map(store, map, size) ?: needs->enlarges ? copy_pinned(guard) : 0;

	return err < 0 ? guard_fail(guard, err, "cannot map the kernel's copy of the rules") : 0;
}

size_t store_size(const struct guard *guard)
{
	follow(guard);
	return guard->store->size;
}

size_t store_limit(const struct guard *guard)
{
	const size_t size = store_size(guard);

	return guard->store->may_move ? MAX(size, rounded_up(guard->needs.arena_bytes_most)) : size;
}

bool store_lacks(const struct guard *guard, size_t bytes)
{
	if (!follow(guard) || !guard->store->may_move)
		return false;
	for (size_t at = 0; at < guard->store->size; at += size_at(guard, at))
		if (!block_at(guard, at)->len && size_at(guard, at) >= bytes + RESERVE_BYTES)
			return false;
	return true;
}

size_t store_size_of(size_t len)
{
	return STORE_ALIGNMENT + len + (-len % STORE_ALIGNMENT);
}

static size_t len_at(const struct guard *guard, uint32_t offset)
{
	follow(guard);
	if (offset < STORE_ALIGNMENT || offset >= guard->store->size)
		return 0;

	const size_t len = block_at(guard, offset - STORE_ALIGNMENT)->len;

	return MIN(len, guard->store->size - offset);
}

struct str store_get(const struct guard *guard, uint32_t offset)
{
	const size_t len = len_at(guard, offset);

	return len ? (struct str){ bytes_at(guard, offset, len), len } : str_of("");
}

/* Makes the end of a free block one of its own, and gives that. */
static size_t split_end(const struct guard *guard, size_t at, size_t size)
{
	const size_t rest = size_at(guard, at) - size;

	if (!rest)
		return at;
	*block_at(guard, at + rest) = (struct block){ (uint32_t)size, 0 };
	__atomic_store_n(&block_at(guard, at)->size, (uint32_t)rest, __ATOMIC_RELEASE);
	return at + rest;
}

/* 0 unless they are stored. */
static uint32_t offset_of(const struct guard *guard, struct str bytes)
{
	for (size_t at = 0; at < guard->store->size; at += size_at(guard, at))
		if (block_at(guard, at)->len == bytes.len &&
		    str_equal(store_get(guard, (uint32_t)at + STORE_ALIGNMENT), bytes))
			return (uint32_t)at + STORE_ALIGNMENT;
	return 0;
}

/* Only the map that the programs in force read may be written, and only while no others are attached. */
static int prepare_to_write(struct guard *guard)
{
	if (guard->store->may_move && guard->state->joined.store > STORE_SMALL) {
		growth_recover(guard->needs.pinned);
		guard_await_runs(guard);
	}
	return follow(guard) && (!guard->store->may_move || guard->state->joined.store == STORE_SMALL)
		       ? 0
		       : guard_fail(guard, 0, "cannot find the kernel's copy of the rules, which has moved");
}

/* In the smallest gap that fits; or with `other`, in the largest. */
int store_put_apart(struct guard *guard, struct str bytes, uint32_t other, uint32_t *offset)
{
	const size_t size = store_size_of(bytes.len);
	size_t best = SIZE_MAX;
	int err = prepare_to_write(guard);

	*offset = !err && bytes.len ? offset_of(guard, bytes) : 0;
	if (err < 0 || !bytes.len || *offset)
		return err;
	if (guard->store->make_room && store_lacks(guard, size)) {
		guard->store->make_room(guard->store->context);
		err = prepare_to_write(guard);
		if (err < 0)
			return err;
	}
	for (size_t at = 0; at < guard->store->size; at += size_at(guard, at)) {
		if (!block_at(guard, at)->len && size_at(guard, at) >= size &&
		    (best == SIZE_MAX || (other ? size_at(guard, at) > size_at(guard, best)
						: size_at(guard, at) < size_at(guard, best))))
			best = at;
	}
	if (best == SIZE_MAX)
		return guard_fail(guard, -ENOSPC,
				  "the rules and profiles do not fit in the %zu KiB of policy_memory",
				  guard->store->size >> 10);
	if (other && best > other)
		best = split_end(guard, best, size);

	struct block *block = block_at(guard, best);

	if (size_at(guard, best) > size)
		*block_at(guard, best + size) = (struct block){ (uint32_t)(size_at(guard, best) - size), 0 };
	__atomic_store_n(&block->size, (uint32_t)size, __ATOMIC_RELEASE);
	*offset = (uint32_t)best + STORE_ALIGNMENT;
	memcpy(bytes_at(guard, *offset, bytes.len), bytes.data, bytes.len);
	__atomic_store_n(&block->len, (uint32_t)bytes.len, __ATOMIC_RELEASE);
	return 0;
}

int store_put(struct guard *guard, struct str bytes, uint32_t *offset)
{
	return store_put_apart(guard, bytes, 0, offset);
}

static int compare_offsets(const void *first, const void *second)
{
	const uint32_t a = *(const uint32_t *)first;
	const uint32_t b = *(const uint32_t *)second;

	return (a > b) - (a < b);
}

static bool is_listed(const offset_list *offsets, uint32_t offset)
{
	return offsets->count &&
	       bsearch(&offset, offsets->items, offsets->count, sizeof(offset), compare_offsets);
}

void store_keep_only(struct guard *guard, offset_list *offsets)
{
	struct block *free_before = NULL;

	if (prepare_to_write(guard) < 0)
		return;
	if (offsets->count)
		qsort(offsets->items, offsets->count, sizeof(*offsets->items), compare_offsets);
	for (size_t at = 0, size; at < guard->store->size; at += size) {
		struct block *block = block_at(guard, at);

		size = size_at(guard, at);
		if (block->len && is_listed(offsets, (uint32_t)at + STORE_ALIGNMENT)) {
			free_before = NULL;
			continue;
		}
		__atomic_store_n(&block->len, 0, __ATOMIC_RELEASE);
		if (free_before)
			__atomic_store_n(&free_before->size, free_before->size + (uint32_t)size,
					 __ATOMIC_RELEASE);
		else
			free_before = block;
	}
}

size_t store_used(const struct guard *guard)
{
	size_t used = 0;

	follow(guard);
	for (size_t at = 0; at < guard->store->size; at += size_at(guard, at))
		used += block_at(guard, at)->len ? size_at(guard, at) : 0;
	return used;
}

const struct rule_terms *store_rule(const struct guard *guard, uint32_t image, uint32_t number)
{
	const size_t len = len_at(guard, image);

	if (len < sizeof(struct image))
		return NULL;

	const struct image *header = (const struct image *)bytes_at(guard, image, sizeof(*header));
	const size_t size = (size_t)header->rule_count * sizeof(struct rule_terms);

	if (number >= header->rule_count || header->rules + size > len)
		return NULL;
	return (const struct rule_terms *)bytes_at(guard, (size_t)image + header->rules, size) + number;
}

const char *store_rule_name(const struct guard *guard, uint32_t image, const struct rule_terms *rule)
{
	const size_t len = len_at(guard, image);

	for (size_t at = rule->name; at < len; at++)
		if (!*bytes_at(guard, image + at, 1))
			return guard->store->base + image + rule->name;
	return "";
}
