/*
 * Finds the built-in kinds of secret in one pass. What announces a secret is found by looking back, and only
 * the possible secret itself by looking ahead, so a stream need hold nothing else back.
 */
#pragma once

#include "mask/span.h"

enum {
	SCAN_HISTORY = 256, /* a window must reach this far back from `at` */
};

enum scan_form {
	SCAN_TEXT,
	SCAN_ARGUMENTS, /* as TEXT_ARGS */
	SCAN_ENVIRONMENT,
};

/* Where a secret ends. None holds a NUL. */
enum reach {
	REACH_NOWHERE,
	REACH_ARGUMENT,
	REACH_LINE,
	REACH_QUOTE,
	REACH_WORD,
	REACH_ITEM,	/* a word in JSON */
	REACH_QUERY,	/* a parameter of a URL */
	REACH_USERINFO, /* up to `to` if that is set, or else to an @ */
	REACH_TOKEN,	/* letters, digits and `others` */
};

struct secret {
	enum reach reach;
	const char *kind;
	size_t from, to;
	const char *others;
	char quote;
	bool is_escaped; /* the quote has a backslash before it */
};

/* A zeroed struct is ready for SCAN_TEXT. */
struct scan {
	enum scan_form form;
	size_t at;    /* the next byte to look at */
	size_t clear; /* no secret starts between `at` and here */
	struct secret secret;

	size_t floor;		 /* the end of the last secret, past which nothing looks back */
	size_t line_at, text_at; /* the start of this line or argument, and the end of its indentation */
	size_t pair_at;		 /* where USER:PASSWORD may start, or 0 */
	size_t authority_at;	 /* the end of the :// of a URL whose path has not begun, or 0 */
	size_t key_until;	 /* how far the next line of a private key may be */
	const struct tool *tool; /* the command whose options these are, or NULL */
	bool has_key_line;
	bool in_single, in_double; /* quotes */
	bool in_script;		   /* this argument follows -c */

	/* Only during scan_on(): */
	const struct window *window;
	bool starved; /* it has looked past the window */
};

/* Adds the secrets that the window decides, and gives the offset up to which all are known. */
size_t scan_on(struct scan *scan, const struct window *window, span_list *spans, struct arena *arena);
