#include "base/arena.h"

#include <stdalign.h>
#include <stdio.h>

/* The header comes with the sanitizers' runtime, which a plain build does not need. */
#if __has_feature(address_sanitizer)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(address, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(address, size) ((void)0)
#endif

enum {
	FIRST_BLOCK = 4096,
	LARGEST_BLOCK = 256 * 1024,
};

struct arena_block {
	struct arena_block *next;
	size_t used, room;
	alignas(max_align_t) char data[];
};

static _Noreturn void out_of_memory(void)
{
	fputs("picket: out of memory\n", stderr);
	abort();
}

void *must_realloc(void *old, size_t count, size_t size)
{
	void *memory = reallocarray(old, count ? count : 1, size ? size : 1);

	if (!memory)
		out_of_memory();
	return memory;
}

static struct arena_block *add_block(struct arena *arena, size_t needed)
{
	const size_t usual = MIN(MAX(arena->size, (size_t)FIRST_BLOCK), (size_t)LARGEST_BLOCK);
	const size_t room = MAX(needed, usual);
	struct arena_block *block = must_realloc(NULL, 1, sizeof(*block) + room);
	/* A block for one large object goes behind the current one, whose rest stays in use. */
	struct arena_block **link = needed > usual && arena->blocks ? &arena->blocks->next : &arena->blocks;

	*block = (struct arena_block){ .next = *link, .room = room };
	*link = block;
	ASAN_POISON_MEMORY_REGION(block->data, room);
	return block;
}

static size_t bytes_of(size_t count, size_t size)
{
	size_t bytes;

	if (__builtin_mul_overflow(count, size, &bytes) || bytes > (size_t)1 << 40)
		out_of_memory();
	return bytes;
}

static inline char *take(struct arena *arena, size_t bytes)
{
	struct arena_block *block = arena->blocks;
	const size_t padded = (bytes + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);

	if (!block || block->room - block->used < padded)
		block = add_block(arena, padded);

	char *memory = block->data + block->used;

	block->used += padded;
	arena->size += padded;
	ASAN_UNPOISON_MEMORY_REGION(memory, bytes);
	return memory;
}

void *arena_alloc(struct arena *arena, size_t count, size_t size)
{
	const size_t bytes = bytes_of(count, size);

	return memset(take(arena, bytes), 0, bytes);
}

void *arena_copy(struct arena *arena, const void *data, size_t size)
{
	char *copy = take(arena, bytes_of(1, size) + 1);

	copy[size] = 0;
	return size ? memcpy(copy, data, size) : copy;
}

struct str arena_str(struct arena *arena, struct str text)
{
	return (struct str){ arena_copy(arena, text.data, text.len), text.len };
}

char *arena_vprintf(struct arena *arena, const char *format, va_list args)
{
	char usual[512];
	va_list again;

	va_copy(again, args);

	const int len = vsnprintf(usual, sizeof(usual), format, args);

	if (len < 0)
		out_of_memory();

	char *text = take(arena, (size_t)len + 1);

	if ((size_t)len < sizeof(usual))
		memcpy(text, usual, (size_t)len + 1);
	else
		(void)vsnprintf(text, (size_t)len + 1, format, again);
	va_end(again);
	return text;
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	char *text = arena_vprintf(arena, format, args);
	va_end(args);
	return text;
}

void arena_free(struct arena *arena)
{
	while (arena->blocks) {
		struct arena_block *block = arena->blocks;

		arena->blocks = block->next;
		free(block);
	}
	arena->size = 0;
}

/* Apart, so that a push that finds room saves no registers. */
static __attribute__((noinline)) void *enlarge(struct arena *arena, void *items, size_t count, size_t *room,
					       size_t size)
{
	*room = MAX(count * 2, (size_t)4);

	const size_t bytes = bytes_of(*room, size);
	const size_t kept = items ? count * size : 0;
	char *larger = take(arena, bytes);

	return items ? memcpy(larger, items, kept) : larger;
}

void *vec_grow(struct arena *arena, void *items, size_t count, size_t *room, size_t size)
{
	return items && count < *room ? items : enlarge(arena, items, count, room, size);
}
