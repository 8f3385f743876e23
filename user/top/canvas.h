/*
 * What a screen is to show, as pieces of text in places. Every text passes through here, and comes out with
 * nothing but characters that take up room in this locale: any other is spelt as in a JSON string.
 */
#pragma once

#include "base/arena.h"
#include "base/buf.h"

#include <wchar.h>

#define CANVAS_CUT_MARK L'>' /* ends a text that did not fit */

enum style {
	STYLE_PLAIN,
	STYLE_STRONG,
	STYLE_HEADING,
	STYLE_CURSOR,
	STYLE_WARNING,
	STYLE_ALARM,
	STYLE_COUNT,
};

enum alignment {
	ALIGN_LEFT,
	ALIGN_RIGHT,
};

struct place {
	int y, x, width;
	enum style style;
	enum alignment alignment;
};

/* It fills its place exactly. */
struct stroke {
	struct place place;
	const wchar_t *text;
};

/* A zeroed struct with a size is empty. A later stroke covers an earlier one. */
struct canvas {
	struct arena arena;
	int width, height;
	VEC(struct stroke) strokes;
};

typedef VEC(const char *) text_lines;

/* What lies outside the canvas is left out. */
void canvas_put(struct canvas *canvas, struct place place, const char *text);
void canvas_put_line(struct canvas *canvas, int y, enum style style, const char *text);
/* Without styles, for strokes that were put in reading order. */
void canvas_print(const struct canvas *canvas, struct buf *out);
void canvas_free(struct canvas *canvas);

int text_width(const char *text);
/* Appends lines that fit in so many columns, which are at least two. No character is lost. */
void text_wrap(const char *text, int width, text_lines *lines, struct arena *arena);
