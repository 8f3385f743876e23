/* The pages of text, and the last line of each page. */
#include "lang/level.h"
#include "lang/profile.h"
#include "top/gauges.h"
#include "top/top.h"
#include "why/text.h"

enum {
	INDENT = 2,
	CONFIRM_WIDTH_LEAST = 20,
};

struct line {
	const char *text;
	enum style style;
	int indent;
};

struct text_page {
	struct arena *arena;
	int width;
	VEC(struct line) lines;
};

static const char *const help[] = {
	"Up, Down   choose a sandbox, or scroll; also j, k, PgUp, PgDn, Home and End",
	"Enter, i   inspect it: its counts, requests, and the reasons for its refusals",
	"f          freeze it",
	"r          release it, to the level normal",
	"a          approve one of its requests",
	"w          write its history to a recording, if the daemon keeps one",
	"s          sort by level, name, cpu, memory, files or refusals",
	"Esc        go back",
	"q          go back, or quit",
	"",
	"f, r and a ask first, and only y agrees.",
	"A rate is the kernel's count for one second. '-' is not counted, and '?' not up to date.",
};

/* What a workload wrote is indented, in each line that it takes, so that it cannot pose as a line of ours. */
static void add(struct text_page *page, enum style style, int indent, const char *format, ...) PRINTF(4, 5);

static void add(struct text_page *page, enum style style, int indent, const char *format, ...)
{
	text_lines lines = { 0 };
	va_list args;

	indent = MIN(indent, page->width / 4);
	va_start(args, format);
	text_wrap(arena_vprintf(page->arena, format, args), page->width - indent, &lines, page->arena);
	va_end(args);
	VEC_EACH(text, &lines)
		VEC_PUSH(page->arena, &page->lines, { *text, style, indent });
}

static void add_heading(struct text_page *page, const char *heading)
{
	if (page->lines.count)
		VEC_PUSH(page->arena, &page->lines, { .text = "" });
	add(page, STYLE_STRONG, 0, "%s", heading);
}

static void add_causes(struct text_page *page, const json_t *row)
{
	const json_t *cause;
	size_t i;

	json_array_foreach(json_object_get(row, "causes"), i, cause)
	{
		if (*json_text_at(cause, "rule"))
			add(page, STYLE_WARNING, INDENT, "%s by the rule \"%s\"",
			    json_text_at(cause, "level"), json_text_at(cause, "rule"));
		else
			add(page, STYLE_WARNING, INDENT, "%s by hand", json_text_at(cause, "level"));
	}
}

static void add_facts(struct text_page *page, const json_t *row)
{
	static const char *const keys[] = { "id",      "kind",	  "standing", "image", "cgroup",
					    "profile", "started", "mode",     "level" };
	const json_t *value;
	const char *key;

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (*json_text_at(row, keys[i]))
			add(page, STYLE_PLAIN, INDENT, "%-9s %s", keys[i], json_text_at(row, keys[i]));
	add_causes(page, row);
	json_object_foreach(json_object_get(row, "labels"), key, value)
		add(page, STYLE_PLAIN, INDENT, "%-9s %s=%s", "label", key, json_string_value(value) ?: "");
}

static void add_counts(struct text_page *page, const json_t *row)
{
	const json_t *item;
	const char *key;
	size_t i;

	add_heading(page, "Use");
	add(page, STYLE_PLAIN, INDENT, "%lld processes, %s%% of a CPU, %s of memory",
	    json_integer_value(json_object_get(row, "processes")),
	    amount_text(row_gauge(row, "usage", "cpu_percent"), page->arena),
	    bytes_text(row_gauge(row, "usage", "memory_bytes"), page->arena));
	json_object_foreach(json_object_get(row, "activity"), key, item)
		add(page, STYLE_PLAIN, INDENT, "%-11s %12lld %6s/s", key, json_integer_value(item),
		    amount_text(row_gauge(row, "rates", key), page->arena));
	json_array_foreach(json_object_get(row, "budgets"), i, item)
		add(page, STYLE_PLAIN, INDENT, "%lld of %lld spent for \"%s\"",
		    json_integer_value(json_object_get(item, "spent")),
		    json_integer_value(json_object_get(item, "after")), json_text_at(item, "rule"));
	if (row_gauge(row, "counts", "lost") > 0)
		add(page, STYLE_WARNING, INDENT, "%.0f reports were lost", row_gauge(row, "counts", "lost"));
}

static void add_requests(struct text_page *page, const json_t *row)
{
	const json_t *request;
	size_t i;

	json_array_foreach(json_object_get(row, "requests"), i, request)
	{
		if (!i)
			add_heading(page, "Requests");
		add(page, request_is_waiting(request) ? STYLE_WARNING : STYLE_PLAIN, INDENT, "%s, %s",
		    json_text_at(request, "id"), request_is_waiting(request) ? "waiting" : "granted");
		add(page, STYLE_PLAIN, 2 * INDENT, "%s", json_text_at(request, "object"));
	}
}

static void add_refusals(struct text_page *page, const json_t *refusals)
{
	AUTO(buf_free) struct buf text = { 0 };

	if (!refusals)
		return;
	add_heading(page, "Refusals");
	why_text(refusals, WHY_FOR_OPERATOR, &text);
	for (char *rest = text.data; rest && *rest;) {
		const char *line = strsep(&rest, "\n");
		const size_t blanks = strspn(line, " ");

		add(page, STYLE_PLAIN, INDENT + (int)blanks, "%s", line + blanks);
	}
}

