/*
 * A network namespace of the test's own, with only a loopback device, and a sandbox in it that runs
 * tests/helpers/wire.c. The test plays every server and resolver.
 */
#pragma once

#include "support/shell.h"

/* 192.0.2.0/24, 10.1.0.0/24, 2001:db8::1 and 2001:db8::2 are addresses of that device. */
#define STUB "127.0.0.53"
#define IPV6_RESOLVER "2001:db8::2"
#define NO_DATA str_of("")

struct stage {
	struct child *picket;
	size_t alerts_seen;
};

/* `network` is the profile's value for that key, or NULL for no profile. The search domains are corp.test and
 * svc.corp.test. */
struct stage *stage_start(const char *network, const char *const *options);
/* Also asserts that no alert is left. */
void stage_finish(struct stage *stage);

/* Those that the namespace gives to sockets which name none. */
void set_local_ports(int first, int last);

/* Gives "ok", or the name of the errno. */
const char *wire(struct stage *stage, const char *verb, int slot, const char *host, int port,
		 struct str data);
#define ASSERT_WIRE(result, ...)                                              \
	do {                                                                  \
		const char *got_ = wire(__VA_ARGS__);                         \
		cr_assert_str_eq(got_, result, "%s: %s", #__VA_ARGS__, got_); \
	} while (0)

/* A new socket of "tcp" or "udp" in the slot, which is connected, or bound and for TCP listens. */
const char *wire_connect(struct stage *stage, const char *kind, int slot, const char *host, int port);
void wire_serve(struct stage *stage, const char *kind, int slot, const char *host, int port);

/* Those since the last call. */
json_t *new_alerts(struct stage *stage);
void assert_quiet(struct stage *stage);
/* Exactly one, of "Profile: network." and `key`. `hint` is NULL for none. */
json_t *assert_told(struct stage *stage, const char *key, const char *target, const char *hint);

/* The test's own sockets, outside the sandbox. A client does not wait for its connection. */
int outside_server(int type, const char *host, int port);
int outside_client(int type, const char *host, int port);
int outside_accept(int server);
void outside_send(int fd, struct str data);
/* Asserts that this comes next. A UDP socket is then aimed at the sender, for outside_send(). */
void outside_expect(int fd, struct str data);
bool is_ready(int fd, short events);

/* These assert that a connection or datagram gets to `server`, or fails with EPERM and one alert. */
void assert_reaches(struct stage *stage, int server, const char *host, int port);
void assert_shut(struct stage *stage, int server, const char *host, int port, const char *hint);
