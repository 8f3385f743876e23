/*
 * The file that takes a run's lines while its command owns the terminal: STATE/logs/UID/ID.log. Root makes it
 * in folders of its own, which the baseline keeps every sandbox from changing. The user may only read.
 */
#pragma once

#include "base/arena.h"

#include <stdint.h>
#include <sys/types.h>

enum {
	RUN_LOG_BYTES_MOST = 1 << 20, /* then it becomes ID.log.1, and starts anew */
	RUN_LOGS_KEPT = 16,	      /* for each user, of runs that have ended */
};

/* A zeroed struct is closed. */
struct run_log {
	struct arena arena;
	const char *path; /* NULL while it is closed */
	int folder, fd;
	uid_t reader;
	size_t size;
	bool has_lines, has_wrapped, has_lost;
};

/* Where those of all users are. */
const char *run_logs_folder(struct arena *arena);
/* Also removes the user's oldest. Nested runs are kept apart, or a sandbox could push out all others. 0 or a
 * negative errno. */
int run_log_open(struct run_log *log, uid_t reader, const char *sandbox_id, bool is_nested);
/* The line must be printable and masked. */
void run_log_add(struct run_log *log, struct str line);
/* Starts anew if it is full. Unlike adding a line, this takes root's rights over files. */
void run_log_tend(struct run_log *log);
/* Removes a log that has stayed empty. */
void run_log_close(struct run_log *log);
