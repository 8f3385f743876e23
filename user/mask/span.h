/* Where secrets lie in a text. */
#pragma once

#include "base/arena.h"

struct span {
	size_t from, to;
	const char *kind; /* static, such as "github_token"; empty for a further part of one */
};

typedef VEC(struct span) span_list;

/* The part of a text that is at hand. Offsets count from the start of the whole. */
struct window {
	struct str text;
	size_t start;
	enum window_end {
		WINDOW_LAST,
		WINDOW_CUT,  /* the rest is lost, so what may be the start of a secret counts as one */
		WINDOW_OPEN, /* more will come */
	} end;
};

static inline size_t window_end(const struct window *window)
{
	return window->start + window->text.len;
}

/* Sorts them, and makes one of those that touch. It has the kind of the first. */
void spans_join(span_list *spans);
