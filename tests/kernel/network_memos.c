/* What the kernel remembers of a profile's entries must open nothing more, and connect may rely on it. */
#include "bpf/activity_abi.h"
#include "kernel/daemon_stage.h"
#include "kernel/network_stage.h"
#include "kernel/toil_stage.h"
#include "kernel/warden_stage.h"
#include "support/listener.h"

#include <bpf/bpf.h>
#include <netinet/in.h>
#include <poll.h>
#include <sched.h>
#include <sys/socket.h>

/* No address of the stage's device, so connect itself refuses. */
#define FAR "192.0.2.7"

enum {
	FIRST_PORT = 7100,
	PORTS = 40, /* so that some share a place with their twins */
	OWN_PORT = 7200,
};

/* Each CPU remembers for itself. */
static void keep_to_one_cpu(void)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET((size_t)sched_getcpu(), &cpus);
	cr_assert_eq(sched_setaffinity(0, sizeof(cpus), &cpus), 0);
}

static void connect_twice(struct stage *stage, const char *host, int port)
{
	for (int i = 0; i < 2; i++)
		cr_assert_str_eq(wire_connect(stage, "udp", 0, host, port), "ok", "%s port %d", host, port);
}

static void check_twins(struct stage *stage)
{
	for (int port = FIRST_PORT; port < FIRST_PORT + PORTS; port++) {
		connect_twice(stage, FAR, port);
		cr_assert_str_eq(wire_connect(stage, "tcp", 0, FAR, port), "EPERM");
		cr_assert_str_eq(wire_connect(stage, "udp", 0, FAR, port + PORTS), "EPERM");
		cr_assert_str_eq(wire_connect(stage, "udp", 0, "192.0.2.8", port), "EPERM");
	}
	/* These differ only in their high halves, and so in no place. */
	connect_twice(stage, "2001:db8::1", FIRST_PORT);
	cr_assert_str_eq(wire_connect(stage, "udp", 0, "2001:db9::1", FIRST_PORT), "EPERM");
	cr_assert_eq(json_array_size(new_alerts(stage)), 3 * PORTS + 1);
}

static void check_lists(struct stage *stage)
{
	wire_serve(stage, "udp", 1, "127.0.0.1", OWN_PORT);
	outside_send(outside_client(SOCK_DGRAM, "127.0.0.1", OWN_PORT), str_of("in"));
	ASSERT_WIRE("ok", stage, "expect", 1, NULL, 0, str_of("in"));
	ASSERT_WIRE("ok", stage, "close", 1, NULL, 0, NO_DATA);
	assert_shut(stage, outside_server(SOCK_DGRAM, "127.0.0.1", OWN_PORT), "127.0.0.1", OWN_PORT,
		    textf("127.0.0.1:%d", OWN_PORT));
}

/* The namespace has one port to give, so the peer knows where to send. */
static void check_peer_speaks_first(struct stage *stage)
{
	const struct sockaddr_in client = { AF_INET, htons(OWN_PORT + 1), { htonl(INADDR_LOOPBACK) }, { 0 } };
	const int listed = outside_server(SOCK_DGRAM, "127.0.0.1", FIRST_PORT);
	const int unlisted = outside_server(SOCK_DGRAM, "127.0.0.1", FIRST_PORT + 1);

	set_local_ports(OWN_PORT + 1, OWN_PORT + 1);
	connect_twice(stage, "127.0.0.1", FIRST_PORT + 1);
	cr_assert_eq(sendto(unlisted, "no", 2, 0, (const struct sockaddr *)&client, sizeof(client)), 2);
	ASSERT_WIRE("ok", stage, "dial", 0, "127.0.0.1", FIRST_PORT + 1, NO_DATA);
	ASSERT_WIRE("EAGAIN", stage, "expect", 0, NULL, 0, str_of("no"));
	connect_twice(stage, "127.0.0.1", FIRST_PORT);
	cr_assert_eq(sendto(listed, "hi", 2, 0, (const struct sockaddr *)&client, sizeof(client)), 2);
	ASSERT_WIRE("ok", stage, "expect", 0, NULL, 0, str_of("hi"));
	set_local_ports(32768, 60999);
}

