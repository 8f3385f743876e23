/* A server on the loopback interface that can tell whether anything reached it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/socket.h>

struct listener {
	const char *host; /* "127.0.0.1" or "::1" */
	uint16_t port;
	const char *port_text;
	int fd, type;
};

/* AF_INET or AF_INET6; SOCK_STREAM or SOCK_DGRAM. Skips the test on a machine without IPv6. */
struct listener *listener_open(int family, int type);
/* The same on a port of the caller's choice, which only a guest is sure to have free. */
struct listener *listener_open_at(int family, int type, uint16_t port);
/*
 * How many connections or datagrams came since the last call. Call it once the sender is done: it sends a
 * marker of its own and counts what precedes that, so a count of 0 needs no waiting.
 */
unsigned int listener_arrivals(const struct listener *listener);
