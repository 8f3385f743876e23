/*
 * Memory that is released all at once. Stated limits bound every input, so running out of memory aborts
 * instead of adding an error path to each caller.
 */
#pragma once

#include "base/macros.h"
#include "base/str.h"

#include <stdarg.h>

/* A zeroed struct is an empty arena. */
struct arena {
	struct arena_block *blocks;
	size_t size; /* bytes handed out */
};

void *must_realloc(void *old, size_t count, size_t size) __attribute__((returns_nonnull));

/* Zeroed, and aligned for any type. */
void *arena_alloc(struct arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
/* The copy is followed by a NUL. */
void *arena_copy(struct arena *arena, const void *data, size_t size) __attribute__((returns_nonnull));
struct str arena_str(struct arena *arena, struct str text);
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF(2, 3);
char *arena_vprintf(struct arena *arena, const char *format, va_list args) PRINTF(2, 0);
/* Leaves the arena empty and usable. */
void arena_free(struct arena *arena);

#define NEW(arena, type) ((type *)arena_alloc(arena, 1, sizeof(type)))
#define NEW_ARRAY(arena, type, count) ((type *)arena_alloc(arena, count, sizeof(type)))

/* A growing array in an arena. A zeroed one is empty. A push may move the items. */
#define VEC(type)             \
	struct {              \
		type *items;  \
		size_t count; \
		size_t room;  \
	}

void *vec_grow(struct arena *arena, void *items, size_t count, size_t *room, size_t size)
	__attribute__((returns_nonnull));

#define VEC_PUSH(arena, vec, ...)                                                                      \
	do {                                                                                           \
		const __typeof__(*(vec)->items) pushed_ = __VA_ARGS__;                                 \
		(vec)->items =                                                                         \
			(__typeof__((vec)->items))vec_grow(arena, (void *)(vec)->items, (vec)->count,  \
							   &(vec)->room, sizeof(__typeof__(pushed_))); \
		(vec)->items[(vec)->count++] = pushed_;                                                \
	} while (0)

/* `item` points at each element in turn. */
#define VEC_EACH(item, vec)                                                                                \
	for (__typeof__(&(vec)->items[0]) item = (vec)->items; item && item < (vec)->items + (vec)->count; \
	     item++)
