/* Counts by time, in a fixed number of slots that grow wider as the recording goes on. */
#pragma once

#include "report/verb.h"

#include <stddef.h>

enum {
	TIMELINE_SLOTS = 192,
};

struct time_slot {
	struct verb_counts verbs;
	uint64_t lost;
};

/* A zeroed struct is empty. */
struct timeline {
	int64_t start, end; /* nanoseconds since 1970 */
	int64_t slot_ms;    /* 0 until it has begun */
	size_t count;
	struct time_slot slots[TIMELINE_SLOTS];
};

/* Only the first call counts. No time is negative. */
void timeline_begin(struct timeline *timeline, int64_t time);
/* What comes before the beginning lies in the first slot. Valid until the next call. */
struct time_slot *timeline_at(struct timeline *timeline, int64_t time);
/* Since the start. */
int64_t timeline_ms(const struct timeline *timeline, int64_t time);

/* A file may claim any loss, and JSON's numbers have a sign. */
static inline void add_capped(uint64_t *sum, uint64_t more)
{
	*sum = more > INT64_MAX - *sum ? INT64_MAX : *sum + more;
}
