/* The feed: records go into the spool, and from there to each exporter. All of this is for one thread. */
#pragma once

#include "exporters/courier.h"
#include "exporters/fold.h"

#define SPOOL_DEFAULT_FOLDER "/var/lib/picket/spool"

enum {
	EXPORTERS_MOST = 32,
	BATCH_MOST = 4096,
	SPOOL_DEFAULT_BYTES = 256 << 20,
	SPOOL_BYTES_LEAST = 1 << 20,
};

struct feed_settings {
	VEC(struct exporter_settings) exporters;
	const char *spool_folder;
	bool is_spool_named; /* by the configuration, rather than by default */
	uint64_t spool_bytes;
	struct fold_settings fold;
};

/* A zeroed struct has no exporter, and drops what it gets. */
struct feed {
	struct spool *spool;
	bool is_temporary; /* its owner removes the spool afterwards */
	struct courier *couriers[EXPORTERS_MOST];
	size_t count;
	struct fold_settings fold;
	struct folds folds;
	int64_t period_end;
	int spool_error;    /* of the last record */
	uint64_t abandoned; /* records that exporters had before them when they were removed */
	uint64_t held;	    /* repeats that wait to be folded */
	uint64_t unfolded;  /* those that waited as an earlier process died, until that is told */
};

/* Settings that have been tried, and are not yet in force. A zeroed struct is empty. */
struct feed_change {
	struct spool *spool; /* NULL if the feed's stays */
	uint64_t spool_bytes;
	struct courier *couriers[EXPORTERS_MOST];
	size_t count;
	struct fold_settings fold;
};

/* Sends nothing. With a NULL feed it leaves the spool alone. Returns -EINVAL after adding an error. */
int feed_prepare(struct feed_change *change, const struct feed *feed, const struct feed_settings *settings,
		 struct diagnostics *diagnostics);
void feed_change_drop(struct feed_change *change);
/* Empties the change. Each exporter goes on where the one of its name has stopped. */
void feed_commit(struct feed *feed, struct feed_change *change);

/* It waits for no exporter. A negative errno if the record is lost. */
int feed_add(struct feed *feed, const Feed__Record *record);
/* For about once a second: sends the counts of repeats. */
void feed_tick(struct feed *feed);
/* Once `unfolded` has been told. */
void feed_forget_unfolded(struct feed *feed);
/* Waits until each exporter that is not failing has at most that many records before it. -1 is no timeout. */
void feed_drain(struct feed *feed, uint64_t backlog, int timeout_ms);
void feed_close(struct feed *feed);
