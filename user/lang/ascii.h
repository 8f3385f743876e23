/* Character classes that no locale changes. */
#pragma once

#include "base/macros.h"
#include "base/str.h"

#include <stdint.h>

/* The arguments for "%.*s" in a message, which quotes only the start of a long text. */
#define SHOW(text) (int)MIN((text).len, (size_t)200), (text).data

static inline bool is_one_of(char byte, const char *set)
{
	return byte && strchr(set, byte);
}

static inline bool is_blank(char byte)
{
	return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

static inline bool is_digit(char byte)
{
	return byte >= '0' && byte <= '9';
}

static inline bool is_letter(char byte)
{
	return (byte | 0x20) >= 'a' && (byte | 0x20) <= 'z';
}

static inline bool is_name_byte(char byte)
{
	return is_letter(byte) || is_digit(byte) || byte == '_';
}

static inline bool is_quote(char byte)
{
	return byte == '"' || byte == '\'';
}

static inline char to_lower(char byte)
{
	return (char)(is_letter(byte) ? byte | 0x20 : byte);
}

static inline char to_upper(char byte)
{
	return (char)(is_letter(byte) ? byte & ~0x20 : byte);
}

/* -1 for a byte that is no hex digit. */
static inline int hex_value(char byte)
{
	if (is_digit(byte))
		return byte - '0';
	return to_lower(byte) >= 'a' && to_lower(byte) <= 'f' ? to_lower(byte) - 'a' + 10 : -1;
}

static inline bool str_is_folded(struct str text, const char *other)
{
	if (text.len != strlen(other))
		return false;
	for (size_t i = 0; i < text.len; i++)
		if (to_lower(text.data[i]) != to_lower(other[i]))
			return false;
	return true;
}

static inline bool str_has(struct str text, char byte)
{
	return text.len && memchr(text.data, byte, text.len);
}

static inline struct str str_trim(struct str text)
{
	while (text.len && is_blank(text.data[0]))
		text = str_slice(text, 1, text.len);
	while (text.len && is_blank(text.data[text.len - 1]))
		text.len--;
	return text;
}

/* Whether `text` is all decimal digits, and no more than `most`. */
static inline bool read_decimal(struct str text, uint64_t most, uint64_t *number)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < text.len; i++)
		if (!is_digit(text.data[i]) || __builtin_mul_overflow(sum, 10, &sum) ||
		    __builtin_add_overflow(sum, text.data[i] - '0', &sum))
			return false;
	*number = sum;
	return text.len && sum <= most;
}

/* The place of `word` in an array of names, or `count`. */
static inline size_t index_of(struct str word, const char *const *names, size_t count)
{
	size_t at = 0;

	while (at < count && !str_is(word, names[at]))
		at++;
	return at;
}
