#include "base/escape.h"

enum strictness {
	ONLY_UTF8,
	PRINTABLE,
	REVERSIBLE,
};

/* The length of the well-formed sequence that starts `text`, or 0. */
static size_t decode(struct str text, uint32_t *point)
{
	static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const uint8_t lead = (uint8_t)text.data[0];
	const size_t len = (size_t)__builtin_clz(~((uint32_t)lead << 24));

	*point = lead & (0x7fU >> len);
	if (len == 0)
		return 1;
	if (len == 1 || len > 4 || len > text.len)
		return 0;
	for (size_t i = 1; i < len; i++) {
		const uint8_t next = (uint8_t)text.data[i];

		if ((next & 0xc0) != 0x80)
			return 0;
		*point = *point << 6 | (next & 0x3fU);
	}
	if (*point < least[len] || *point > 0x10ffff || (*point >= 0xd800 && *point <= 0xdfff))
		return 0;
	return len;
}

static bool is_control(uint32_t point)
{
	return point < 0x20 || (point >= 0x7f && point <= 0x9f) || point == 0x61c || point == 0x200e ||
	       point == 0x200f || (point >= 0x2028 && point <= 0x202e) ||
	       (point >= 0x2066 && point <= 0x2069);
}

static void add_control(struct buf *buf, uint32_t point)
{
	static const char letters[0x20] = {
		['\b'] = 'b', ['\t'] = 't', ['\n'] = 'n', ['\f'] = 'f', ['\r'] = 'r'
	};

	if (point < sizeof(letters) && letters[point])
		buf_printf(buf, "\\%c", letters[point]);
	else
		buf_printf(buf, "\\u%04x", point);
}

/* How many bytes at the start need no care at any strictness. */
static size_t plain_run(struct str text)
{
	size_t len = 0;

	while (len < text.len && text.data[len] >= ' ' && text.data[len] <= '~' && text.data[len] != '"' &&
	       text.data[len] != '\\')
		len++;
	return len;
}

static void add(struct buf *buf, struct str text, enum strictness strictness)
{
	while (text.len) {
		const size_t plain = plain_run(text);

		if (plain) {
			buf_add(buf, text.data, plain);
			text = str_slice(text, plain, text.len);
			continue;
		}

		uint32_t point;
		const size_t len = decode(text, &point);

		if (!len)
			buf_add_text(buf, "\xef\xbf\xbd");
		else if (strictness >= PRINTABLE && is_control(point))
			add_control(buf, point);
		else if (strictness == REVERSIBLE && (point == '"' || point == '\\'))
			buf_printf(buf, "\\%c", (char)point);
		else
			buf_add(buf, text.data, len);
		text = str_slice(text, len ? len : 1, text.len);
	}
}

size_t control_at(struct str text, uint32_t *point)
{
	const size_t len = decode(text, point);

	return is_control(*point) ? len : 0;
}

void buf_add_utf8(struct buf *buf, struct str text)
{
	add(buf, text, ONLY_UTF8);
}

void buf_add_printable(struct buf *buf, struct str text)
{
	add(buf, text, PRINTABLE);
}

void buf_add_escaped(struct buf *buf, struct str text)
{
	add(buf, text, REVERSIBLE);
}
