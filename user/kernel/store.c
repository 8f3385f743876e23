#include "kernel/store.h"

#include <errno.h>
#include <sys/mman.h>

enum {
	RESERVATION = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE,
	PIECES_MOST = 1024,
	PIECE_BYTES_LEAST = 65536, /* a whole number of pages on any machine */
};

/* Each change is one word, written when all is ready for it, so that a kill at any moment leaves this sound.
 */
struct block {
	uint32_t size; /* with its head; 0 for all the rest of the arena */
	uint32_t len;  /* 0 if it is free */
};

static size_t piece_size(const struct guard *guard)
{
	return MIN(MAX(guard->images.size / PIECES_MOST, (size_t)PIECE_BYTES_LEAST), guard->images.size);
}

int store_open(struct guard *guard, int map, size_t size)
{
	char *base = mmap(NULL, size, PROT_NONE, RESERVATION, -1, 0);

	if (base == MAP_FAILED)
		return guard_fail(guard, -errno, "cannot map the kernel's copy of the rules");
	guard->images.base = base;
	guard->images.size = size;
	guard->images.map = map;
	guard->images.is_mapped = NEW_ARRAY(&guard->arena, bool, PIECES_MOST);
	return 0;
}

void store_unmap(struct guard *guard)
{
	if (mmap(guard->images.base, guard->images.size, PROT_NONE, RESERVATION | MAP_FIXED, -1, 0) ==
	    MAP_FAILED)
		abort();
	memset(guard->images.is_mapped, 0, PIECES_MOST * sizeof(*guard->images.is_mapped));
}

static char *bytes_at(const struct guard *guard, size_t at, size_t len)
{
	const size_t size = piece_size(guard);

	for (size_t piece = at / size; guard->images.is_mapped && piece * size < at + len; piece++) {
		if (guard->images.is_mapped[piece])
			continue;
		if (mmap(guard->images.base + piece * size, size, PROT_READ | PROT_WRITE,
			 MAP_SHARED | MAP_FIXED, guard->images.map,
			 (off_t)(piece * size)) == MAP_FAILED) /* for want of memory */
			abort();
		guard->images.is_mapped[piece] = true;
	}
	return guard->images.base + at;
}

static struct block *block_at(const struct guard *guard, size_t at)
{
	return (struct block *)bytes_at(guard, at, sizeof(struct block));
}

static size_t size_at(const struct guard *guard, size_t at)
{
	return block_at(guard, at)->size ?: guard->images.size - at;
}

size_t store_size_of(size_t len)
{
	return STORE_ALIGNMENT + len + (-len % STORE_ALIGNMENT);
}

static size_t len_at(const struct guard *guard, uint32_t offset)
{
	if (offset < STORE_ALIGNMENT || offset >= guard->images.size)
		return 0;

	const size_t len = block_at(guard, offset - STORE_ALIGNMENT)->len;

	return MIN(len, guard->images.size - offset);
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

/* In the smallest gap that fits; or with `other`, in the largest. */
int store_put_apart(struct guard *guard, struct str bytes, uint32_t other, uint32_t *offset)
{
	const size_t size = store_size_of(bytes.len);
	size_t best = SIZE_MAX;

	*offset = 0;
	if (!bytes.len)
		return 0;
	for (size_t at = 0; at < guard->images.size; at += size_at(guard, at)) {
		if (block_at(guard, at)->len == bytes.len &&
		    str_equal(store_get(guard, (uint32_t)at + STORE_ALIGNMENT), bytes)) {
			*offset = (uint32_t)at + STORE_ALIGNMENT;
			return 0;
		}
		if (!block_at(guard, at)->len && size_at(guard, at) >= size &&
		    (best == SIZE_MAX || (other ? size_at(guard, at) > size_at(guard, best)
						: size_at(guard, at) < size_at(guard, best))))
			best = at;
	}
	if (best == SIZE_MAX)
		return guard_fail(guard, -ENOSPC,
				  "the rules and profiles do not fit in the %zu KiB of policy_memory",
				  guard->images.size >> 10);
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

	if (offsets->count)
		qsort(offsets->items, offsets->count, sizeof(*offsets->items), compare_offsets);
	for (size_t at = 0, size; at < guard->images.size; at += size) {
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

	for (size_t at = 0; at < guard->images.size; at += size_at(guard, at))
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
			return guard->images.base + image + rule->name;
	return "";
}
