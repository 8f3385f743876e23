#include "lang/source.h"

#include "lang/ascii.h"
#include "lang/encoding.h"
#include "lang/utf8.h"

enum {
	SNIPPET_REACH = 120, /* bytes on each side of the column */
};

const struct source *source_new(struct arena *arena, const char *name, struct str bytes, size_t *guessed)
{
	AUTO(buf_free) struct buf decoded = { 0 };
	struct source *source = NEW(arena, struct source);

	*guessed = decode_text(bytes, &decoded);
	source->name = arena_str(arena, str_of(name)).data;
	source->text = arena_str(arena, buf_str(&decoded));
	return source;
}

const struct source *source_within(struct arena *arena, const struct node *holder)
{
	struct source *source = NEW(arena, struct source);
	const size_t first = strspn(holder->text.data, " \n");
	size_t own_indent = 0;

	*source = (struct source){ .name = holder->source->name, .text = holder->text, .holder = holder };
	source->line_for_line =
		holder->source->text.data[holder->start.offset] == '|' && first < holder->text.len;
	if (!source->line_for_line)
		return source;
	while (own_indent < first && holder->text.data[first - own_indent - 1] == ' ')
		own_indent++;
	source->indent = origin_locate((struct origin){ holder, first }).column - 1 - (uint32_t)own_indent;
	return source;
}

struct origin source_origin(struct arena *arena, const struct source *source, size_t offset)
{
	struct node *node = NEW(arena, struct node);

	*node = (struct node){ .source = source, .text = str_of("") };
	while (node->start.offset < offset && source_advance(source, &node->start))
		;
	return origin_of(node);
}

uint32_t source_line(const struct source *source, uint32_t line)
{
	if (!source->holder)
		return line + 1;
	return source->holder->start.line + 1 + (source->line_for_line ? line + 1 : 0);
}

static uint32_t source_column(const struct source *source, uint32_t column)
{
	return 1 + (source->holder && !source->line_for_line ? source->holder->start.column
							     : source->indent + column);
}

bool source_advance(const struct source *source, struct place *place)
{
	const struct str rest = str_slice(source->text, place->offset, source->text.len);

	if (!rest.len)
		return false;

	uint32_t point = (uint8_t)rest.data[0];
	size_t len = point < 0x80 ? 1 : utf8_decode(rest, &point);

	if (point == '\r' && rest.data[1] == '\n')
		len = 2;
	place->offset += len ? (uint32_t)len : 1;
	place->column++;
	if (len && (point == '\n' || point == '\r' || point == 0x85 || point == 0x2028 || point == 0x2029)) {
		place->line++;
		place->column = 0;
	}
	return true;
}

struct location source_locate(const struct source *source, struct place place)
{
	const char *text = source->text.data;
	size_t from = place.offset;
	size_t to = place.offset;

	while (from && place.offset - from < SNIPPET_REACH && !is_one_of(text[from - 1], "\r\n"))
		from--;
	while (from < place.offset && is_continuation(text[from]))
		from++;
	while (to < source->text.len && to - place.offset < SNIPPET_REACH && !is_one_of(text[to], "\r\n"))
		to++;
	while (to > place.offset && is_continuation(text[to]))
		to--;
	return (struct location){
		.file = source->name,
		.line = source_line(source, place.line),
		.column = source_column(source, place.column),
		.snippet = str_slice(source->text, from, to),
		.caret = (uint32_t)(place.offset - from),
	};
}

static char byte_at(const struct node *node, const struct place *place)
{
	return node->source->text.data[place->offset];
}

static void skip_line(const struct node *node, struct place *place)
{
	for (const uint32_t line = place->line; place->line == line;)
		if (!source_advance(node->source, place))
			return;
}

/* Steps over a scalar's anchor and tag, and then its opening quote or block header. */
static struct place content_start(const struct node *node)
{
	struct place place = node->start;
	bool in_property = false;

	for (char byte; (byte = byte_at(node, &place));) {
		in_property = !is_blank(byte) && (in_property || byte == '&' || byte == '!');
		if (!in_property && byte == '#')
			skip_line(node, &place);
		else if (in_property || is_blank(byte))
			source_advance(node->source, &place);
		else
			break;
	}
	if (node->style == STYLE_BLOCK)
		skip_line(node, &place);
	else if (node->style != STYLE_PLAIN)
		source_advance(node->source, &place);
	return place;
}

/* Steps over what follows a backslash, and gives the number of bytes other than blanks that it stands for. */
static size_t step_escape(const struct node *node, struct place *place)
{
	const char letter = byte_at(node, place);
	const char *hex_letters = "xuU";
	uint32_t point = 0;

	source_advance(node->source, place);
	if (is_blank(letter) || is_one_of(letter, "tnvfr"))
		return 0;
	if (!is_one_of(letter, hex_letters))
		return 1U + is_one_of(letter, "N_LP") + is_one_of(letter, "LP");
	for (int digits = 2 << (strchr(hex_letters, letter) - hex_letters); digits; digits--) {
		point = point << 4 | (uint32_t)hex_value(byte_at(node, place));
		source_advance(node->source, place);
	}
	return point < 0x80 && is_blank((char)point) ? 0 : utf8_length(point);
}

/* The same for any one character or escape of a scalar as it is written. */
static size_t step(const struct node *node, struct place *place)
{
	const struct place before = *place;
	const char byte = byte_at(node, place);

	source_advance(node->source, place);
	if (byte == '\\' && node->style == STYLE_DOUBLE_QUOTED)
		return step_escape(node, place);
	if (byte == '\'' && node->style == STYLE_SINGLE_QUOTED) {
		source_advance(node->source, place);
		return 1;
	}
	/* YAML turns U+0085 into a newline. */
	if (is_blank(byte) || (byte == '\xc2' && place->line != before.line))
		return 0;
	return place->offset - before.offset;
}

/* Folding and indentation change only blanks, so the other bytes of a scalar and of its source pair up. */
struct location origin_locate(struct origin origin)
{
	const struct node *node = origin.node;

	if (!node)
		return (struct location){ 0 };
	if (node->kind != NODE_SCALAR || !str_trim(node->text).len)
		return source_locate(node->source, node->start);

	const size_t at = MIN(origin.at, node->text.len);
	const bool at_end = !str_trim(str_slice(node->text, at, node->text.len)).len;
	struct place place = content_start(node);
	size_t left = 0;

	for (size_t i = 0; i < at; i++)
		left += !is_blank(node->text.data[i]);
	while (place.offset < node->source->text.len && (left || !at_end)) {
		struct place next = place;
		const size_t made = step(node, &next);

		if (made > left)
			break;
		left -= made;
		place = next;
	}
	return source_locate(node->source, place);
}
