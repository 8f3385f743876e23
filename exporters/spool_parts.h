/* What the files of the spool share. */
#pragma once

#include "exporters/feed.h"
#include "exporters/spool.h"
#include "exporters/spool_frame.h"

#include <pthread.h>

/* A file of one lane. It has the ordinals from `first` up to the next one's, but for those that were lost. */
struct segment {
	uint64_t first;
	uint64_t size;
	bool is_synced;
};

struct lane {
	struct segment *segments; /* oldest first. The last always stays, so that ordinals never go back */
	size_t count;
	uint64_t next;	  /* the ordinal of the next record */
	int fd;		  /* of the last segment, if this process adds to it; the adding thread's own */
	bool ends_in_gap; /* its last record could not be written; likewise */
};

struct spool {
	int folder; /* it holds the lock against other processes */
	pthread_t syncer;
	bool has_syncer;
	uint64_t serial; /* the adding thread's own */
	int held_fd;	 /* likewise */

	pthread_mutex_t lock; /* for all below. No file is read or written under it */
	pthread_cond_t grown, closing;
	bool is_closing;
	size_t users;
	uint64_t bytes, most_bytes;
	struct lane lanes[PRIORITY_COUNT];
	struct spool_reader *readers[EXPORTERS_MOST]; /* those that are not retired */
	size_t reader_count;
	bool is_between_readers; /* one that is retired may be back for its records */
};

/* A part of a segment that a reader has in memory. */
struct window {
	bool is_open;
	int fd; /* -1 if the segment has gone */
	uint64_t first, offset;
	struct buf bytes;
	size_t at;
	bool has_frame;
	struct frame frame;
};

struct spool_reader {
	struct spool *spool;
	char *name;
	uint32_t left_priorities;
	struct window windows[PRIORITY_COUNT];
	int cursor_fd;
	uint64_t stores; /* how often its cursor has been written */

	/* Under the spool's lock: */
	bool is_dismissed, is_retired;
	struct spool_place place;   /* after what it has taken */
	struct spool_cursor cursor; /* after what it has settled */
};

struct file_name {
	char text[96];
};

struct file_name segment_name(enum priority priority, uint64_t first);
/* Never through a link, and never waiting for a pipe. A descriptor or a negative errno. */
int spool_open_file(const struct spool *spool, const char *name, int flags);
/* Appends up to `size` bytes, and tells how many. */
size_t read_at(int fd, uint64_t offset, size_t size, struct buf *out);
void spool_release(struct spool *spool);

/* These need the lock. */
void lane_push(struct spool *spool, enum priority priority, struct segment segment);
/* Removes the segments that all readers have settled. */
void spool_reclaim(struct spool *spool);
/* Moves it up to an ordinal, past records that it will never get. */
void reader_skip(struct spool_reader *reader, enum priority priority, uint64_t ordinal);

/* spool_recovery.c: fills the lanes from the folder. It logs what is wrong. */
int spool_recover(struct spool *spool, const char *folder);
typedef VEC(const char *) file_names;
/* The files whose names end so, sorted. */
file_names spool_list(const struct spool *spool, const char *ending, struct arena *arena);

#define SEGMENT_ENDING ".segment"
#define CURSOR_ENDING ".cursor"
#define HELD_FILE "repeats.held"
