#include "top/top.h"

#include "top/screen.h"

#include <limits.h>
#include <stdio.h>

enum {
	FAR = INT_MAX / 2,
};

void top_notify(struct top *top, enum style style, const char *format, ...)
{
	AUTO(arena_free) struct arena arena = { 0 };
	va_list args;

	va_start(args, format);
	buf_cut(&top->notice, 0);
	buf_add_text(&top->notice, arena_vprintf(&arena, format, args));
	va_end(args);
	top->notice_style = style;
}

static void point_at(struct top *top, const struct board_entry *entry)
{
	(void)snprintf(top->cursor, sizeof(top->cursor), "%s", entry->id);
}

static void take_outcome(struct top *top)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const bool is_done = top->order_given.status == CONTROL__STATUS__DONE;

	top_notify(top, is_done ? STYLE_STRONG : STYLE_ALARM, "%s: %s", is_done ? "Done" : "Failed",
		   exchange_message(&top->order_given, &arena));
	exchange_close(&top->order_given);
	sources_hurry(&top->sources);
}

void top_work(struct top *top)
{
	if (top->order_given.started_ms && exchange_read(&top->order_given))
		take_outcome(top);
	sources_work(&top->sources);
	if (!top->sources.has_news)
		return;
	top->sources.has_news = false;
	board_fill(&top->board, &top->sources, top->order);
	if (!*top->cursor && top->board.entries.count && sources_are_settled(&top->sources))
		point_at(top, top->board.entries.items);
}

/* In lines; 0 for a key that does not move. */
static int movement_of(const struct top *top, int key)
{
	switch (key) {
	case PRESS_UP:
	case 'k':
		return -1;
	case PRESS_DOWN:
	case 'j':
		return 1;
	case PRESS_PAGE_UP:
		return -MAX(top->page_rows, 1);
	case PRESS_PAGE_DOWN:
	case ' ':
		return MAX(top->page_rows, 1);
	case PRESS_HOME:
		return -FAR;
	case PRESS_END:
		return FAR;
	default:
		return 0;
	}
}

static void move(struct top *top, int lines)
{
	const struct board_entry *entry = board_find(&top->board, top->cursor);
	const int count = (int)top->board.entries.count;

	if (top->page != PAGE_LIST) {
		top->scroll = MIN(MAX(top->scroll + lines, 0), (int)FAR);
		return;
	}

	/* A cursor whose sandbox has gone comes back at the first row that is shown. */
	const int wanted = entry || abs(lines) == FAR
				   ? (entry ? (int)(entry - top->board.entries.items) : 0) + lines
				   : (int)top->first_row;

	if (count)
		point_at(top, &top->board.entries.items[MIN(MAX(wanted, 0), count - 1)]);
}

static void open_page(struct top *top, enum page page)
{
	top->page = page;
	top->scroll = 0;
}

static void save_history(struct top *top, const struct board_entry *entry)
{
	Control__Request request = control_request(CONTROL__COMMAND__SAVE);

	request.sandbox = (char *)entry->id;
	if (json_is_true(json_object_get(entry->row, "daemon")))
		order_give(top, CONTROL_DAEMON, request);
	else
		top_notify(top, STYLE_WARNING, "%s is a run without the daemon, which has no history",
			   entry->name);
}

static void press_on_sandbox(struct top *top, int key)
{
	const struct board_entry *entry = board_find(&top->board, top->cursor);

	if (!entry)
		top_notify(top, STYLE_WARNING,
			   *top->cursor ? "That sandbox is no longer listed" : "There is no sandbox");
	else if (key == 'f' || key == 'r' || key == 'a')
		proposal_make(top,
			      key == 'f'   ? MEASURE_FREEZE
			      : key == 'r' ? MEASURE_RELEASE
					   : MEASURE_APPROVE,
			      entry);
	else if (key == 'w')
		save_history(top, entry);
	else
		open_page(top, top->page == PAGE_LIST ? PAGE_INSPECT : PAGE_LIST);
}

/* Any other key declines. */
static void press_on_proposal(struct top *top, int key)
{
	if (key == '\t')
		proposal_next_request(top);
	else if (key != 'y')
		proposal_drop(top);
	else if (top->proposal.is_read)
		proposal_accept(top);
}

void top_press(struct top *top, int key)
{
	const int lines = movement_of(top, key);

	buf_cut(&top->notice, 0);
	if (lines) {
		move(top, lines);
	} else if (top->page == PAGE_CONFIRM) {
		press_on_proposal(top, key);
	} else if (top->page == PAGE_HELP || key == PRESS_ESCAPE || (key == 'q' && top->page != PAGE_LIST)) {
		open_page(top, PAGE_LIST);
	} else if (key == 'q') {
		top->must_quit = true;
	} else if (key == '?' || key == 'h') {
		open_page(top, PAGE_HELP);
	} else if (key == 's') {
		top->order = (top->order + 1) % BOARD_ORDERS;
		board_fill(&top->board, &top->sources, top->order);
	} else if (key == PRESS_ENTER || (key > 0 && key <= CHAR_MAX && strchr("ifraw", key))) {
		press_on_sandbox(top, key);
	}
}

void top_close(struct top *top)
{
	proposal_drop(top);
	exchange_close(&top->order_given);
	buf_free(&top->notice);
	board_free(&top->board);
	sources_close(&top->sources);
}
