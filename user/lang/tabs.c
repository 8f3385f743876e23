/* YAML forbids tabs in indentation. A file that has them is read if their width makes no difference. */
#include "lang/ascii.h"
#include "lang/document.h"

/* `first` gets the place of the first one, or SIZE_MAX. */
static const struct source *with_spaces(struct arena *arena, const struct source *source, size_t width,
					size_t *first)
{
	AUTO(buf_free) struct buf text = { 0 };
	struct source *copy = arena_copy(arena, source, sizeof(*source));
	size_t line_start = 0;
	bool indenting = true;

	*first = SIZE_MAX;
	for (size_t at = 0; at < source->text.len; at++) {
		const char byte = source->text.data[at];

		if (byte == '\t' && indenting) {
			*first = MIN(*first, at);
			do
				buf_add_char(&text, ' ');
			while ((text.len - line_start) % width);
			continue;
		}
		buf_add_char(&text, byte);
		if (is_one_of(byte, "\r\n"))
			line_start = text.len;
		indenting =
			line_start == text.len ||
			(indenting && (byte == ' ' || (byte == '-' && is_blank(source->text.data[at + 1]))));
	}
	copy->text = arena_str(arena, buf_str(&text));
	return copy;
}

static bool same_words(struct str a, struct str b)
{
	for (;;) {
		a = str_trim(a);
		b = str_trim(b);
		if (!a.len || !b.len || a.data[0] != b.data[0])
			return !a.len && !b.len;
		a = str_slice(a, 1, a.len);
		b = str_slice(b, 1, b.len);
	}
}

static bool same_shape(const struct node *a, const struct node *b)
{
	if (a->kind != b->kind || a->children.count != b->children.count || !same_words(a->text, b->text))
		return false;
	for (size_t i = 0; i < a->children.count; i++)
		if (!same_shape(a->children.items[i], b->children.items[i]))
			return false;
	return true;
}

static const struct node *try_reading(struct arena *arena, const struct source *source, size_t weight)
{
	AUTO(diagnostics_free) struct diagnostics ignored = { 0 };

	return documents_read(arena, source, &weight, &(struct reporter){ .out = &ignored });
}

/* The narrowest width that gives YAML, if all that do agree; otherwise 0. */
static size_t plain_width(const struct source *source, size_t weight)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const struct node *chosen = NULL;
	size_t width = 0;
	size_t first;

	for (size_t tried = 2; tried <= 8; tried *= 2) {
		const struct node *documents =
			try_reading(&arena, with_spaces(&arena, source, tried, &first), weight);

		if (documents && chosen && !same_shape(chosen, documents))
			return 0;
		if (documents && !chosen) {
			chosen = documents;
			width = tried;
		}
	}
	return width;
}

static bool reads_as_it_is(const struct source *source, size_t weight)
{
	AUTO(arena_free) struct arena arena = { 0 };

	return try_reading(&arena, source, weight);
}

const struct source *without_tabs(struct arena *arena, const struct source *source, size_t weight,
				  struct reporter *reporter)
{
	const size_t width = !str_has(source->text, '\t') || reads_as_it_is(source, weight)
				     ? 0
				     : plain_width(source, weight);
	size_t first;

	if (!width)
		return source;

	const struct source *spaced = with_spaces(arena, source, width, &first);

	report(reporter, CODE_SPELLING, source_origin(arena, source, first),
	       "YAML is indented with spaces, not tabs; each tab is read as %zu spaces", width);
	return spaced;
}
