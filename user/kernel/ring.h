/*
 * Reads a BPF ring buffer through a window that moves along it. libbpf maps all of a ring twice, and the
 * kernel makes each such page resident at once.
 */
#pragma once

#include "base/str.h"

/* A zeroed struct is closed. */
struct ring_reader {
	int map; /* not its own; readable when there are records */
	size_t size, page;
	unsigned long *consumed;
	unsigned long *produced;
	char *window;
	size_t window_at, window_size;
};

/* Returns 0 or a negative errno. */
int ring_open(struct ring_reader *ring, int map);
void ring_close(struct ring_reader *ring);
/* Hands over at most `most` records, and tells how many. Each lasts until the handler returns. */
size_t ring_read(struct ring_reader *ring, size_t most, void (*handler)(struct str record, void *context),
		 void *context);
/* Hands over all that are in it now and no more. One that is still being written hides the rest, so it waits.
 */
void ring_drain(struct ring_reader *ring, void (*handler)(struct str record, void *context), void *context);
