/* The verbs of `route` on io_uring, with one ring and one request at a time. */
#pragma once

#include "helpers/route_files.h"

#include <linux/io_uring.h>

static struct {
	int fd;
	bool on_worker;
	struct io_uring_params layout;
	char *queues;
	struct io_uring_sqe *request;
} ring;

static void *map_ring(off_t part)
{
	void *memory = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, ring.fd, part);

	return memory == MAP_FAILED ? NULL : memory;
}

/* ring inline|worker|polled: gives its descriptor. */
static long open_ring(const long *values)
{
	ring.on_worker = strcmp(TEXT(values[0]), "worker") == 0;
	ring.layout.flags = strcmp(TEXT(values[0]), "polled") == 0 ? IORING_SETUP_SQPOLL : 0;
	ring.fd = (int)syscall(SYS_io_uring_setup, 1, &ring.layout);
	if (ring.fd < 0)
		return -errno;
	ring.queues = map_ring(IORING_OFF_SQ_RING);
	ring.request = map_ring(IORING_OFF_SQES);
	return ring.queues && ring.request ? ring.fd : -ENOMEM;
}

static __u32 *ring_word(__u32 offset)
{
	return (__u32 *)(ring.queues + offset);
}

static __u8 opcode_of(const char *name)
{
	static const struct named opcodes[] = {
		{ "openat", IORING_OP_OPENAT },	    { "connect", IORING_OP_CONNECT },
		{ "sendmsg", IORING_OP_SENDMSG },   { "unlinkat", IORING_OP_UNLINKAT },
		{ "renameat", IORING_OP_RENAMEAT }, { "linkat", IORING_OP_LINKAT },
		{ "mkdirat", IORING_OP_MKDIRAT },   { "socket", IORING_OP_SOCKET },
	};
	const struct named *opcode = find(opcodes, ARRAY_SIZE(opcodes), name, strlen(name));

	if (!opcode)
		refuse(name);
	return (__u8)opcode->value;
}

/* submit OPERATION FD ADDR OFF LEN FLAGS: fills these members of a request, and gives its result. */
static long submit(const long *values)
{
	if (!ring.queues || !ring.request)
		return -EBADF;
	*ring.request = (struct io_uring_sqe){ .opcode = opcode_of(TEXT(values[0])),
					       .flags = ring.on_worker ? IOSQE_ASYNC : 0,
					       .fd = (int)values[1],
					       .addr = (__u64)values[2],
					       .off = (__u64)values[3],
					       .len = (__u32)values[4],
					       .open_flags = (__u32)values[5] };
	__atomic_fetch_add(ring_word(ring.layout.sq_off.tail), 1, __ATOMIC_SEQ_CST);

	__u32 *head = ring_word(ring.layout.cq_off.head);

	while (__atomic_load_n(ring_word(ring.layout.cq_off.tail), __ATOMIC_ACQUIRE) == *head)
		if (syscall(SYS_io_uring_enter, ring.fd, 1, 1,
			    IORING_ENTER_GETEVENTS | IORING_ENTER_SQ_WAKEUP, NULL, 0) < 0 &&
		    errno != EINTR)
			return -errno;

	const struct io_uring_cqe *answers = (const void *)ring_word(ring.layout.cq_off.cqes);
	const long result = answers[*head % ring.layout.cq_entries].res;

	__atomic_fetch_add(head, 1, __ATOMIC_RELEASE);
	return result;
}
