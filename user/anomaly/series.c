#include "anomaly/series.h"

#include "base/macros.h"

#include <string.h>

enum {
	JUMP_FACTOR = 8, /* tenfold, less a fifth: no two seconds of a steady workload are quite alike */
};

static int ascending(const void *first, const void *second)
{
	const uint32_t a = *(const uint32_t *)first;
	const uint32_t b = *(const uint32_t *)second;

	return (a > b) - (a < b);
}

uint64_t series_usual(const struct series *series)
{
	uint32_t sorted[SERIES_PAST];

	if (!series->kept)
		return 0;
	memcpy(sorted, series->past, sizeof(sorted));
	qsort(sorted, series->kept, sizeof(*sorted), ascending);
	return sorted[((3 * (series->kept - 1)) + 2) / 4];
}

bool series_jumps(struct series *series, uint64_t value, uint64_t usual, uint64_t least)
{
	const bool was_high = series->is_high;

	series->is_high = value / JUMP_FACTOR >= MAX(usual, least);
	return series->is_high && !was_high;
}

void series_add(struct series *series, uint64_t value)
{
	if (series->latest[0]) {
		series->past[series->next] = series->latest[0];
		series->next = (series->next + 1) % SERIES_PAST;
		series->kept += series->kept < SERIES_PAST;
	}
	memmove(series->latest, series->latest + 1, sizeof(series->latest) - sizeof(*series->latest));
	series->latest[SERIES_DELAY - 1] = (uint32_t)MIN(value, (uint64_t)UINT32_MAX);
}
