/* The first page: a table of the sandboxes, and their latest refusals. */
#include "lang/level.h"
#include "top/gauges.h"
#include "top/top.h"

#include <time.h>

enum {
	MARK_WIDTH = 2, /* the cursor shows without styles too */
	NAME_WIDTH_LEAST = 12,
	NAME_WIDTH_USUAL = 20,
	REFUSALS_MOST = 8,
	REFUSALS_HEIGHT_LEAST = 10, /* below this the table needs all lines */
	HEAD_LINES = 2,
};

enum cell {
	CELL_ID,
	CELL_LEVEL,
	CELL_PROCESSES,
	CELL_CPU,
	CELL_MEMORY,
	CELL_RATE,
	CELL_REFUSED,
	CELL_ASKS,
};

/* They follow the name. As room grows they appear in the order of their `turn`. */
static const struct column {
	const char *heading;
	int width, turn;
	enum cell cell;
	const char *rate;
} columns[] = {
	{ "ID", 12, 8, CELL_ID, NULL },
	{ "LEVEL", 10, 0, CELL_LEVEL, NULL },
	{ "PROCS", 5, 9, CELL_PROCESSES, NULL },
	{ "CPU%", 5, 3, CELL_CPU, NULL },
	{ "MEM", 5, 4, CELL_MEMORY, NULL },
	{ "READ/s", 6, 5, CELL_RATE, "reads" },
	{ "WRITE/s", 7, 6, CELL_RATE, "writes" },
	{ "DEL/s", 5, 11, CELL_RATE, "deletions" },
	{ "EXEC/s", 6, 10, CELL_RATE, "programs" },
	{ "CONN/s", 6, 7, CELL_RATE, "connections" },
	{ "CALLS/s", 7, 12, CELL_RATE, "syscalls" },
	{ "REFUSED", 7, 1, CELL_REFUSED, NULL },
	{ "ASKS", 4, 2, CELL_ASKS, NULL },
};

struct layout {
	int name_width;
	int turns; /* the columns whose turn is less are shown */
};

struct refusal {
	const struct board_entry *entry;
	const json_t *what;
};

static const char *scaled(double amount, double step, const char *units, struct arena *arena)
{
	size_t unit = 0;

	if (amount < 0)
		return "-";
	for (; amount >= 999.5 && unit < strlen(units); unit++)
		amount /= step;
	return arena_printf(arena, "%.*f%.*s", amount < 9.95 && (unit || amount != (double)(int)amount),
			    amount, unit > 0, units + (unit ? unit - 1 : 0));
}

const char *amount_text(double amount, struct arena *arena)
{
	return scaled(amount, 1000, "kMGT", arena);
}

const char *bytes_text(double bytes, struct arena *arena)
{
	return scaled(bytes, 1024, "KMGT", arena);
}

/* "normal" must not stand beside a sandbox that nothing holds. */
static const char *level_text(const struct board_entry *entry)
{
	const char *standing = json_text_at(entry->row, "standing");

	if (entry->level != LEVEL_NORMAL)
		return level_name(entry->level);
	if (*standing && strcmp(standing, "guarded") != 0)
		return strcmp(standing, "not guarded") == 0 ? "unguarded" : standing;
	return strcmp(json_text_at(entry->row, "mode"), "audit") == 0 ? "audit" : "normal";
}

static const char *cell_text(const struct column *column, const struct board_entry *entry,
			     struct arena *arena)
{
	const json_t *row = entry->row;
	const bool is_moment = column->cell >= CELL_PROCESSES && column->cell <= CELL_RATE;

	if (entry->is_stale && is_moment)
		return "?";
	switch (column->cell) {
	case CELL_ID:
		return entry->id;
	case CELL_LEVEL:
		return level_text(entry);
	case CELL_PROCESSES:
		return amount_text(json_number_value(json_object_get(row, "processes")), arena);
	case CELL_CPU:
		return amount_text(row_gauge(row, "usage", "cpu_percent"), arena);
	case CELL_MEMORY:
		return bytes_text(row_gauge(row, "usage", "memory_bytes"), arena);
	case CELL_RATE:
		return amount_text(row_gauge(row, "rates", column->rate), arena);
	case CELL_REFUSED:
		return amount_text((double)row_refusals(row), arena);
	case CELL_ASKS:
		return amount_text((double)row_waiting_requests(row), arena);
	}
	return "";
}