static void check_levels(struct stage *stage)
{
	const int server = outside_server(SOCK_DGRAM, FAR, FIRST_PORT + 1);

	connect_twice(stage, FAR, FIRST_PORT + 1);
	ORDER("tighten", SANDBOX);
	ASSERT_WIRE("EPERM", stage, "send", 0, NULL, 0, str_of("cut"));

	const json_t *alerts = new_alerts(stage);

	assert_field(json_array_get(alerts, json_array_size(alerts) - 1), "proc.name", "wire");
	cr_assert_str_eq(wire_connect(stage, "udp", 0, FAR, FIRST_PORT + 1), "EPERM");
	connect_twice(stage, FAR, FIRST_PORT);
	ORDER("isolate", SANDBOX);
	cr_assert_str_eq(wire_connect(stage, "udp", 0, FAR, FIRST_PORT), "EPERM");
	cr_assert(!is_ready(server, POLLIN));
	ORDER("release", SANDBOX);
	connect_twice(stage, FAR, FIRST_PORT + 1);
	ASSERT_WIRE("ok", stage, "send", 0, NULL, 0, str_of("open"));
	outside_expect(server, str_of("open"));
}

static json_int_t connections_of(const json_t *row)
{
	return json_integer_value(json_object_get(json_object_get(row, "activity"), "connections"));
}

Test(network_memos, they_open_only_the_same_end_at_the_same_level)
{
	keep_to_one_cpu();
	use_own_state();

	struct stage *stage = stage_start(
		textf("{allow: ['" FAR ":%d-%d/udp', '[2001:db8::1]:%d/udp', '127.0.0.1:%d/udp'], "
		      "listen: [%d], restricted: ['" FAR ":%d']}",
		      FIRST_PORT, FIRST_PORT + PORTS - 1, FIRST_PORT, FIRST_PORT, OWN_PORT, FIRST_PORT),
		NAMED());

	check_twins(stage);
	cr_assert_eq(connections_of(sandbox_row()), 2 * PORTS + 2);
	check_lists(stage);
	check_peer_speaks_first(stage);
	check_levels(stage);
	assert_status(child_finish(stage->picket), 0);
}

static void write_profile(const char *name, const struct listener *listed)
{
	write_file(name, textf("extends: none\nnetwork: {allow: ['127.0.0.1:%u']}\n", listed->port));
}

static void assert_only_reaches(struct child *toil, const struct listener *open, const struct listener *shut)
{
	TOIL_CANNOT(toil, textf("tcp %s", shut->port_text));
	TOIL_MUST(toil, textf("tcp %s", open->port_text), textf("tcp %s", open->port_text));
}

static size_t slots_in_use(const struct test_daemon *daemon)
{
	static struct act_slot slots[ACT_SLOTS];
	AUTO(close_fd) int map = bpf_obj_get(textf("%s/v%d/_data_acts", daemon->pins, PINS_VERSION));
	size_t count = 0;

	cr_assert_eq(bpf_map_lookup_elem(map, &(uint32_t){ 0 }, slots), 0);
	for (size_t i = 0; i < ACT_SLOTS; i++)
		count += slots[i].sandbox || slots[i].acts[ACT_CONNECTION];
	return count;
}

Test(network_memos, they_hold_for_no_other_profile_and_outlast_no_reload)
{
	const struct listener *first = listener_open(AF_INET, SOCK_STREAM);
	const struct listener *second = listener_open(AF_INET, SOCK_STREAM);

	keep_to_one_cpu();
	write_profile("a.yaml", first);
	write_profile("b.yaml", second);

	struct test_daemon *daemon =
		DAEMON_START(.config = "sandboxes:\n"
				       "- {match: {cgroup: boxes/a}, profile: a.yaml}\n"
				       "- {match: {cgroup: boxes/b}, profile: b.yaml}\n");
	struct child *a = DAEMON_START_IN(daemon, "boxes/a", TOIL);
	struct child *b = DAEMON_START_IN(daemon, "boxes/b", TOIL);

	assert_only_reaches(a, first, second);
	assert_only_reaches(b, second, first);
	write_profile("a.yaml", second);
	daemon_reload_now(daemon);
	daemon_kill(daemon);
	assert_only_reaches(a, second, first);
	cr_assert_eq(connections_of(daemon_sandbox(daemon_up(daemon), "a")), 4);
	cr_assert_eq(connections_of(daemon_sandbox(daemon, "b")), 2);

	cr_assert_gt(slots_in_use(daemon), 0);
	daemon_remove_cgroup(daemon, "boxes/a");
	daemon_remove_cgroup(daemon, "boxes/b");
	EVENTUALLY(!slots_in_use(daemon), "a sandbox that has gone keeps its counts");
}
