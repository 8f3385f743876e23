/* Finds the name that a misspelt word most likely meant. */
#pragma once

#include "base/arena.h"

/* Set `word`, leave the rest zero, and offer each candidate. */
struct suggestion {
	struct str word;
	const char *best; /* borrowed; NULL while nothing is near */
	size_t distance;
};

/*
 * Insertions, deletions, changes and swaps of neighbours between two texts, ignoring ASCII case. It gives
 * most + 1 for anything further, in time proportional to the length times `most`, which is cut to 8.
 */
size_t edit_distance(struct str a, struct str b, size_t most);
/* Near means one edit for each three bytes of the word, and at most four. The first of equals wins. */
void suggest_offer(struct suggestion *suggestion, const char *candidate);
/* "; did you mean 'BEST'?", or "" when nothing was near. */
const char *suggest_phrase(struct arena *arena, const struct suggestion *suggestion);
/* The phrase for the nearest of `count` names. */
const char *suggest_among(struct arena *arena, struct str word, const char *const *names, size_t count);
