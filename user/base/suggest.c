#include "base/suggest.h"

enum {
	MOST_EDITS = 8,
	/* The diagonals within reach, and one out of reach on each side. */
	BAND = (2 * MOST_EDITS) + 3,
	FAR = MOST_EDITS + 1,
};

static bool same(char a, char b)
{
	return a == b || ((a ^ b) == 0x20 && (a | 0x20) >= 'a' && (a | 0x20) <= 'z');
}

size_t edit_distance(struct str a, struct str b, size_t most)
{
	/* rows[i % 3][k] is the distance between i bytes of `a` and i + k - most - 1 bytes of `b`. */
	size_t rows[3][BAND];

	most = MIN(most, (size_t)MOST_EDITS);
	if (a.len > b.len + most || b.len > a.len + most)
		return most + 1;
	for (size_t i = 0; i <= a.len; i++) {
		size_t *row = rows[i % 3];
		const size_t *above = rows[(i + 2) % 3];
		const size_t *two_above = rows[(i + 1) % 3];
		size_t least = FAR;

		for (size_t k = 0; k < BAND; k++)
			row[k] = FAR;
		for (size_t j = i > most ? i - most : 0; j <= MIN(b.len, i + most); j++) {
			const size_t k = j + most + 1 - i;
			size_t cost = i + j;

			if (i && j) {
				cost = above[k] + !same(a.data[i - 1], b.data[j - 1]);
				cost = MIN(cost, MIN(above[k + 1], row[k - 1]) + 1);
			}
			if (i > 1 && j > 1 && same(a.data[i - 1], b.data[j - 2]) &&
			    same(a.data[i - 2], b.data[j - 1]))
				cost = MIN(cost, two_above[k] + 1);
			row[k] = cost;
			least = MIN(least, cost);
		}
		if (least > most)
			return most + 1;
	}
	return MIN(rows[a.len % 3][b.len + most + 1 - a.len], most + 1);
}

void suggest_offer(struct suggestion *suggestion, const char *candidate)
{
	const size_t most = MIN(MAX(suggestion->word.len / 3, (size_t)1), (size_t)4);
	const size_t distance = edit_distance(suggestion->word, str_of(candidate), most);

	if (distance <= most && (!suggestion->best || distance < suggestion->distance)) {
		suggestion->best = candidate;
		suggestion->distance = distance;
	}
}

const char *suggest_phrase(struct arena *arena, const struct suggestion *suggestion)
{
	return suggestion->best ? arena_printf(arena, "; did you mean '%s'?", suggestion->best) : "";
}

const char *suggest_among(struct arena *arena, struct str word, const char *const *names, size_t count)
{
	struct suggestion suggestion = { .word = word };

	for (size_t i = 0; i < count; i++)
		suggest_offer(&suggestion, names[i]);
	return suggest_phrase(arena, &suggestion);
}
