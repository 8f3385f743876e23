/* The reader of reports, on a file that is laid out as the kernel's ring is. */
#include "kernel/ring.h"

#include "support/support.h"

#include <linux/bpf.h>
#include <poll.h>
#include <pthread.h>
#include <sys/mman.h>

enum {
	RING_BYTES = 1 << 16,
	RECORD_BYTES = BPF_RINGBUF_HDR_SZ + sizeof(uint64_t),
	WRITING_MS = 20,
};

struct stage {
	struct ring_reader ring;
	unsigned long consumed, produced;
	char *data;
	size_t handled;
	bool refills; /* each record that is read makes way for another */
};

static void stage_open(struct stage *stage)
{
	const size_t page = (size_t)getpagesize();
	const int file = memfd_create("ring", MFD_CLOEXEC);

	cr_assert_eq(ftruncate(file, (off_t)(2 * (page + RING_BYTES))), 0);
	stage->data = mmap(NULL, RING_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, file, (off_t)(2 * page));
	cr_assert_neq(stage->data, MAP_FAILED);
	stage->ring = (struct ring_reader){ .map = file,
					    .size = RING_BYTES,
					    .page = page,
					    .consumed = &stage->consumed,
					    .produced = &stage->produced };
}

/* Gives its head. */
static uint32_t *add_record(struct stage *stage, uint32_t flags)
{
	uint32_t *head = (uint32_t *)(stage->data + (stage->produced % RING_BYTES));

	*head = sizeof(uint64_t) | flags;
	stage->produced += RECORD_BYTES;
	return head;
}

static void handle(struct str record, void *context)
{
	struct stage *stage = context;

	cr_assert_eq(record.len, sizeof(uint64_t));
	cr_assert_lt(stage->handled++, RING_BYTES / RECORD_BYTES, "it never stops");
	if (stage->refills)
		add_record(stage, 0);
}

Test(ring, a_drain_ends_though_records_keep_coming)
{
	struct stage stage = { .refills = true };

	stage_open(&stage);
	add_record(&stage, 0);
	add_record(&stage, 0);
	ring_drain(&stage.ring, handle, &stage);
	cr_assert_eq(stage.handled, 2);
}

static void *finish_record(void *head)
{
	poll(NULL, 0, WRITING_MS);
	__atomic_store_n((uint32_t *)head, sizeof(uint64_t), __ATOMIC_RELEASE);
	return NULL;
}

Test(ring, a_drain_gets_past_a_record_that_is_being_written)
{
	struct stage stage = { 0 };
	pthread_t writer;

	stage_open(&stage);

	uint32_t *busy = add_record(&stage, BPF_RINGBUF_BUSY_BIT);

	add_record(&stage, 0);
	cr_assert_eq(ring_read(&stage.ring, 2, handle, &stage), 0);
	cr_assert_eq(pthread_create(&writer, NULL, finish_record, busy), 0);
	ring_drain(&stage.ring, handle, &stage);
	cr_assert_eq(stage.handled, 2);
	pthread_join(writer, NULL);
}
