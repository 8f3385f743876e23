/* The folder of saved histories. A failure is a negative errno. */
#pragma once

#include "base/arena.h"

#include <stdint.h>

#define HISTORY_DEFAULT_FOLDER "/var/lib/picket/history"

enum {
	HISTORY_FILES_MOST = 4096,
};

/* Makes it if need be, and gives a descriptor. -EPERM if another user owns it, or may write there. */
int history_folder_open(const char *folder);
/* What a failure of any of these means. */
const char *history_folder_problem(int err);

/* 20260102T030405.678Z-ID.rec. Whatever is no hex digit in the id becomes 0. */
const char *history_file_name(int64_t milliseconds, const char *id, struct arena *arena);
/*
 * Copies a file into the folder, where it appears whole and for its owner alone. First it removes the oldest
 * of the files that are named like it, as far as that takes. -EFBIG if it is larger than `most_bytes` itself.
 */
int history_folder_put(const char *folder, const char *name, int from, uint64_t most_bytes);

/* The same in a thread, so that a slow disk holds up nothing else. */
struct history_delivery;

/* Takes the descriptor, and copies the texts. */
struct history_delivery *history_delivery_start(const char *folder, const char *name, int from,
						uint64_t most_bytes);
/* -EINPROGRESS if it has not ended by then. Otherwise its result, and it is freed. */
int history_delivery_await(struct history_delivery **delivery, int milliseconds);
