#include "base/table.h"

#include "base/hash.h"

enum {
	FIRST_BUCKETS = 8,
};

struct row {
	struct row *next;
	void *value;
	uint32_t hash, len; /* Stated limits keep every key far below 4 GiB. */
	char key[];
};

/* A bucket. Growing leaves the old ones in the arena, so they are as small as can be. */
struct table_entry {
	struct row *first;
};

static inline struct row *find(const struct table *table, struct str key, uint32_t hash)
{
	struct row *row = table->count ? table->entries[hash & (table->room - 1)].first : NULL;

	while (row && (row->hash != hash || !str_equal((struct str){ row->key, row->len }, key)))
		row = row->next;
	return row;
}

static void file_row(const struct table *table, struct row *row)
{
	struct table_entry *bucket = &table->entries[row->hash & (table->room - 1)];

	row->next = bucket->first;
	bucket->first = row;
}

static void grow(struct arena *arena, struct table *table)
{
	const struct table old = *table;

	table->room = MAX(old.room * 4, (size_t)FIRST_BUCKETS);
	table->entries = NEW_ARRAY(arena, struct table_entry, table->room);
	for (size_t i = 0; i < old.room; i++) {
		for (struct row *row = old.entries[i].first, *next; row; row = next) {
			next = row->next;
			file_row(table, row);
		}
	}
}

/* Apart, so that a lookup that finds its key saves few registers. */
static __attribute__((noinline)) struct row *add(struct arena *arena, struct table *table, struct str key,
						 uint32_t hash)
{
	if (table->count == table->room)
		grow(arena, table);

	struct row *row = arena_alloc(arena, 1, sizeof(*row) + key.len);

	row->hash = hash;
	row->len = (uint32_t)key.len;
	if (key.len)
		memcpy(row->key, key.data, key.len);
	file_row(table, row);
	table->count++;
	return row;
}

void *table_get(const struct table *table, struct str key)
{
	const struct row *row = table->count ? find(table, key, (uint32_t)hash_of(key)) : NULL;

	return row ? row->value : NULL;
}

void **table_slot(struct arena *arena, struct table *table, struct str key)
{
	const uint32_t hash = (uint32_t)hash_of(key);

	return &(find(table, key, hash) ?: add(arena, table, key, hash))->value;
}
