#include "container/databases.h"

#include <stdint.h>

enum {
	FILE_HEAD_BYTES = 100,
	PAGE_BYTES_AT = 16,
	RESERVED_BYTES_AT = 20,
	PAGE_BYTES_LEAST = 512,
	TABLE_INTERIOR = 5,
	TABLE_LEAF = 13,
	DEPTH_MOST = 20,
	FIRST_LONG_TYPE = 12, /* from here on, blobs and texts */
	/* The table of tables. */
	SCHEMA_PAGE = 1,
	SCHEMA_NAME = 1,
	SCHEMA_ROOT = 3,
};

struct search {
	struct str file;
	size_t page_bytes, usable;
	size_t pages_left; /* ends the loops of a torn file */
	const char *key;
	size_t key_column, column;
	struct buf *value;
};

static struct str after(struct str bytes, uint64_t at)
{
	return str_slice(bytes, MIN(at, bytes.len), bytes.len);
}

/* Big-endian. What lies past the end counts as zero. */
static uint64_t number_at(struct str bytes, size_t at, size_t size)
{
	uint64_t number = 0;

	for (size_t i = at; i < at + size; i++)
		number = number << 8 | (i < bytes.len ? (uint8_t)bytes.data[i] : 0);
	return number;
}

static uint64_t take_varint(struct str *bytes)
{
	uint64_t number = 0;

	for (int i = 0;; i++) {
		const uint64_t byte = number_at(*bytes, 0, 1);

		*bytes = after(*bytes, 1);
		if (i == 8)
			return number << 8 | byte;
		number = number << 7 | (byte & 0x7f);
		if (byte < 0x80)
			return number;
	}
}

static struct str visit_page(struct search *search, uint64_t number)
{
	if (!number || number > search->file.len / search->page_bytes || !search->pages_left)
		return str_of("");
	search->pages_left--;
	return (struct str){ search->file.data + ((number - 1) * search->page_bytes), search->usable };
}

/* Empty unless the record holds all of it. */
static struct str column_of(struct str record, size_t column)
{
	static const uint8_t sizes[FIRST_LONG_TYPE] = { 0, 1, 2, 3, 4, 6, 8, 8 };
	struct str types = record;
	struct str values = after(record, take_varint(&types));

	for (size_t i = 0;; i++) {
		const uint64_t type = take_varint(&types);
		const uint64_t size = type < FIRST_LONG_TYPE ? sizes[type] : (type - FIRST_LONG_TYPE) / 2;

		if (i == column)
			return str_slice(values, 0, size <= values.len ? size : 0);
		values = after(values, size);
	}
}

/* How much of a record stays in its leaf, by the format's formula. That is always enough for the key. */
static uint64_t local_bytes(const struct search *search, uint64_t total)
{
	const uint64_t most = search->usable - 35, least = ((search->usable - 12) * 32 / 255) - 23;

	if (total <= most)
		return total;

	/* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): at most 255 of at least 512 bytes are reserved. */
	const uint64_t filling = least + ((total - least) % (search->usable - 4));

	return filling <= most ? filling : least;
}

static bool try_row(struct search *search, struct str cell)
{
	AUTO(buf_free) struct buf record = { 0 };
	const uint64_t total = take_varint(&cell), local = local_bytes(search, total);

	take_varint(&cell);
	if (local > cell.len ||
	    !str_is(column_of(str_slice(cell, 0, local), search->key_column), search->key))
		return false;
	buf_add(&record, cell.data, local);
	for (uint64_t next = number_at(cell, local, 4); record.len < total;) {
		const struct str page = visit_page(search, next);

		if (!page.len)
			return false;
		buf_add(&record, page.data + 4, MIN(page.len - 4, total - record.len));
		next = number_at(page, 0, 4);
	}
	buf_add_str(search->value, column_of(buf_str(&record), search->column));
	return true;
}

static bool scan(struct search *search, uint64_t number, int depth)
{
	const struct str page = visit_page(search, number);
	const struct str head = after(page, number == SCHEMA_PAGE ? FILE_HEAD_BYTES : 0);
	const uint64_t type = number_at(head, 0, 1), count = MIN(number_at(head, 3, 2), head.len / 2);
	const bool is_leaf = type == TABLE_LEAF;

	if (!is_leaf && (type != TABLE_INTERIOR || depth == DEPTH_MOST))
		return false;
	for (size_t i = 0; i < count; i++) {
		const struct str cell = after(page, number_at(head, (is_leaf ? 8 : 12) + (2 * i), 2));

		if (is_leaf ? try_row(search, cell) : scan(search, number_at(cell, 0, 4), depth + 1))
			return true;
	}
	return !is_leaf && scan(search, number_at(head, 8, 4), depth + 1);
}

bool sqlite_find(struct str file, const char *table, const char *key, size_t column, struct buf *value)
{
	AUTO(buf_free) struct buf root = { 0 };
	const size_t said = number_at(file, PAGE_BYTES_AT, 2), page_bytes = said == 1 ? UINT16_MAX + 1 : said;

	if (!str_starts(file, str_of("SQLite format 3")) || page_bytes < PAGE_BYTES_LEAST)
		return false;

	struct search search = {
		.file = file,
		.page_bytes = page_bytes,
		.usable = page_bytes - number_at(file, RESERVED_BYTES_AT, 1),
		.pages_left = file.len / page_bytes,
		.key = table,
		.key_column = SCHEMA_NAME,
		.column = SCHEMA_ROOT,
		.value = &root,
	};

	if (!scan(&search, SCHEMA_PAGE, 0))
		return false;
	search.key = key;
	search.key_column = 0;
	search.column = column;
	search.value = value;
	return scan(&search, number_at(buf_str(&root), 0, root.len), 0);
}
