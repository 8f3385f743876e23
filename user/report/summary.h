/* All that a report says of a recording, in bounded memory. docs/reports.md has the limits. */
#pragma once

#include "base/buf.h"
#include "base/progress.h"
#include "record/reader.h"
#include "report/alerts.h"
#include "report/timeline.h"
#include "report/tree.h"

struct level_change {
	int64_t time;
	enum level from, to;
	const char *cause; /* or NULL */
};

struct summary {
	struct arena arena;
	struct reading reading;
	const char *id; /* NULL if not even the header could be read */
	const char *name, *hostname, *backend;
	label_list labels;
	bool holds_alerts;

	struct verb_counts totals;
	struct timeline timeline;
	struct tree files, processes, destinations;
	struct alert_log alerts;
	VEC(struct level_change) levels; /* the first ones, and the last */
	uint64_t folded_levels;
	struct buf last_cause;
	enum level level; /* at the end */
	uint64_t secrets;

	struct recorded_losses losses;
	const char *late_start;	   /* why a daemon's history lacks its beginning, or NULL */
	uint64_t dropped;	   /* those of the lost events that it accounts for */
	VEC(const char *) gaps;	   /* sentences: what the recording does not show */
	VEC(const char *) remarks; /* sentences: what else the reader should know */
};

/* Takes all that comes before any damage. `summary` starts zeroed. */
void summary_read(struct summary *summary, int fd, struct progress *progress);
void summary_free(struct summary *summary);

/* As tree_rows(), but the last of the ancestors that did nothing, such as a runtime, stands for the root. */
row_list summary_processes(const struct summary *summary, enum measure measure, size_t most,
			   struct arena *arena);
