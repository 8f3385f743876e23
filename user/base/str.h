/* A borrowed run of bytes. It may hold NUL and need not end in one. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

struct str {
	const char *data; /* never NULL once set, even for an empty run */
	size_t len;
};

static inline struct str str_of(const char *text)
{
	return (struct str){ text, strlen(text) };
}

static inline struct str str_slice(struct str text, size_t from, size_t to)
{
	return (struct str){ text.data + from, to - from };
}

static inline bool str_starts(struct str text, struct str prefix)
{
	return text.len >= prefix.len && (!prefix.len || memcmp(text.data, prefix.data, prefix.len) == 0);
}

static inline bool str_equal(struct str a, struct str b)
{
	return a.len == b.len && str_starts(a, b);
}

static inline bool str_is(struct str text, const char *other)
{
	return str_equal(text, str_of(other));
}
