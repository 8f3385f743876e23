/* How the parts of the scanner read its window. */
#pragma once

#include "lang/ascii.h"
#include "mask/scan.h"

/* NUL past the window. */
static inline char ahead(struct scan *scan, size_t at)
{
	if (at < window_end(scan->window))
		return scan->window->text.data[at - scan->window->start];
	scan->starved = true;
	return 0;
}

/* The byte before `at`, which may be below 0. A secret looks like the end of its mark, so that a second pass
 * sees the same. */
static inline char behind(const struct scan *scan, size_t at)
{
	if ((ssize_t)at <= (ssize_t)scan->floor)
		return scan->floor ? ']' : '\n';
	return scan->window->text.data[at - 1 - scan->window->start];
}

static inline bool comes(struct scan *scan, size_t at, const char *text)
{
	while (*text && ahead(scan, at++) == *text)
		text++;
	return !*text;
}

static inline bool came(const struct scan *scan, size_t at, const char *text)
{
	size_t len = strlen(text);

	while (len && behind(scan, at) == text[len - 1]) {
		at--;
		len--;
	}
	return !len;
}

/* Whether what was just looked for may be in the part that was lost. */
static inline bool ran_into_cut(const struct scan *scan)
{
	return scan->starved && scan->window->end == WINDOW_CUT;
}

static inline bool is_alnum(char byte)
{
	return is_letter(byte) || is_digit(byte);
}

static inline bool is_word_byte(char byte)
{
	return is_name_byte(byte) || byte == '-' || byte == '.';
}

/* Blanks, and control characters. */
static inline bool is_gap(char byte)
{
	return (unsigned char)byte <= ' ';
}

static inline bool is_line_end(char byte)
{
	return !byte || byte == '\n' || byte == '\r';
}

static inline bool is_open_quote(const struct scan *scan, char byte)
{
	return byte == '"' ? scan->in_double : byte == '\'' && scan->in_single;
}

/* Whether no shell will read this: blanks and quotes are part of the value. */
static inline bool is_literal(const struct scan *scan)
{
	return scan->form != SCAN_TEXT && !scan->in_script;
}
