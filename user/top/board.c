#include "top/board.h"

#include "base/table.h"
#include "lang/level.h"
#include "top/gauges.h"

const char *board_order_name(enum board_order order)
{
	static const char *const names[BOARD_ORDERS] = {
		[BY_LEVEL] = "level",	[BY_NAME] = "name",   [BY_CPU] = "cpu",
		[BY_MEMORY] = "memory", [BY_FILES] = "files", [BY_REFUSALS] = "refusals",
	};

	return names[order];
}

static double rank_of(const struct board_entry *entry, enum board_order order)
{
	switch (order) {
	case BY_LEVEL:
		return (2.0 * entry->level) + (row_waiting_requests(entry->row) > 0);
	case BY_CPU:
		return row_gauge(entry->row, "usage", "cpu_percent");
	case BY_MEMORY:
		return row_gauge(entry->row, "usage", "memory_bytes");
	case BY_FILES:
		return row_gauge(entry->row, "rates", "reads") + row_gauge(entry->row, "rates", "writes");
	case BY_REFUSALS:
		return (double)row_refusals(entry->row);
	default:
		return 0;
	}
}

static int by_rank(const void *first, const void *second)
{
	const struct board_entry *a = first;
	const struct board_entry *b = second;

	if (a->rank != b->rank)
		return a->rank > b->rank ? -1 : 1;
	return strcmp(a->name, b->name) ?: strcmp(a->id, b->id);
}

static void add_rows(struct board *board, const struct source *source, struct table *seen)
{
	struct arena *arena = &board->arena;
	const char *warden = arena_printf(arena, "%s", source->name);
	const char *id;
	json_t *row;

	json_object_foreach(source->rows, id, row)
	{
		void **slot = table_slot(arena, seen, str_of(id));

		if (*slot)
			continue;
		*slot = board;

		struct board_entry entry = {
			.row = json_incref(row),
			.refusals = json_incref(json_object_get(source->refusals, id)),
			.id = json_text_at(row, "id"),
			.name = *json_text_at(row, "pod")
					? arena_printf(arena, "%s/%s/%s", json_text_at(row, "namespace"),
						       json_text_at(row, "pod"), json_text_at(row, "name"))
					: json_text_at(row, "name"),
			.warden = warden,
			.is_stale = source_is_silent(source),
		};

		if (!level_find(str_of(json_text_at(row, "level")), &entry.level))
			entry.level = LEVEL_NORMAL;
		VEC_PUSH(arena, &board->entries, entry);
	}
}

/* A run knows more of its sandbox than the daemon that it has joined, unless it has stopped. */
void board_fill(struct board *board, const struct sources *sources, enum board_order order)
{
	struct table seen = { 0 };

	board_free(board);
	for (size_t i = 0; i < sources->count; i++)
		if (!source_is_silent(&sources->all[i]))
			add_rows(board, &sources->all[i], &seen);
	for (size_t i = 0; i < sources->count; i++)
		if (source_is_silent(&sources->all[i]))
			add_rows(board, &sources->all[i], &seen);
	VEC_EACH(entry, &board->entries)
		entry->rank = rank_of(entry, order);
	if (board->entries.count)
		qsort(board->entries.items, board->entries.count, sizeof(struct board_entry), by_rank);
}

const struct board_entry *board_find(const struct board *board, const char *id)
{
	VEC_EACH(entry, &board->entries)
		if (strcmp(entry->id, id) == 0)
			return entry;
	return NULL;
}

void board_free(struct board *board)
{
	VEC_EACH(entry, &board->entries) {
		json_decref(entry->row);
		json_decref(entry->refusals);
	}
	arena_free(&board->arena);
	*board = (struct board){ 0 };
}
