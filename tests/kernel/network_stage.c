#include "kernel/network_stage.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/ipv6.h>
#include <net/if.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mount.h>

/* The refusal of a connection to it shows that all earlier alerts have been written. */
#define MARK_HOST "127.0.0.9"

enum {
	MARK_PORT = 9,
	MARK_SLOT = 7,
	SPARE_SLOT = 6,
	SOCKETS_MOST = 1024,
};

struct end {
	union {
		struct sockaddr any;
		struct sockaddr_in ipv4;
		struct sockaddr_in6 ipv6;
	};
	socklen_t size;
};

static struct end last_senders[SOCKETS_MOST];

static struct end end_of(const char *host, int port)
{
	struct end end = { .ipv6 = { .sin6_family = AF_INET6, .sin6_port = htons((uint16_t)port) },
			   .size = sizeof(end.ipv6) };

	if (inet_pton(AF_INET6, host, &end.ipv6.sin6_addr) == 1)
		return end;
	end.ipv4.sin_family = AF_INET;
	end.size = sizeof(end.ipv4);
	cr_assert_eq(inet_pton(AF_INET, host, &end.ipv4.sin_addr), 1, "%s", host);
	return end;
}

static int socket_for(const struct end *end, int type)
{
	const int fd = socket(end->any.sa_family, type | SOCK_CLOEXEC, 0);

	cr_assert(fd >= 0, "cannot make a socket: %s", strerror(errno));
	return fd;
}

static void add_address(const char *label, const char *host)
{
	const struct end end = end_of(host, 0);
	AUTO(close_fd) int fd = socket_for(&end, SOCK_DGRAM);
	struct in6_ifreq ipv6 = { .ifr6_addr = end.ipv6.sin6_addr, .ifr6_prefixlen = 128, .ifr6_ifindex = 1 };
	struct ifreq ipv4 = { .ifr_addr = end.any };

	memcpy(ipv4.ifr_name, label, strlen(label));
	cr_assert_eq(ioctl(fd, SIOCSIFADDR, end.any.sa_family == AF_INET ? (void *)&ipv4 : &ipv6), 0,
		     "%s: %s", host, strerror(errno));
	if (end.any.sa_family == AF_INET) {
		ipv4.ifr_netmask = end_of("255.255.255.0", 0).any;
		cr_assert_eq(ioctl(fd, SIOCSIFNETMASK, &ipv4), 0);
	}
}

static bool can_bind(const char *host)
{
	const struct end end = end_of(host, 0);
	AUTO(close_fd) int fd = socket_for(&end, SOCK_DGRAM);

	return bind(fd, &end.any, end.size) == 0;
}

/* A layer over /etc, since resolv.conf may be absent or a link to nowhere. */
static void cover_etc(void)
{
	write_file("etc/resolv.conf",
		   "nameserver " STUB "\nnameserver " IPV6_RESOLVER "\nsearch svc.corp.test corp.test\n");
	write_file("etc/hosts", "192.0.2.99 fixed.test\n");
	cr_assert_eq(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL), 0);
	cr_assert_eq(
		mount("overlay", "/etc", "overlay", MS_RDONLY, textf("lowerdir=%s:/etc", test_path("etc"))),
		0, "cannot cover /etc: %s", strerror(errno));
}

static void enter_namespaces(void)
{
	cr_assert_eq(unshare(CLONE_NEWNET | CLONE_NEWNS), 0, "cannot make namespaces: %s", strerror(errno));

	AUTO(close_fd) int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	AUTO(close_fd) int pingers = open("/proc/sys/net/ipv4/ping_group_range", O_WRONLY | O_CLOEXEC);

	cr_assert_eq(ioctl(fd, SIOCSIFFLAGS, &(struct ifreq){ .ifr_name = "lo", .ifr_flags = IFF_UP }), 0);
	cr_assert_eq(write_all(pingers, str_of("0 0")), 0);
	add_address("lo:1", "192.0.2.1");
	add_address("lo:2", "10.1.0.1");
	add_address("lo", "2001:db8::1");
	add_address("lo", IPV6_RESOLVER);
	EVENTUALLY(can_bind("2001:db8::1") && can_bind(IPV6_RESOLVER), "the IPv6 addresses stay tentative");
	cover_etc();
}

