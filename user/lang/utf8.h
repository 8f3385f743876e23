/* Code points to bytes and back. */
#pragma once

#include "base/str.h"

#include <stdint.h>

enum {
	UTF8_LONGEST = 4,
	LAST_CODE_POINT = 0x10ffff,
};

static inline bool is_continuation(char byte)
{
	return (byte & 0xc0) == 0x80;
}

static inline size_t utf8_length(uint32_t point)
{
	return 1U + (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
}

static inline size_t utf8_encode(uint32_t point, uint8_t out[UTF8_LONGEST])
{
	const size_t len = utf8_length(point);

	for (size_t i = len - 1; i > 0; i--, point >>= 6)
		out[i] = 0x80 | (point & 0x3f);
	out[0] = (uint8_t)(len == 1 ? point : (0xf00U >> len) | point);
	return len;
}

/* The length of the sequence that starts a text that is not empty; 0 if it is malformed. */
static inline size_t utf8_decode(struct str text, uint32_t *point)
{
	const uint8_t lead = (uint8_t)text.data[0];
	const size_t len = (size_t)__builtin_clz(~((uint32_t)lead << 24));

	*point = lead & (0x7fU >> len);
	if (len == 0)
		return 1;
	if (len == 1 || len > text.len)
		return 0;
	for (size_t i = 1; i < len; i++) {
		if (!is_continuation(text.data[i]))
			return 0;
		*point = *point << 6 | (text.data[i] & 0x3f);
	}
	return *point <= LAST_CODE_POINT && utf8_length(*point) == len ? len : 0;
}
