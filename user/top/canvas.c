#include "top/canvas.h"

#include "base/escape.h"

#include <limits.h>

typedef VEC(wchar_t) wide_text;

/* The text is valid UTF-8. */
static size_t character_at(struct str text, uint32_t *point)
{
	const uint8_t lead = (uint8_t)text.data[0];

	control_at(text, point);
	return 1 + (size_t)(lead >= 0xc0) + (lead >= 0xe0) + (lead >= 0xf0);
}

/* A character without width could disguise a name, or cling to a neighbour. */
static struct str visible(const char *text, struct arena *arena)
{
	AUTO(buf_free) struct buf printable = { 0 };
	AUTO(buf_free) struct buf out = { 0 };

	buf_add_printable(&printable, str_of(text));
	for (struct str rest = buf_str(&printable); rest.len;) {
		uint32_t point;
		const size_t len = character_at(rest, &point);

		if (wcwidth((wchar_t)point) > 0)
			buf_add(&out, rest.data, len);
		else
			buf_printf(&out, point > UINT16_MAX ? "\\U%08x" : "\\u%04x", point);
		rest = str_slice(rest, len, rest.len);
	}
	return arena_str(arena, buf_str(&out));
}

/* The longest start of a visible text that fits. */
static struct str fitting(struct str text, int most, int *width)
{
	size_t at = 0;

	for (*width = 0; at < text.len;) {
		uint32_t point;
		const size_t len = character_at(str_slice(text, at, text.len), &point);

		if (wcwidth((wchar_t)point) > most - *width)
			break;
		*width += wcwidth((wchar_t)point);
		at += len;
	}
	return str_slice(text, 0, at);
}

int text_width(const char *text)
{
	AUTO(arena_free) struct arena arena = { 0 };
	int width;

	fitting(visible(text, &arena), INT_MAX, &width);
	return width;
}

void text_wrap(const char *text, int width, text_lines *lines, struct arena *arena)
{
	struct str rest = visible(text, arena);

	do {
		int taken;
		struct str line = fitting(rest, MAX(width, 2), &taken);
		const char *blank = line.len < rest.len ? memrchr(line.data, ' ', line.len) : NULL;

		if (blank && (size_t)(blank - line.data) > line.len / 2)
			line.len = (size_t)(blank - line.data) + 1;
		VEC_PUSH(arena, lines, arena_str(arena, line).data);
		rest = str_slice(rest, line.len, rest.len);
	} while (rest.len);
}

static void add_blanks(struct arena *arena, wide_text *wide, int count)
{
	for (; count > 0; count--)
		VEC_PUSH(arena, wide, L' ');
}

void canvas_put(struct canvas *canvas, struct place place, const char *text)
{
	struct arena *arena = &canvas->arena;
	wide_text wide = { 0 };
	int width;

	place.width = MIN(place.width, canvas->width - place.x);
	if (place.y < 0 || place.y >= canvas->height || place.width <= 0)
		return;

	const struct str whole = visible(text, arena);
	const bool is_cut = fitting(whole, place.width, &width).len < whole.len;
	struct str rest = is_cut ? fitting(whole, place.width - 1, &width) : whole;
	const int spare = place.width - width - is_cut;

	add_blanks(arena, &wide, place.alignment == ALIGN_RIGHT ? spare : 0);
	for (uint32_t point; rest.len;) {
		rest = str_slice(rest, character_at(rest, &point), rest.len);
		VEC_PUSH(arena, &wide, (wchar_t)point);
	}
	if (is_cut)
		VEC_PUSH(arena, &wide, CANVAS_CUT_MARK);
	add_blanks(arena, &wide, place.alignment == ALIGN_LEFT ? spare : 0);
	VEC_PUSH(arena, &wide, L'\0');
	VEC_PUSH(arena, &canvas->strokes, { place, wide.items });
}

void canvas_put_line(struct canvas *canvas, int y, enum style style, const char *text)
{
	canvas_put(canvas, (struct place){ .y = y, .width = canvas->width, .style = style }, text);
}

static void end_line(struct buf *out)
{
	while (out->len && out->data[out->len - 1] == ' ')
		buf_cut(out, out->len - 1);
	buf_add_char(out, '\n');
}

void canvas_print(const struct canvas *canvas, struct buf *out)
{
	int y = 0;
	int x = 0;

	VEC_EACH(stroke, &canvas->strokes) {
		for (; y < stroke->place.y; y++, x = 0)
			end_line(out);
		buf_printf(out, "%*s%ls", MAX(stroke->place.x - x, 0), "", stroke->text);
		x = stroke->place.x + stroke->place.width;
	}
	end_line(out);
}

void canvas_free(struct canvas *canvas)
{
	arena_free(&canvas->arena);
}
