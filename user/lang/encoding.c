#include "lang/encoding.h"

#include "lang/utf8.h"

enum {
	BYTE_ORDER_MARK = 0xfeff,
	END_OF_DOS_FILE = 0x1a,
	REPLACEMENT = 0xfffd,
};

struct form {
	size_t width; /* of a code unit, in bytes */
	bool big_endian;
};

static uint32_t unit_at(struct str bytes, size_t at, struct form form)
{
	uint32_t unit = 0;

	for (size_t i = 0; i < form.width; i++)
		unit = unit << 8 | (uint8_t)bytes.data[at + (form.big_endian ? i : form.width - 1 - i)];
	return unit;
}

/* As YAML prescribes: a stream starts with a byte order mark or an ASCII character. */
static struct form form_of(struct str bytes)
{
	static const struct form wide[] = { { 4, false }, { 4, true }, { 2, false }, { 2, true } };

	for (size_t i = 0; i < ARRAY_SIZE(wide); i++) {
		const uint32_t first = bytes.len >= wide[i].width ? unit_at(bytes, 0, wide[i]) : 0;

		if (first == BYTE_ORDER_MARK || (first && first < 0x80))
			return wide[i];
	}
	return (struct form){ 1, false };
}

/* Files that were joined have a mark at the start of each part, where YAML would take it for text. */
static void add_point(struct buf *out, uint32_t point)
{
	uint8_t encoded[UTF8_LONGEST];

	if (point != BYTE_ORDER_MARK || (out->len && out->data[out->len - 1] != '\n'))
		buf_add(out, encoded, utf8_encode(point, encoded));
}

/* What is malformed stays so, and the YAML reader refuses it in place. */
static void add_wide(struct buf *out, struct str bytes, struct form form)
{
	for (size_t at = 0; at + form.width <= bytes.len; at += form.width) {
		uint32_t point = unit_at(bytes, at, form);

		if (form.width == 2 && point >> 10 == 0x36 && at + 3 < bytes.len &&
		    unit_at(bytes, at + 2, form) >> 10 == 0x37) {
			at += 2;
			point = 0x10000 + ((point & 0x3ff) << 10) + (unit_at(bytes, at, form) & 0x3ff);
		}
		add_point(out, MIN(point, LAST_CODE_POINT + 1U));
	}
	if (bytes.len % form.width)
		buf_add_char(out, '\xff');
}

/* Windows-1252, which is Latin-1 with letters and signs in place of the second block of controls. */
static uint32_t western_point(uint8_t byte)
{
	static const uint16_t signs[] = {
		0x20ac,	     REPLACEMENT, 0x201a, 0x0192, 0x201e, 0x2026,      0x2020, 0x2021,
		0x02c6,	     0x2030,	  0x0160, 0x2039, 0x0152, REPLACEMENT, 0x017d, REPLACEMENT,
		REPLACEMENT, 0x2018,	  0x2019, 0x201c, 0x201d, 0x2022,      0x2013, 0x2014,
		0x02dc,	     0x2122,	  0x0161, 0x203a, 0x0153, REPLACEMENT, 0x017e, 0x0178,
	};

	return byte >= 0x80 && byte < 0x80 + ARRAY_SIZE(signs) ? signs[byte - 0x80] : byte;
}

static size_t add_narrow(struct buf *out, struct str bytes)
{
	size_t guessed = SIZE_MAX;

	for (size_t at = 0; at < bytes.len;) {
		const size_t start = at;
		uint32_t point;

		while (at < bytes.len && (uint8_t)bytes.data[at] < 0x80)
			at++;
		buf_add_str(out, str_slice(bytes, start, at));
		if (at == bytes.len)
			break;

		const size_t len = utf8_decode(str_slice(bytes, at, bytes.len), &point);

		if (!len)
			guessed = MIN(guessed, out->len);
		add_point(out, len ? point : western_point((uint8_t)bytes.data[at]));
		at += MAX(len, (size_t)1);
	}
	return guessed;
}

size_t decode_text(struct str bytes, struct buf *out)
{
	const struct form form = form_of(bytes);

	if (form.width > 1) {
		add_wide(out, bytes, form);
		return SIZE_MAX;
	}
	bytes.len -= bytes.len && bytes.data[bytes.len - 1] == END_OF_DOS_FILE;
	return add_narrow(out, bytes);
}
