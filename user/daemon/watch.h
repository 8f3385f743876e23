/* Notices that files or folders have changed, by what stat says of them through any links. */
#pragma once

#include "base/table.h"

#include <stdint.h>

enum {
	WATCH_INTERVAL_MS = 250,
};

struct watched {
	const char *path;
	uint64_t
		fingerprint; /* of a folder, it covers its .yaml and .yml files; a missing path has one too */
};

/* What one load has read, as it was before the reading. A zeroed struct is empty. */
struct watch_list {
	struct arena arena;
	struct table known;
	VEC(struct watched) files;
	int64_t began; /* when the first path was added, in nanoseconds since 1970 */
};

/* Call it before reading the path, so that no change goes unseen. A path that is listed stays as it is. */
void watch_list_add(struct watch_list *list, const char *path);
/* For a path that was known only once it had been read. Written since the list began, it counts as changed.
 */
void watch_list_add_read(struct watch_list *list, const char *path);
void watch_list_free(struct watch_list *list);

/* A zeroed struct watches nothing. */
struct watch {
	struct watch_list list;
	uint64_t settled, last_seen;
};

/* After every load, also one that failed. It takes the list over, and leaves it empty. */
void watch_follow(struct watch *watch, struct watch_list *list);
/* One look; call it every WATCH_INTERVAL_MS. True once for each change, when two looks in a row agree on it.
 */
bool watch_poll(struct watch *watch);
void watch_free(struct watch *watch);
