#include "support/listener.h"

#include "sandbox/clock.h"
#include "support/lane.h"
#include "support/scratch.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <netinet/in.h>
#include <poll.h>

union address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

static uint16_t port_of(const union address *address)
{
	return ntohs(address->any.sa_family == AF_INET ? address->v4.sin_port : address->v6.sin6_port);
}

static union address address_of(int fd)
{
	union address address = { .v6 = { 0 } };

	cr_assert_eq(getsockname(fd, &address.any, &(socklen_t){ sizeof(address) }), 0);
	return address;
}

static void release(void *fd)
{
	close_fd(fd);
}

struct listener *listener_open(int family, int type)
{
	return listener_open_at(family, type, 0);
}

struct listener *listener_open_at(int family, int type, uint16_t port)
{
	struct listener *listener = NEW(test_arena(), struct listener);
	union address address = { .v6 = { .sin6_family = AF_INET6,
					  .sin6_port = htons(port),
					  .sin6_addr = IN6ADDR_LOOPBACK_INIT } };

	if (family == AF_INET)
		address.v4 = (struct sockaddr_in){ .sin_family = AF_INET,
						   .sin_port = htons(port),
						   .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	listener->host = family == AF_INET ? "127.0.0.1" : "::1";
	listener->type = type;
	listener->fd = socket(family, type | SOCK_CLOEXEC, 0);
	at_test_end(release, &listener->fd);
	/* An earlier test's connections may still hold the port. */
	if (port)
		setsockopt(listener->fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int));
	if (listener->fd < 0 || bind(listener->fd, &address.any, sizeof(address)) < 0) {
		if (family == AF_INET6 && (errno == EAFNOSUPPORT || errno == EADDRNOTAVAIL))
			cr_skip_test("this machine has no IPv6 loopback address");
		cr_assert_fail("cannot bind to %s: %s", listener->host, strerror(errno));
	}
	if (type == SOCK_STREAM)
		cr_assert_eq(listen(listener->fd, SOMAXCONN), 0);
	address = address_of(listener->fd);
	listener->port = port_of(&address);
	listener->port_text = textf("%u", listener->port);
	return listener;
}

/* True for the marker. Its port alone is no proof for datagrams, since an earlier sender may have had it. */
static bool take_arrival(const struct listener *listener, const char *marker, uint16_t marker_port)
{
	union address peer = { .v6 = { 0 } };
	char data[64] = { 0 };

	if (listener->type == SOCK_DGRAM) {
		cr_assert_geq(recv(listener->fd, data, sizeof(data) - 1, 0), 0);
		return strcmp(data, marker) == 0;
	}

	AUTO(close_fd)
	int connection = accept4(listener->fd, &peer.any, &(socklen_t){ sizeof(peer) }, SOCK_CLOEXEC);

	cr_assert_geq(connection, 0, "accept: %s", strerror(errno));
	return port_of(&peer) == marker_port;
}

unsigned int listener_arrivals(const struct listener *listener)
{
	const char *marker = "the listener's own marker";
	const union address address = address_of(listener->fd);
	AUTO(close_fd) int sender = socket(address.any.sa_family, listener->type | SOCK_CLOEXEC, 0);

	if (sender < 0 || connect(sender, &address.any, sizeof(address)) < 0 ||
	    send(sender, marker, strlen(marker), MSG_NOSIGNAL) < 0) {
		cr_assert_fail("cannot send the listener's marker: %s", strerror(errno));
		return 0;
	}

	const union address source = address_of(sender);
	const int64_t deadline = test_deadline();

	for (unsigned int count = 0;; count++) {
		struct pollfd wait = { .fd = listener->fd, .events = POLLIN };

		cr_assert_eq(poll(&wait, 1, ms_until(deadline)), 1, "the listener's marker was lost");
		if (take_arrival(listener, marker, port_of(&source)))
			return count;
	}
}