static enum style cell_style(const struct column *column, const struct board_entry *entry)
{
	if (column->cell == CELL_LEVEL && entry->level != LEVEL_NORMAL)
		return entry->level >= LEVEL_FROZEN ? STYLE_ALARM : STYLE_WARNING;
	return column->cell == CELL_ASKS && row_waiting_requests(entry->row) ? STYLE_WARNING : STYLE_PLAIN;
}

static int width_of_turn(int turn)
{
	for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
		if (columns[i].turn == turn)
			return 1 + columns[i].width;
	return 0;
}

static struct layout lay_out(const struct board *board, int width)
{
	struct layout layout = { 0 };
	int longest = (int)strlen("NAME");
	int left = width - MARK_WIDTH;

	VEC_EACH(entry, &board->entries)
		longest = MAX(longest, text_width(entry->name));

	const int kept = MIN(longest, MAX((int)NAME_WIDTH_LEAST, width / 4));

	for (; width_of_turn(layout.turns) && left - width_of_turn(layout.turns) >= kept; layout.turns++)
		left -= width_of_turn(layout.turns);
	layout.name_width = MIN(left, MAX(longest, (int)NAME_WIDTH_USUAL));
	return layout;
}

/* The headings, if `entry` is NULL. */
static void draw_row(struct canvas *canvas, struct layout layout, int y, const struct board_entry *entry,
		     enum style style)
{
	struct place place = { .y = y, .width = MARK_WIDTH, .style = style };

	canvas_put(canvas, place, style == STYLE_CURSOR ? ">" : "");
	place.x += place.width;
	place.width = layout.name_width;
	canvas_put(canvas, place, entry ? entry->name : "NAME");
	for (const struct column *column = columns; column < columns + ARRAY_SIZE(columns); column++) {
		if (column->turn >= layout.turns)
			continue;
		canvas_put(canvas, (struct place){ y, place.x + place.width, 1, style, ALIGN_LEFT }, "");
		place.x += place.width + 1;
		place.width = column->width;
		place.alignment = column->cell <= CELL_LEVEL ? ALIGN_LEFT : ALIGN_RIGHT;
		place.style = style == STYLE_PLAIN ? cell_style(column, entry) : style;
		canvas_put(canvas, place, entry ? cell_text(column, entry, &canvas->arena) : column->heading);
	}
}

static const char *daemon_state(const struct sources *sources)
{
	const struct source *daemon = sources_daemon(sources);

	if (!daemon)
		return sources->is_members ? "your own runs" : "no daemon";
	return daemon->problem || source_is_silent(daemon) ? "the daemon does not answer" : "daemon running";
}

static void draw_summary(const struct top *top, struct canvas *canvas)
{
	AUTO(buf_free) struct buf line = { 0 };
	const size_t count = top->board.entries.count;
	const char *problem = sources_problem(&top->sources);
	size_t silent_runs = 0;
	size_t raised = 0;
	size_t asks = 0;

	VEC_EACH(entry, &top->board.entries) {
		raised += entry->level != LEVEL_NORMAL;
		asks += row_waiting_requests(entry->row);
	}
	for (size_t i = 0; i < top->sources.count; i++)
		silent_runs += &top->sources.all[i] != sources_daemon(&top->sources) &&
			       source_is_silent(&top->sources.all[i]);
	buf_printf(&line, "picket: %s", daemon_state(&top->sources));
	if (silent_runs)
		buf_printf(&line, ", %zu %s not answer", silent_runs,
			   silent_runs == 1 ? "run does" : "runs do");
	if (problem)
		buf_printf(&line, " (%s)", problem);
	buf_printf(&line, " | %zu sandbox%s, %zu raised, %zu to approve | by %s", count,
		   count == 1 ? "" : "es", raised, asks, board_order_name(top->order));
	canvas_put_line(canvas, 0, problem ? STYLE_ALARM : STYLE_STRONG, line.data);
}

