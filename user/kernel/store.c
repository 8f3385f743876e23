#include "kernel/store.h"

#include <errno.h>

/* Each change is one word, written when all is ready for it, so that a kill at any moment leaves this sound.
 */
struct block {
	uint32_t size; /* with its head; 0 for all the rest of the arena */
	uint32_t len;  /* 0 if it is free */
};

static struct block *block_at(const struct guard *guard, size_t at)
{
	return (struct block *)(guard->images.base + at);
}

static size_t size_at(const struct guard *guard, size_t at)
{
	return block_at(guard, at)->size ?: guard->images.size - at;
}

size_t store_size_of(size_t len)
{
	return STORE_ALIGNMENT + len + (-len % STORE_ALIGNMENT);
}

struct str store_get(const struct guard *guard, uint32_t offset)
{
	if (offset < STORE_ALIGNMENT || offset >= guard->images.size)
		return str_of("");

	const size_t len = block_at(guard, offset - STORE_ALIGNMENT)->len;

	return (struct str){ guard->images.base + offset, MIN(len, guard->images.size - offset) };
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
		if (str_equal(store_get(guard, (uint32_t)at + STORE_ALIGNMENT), bytes)) {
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
	memcpy(guard->images.base + *offset, bytes.data, bytes.len);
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
	const struct str bytes = store_get(guard, image);
	const struct image *header = (const struct image *)bytes.data;

	if (bytes.len < sizeof(*header) || number >= header->rule_count ||
	    header->rules + ((size_t)header->rule_count * sizeof(struct rule_terms)) > bytes.len)
		return NULL;
	return (const struct rule_terms *)(bytes.data + header->rules) + number;
}

const char *store_rule_name(const struct guard *guard, uint32_t image, const struct rule_terms *rule)
{
	const struct str bytes = store_get(guard, image);

	return rule->name < bytes.len && memchr(bytes.data + rule->name, 0, bytes.len - rule->name)
		       ? bytes.data + rule->name
		       : "";
}
