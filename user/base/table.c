#include "base/table.h"

#include "base/hash.h"

struct table_entry {
	struct str key; /* data is NULL in a free entry */
	uint64_t hash;
	void *value;
};

static struct table_entry *find(const struct table *table, struct str key, uint64_t hash)
{
	for (size_t at = hash;; at++) {
		struct table_entry *entry = &table->entries[at & (table->room - 1)];

		if (!entry->key.data || (entry->hash == hash && str_equal(entry->key, key)))
			return entry;
	}
}

static void grow(struct arena *arena, struct table *table)
{
	const struct table old = *table;

	table->room = MAX(old.room * 2, (size_t)16);
	table->entries = NEW_ARRAY(arena, struct table_entry, table->room);
	for (size_t i = 0; i < old.room; i++)
		if (old.entries[i].key.data)
			*find(table, old.entries[i].key, old.entries[i].hash) = old.entries[i];
}

void *table_get(const struct table *table, struct str key)
{
	return table->count ? find(table, key, hash_of(key))->value : NULL;
}

void **table_slot(struct arena *arena, struct table *table, struct str key)
{
	if (table->count * 2 >= table->room)
		grow(arena, table);

	const uint64_t hash = hash_of(key);
	struct table_entry *entry = find(table, key, hash);

	if (!entry->key.data) {
		*entry = (struct table_entry){ .key = arena_str(arena, key), .hash = hash };
		table->count++;
	}
	return &entry->value;
}