static void draw_table(struct top *top, struct canvas *canvas, int y, int rows)
{
	const struct layout layout = lay_out(&top->board, canvas->width);
	const struct board_entry *entries = top->board.entries.items;
	const struct board_entry *cursor = board_find(&top->board, top->cursor);
	const size_t count = top->board.entries.count;
	const size_t room = (size_t)MAX(rows, 1);

	top->page_rows = rows;
	top->first_row = MIN(top->first_row, count - MIN(count, room));
	if (cursor) {
		const size_t place = (size_t)(cursor - entries);

		top->first_row = MAX(MIN(top->first_row, place), place + 1 - MIN(place + 1, room));
	}
	draw_row(canvas, layout, y - 1, NULL, STYLE_HEADING);
	for (size_t i = top->first_row; i < MIN(count, top->first_row + room); i++)
		draw_row(canvas, layout, y++, &entries[i],
			 &entries[i] == cursor ? STYLE_CURSOR : STYLE_PLAIN);
	if (!count)
		canvas_put_line(
			canvas, y, STYLE_PLAIN,
			sources_daemon(&top->sources) || top->sources.is_members
				? "  No sandbox is listed."
				: "  No run is listed. What a daemon has left in force shows once it runs again.");
}

/* The newest first. Times in one format sort as text. */
static size_t latest_refusals(const struct board *board, struct refusal latest[static REFUSALS_MOST])
{
	size_t count = 0;

	VEC_EACH(entry, &board->entries) {
		const json_t *refusals = json_object_get(entry->refusals, "refusals");

		for (size_t i = 0; i < json_array_size(refusals); i++) {
			const json_t *what = json_array_get(refusals, i);
			size_t place = count;

			while (place && strcmp(json_text_at(latest[place - 1].what, "time"),
					       json_text_at(what, "time")) < 0)
				place--;
			if (place == REFUSALS_MOST)
				continue;
			count = MIN(count + 1, (size_t)REFUSALS_MOST);
			memmove(latest + place + 1, latest + place, (count - 1 - place) * sizeof(*latest));
			latest[place] = (struct refusal){ entry, what };
		}
	}
	return count;
}

static const char *local_time(const char *rfc3339, struct arena *arena)
{
	struct tm parts = { 0 };
	const time_t time = strptime(rfc3339, "%Y-%m-%dT%H:%M:%S", &parts) ? timegm(&parts) : 0;

	localtime_r(&time, &parts);
	return arena_printf(arena, "%02d:%02d:%02d", parts.tm_hour, parts.tm_min, parts.tm_sec);
}

static void draw_refusals(struct canvas *canvas, int y, const struct refusal *latest, size_t count)
{
	struct arena *arena = &canvas->arena;
	const int name_x = (int)sizeof("00:00:00");
	int name_width = 0;

	for (size_t i = 0; i < count; i++)
		name_width = MAX(name_width, MIN(text_width(latest[i].entry->name), canvas->width / 5));
	canvas_put(
		canvas,
		(struct place){ .y = y++, .width = (int)strlen("LATEST REFUSALS"), .style = STYLE_HEADING },
		"LATEST REFUSALS");
	for (const struct refusal *one = latest; one < latest + count; one++, y++) {
		const json_int_t times = json_integer_value(json_object_get(one->what, "count"));

		canvas_put(canvas, (struct place){ .y = y, .width = name_x },
			   local_time(json_text_at(one->what, "time"), arena));
		canvas_put(canvas, (struct place){ y, name_x, name_width, STYLE_STRONG, ALIGN_LEFT },
			   one->entry->name);
		canvas_put(canvas,
			   (struct place){ .y = y, .x = name_x + name_width + 1, .width = canvas->width },
			   arena_printf(arena, "%s%s",
					times > 1 ? arena_printf(arena, "(%lldx) ", times) : "",
					json_text_at(one->what, "what")));
	}
}

int list_height(const struct top *top)
{
	return HEAD_LINES + (int)MAX(top->board.entries.count, (size_t)1) + 2 + REFUSALS_MOST;
}

void draw_list(struct top *top, struct canvas *canvas, int height)
{
	struct refusal latest[REFUSALS_MOST];
	const int head = MAX(MIN(height - 1, (int)HEAD_LINES), 0);
	const int wanted = (int)MAX(top->board.entries.count, (size_t)1);
	/* They get what the table leaves, and at least a quarter. Two more lines set them off. */
	const int room = height < REFUSALS_HEIGHT_LEAST ? 0 : MAX(height / 4, height - head - wanted - 2);
	const int known = (int)latest_refusals(&top->board, latest);
	const int shown = MIN(known, room);
	const int rows = height - head - (shown ? shown + 2 : 0);

	if (head == HEAD_LINES)
		draw_summary(top, canvas);
	draw_table(top, canvas, head, rows);
	if (shown)
		draw_refusals(canvas, head + MIN(rows, wanted) + 1, latest, (size_t)shown);
}
