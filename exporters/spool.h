/*
 * Records on disk, within a size, until each exporter has delivered them. Each priority has a lane of its
 * own, so that the lowest can make room without anything being copied; readers merge the lanes again. One
 * thread adds, and each reader belongs to one other.
 */
#pragma once

#include "exporters/chain.h"
#include "lang/ruleset.h"

struct spool;
struct spool_reader;

/* Where a reader stands. */
struct spool_place {
	uint64_t next[PRIORITY_COUNT]; /* an ordinal for each lane */
	uint64_t lost;		       /* records that were gone or damaged when it came for them */
};

/* All that outlasts a restart of an exporter. */
struct spool_cursor {
	struct spool_place place; /* after the last record that it has settled */
	struct chain chain;
	uint64_t delivered, rejected;
	struct fingerprint destination;
};

struct spool_wish {
	const char *name;
	struct fingerprint destination;
	uint32_t left_priorities; /* whose losses are none to it */
};

struct spool_counts {
	uint64_t backlog, lost, delivered, rejected;
};

/* These log what is wrong. A spool of another version, or one that another process has, is left as it is. */
int spool_open(struct spool **spool, const char *folder, uint64_t most_bytes);
void spool_resize(struct spool *spool, uint64_t most_bytes);
/* It goes once its readers have too. Accepts a pointer to NULL. */
void spool_close(struct spool **spool);
bool spool_is_in(const struct spool *spool, const char *folder);
uint64_t spool_bytes(struct spool *spool);
/* After a failure, which gives a negative errno, each reader counts the record as lost. */
int spool_add(struct spool *spool, const Feed__Record *record);
/* How many records wait in its owner's memory, so that the next can tell what a crash has lost. */
void spool_note_held(struct spool *spool, uint64_t count);
/* What was noted last, by any process. */
uint64_t spool_held(const struct spool *spool);

/*
 * Opens all its readers at once, once those that it had are retired. One that is new, or has another
 * destination, starts at the oldest record that any has not settled. Other cursors are removed; the result is
 * how many records they still had before them, if no reader has taken these over.
 */
uint64_t spool_seat_readers(struct spool *spool, const struct spool_wish *wishes, size_t count,
			    struct spool_reader **readers);
/* Any thread may call these three. A reader that is dismissed takes nothing more, and never waits. */
void spool_reader_dismiss(struct spool_reader *reader);
/* One that is retired stores nothing either. */
void spool_reader_retire(struct spool_reader *reader);
struct spool_counts spool_reader_counts(struct spool_reader *reader);

struct spool_cursor spool_reader_cursor(struct spool_reader *reader);
/* The next record, in the arena, or NULL if there is none yet. `place` is where the reader then stands. */
const Feed__Record *spool_reader_take(struct spool_reader *reader, struct arena *arena,
				      struct spool_place *place);
/* Until there may be a record. False once it is dismissed. */
bool spool_reader_wait(struct spool_reader *reader);
void spool_reader_store(struct spool_reader *reader, const struct spool_cursor *cursor);
/* Keeps the last megabytes of what a receiver has rejected, as lines in a file of the reader's name. */
void spool_reader_set_aside(struct spool_reader *reader, struct str line);
void spool_reader_close(struct spool_reader **reader);
