#include "learn/spelling.h"

#include "base/escape.h"
#include "lang/ascii.h"
#include "lang/utf8.h"

#include <limits.h>

#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"

enum {
	HOST_NAME_MOST = 253,
	LABEL_MOST = 63,
	RANDOM_LEAST = 6, /* as mkstemp() makes */
	PYTHON_RANDOM = 8,
	NUMBER_LEAST = 3,
	FIXED_LEAST = 2,    /* letters and digits that a pattern keeps, */
	TELLING_LEAST = 16, /* unless it has so many places that no chosen name is likely to fit */
};

bool is_tidy_path(const char *path)
{
	if (*path != '/' || strlen(path) >= PATH_MAX)
		return false;
	for (const char *at = path[1] ? path : ""; *at;) {
		const struct str name = { at + 1, strcspn(at + 1, "/") };

		if (!name.len || str_is(name, ".") || str_is(name, ".."))
			return false;
		at = name.data + name.len;
	}
	return true;
}

bool is_host_name(const char *name)
{
	const size_t len = strlen(name);

	if (len > HOST_NAME_MOST || strspn(name, DIGITS ".-") == len || strcmp(name, "localhost") == 0)
		return false;
	for (size_t at = 0, label; at <= len; at += label + 1) {
		label = strspn(name + at, LOWER DIGITS "-_");
		if (!label || label > LABEL_MOST || (name[at + label] && name[at + label] != '.'))
			return false;
	}
	return true;
}

void buf_add_plain_names(struct buf *entry, struct str names)
{
	for (size_t i = 0; i < names.len; i++) {
		const char byte = names.data[i];
		const bool parts_paths =
			byte == ' ' && (i + 1 == names.len || is_one_of(names.data[i + 1], "/~"));

		if (is_one_of(byte, "*?[]\\${,") || (uint8_t)byte < ' ' || parts_paths)
			buf_add_char(entry, '\\');
		buf_add_char(entry, byte);
	}
}

bool is_utf8(struct str text)
{
	AUTO(buf_free) struct buf mended = { 0 };

	buf_add_utf8(&mended, text);
	return str_equal(buf_str(&mended), text);
}

/* Beyond what a terminal minds, YAML refuses or drops these. */
static void add_for_yaml(struct buf *out, struct str printable)
{
	while (printable.len) {
		uint32_t point;
		const size_t len = utf8_decode(printable, &point);

		if (point == 0xfeff || point == 0xfffe || point == 0xffff)
			buf_printf(out, "\\u%04x", point);
		else
			buf_add(out, printable.data, len);
		printable = str_slice(printable, len ?: 1, printable.len);
	}
}

void buf_add_yaml(struct buf *out, const char *text)
{
	AUTO(buf_free) struct buf escaped = { 0 };
	const size_t len = strlen(text);

	if (len > 1 && (is_one_of(*text, "/~$") || is_letter(*text)) && text[len - 1] != ':' &&
	    strspn(text, LOWER UPPER DIGITS "/~$._-+:*?") == len && strcasecmp(text, "null") != 0) {
		buf_add_text(out, text);
		return;
	}
	buf_add_escaped(&escaped, str_of(text));
	buf_add_char(out, '"');
	add_for_yaml(out, buf_str(&escaped));
	buf_add_char(out, '"');
}

void buf_add_comment(struct buf *out, const char *text)
{
	AUTO(buf_free) struct buf printable = { 0 };

	buf_add_printable(&printable, str_of(text));
	add_for_yaml(out, buf_str(&printable));
}

static int class_of(char byte)
{
	return is_digit(byte) ? 0 : byte == to_lower(byte) ? 1 : 2;
}

/* How often it goes between digits, small letters and capitals. A word may start with a capital. */
static size_t changes_in(struct str word)
{
	size_t changes = 0;

	for (size_t i = 1; i < word.len; i++)
		changes += class_of(word.data[i]) != class_of(word.data[i - 1]) &&
			   !(i == 1 && class_of(word.data[0]) == 2 && class_of(word.data[1]) == 1);
	return changes;
}

/* How many of its last bytes look random. mkstemp() puts six after a word, as in ccAb3xYz. */
static size_t random_end_of(struct str word)
{
	if (word.len < RANDOM_LEAST)
		return 0;

	const size_t stem = word.len - RANDOM_LEAST;

	if (stem && strspn(word.data, LOWER) >= stem && strcspn(word.data + stem, UPPER) < RANDOM_LEAST)
		return RANDOM_LEAST;
	return changes_in(word) >= (stem ? 2 : 1) ? word.len : 0;
}

const char *temporary_pattern(struct str name, struct arena *arena)
{
	const char *text = arena_str(arena, name).data;
	char *pattern = NEW_ARRAY(arena, char, name.len + 1);
	size_t fixed = 0;
	size_t wild = 0;

	if (strspn(text, LOWER UPPER DIGITS "._-+") != name.len)
		return NULL;
	if (str_starts(name, str_of("tmp")) &&
	    strspn(text + strlen("tmp"), LOWER DIGITS "_") == PYTHON_RANDOM)
		return arena_printf(arena, "tmp????????%s", text + strlen("tmp") + PYTHON_RANDOM);
	for (char *out = pattern; *text;) {
		const struct str word = { text, strspn(text, LOWER UPPER DIGITS) };
		const size_t random = random_end_of(word);

		if (!word.len) {
			*out++ = *text++;
		} else if (word.len >= NUMBER_LEAST && strspn(text, DIGITS) == word.len) {
			out = stpcpy(out, "*");
			wild++;
		} else {
			out = memset(mempcpy(out, text, word.len - random), '?', random);
			out += random;
			fixed += word.len - random;
			wild += random;
		}
		text += word.len;
	}
	return wild && (fixed >= FIXED_LEAST || wild >= TELLING_LEAST) ? pattern : NULL;
}
