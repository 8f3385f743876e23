/* One measure of a sandbox, second by second. docs/anomalies.md gives the method. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
	SERIES_PAST = 64,
	SERIES_DELAY = 2,
};

/* A zeroed struct has no past. */
struct series {
	uint32_t past[SERIES_PAST]; /* a ring of the seconds that were not idle */
	uint32_t kept, next;
	uint32_t latest[SERIES_DELAY]; /* kept out of the past, or the start of a jump would hide the rest */
	bool is_high;
};

/* The upper quartile of its past; 0 without one. */
uint64_t series_usual(const struct series *series);
/* Whether this second starts a jump. One that is usually below `least` counts as that. */
bool series_jumps(struct series *series, uint64_t value, uint64_t usual, uint64_t least);
void series_add(struct series *series, uint64_t value);
