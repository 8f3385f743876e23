/* Builds the deterministic automaton that answers several tests in one pass over a text. */
#pragma once

#include "compile/blob.h"
#include "lang/pattern.h"

enum {
	AUTOMATON_STATES_MOST = 16384,
};

struct byte_map {
	uint8_t to[256];
};

/*
 * Pattern i becomes test i, and sees each byte of the text through `map`. Returns the offset of the struct
 * automaton, or 0 if it would have too many states or use up `effort`, which counts down as work is done.
 */
uint32_t automaton_build(struct blob *blob, const struct pattern *const *patterns, size_t count,
			 const struct byte_map *map, int64_t *effort);