struct stage *stage_start(const char *network, const char *const *options)
{
	struct stage *stage = NEW(test_arena(), struct stage);
	const char *profile =
		network ? write_file("profile.yaml", textf("extends: none\nnetwork: %s\n", network)) : NULL;

	enter_namespaces();
	outside_server(SOCK_STREAM, MARK_HOST, MARK_PORT);
	stage->picket = PICKET_START(.argv = ARGS(helper_path("wire")), .options = options,
				     .rules = rule_text("Idle", ON_EXEC "proc.name = absent", "alert"),
				     .profile = profile);
	return stage;
}

void stage_finish(struct stage *stage)
{
	assert_quiet(stage);
	assert_status(child_finish(stage->picket), 0);
}

void set_local_ports(int first, int last)
{
	AUTO(close_fd) int range = open("/proc/sys/net/ipv4/ip_local_port_range", O_WRONLY | O_CLOEXEC);

	cr_assert_eq(write_all(range, str_of(textf("%d %d", first, last))), 0);
}

const char *wire(struct stage *stage, const char *verb, int slot, const char *host, int port, struct str data)
{
	AUTO(buf_free) struct buf hex = { 0 };

	for (size_t i = 0; i < data.len; i++)
		buf_printf(&hex, "%02x", (uint8_t)data.data[i]);
	child_send(stage->picket, "%s %d %s %d %s\n", verb, slot, host ? host : "-", port,
		   buf_str(&hex).data);
	return child_await_line(stage->picket, "= ");
}

const char *wire_connect(struct stage *stage, const char *kind, int slot, const char *host, int port)
{
	ASSERT_WIRE("ok", stage, kind, slot, host, 0, NO_DATA);
	return wire(stage, "connect", slot, host, port, NO_DATA);
}

void wire_serve(struct stage *stage, const char *kind, int slot, const char *host, int port)
{
	ASSERT_WIRE("ok", stage, kind, slot, host, 0, NO_DATA);
	ASSERT_WIRE("ok", stage, "bind", slot, host, port, NO_DATA);
	if (strcmp(kind, "tcp") == 0)
		ASSERT_WIRE("ok", stage, "listen", slot, NULL, 0, NO_DATA);
}

static void release_json(void *value)
{
	json_decref(value);
}

json_t *new_alerts(struct stage *stage)
{
	json_t *fresh = json_array();

	at_test_end(release_json, fresh);
	wire_connect(stage, "tcp", MARK_SLOT, MARK_HOST, MARK_PORT);
	for (const json_t *all = NULL;;) {
		if (json_array_size(all) <= stage->alerts_seen)
			all = await_alerts(stage->picket, stage->alerts_seen + 1);

		json_t *alert = json_array_get(all, stage->alerts_seen++);

		if (strstr(alert_key(alert, "output"), MARK_HOST ":9;"))
			return fresh;
		json_array_append(fresh, alert);
	}
}

void assert_quiet(struct stage *stage)
{
	const json_t *alerts = new_alerts(stage);

	cr_assert_eq(json_array_size(alerts), 0, "%s", json_dumps(alerts, 0));
}

json_t *assert_told(struct stage *stage, const char *key, const char *target, const char *hint)
{
	const json_t *alerts = new_alerts(stage);
	json_t *alert = json_array_get(alerts, 0);

	cr_assert_eq(json_array_size(alerts), 1, "for %s: %s", target, json_dumps(alerts, 0));
	cr_assert_str_eq(alert_key(alert, "rule"), textf("Profile: network.%s", key));
	assert_field(alert, "picket.target", target);
	assert_field(alert, "proc.name", "wire");
	if (hint)
		assert_field(alert, "picket.hint", hint);
	else
		assert_lacks(alert_key(alert, "output"), "to allow it");
	return alert;
}

