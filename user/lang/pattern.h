/* A regular language over bytes, as a tree. It always has to match a whole text. */
#pragma once

#include "base/arena.h"

#include <stdint.h>

struct byte_set {
	uint64_t words[4];
};

static inline bool byte_set_has(const struct byte_set *set, uint8_t byte)
{
	return set->words[byte / 64] >> (byte % 64) & 1;
}

static inline void byte_set_add(struct byte_set *set, uint8_t byte)
{
	set->words[byte / 64] |= UINT64_C(1) << (byte % 64);
}

enum pattern_kind {
	PATTERN_BYTE,	  /* one byte of `set` */
	PATTERN_SEQUENCE, /* each part in turn; without parts, the empty text */
	PATTERN_CHOICE,	  /* any one part; without parts, nothing */
	PATTERN_REPEAT,	  /* parts[0], from `least` to `most` times */
	PATTERN_BEGIN,	  /* the empty text, only at the start */
	PATTERN_END,	  /* the empty text, only at the end */
};

#define PATTERN_UNBOUNDED UINT32_MAX

struct pattern {
	enum pattern_kind kind;
	struct byte_set set;
	VEC(const struct pattern *) parts;
	uint32_t least, most;
};

/* Takes time proportional to the text's length times the pattern's size with its repeats written out. */
bool pattern_matches(const struct pattern *pattern, struct str text);
