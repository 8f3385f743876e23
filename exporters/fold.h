/* Turns a flood of alerts that say the same into one record with a count. */
#pragma once

#include "base/table.h"
#include "exporters/record.h"

/* Of alerts that say the same, the first `after` in each period go out as they are, and the rest as a count.
 */
struct fold_settings {
	bool enabled;
	uint32_t after;
	uint64_t per_ms;
};

/* A zeroed struct is empty. */
struct folds {
	struct arena arena;
	struct table known;
	VEC(struct repeats_of *) list;
	size_t held_bytes;
};

typedef void record_taker(const Feed__Record *record, void *context);

/* Whether it has taken the record as a repeat. */
bool fold_in(struct folds *folds, uint32_t after, const Feed__Record *record);
/* Hands over the last of each run of repeats, with their count. */
void fold_out(struct folds *folds, record_taker *take, void *context);
/* Starts a new period. Repeats that were not handed over are dropped. */
void fold_forget(struct folds *folds);