int outside_server(int type, const char *host, int port)
{
	const struct end end = end_of(host, port);
	const int fd = socket_for(&end, type);

	cr_assert_eq(bind(fd, &end.any, end.size), 0, "%s:%d: %s", host, port, strerror(errno));
	if (type == SOCK_STREAM) {
		cr_assert_eq(setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int)), 0);
		cr_assert_eq(listen(fd, SOMAXCONN), 0);
	}
	return fd;
}

int outside_client(int type, const char *host, int port)
{
	const struct end end = end_of(host, port);
	const int fd = socket_for(&end, type | SOCK_NONBLOCK);

	cr_assert(connect(fd, &end.any, end.size) == 0 || errno == EINPROGRESS, "%s", strerror(errno));
	return fd;
}

bool is_ready(int fd, short events)
{
	return poll(&(struct pollfd){ fd, events, 0 }, 1, 0) == 1;
}

int outside_accept(int server)
{
	EVENTUALLY(is_ready(server, POLLIN), "no connection came");
	return accept4(server, NULL, NULL, SOCK_CLOEXEC);
}

void outside_send(int fd, struct str data)
{
	cr_assert(fd >= 0 && fd < SOCKETS_MOST);

	const struct end *to = &last_senders[fd];

	EVENTUALLY(is_ready(fd, POLLOUT), "the connection was not taken");
	cr_assert_eq(sendto(fd, data.data, data.len, MSG_NOSIGNAL, to->size ? &to->any : NULL, to->size),
		     (ssize_t)data.len, "%s", strerror(errno));
}

void outside_expect(int fd, struct str data)
{
	char *got = NEW_ARRAY(test_arena(), char, data.len);

	cr_assert(fd >= 0 && fd < SOCKETS_MOST);

	struct end *from = &last_senders[fd];

	EVENTUALLY(is_ready(fd, POLLIN), "nothing came");
	from->size = sizeof(from->ipv6);
	cr_assert_eq(recvfrom(fd, got, data.len, MSG_WAITALL, &from->any, &from->size), (ssize_t)data.len);
	cr_assert_arr_eq(got, data.data, data.len, "something else came first");
}

static bool is_stream(int fd)
{
	int type = 0;

	cr_assert_eq(getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){ sizeof(type) }), 0);
	return type == SOCK_STREAM;
}

static const char *try_server(struct stage *stage, int server, const char *host, int port)
{
	if (is_stream(server))
		return wire_connect(stage, "tcp", SPARE_SLOT, host, port);
	ASSERT_WIRE("ok", stage, "udp", SPARE_SLOT, host, 0, NO_DATA);
	return wire(stage, "send", SPARE_SLOT, host, port, str_of("hello"));
}

void assert_reaches(struct stage *stage, int server, const char *host, int port)
{
	const char *result = try_server(stage, server, host, port);

	cr_assert_str_eq(result, "ok", "%s port %d: %s", host, port, result);

	const int fd = is_stream(server) ? outside_accept(server) : server;

	if (fd == server)
		outside_expect(fd, str_of("hello"));
	outside_send(fd, str_of("reply"));
	ASSERT_WIRE("ok", stage, "expect", SPARE_SLOT, NULL, 0, str_of("reply"));
}

void assert_shut(struct stage *stage, int server, const char *host, int port, const char *hint)
{
	const char *result = try_server(stage, server, host, port);

	cr_assert_str_eq(result, "EPERM", "%s port %d: %s", host, port, result);

	const json_t *alerts = new_alerts(stage);

	cr_assert_eq(json_array_size(alerts), 1, "%s port %d: %s", host, port, json_dumps(alerts, 0));
	assert_field(json_array_get(alerts, 0), "picket.outcome", "denied");
	assert_field(json_array_get(alerts, 0), "picket.hint", textf("--allow-net %s", hint));
	cr_assert(!is_ready(server, POLLIN), "%s port %d was reached", host, port);
}
