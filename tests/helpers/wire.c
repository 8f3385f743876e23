/*
 * Works on sockets as it is told on stdin, a line at a time, and answers each with "= ok" or "= ERRNO".
 * A line is VERB SLOT HOST PORT DATA: a slot holds a socket, HOST is "-" for none, and DATA is in hex.
 */
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <netinet/udp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
	SLOTS = 8,
	DATA_MOST = 16384,
};

struct order {
	const char *verb;
	int *socket;
	union {
		struct sockaddr any;
		struct sockaddr_in ipv4;
		struct sockaddr_in6 ipv6;
	} peer;
	socklen_t peer_size;
	char data[DATA_MOST];
	size_t len;
};

static bool is(const struct order *order, const char *verb)
{
	return strcmp(order->verb, verb) == 0;
}

static int replace(int *slot, int fd)
{
	if (*slot > 0)
		close(*slot);
	*slot = fd;
	return fd;
}

static int set_option(int fd, int level, int name, int value)
{
	return setsockopt(fd, level, name, &value, sizeof(value));
}

static int open_socket(const struct order *order, int type, int protocol)
{
	const int fd = replace(order->socket, socket(order->peer.any.sa_family, type, protocol));

	if (fd >= 0 && type == SOCK_STREAM)
		set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
	return fd < 0 ? fd : set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
}

static long send_data(const struct order *order, int flags)
{
	return sendto(*order->socket, order->data, order->len, flags | MSG_NOSIGNAL,
		      order->peer_size ? &order->peer.any : NULL, order->peer_size);
}

/* Changes the data afterwards, which shows wherever the kernel has not copied it. */
static long splice_data(struct order *order)
{
	const struct iovec part = { order->data, order->len };
	int ends[2];

	if (pipe(ends) < 0 || vmsplice(ends[1], &part, 1, 0) < 0)
		return -1;

	const long sent = splice(ends[0], NULL, *order->socket, NULL, order->len, 0);

	memset(order->data, 0, order->len);
	return sent;
}

/* The halves of the data as two datagrams of one call. It tells of the first that was not sent. */
static long send_both(struct order *order)
{
	struct iovec parts[] = { { order->data, order->len / 2 },
				 { order->data + order->len / 2, order->len / 2 } };
	struct mmsghdr messages[] = { { .msg_hdr = { .msg_iov = &parts[0], .msg_iovlen = 1 } },
				      { .msg_hdr = { .msg_iov = &parts[1], .msg_iovlen = 1 } } };
	const int sent = sendmmsg(*order->socket, messages, 2, 0);

	return sent == 1 ? sendmmsg(*order->socket, messages + 1, 1, 0) : sent;
}

/* EBADMSG unless the very data comes. */
static long expect_data(const struct order *order)
{
	char got[DATA_MOST];
	const ssize_t len = recv(*order->socket, got, order->len, MSG_WAITALL);

	if (len < 0)
		return len;
	errno = EBADMSG;
	return (size_t)len == order->len && memcmp(got, order->data, order->len) == 0 ? 0 : -1;
}

static long obey(struct order *order)
{
	const int fd = *order->socket;

	if (is(order, "tcp") || is(order, "udp"))
		return open_socket(order, is(order, "tcp") ? SOCK_STREAM : SOCK_DGRAM, 0);
	if (is(order, "ping"))
		return open_socket(order, SOCK_DGRAM, IPPROTO_ICMP);
	if (is(order, "bind"))
		return bind(fd, &order->peer.any, order->peer_size);
	if (is(order, "listen"))
		return listen(fd, SLOTS);
	if (is(order, "accept")) /* into the next slot */
		return replace(order->socket + 1, accept(fd, NULL, NULL));
	if (is(order, "connect"))
		return connect(fd, &order->peer.any, order->peer_size);
	if (is(order, "dial")) /* without waiting */
		return fcntl(fd, F_SETFL, O_NONBLOCK) ?: connect(fd, &order->peer.any, order->peer_size);
	if (is(order, "has-peer"))
		return getpeername(fd, &order->peer.any, &(socklen_t){ sizeof(order->peer) });
	if (is(order, "linger"))
		return setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){ 1, 1 }, sizeof(struct linger));
	if (is(order, "send") || is(order, "cork"))
		return send_data(order, is(order, "cork") ? MSG_MORE : 0);
	if (is(order, "fast-open") || is(order, "urgent"))
		return send_data(order, is(order, "urgent") ? MSG_OOB : MSG_FASTOPEN);
	if (is(order, "splice"))
		return splice_data(order);
	if (is(order, "send-both"))
		return send_both(order);
	if (is(order, "segment")) /* later datagrams, at the length of the data */
		return set_option(fd, IPPROTO_UDP, UDP_SEGMENT, (int)order->len);
	if (is(order, "ip-options"))
		return setsockopt(fd, IPPROTO_IP, IP_OPTIONS, order->data, (socklen_t)order->len);
	if (is(order, "expect"))
		return expect_data(order);
	if (is(order, "open")) /* the file that the data names */
		return replace(order->socket, open(order->data, O_RDONLY));
	if (is(order, "close"))
		return replace(order->socket, 0);
	abort();
}

static const char *next_word(char **line)
{
	const char *word = strsep(line, " \n");

	return word ? word : "";
}

static void read_order(char *line, int *sockets, struct order *order)
{
	*order = (struct order){ .verb = next_word(&line) };
	order->socket = &sockets[strtoul(next_word(&line), NULL, 10) % SLOTS];

	const char *host = next_word(&line);

	order->peer.ipv4.sin_port = htons((uint16_t)strtoul(next_word(&line), NULL, 10));
	if (inet_pton(AF_INET, host, &order->peer.ipv4.sin_addr) == 1) {
		order->peer.any.sa_family = AF_INET;
		order->peer_size = sizeof(order->peer.ipv4);
	} else if (inet_pton(AF_INET6, host, &order->peer.ipv6.sin6_addr) == 1) {
		order->peer.any.sa_family = AF_INET6;
		order->peer_size = sizeof(order->peer.ipv6);
	}
	for (const char *hex = next_word(&line); hex[0] && hex[1] && order->len < DATA_MOST; hex += 2)
		order->data[order->len++] = (char)strtoul((char[]){ hex[0], hex[1], '\0' }, NULL, 16);
}

int main(void)
{
	static char line[2 * DATA_MOST + 128];
	static struct order order;
	int sockets[SLOTS + 1] = { 0 };

	while (fgets(line, sizeof(line), stdin)) {
		read_order(line, sockets, &order);
		printf("= %s\n", obey(&order) < 0 ? strerrorname_np(errno) : "ok");
		fflush(stdout);
	}
	return 0;
}