static void fill_inspection(const struct top *top, struct text_page *page)
{
	const struct board_entry *entry = board_find(&top->board, top->cursor);

	add_heading(page, "Sandbox");
	if (!entry) {
		add(page, STYLE_WARNING, INDENT, "%s is no longer listed.", top->cursor);
		return;
	}
	if (entry->is_stale)
		add(page, STYLE_ALARM, INDENT,
		    "Its daemon or run does not answer, so this is not up to date.");
	add(page, STYLE_STRONG, INDENT, "%-9s %s", "name", entry->name);
	add_facts(page, entry->row);
	add_requests(page, entry->row);
	add_refusals(page, entry->refusals);
	add_counts(page, entry->row);
}

static void fill_proposal(const struct top *top, struct text_page *page)
{
	const struct proposal *proposal = &top->proposal;
	const json_t *request = json_array_get(json_object_get(proposal->row, "requests"), proposal->request);

	if (proposal->measure == MEASURE_APPROVE)
		add(page, STYLE_ALARM, 0, "Approve %s for %s?", json_text_at(request, "id"),
		    limit_text(LIMIT_TIME, top->grant_ms, page->arena));
	else
		add(page, STYLE_ALARM, 0, "%s %s?",
		    proposal->measure == MEASURE_FREEZE ? "Freeze" : "Release", proposal->id);
	add(page, STYLE_STRONG, INDENT, "%s", proposal->name);
	if (proposal->measure == MEASURE_APPROVE) {
		add(page, STYLE_PLAIN, 0,
		    "The rule \"%s\" asks whether it may:", json_text_at(request, "rule"));
		add(page, STYLE_STRONG, INDENT, "%s", json_text_at(request, "object"));
		return;
	}
	add(page, STYLE_PLAIN, 0, "It goes from %s to %s%s.", level_name(proposal->level),
	    level_name(proposal->measure == MEASURE_FREEZE ? LEVEL_FROZEN : LEVEL_NORMAL),
	    *json_text_at(proposal->row, "pod") ? ", with its whole pod" : "");
	add_causes(page, proposal->row);
}

/* Tells whether its end is shown. */
static bool draw_text(struct top *top, struct canvas *canvas, int height)
{
	struct text_page page = { .arena = &canvas->arena, .width = canvas->width };

	if (top->page == PAGE_CONFIRM)
		fill_proposal(top, &page);
	if (top->page == PAGE_INSPECT)
		fill_inspection(top, &page);
	for (size_t i = 0; top->page == PAGE_HELP && i < ARRAY_SIZE(help); i++)
		add(&page, STYLE_PLAIN, 0, "%s", help[i]);

	const int count = (int)page.lines.count;

	top->page_rows = height;
	top->scroll = MIN(top->scroll, MAX(count - height, 0));
	for (int y = 0; page.lines.items && y < height && top->scroll + y < count; y++) {
		const struct line *line = &page.lines.items[top->scroll + y];

		canvas_put(canvas, (struct place){ y, line->indent, canvas->width, line->style, ALIGN_LEFT },
			   line->text);
	}
	return top->scroll + height >= count;
}

static const char *keys_of_proposal(const struct proposal *proposal, struct canvas *canvas)
{
	const size_t waiting = proposal->measure == MEASURE_APPROVE ? row_waiting_requests(proposal->row) : 0;

	if (canvas->width < CONFIRM_WIDTH_LEAST || canvas->height < 2)
		return "Too small to ask";
	return arena_printf(
		&canvas->arena, "%s  n cancel%s",
		proposal->is_read ? arena_printf(&canvas->arena, "y %s", measure_name(proposal->measure))
				  : "Space read on",
		waiting > 1 ? arena_printf(&canvas->arena, "  Tab next of %zu requests", waiting) : "");
}

static const char *keys_of(const struct top *top, struct canvas *canvas, bool has_more)
{
	switch (top->page) {
	case PAGE_LIST:
		return "q quit  ? help  Enter inspect  f freeze  r release  a approve  s sort";
	case PAGE_INSPECT:
		return arena_printf(&canvas->arena,
				    "q back  %sf freeze  r release  a approve  w write history",
				    has_more ? "Space more  " : "");
	case PAGE_HELP:
		return has_more ? "q back  Space more" : "q back";
	case PAGE_CONFIRM:
		return keys_of_proposal(&top->proposal, canvas);
	}
	return "";
}

void top_draw(struct top *top, struct canvas *canvas)
{
	text_lines notice = { 0 };
	bool has_more = false;

	if (top->notice.len && top->page != PAGE_CONFIRM)
		text_wrap(top->notice.data, canvas->width, &notice, &canvas->arena);

	/* A single line goes to the list itself. */
	const int foot = top->page == PAGE_LIST && canvas->height < 2
				 ? 0
				 : MAX(MIN((int)notice.count, canvas->height / 3), 1);
	const int height = canvas->height - foot;

	if (top->page == PAGE_LIST)
		draw_list(top, canvas, height);
	else
		has_more = !draw_text(top, canvas, height);
	if (top->page == PAGE_CONFIRM)
		top->proposal.is_read = height > 0 && canvas->width >= CONFIRM_WIDTH_LEAST &&
					(top->proposal.is_read || !has_more);
	for (int i = 0; i < foot; i++)
		canvas_put_line(canvas, height + i, notice.count ? top->notice_style : STYLE_CURSOR,
				notice.count ? notice.items[i] : keys_of(top, canvas, has_more));
}
