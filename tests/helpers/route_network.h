/* The verbs of `route` on sockets. */
#pragma once

#include "helpers/call_words.h"

#include <poll.h>

enum {
	BATCH = 3,
	ARRIVAL_MS = 60000,
};

/* local-port FD: prints "port=" and the number. */
static long show_port(const long *values)
{
	struct sockaddr_in address = { 0 };

	if (getsockname((int)values[0], (struct sockaddr *)&address, &(socklen_t){ sizeof(address) }) < 0)
		return -errno;
	printf("port=%u\n", ntohs(address.sin_port));
	return 0;
}

/* listening FD: prints "listening=" and 0 or 1. */
static long show_listening(const long *values)
{
	int listening = 0;

	if (getsockopt((int)values[0], SOL_SOCKET, SO_ACCEPTCONN, &listening, &(socklen_t){ sizeof(int) }) <
	    0)
		return -errno;
	printf("listening=%d\n", listening);
	return 0;
}

static bool takes_datagram(int fd)
{
	return poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, ARRIVAL_MS) == 1 &&
	       recv(fd, &(char){ 0 }, 1, 0) == 1;
}

/*
 * send-last FD ADDRESS LENGTH: one sendmmsg, whose last datagram goes there. The others go to a socket of its
 * own, and it fails with ENOMSG unless they arrive.
 */
static long send_last(const long *values)
{
	struct sockaddr_in own = { .sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	AUTO(close_fd) int receiver = socket(AF_INET, SOCK_DGRAM, 0);
	struct iovec data = { .iov_base = "x", .iov_len = 1 };
	struct mmsghdr batch[BATCH];
	struct mmsghdr *last = &batch[BATCH - 1];

	if (receiver < 0 || bind(receiver, (struct sockaddr *)&own, sizeof(own)) < 0 ||
	    getsockname(receiver, (struct sockaddr *)&own, &(socklen_t){ sizeof(own) }) < 0)
		return -errno;
	for (size_t i = 0; i < BATCH; i++)
		batch[i].msg_hdr = (struct msghdr){
			.msg_name = &own, .msg_namelen = sizeof(own), .msg_iov = &data, .msg_iovlen = 1
		};
	last->msg_hdr.msg_name = (void *)values[1];
	last->msg_hdr.msg_namelen = (socklen_t)values[2];

	const int sent = sendmmsg((int)values[0], batch, BATCH, 0);

	for (size_t i = 0; i < BATCH - 1; i++)
		if (sent < BATCH - 1 || !takes_datagram(receiver))
			return -ENOMSG;
	/* The call gives the error only for the first datagram of a batch. */
	return sent == BATCH ? sent : or_errno(sendmmsg((int)values[0], last, 1, 0));
}
