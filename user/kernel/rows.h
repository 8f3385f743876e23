/* Goes through maps that the kernel may be changing, and clears them of what nothing refers to. */
#pragma once

#include "kernel/guard.h"

struct bpf_map;

struct keys_of_map {
	const void *items;
	size_t count;
};

struct keys_of_map map_keys(const struct bpf_map *map, struct arena *arena);
/*
 * Removes from a daemon's maps and arena all that belongs to no sandbox and no policy in force. The caller
 * holds the lock, and has read the reports of what has gone.
 */
void rows_sweep(struct guard *guard);

/* These are for arrays of rows that start with the id of their sandbox. */
void rows_sort(void *rows, size_t count, size_t size);
/* In sorted rows, the place of the first whose sandbox is not less. */
size_t rows_find(const void *rows, size_t count, size_t size, uint64_t sandbox);
