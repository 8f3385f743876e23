#include "kernel/ring.h"

#include "base/macros.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
	WINDOW_BYTES = 256 << 10,
	BUSY_PAUSE_MS = 1,
	PAGES_BEFORE_DATA = 2, /* the consumer's position, and the producer's */
};

int ring_open(struct ring_reader *ring, int map)
{
	const size_t page = (size_t)getpagesize();
	struct bpf_map_info info = { 0 };
	uint32_t size = sizeof(info);
	const int err = bpf_obj_get_info_by_fd(map, &info, &size);

	if (err < 0)
		return err;

	void *consumed = mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_SHARED, map, 0);

	if (consumed == MAP_FAILED)
		return -errno;
	*ring = (struct ring_reader){
		.map = map, .size = info.max_entries, .page = page, .consumed = consumed
	};

	void *produced = mmap(NULL, page, PROT_READ, MAP_SHARED, map, (off_t)page);

	if (produced == MAP_FAILED)
		return -errno;
	ring->produced = produced;
	return 0;
}

void ring_close(struct ring_reader *ring)
{
	if (ring->consumed)
		munmap(ring->consumed, ring->page);
	if (ring->produced)
		munmap(ring->produced, ring->page);
	if (ring->window)
		munmap(ring->window, ring->window_size);
	*ring = (struct ring_reader){ 0 };
}

/* The kernel lays the data out twice in a row, so bytes that wrap are in one piece. */
static const char *bytes_at(struct ring_reader *ring, size_t at, size_t len)
{
	if (at < ring->window_at || at + len > ring->window_at + ring->window_size) {
		if (ring->window)
			munmap(ring->window, ring->window_size);
		ring->window_at = at - at % ring->page;
		ring->window_size = MIN(MAX(at + len - ring->window_at, (size_t)WINDOW_BYTES),
					2 * ring->size - ring->window_at);
		ring->window = mmap(NULL, ring->window_size, PROT_READ, MAP_SHARED, ring->map,
				    (off_t)(PAGES_BEFORE_DATA * ring->page + ring->window_at));
		if (ring->window == MAP_FAILED) /* for want of memory */
			abort();
	}
	return ring->window + (at - ring->window_at);
}

size_t ring_read(struct ring_reader *ring, size_t most, void (*handler)(struct str record, void *context),
		 void *context)
{
	unsigned long position = __atomic_load_n(ring->consumed, __ATOMIC_ACQUIRE);
	size_t count = 0;

	while (count < most && position != __atomic_load_n(ring->produced, __ATOMIC_SEQ_CST)) {
		const size_t at = position & (ring->size - 1);
		const uint32_t head = __atomic_load_n(
			(const uint32_t *)bytes_at(ring, at, BPF_RINGBUF_HDR_SZ), __ATOMIC_ACQUIRE);
		const size_t len = head & ~(uint32_t)BPF_RINGBUF_DISCARD_BIT;

		if (head & BPF_RINGBUF_BUSY_BIT)
			break;
		if (!(head & BPF_RINGBUF_DISCARD_BIT)) {
			const char *record = bytes_at(ring, at, BPF_RINGBUF_HDR_SZ + len);

			handler((struct str){ record + BPF_RINGBUF_HDR_SZ, len }, context);
			count++;
		}
		position += BPF_RINGBUF_HDR_SZ + len + (-len % sizeof(uint64_t));
		/* The kernel wakes only a reader that it sees to have caught up. */
		__atomic_store_n(ring->consumed, position, __ATOMIC_SEQ_CST);
	}
	return count;
}

void ring_drain(struct ring_reader *ring, void (*handler)(struct str record, void *context), void *context)
{
	const unsigned long end = __atomic_load_n(ring->produced, __ATOMIC_SEQ_CST);

	while ((long)(end - __atomic_load_n(ring->consumed, __ATOMIC_ACQUIRE)) > 0)
		if (!ring_read(ring, 1, handler, context))
			poll(NULL, 0, BUSY_PAUSE_MS);
}
