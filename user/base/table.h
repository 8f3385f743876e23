/* A hash table from bytes to a pointer, in an arena. A zeroed struct is empty. */
#pragma once

#include "base/arena.h"

struct table {
	struct table_entry *entries;
	size_t count, room;
};

/* NULL when absent. */
void *table_get(const struct table *table, struct str key);
/* The place of the key's value, which is NULL for a new key. Copies the key. The place never moves. */
void **table_slot(struct arena *arena, struct table *table, struct str key);

/* The bytes of an object without padding, as a key. */
#define KEY_OF(object) ((struct str){ (const char *)&(object), sizeof(__typeof__(object)) })
