#include "daemon/history_ring.h"

#include "base/arena.h"

#include <zlib.h>

enum {
	CHUNK_BYTES_USUAL = 60 << 10, /* before compression; it is also the most that one step forgets */
};

struct history_chunk {
	struct history_chunk *next;
	uint32_t size, packed_size, events;
	Bytef packed[];
};

struct entry_head {
	uint32_t kind, size;
};

static size_t size_of(const struct history_chunk *chunk)
{
	return sizeof(*chunk) + chunk->packed_size;
}

static struct history_chunk *copy_of(const struct history_chunk *chunk)
{
	return memcpy(must_realloc(NULL, 1, size_of(chunk)), chunk, size_of(chunk));
}

static void append(struct history_ring *ring, struct history_chunk *chunk)
{
	chunk->next = NULL;
	*(ring->newest ? &ring->newest->next : &ring->oldest) = chunk;
	ring->newest = chunk;
	ring->chunk_bytes += size_of(chunk);
}

static struct history_chunk *pack_open(const struct history_ring *ring)
{
	AUTO(arena_free) struct arena arena = { 0 };
	uLongf packed_size = compressBound(ring->open.len);
	struct history_chunk *chunk = arena_alloc(&arena, 1, sizeof(*chunk) + packed_size);

	/* With that much room, it fails only for lack of memory. */
	if (compress2(chunk->packed, &packed_size, (const Bytef *)ring->open.data, ring->open.len,
		      Z_BEST_SPEED) != Z_OK)
		abort();
	chunk->size = (uint32_t)ring->open.len;
	chunk->packed_size = (uint32_t)packed_size;
	chunk->events = ring->open_events;
	return copy_of(chunk);
}

static void seal(struct history_ring *ring)
{
	append(ring, pack_open(ring));
	buf_free(&ring->open);
	ring->open_events = 0;
}

void history_ring_add(struct history_ring *ring, enum history_entry kind, struct str head, struct str body)
{
	const struct entry_head entry = { kind, (uint32_t)(head.len + body.len) };

	if (ring->open.len && ring->open.len + sizeof(entry) + entry.size > CHUNK_BYTES_USUAL)
		seal(ring);
	buf_add(&ring->open, &entry, sizeof(entry));
	buf_add_str(&ring->open, head);
	buf_add_str(&ring->open, body);
	ring->open_events += kind == HISTORY_EVENT;
	ring->events += kind == HISTORY_EVENT;
}

size_t history_ring_bytes(const struct history_ring *ring)
{
	return ring->chunk_bytes + ring->open.room;
}

static void forget_oldest(struct history_ring *ring)
{
	struct history_chunk *chunk = ring->oldest;

	ring->oldest = chunk->next;
	ring->newest = ring->oldest ? ring->newest : NULL;
	ring->chunk_bytes -= size_of(chunk);
	ring->events -= chunk->events;
	ring->dropped += chunk->events;
	free(chunk);
}

void history_ring_shrink(struct history_ring *ring)
{
	if (ring->open.room > ring->chunk_bytes)
		seal(ring);
	else if (ring->oldest)
		forget_oldest(ring);
}

struct history_ring history_ring_copy(const struct history_ring *ring)
{
	struct history_ring copy = { .events = ring->events, .dropped = ring->dropped };

	for (const struct history_chunk *chunk = ring->oldest; chunk; chunk = chunk->next)
		append(&copy, copy_of(chunk));
	if (ring->open.len)
		append(&copy, pack_open(ring));
	return copy;
}

const struct history_chunk *history_chunk_read(const struct history_chunk *chunk, history_visitor *visit,
					       void *context)
{
	AUTO(free_text) char *bytes = must_realloc(NULL, chunk->size, 1);
	uLongf size = chunk->size;
	struct entry_head head;

	if (uncompress((Bytef *)bytes, &size, chunk->packed, chunk->packed_size) != Z_OK)
		abort();
	for (size_t at = 0; at < size; at += sizeof(head) + head.size) {
		memcpy(&head, bytes + at, sizeof(head));
		visit((enum history_entry)head.kind, (struct str){ bytes + at + sizeof(head), head.size },
		      context);
	}
	return chunk->next;
}

void history_ring_free(struct history_ring *ring)
{
	while (ring->oldest)
		forget_oldest(ring);
	buf_free(&ring->open);
	*ring = (struct history_ring){ 0 };
}
