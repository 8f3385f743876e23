/*
 * A queue of entries that forgets its oldest. The newest lie as they came, and the rest in compressed chunks:
 * the kernel's reports repeat so much that this makes room for over ten times as many.
 */
#pragma once

#include "base/buf.h"

#include <stdint.h>

enum history_entry {
	HISTORY_EVENT,
	HISTORY_ALERT,
	HISTORY_NEWS,
	HISTORY_LOSSES,
};

/* A zeroed struct is empty. */
struct history_ring {
	struct history_chunk *oldest, *newest;
	size_t chunk_bytes;
	struct buf open;
	uint32_t open_events;
	uint64_t events, dropped; /* the events that it holds, and those that it has forgotten */
};

typedef void history_visitor(enum history_entry kind, struct str entry, void *context);

/* The entry is the head and the body together. */
void history_ring_add(struct history_ring *ring, enum history_entry kind, struct str head, struct str body);
/* What it has taken from the heap. */
size_t history_ring_bytes(const struct history_ring *ring);
/* Gives some of that back, by compressing or else by forgetting. Repeated, it leaves nothing. */
void history_ring_shrink(struct history_ring *ring);
/* All of the copy lies in chunks. */
struct history_ring history_ring_copy(const struct history_ring *ring);
/* Visits the entries of one chunk, and gives the next, or NULL. */
const struct history_chunk *history_chunk_read(const struct history_chunk *chunk, history_visitor *visit,
					       void *context);
void history_ring_free(struct history_ring *ring);
