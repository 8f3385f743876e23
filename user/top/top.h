/* What `picket top` shows, and what its keys do. Nothing here touches the terminal. */
#pragma once

#include "event/identity.h"
#include "top/board.h"
#include "top/canvas.h"

enum page {
	PAGE_LIST,
	PAGE_INSPECT,
	PAGE_HELP,
	PAGE_CONFIRM,
};

enum measure {
	MEASURE_FREEZE,
	MEASURE_RELEASE,
	MEASURE_APPROVE,
};

/* What the operator is asked about. It is a copy, so it is what they read that is done, whatever changes. */
struct proposal {
	struct arena arena;
	enum measure measure;
	json_t *row;
	const char *id, *name;
	enum level level;
	size_t request; /* its place among the row's */
	enum page from;
	bool is_read; /* all of it has been on the screen */
};

struct top {
	struct sources sources;
	struct board board;
	enum board_order order;
	uint64_t grant_ms;

	enum page page;
	char cursor[SANDBOX_ID_DIGITS +
		    1]; /* it goes with the sandbox, and not with the row. Empty at first */
	size_t first_row;
	int scroll;    /* of a page of text; drawing brings it back within the text */
	int page_rows; /* as last drawn */
	struct proposal proposal;

	struct exchange order_given;
	struct buf notice; /* until the next key */
	enum style notice_style;
	bool must_quit;
};

#define TOP_NONE { .order_given = EXCHANGE_NONE }

/* top.c */
/* Takes the answers that have come, and asks what is due. */
void top_work(struct top *top);
/* A character, or an enum press. */
void top_press(struct top *top, int key);
void top_notify(struct top *top, enum style style, const char *format, ...) PRINTF(3, 4);
void top_close(struct top *top);

/* proposal.c */
/* Opens the page that asks, or says why there is nothing to ask. */
void proposal_make(struct top *top, enum measure measure, const struct board_entry *entry);
void proposal_next_request(struct top *top);
/* These two close the page. */
void proposal_accept(struct top *top);
void proposal_drop(struct top *top);
const char *measure_name(enum measure measure);
/* Its answer becomes the notice. */
void order_give(struct top *top, const char *warden, Control__Request request);

/* draw_list.c */
/* The heading, the table and the latest refusals, in so many lines from the top. */
void draw_list(struct top *top, struct canvas *canvas, int height);
/* The lines that it takes to leave out no sandbox. */
int list_height(const struct top *top);
/* In a few columns: "12.5k", or "-" for a negative one. */
const char *amount_text(double amount, struct arena *arena);
const char *bytes_text(double bytes, struct arena *arena);

/* draw_pages.c */
void top_draw(struct top *top, struct canvas *canvas);
