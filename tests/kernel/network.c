/* A profile's addresses and listeners. */
#include "kernel/network_stage.h"
#include "support/dns_text.h"

#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>

static void check_entries(struct stage *stage)
{
	const int tcp = outside_server(SOCK_STREAM, "::", 7000);
	const int udp = outside_server(SOCK_DGRAM, "192.0.2.1", 7000);
	const int last = outside_server(SOCK_STREAM, "::", 7002);
	const int past = outside_server(SOCK_STREAM, "::", 7003);

	assert_reaches(stage, tcp, "192.0.2.1", 7000);
	assert_reaches(stage, udp, "192.0.2.1", 7000);
	assert_reaches(stage, tcp, "::ffff:192.0.2.1", 7000);
	assert_reaches(stage, last, "192.0.2.1", 7002);
	assert_reaches(stage, last, "192.0.2.7", 7002);
	assert_reaches(stage, past, "2001:db8::1", 7003);
	assert_reaches(stage, outside_server(SOCK_DGRAM, "::1", 7004), "::1", 7004);
	assert_quiet(stage);

	assert_shut(stage, past, "192.0.2.1", 7003, "192.0.2.1:7003");
	assert_shut(stage, last, "192.0.2.8", 7002, "192.0.2.8:7002");
	assert_shut(stage, last, "::ffff:192.0.2.8", 7002, "192.0.2.8:7002");
	assert_shut(stage, tcp, "2001:db8::1", 7000, "'[2001:db8::1]:7000'");
	assert_shut(stage, outside_server(SOCK_DGRAM, "192.0.2.7", 7002), "192.0.2.7", 7002,
		    "192.0.2.7:7002");
	assert_shut(stage, outside_server(SOCK_STREAM, "::1", 7004), "::1", 7004, "'[::1]:7004'");
	assert_shut(stage, tcp, "127.0.0.1", 7000, "127.0.0.1:7000");
	assert_shut(stage, tcp, "0.0.0.0", 7000, "127.0.0.1:7000");
	assert_shut(stage, tcp, "::", 7000, "'[::1]:7000'");

	ASSERT_WIRE("ok", stage, "tcp", 0, "0.0.0.0", 0, NO_DATA);
	ASSERT_WIRE("EPERM", stage, "fast-open", 0, "192.0.2.8", 7000, str_of("early"));
	assert_told(stage, "allow", "192.0.2.8:7000", "--allow-net 192.0.2.8:7000");
	ASSERT_WIRE("ok", stage, "fast-open", 0, "192.0.2.1", 7000, str_of("early"));
	outside_expect(outside_accept(tcp), str_of("early"));
}

/* The first peer is kept with the socket, and later ones in a table. */
static void check_flows(struct stage *stage)
{
	const int stranger = outside_server(SOCK_DGRAM, "192.0.2.2", 7008);

	ASSERT_WIRE("ok", stage, "udp", 0, "0.0.0.0", 0, NO_DATA);
	for (int port = 7005; port <= 7006; port++) {
		const int server = outside_server(SOCK_DGRAM, "192.0.2.2", port);

		ASSERT_WIRE("ok", stage, "send", 0, "192.0.2.2", port, str_of("question"));
		outside_expect(server, str_of("question"));
		outside_send(server, str_of("answer"));
		ASSERT_WIRE("ok", stage, "expect", 0, NULL, 0, str_of("answer"));
	}
	ASSERT_WIRE("EPERM", stage, "send", 0, "192.0.2.2", 7008, str_of("other port"));
	assert_told(stage, "allow", "192.0.2.2:7008", "--allow-net 192.0.2.2:7008");
	ASSERT_WIRE("EPERM", stage, "send", 0, "192.0.2.3", 7005, str_of("other address"));
	assert_told(stage, "allow", "192.0.2.3:7005", "--allow-net 192.0.2.3:7005");
	cr_assert(!is_ready(stranger, POLLIN));
}

static void check_packets(struct stage *stage)
{
	const int unlisted = outside_server(SOCK_DGRAM, "0.0.0.0", 7010);
	const struct str echo = { "\x08\0\0\0\0\0\0\0", 8 };

	cr_assert_str_eq(wire_connect(stage, "udp", 0, "192.0.2.8", 7010), "EPERM");
	assert_told(stage, "allow", "192.0.2.8:7010", "--allow-net 192.0.2.8:7010");
	/* What connect lets pass, the packet does not. */
	cr_assert_str_eq(wire_connect(stage, "udp", 0, "127.0.0.1", 7010), "ok");
	ASSERT_WIRE("EPERM", stage, "send", 0, NULL, 0, str_of("x"));
	ASSERT_WIRE("EPERM", stage, "send", 0, NULL, 0, str_of("x"));
	assert_told(stage, "allow", "127.0.0.1:7010", "--allow-net 127.0.0.1:7010");
	cr_assert(!is_ready(unlisted, POLLIN));

	ASSERT_WIRE("ok", stage, "ping", 0, "0.0.0.0", 0, NO_DATA);
	ASSERT_WIRE("ok", stage, "send", 0, "127.0.0.1", 0, echo);
	ASSERT_WIRE("EPERM", stage, "send", 0, "192.0.2.1", 0, echo);
	assert_told(stage, "allow", "192.0.2.1", NULL);

	cr_assert_str_eq(wire_connect(stage, "udp", 0, "192.0.2.1", 7000), "ok");
	ASSERT_WIRE("ok", stage, "ip-options", 0, NULL, 0, str_of("\1\1\1\1"));
	ASSERT_WIRE("EPERM", stage, "send", 0, NULL, 0, str_of("x"));
	assert_told(stage, "allow", "192.0.2.1", NULL);
}

static void check_own_servers(struct stage *stage)
{
	static const char *const ways[][2] = {
		{ "127.0.0.1", "127.0.0.1" }, { "0.0.0.0", "0.0.0.0" },
		{ "0.0.0.0", "10.1.0.1" },    { "::1", "::1" },
		{ "::", "127.0.0.1" },	      { "::", "2001:db8::1" },
	};

	for (int i = 0, port = 7020; i < (int)ARRAY_SIZE(ways); i++, port++) {
		wire_serve(stage, "tcp", 0, ways[i][0], port);
		cr_assert_str_eq(wire_connect(stage, "tcp", 2, ways[i][1], port), "ok", "way %d", i);
		ASSERT_WIRE("ok", stage, "accept", 0, NULL, 0, NO_DATA);
		ASSERT_WIRE("ok", stage, "send", 1, NULL, 0, str_of("own"));
		ASSERT_WIRE("ok", stage, "expect", 2, NULL, 0, str_of("own"));

		wire_serve(stage, "udp", 0, ways[i][0], port);
		cr_assert_str_eq(wire_connect(stage, "udp", 2, ways[i][1], port), "ok", "way %d", i);
		ASSERT_WIRE("ok", stage, "send", 2, NULL, 0, str_of("own"));
		ASSERT_WIRE("ok", stage, "expect", 0, NULL, 0, str_of("own"));
	}
	cr_assert_str_eq(wire_connect(stage, "tcp", 0, "127.0.0.1", 7020), "ECONNREFUSED");
	ASSERT_WIRE("ok", stage, "udp", 0, "0.0.0.0", 0, NO_DATA);
	ASSERT_WIRE("ok", stage, "send", 0, "127.0.0.1", 7020, str_of("to nobody"));
	assert_quiet(stage);

	/* The port is no longer the sandbox's. */
	const int heir = outside_server(SOCK_DGRAM, "127.0.0.1", 7020);

	ASSERT_WIRE("EPERM", stage, "send", 0, "127.0.0.1", 7020, str_of("to an outsider"));
	assert_told(stage, "allow", "127.0.0.1:7020", "--allow-net 127.0.0.1:7020");
	cr_assert(!is_ready(heir, POLLIN));
}

static void await_client_alert(struct stage *stage, const char *target)
{
	await_alerts(stage->picket, stage->alerts_seen + 1);
	assert_told(stage, "listen", target,
		    textf(*target == '[' ? "--allow-listen '%s'" : "--allow-listen %s", target));
}

static void check_listeners(struct stage *stage)
{
	wire_serve(stage, "tcp", 0, "::", 7030);

	AUTO(close_fd) int refused = outside_client(SOCK_STREAM, "192.0.2.1", 7030);

	await_client_alert(stage, "192.0.2.1:7030");

	const int listed = outside_client(SOCK_STREAM, "127.0.0.1", 7030);

	ASSERT_WIRE("ok", stage, "accept", 0, NULL, 0, NO_DATA);
	ASSERT_WIRE("ok", stage, "send", 1, NULL, 0, str_of("served"));
	outside_expect(listed, str_of("served"));
	cr_assert(!is_ready(refused, POLLOUT));

	wire_serve(stage, "udp", 0, "0.0.0.0", 7030);
	outside_send(outside_client(SOCK_DGRAM, "192.0.2.1", 7030), str_of("wrong"));
	await_client_alert(stage, "192.0.2.1:7030");
	outside_send(outside_client(SOCK_DGRAM, "127.0.0.1", 7030), str_of("right"));
	ASSERT_WIRE("ok", stage, "expect", 0, NULL, 0, str_of("right"));

	/* A datagram may go to a client once that has sent one. */
	const int client = outside_server(SOCK_DGRAM, "::1", 7032);
	const struct sockaddr_in6 server = { AF_INET6, htons(7031), .sin6_addr = IN6ADDR_LOOPBACK_INIT };

	wire_serve(stage, "udp", 0, "::", 7031);
	ASSERT_WIRE("EPERM", stage, "send", 0, "::1", 7032, str_of("first"));
	assert_told(stage, "allow", "[::1]:7032", "--allow-net '[::1]:7032'");
	cr_assert_eq(sendto(client, "?", 1, 0, (const struct sockaddr *)&server, sizeof(server)), 1);
	ASSERT_WIRE("ok", stage, "expect", 0, NULL, 0, str_of("?"));
	ASSERT_WIRE("ok", stage, "send", 0, "::1", 7032, str_of("reply"));
	outside_expect(client, str_of("reply"));
}

/* The kernel picks its port, and has only one to give. */
static void check_unbound_listener(struct stage *stage)
{
	set_local_ports(7033, 7033);
	ASSERT_WIRE("ok", stage, "tcp", 0, "0.0.0.0", 0, NO_DATA);
	ASSERT_WIRE("ok", stage, "listen", 0, NULL, 0, NO_DATA);
	set_local_ports(32768, 60999);

	AUTO(close_fd) int refused = outside_client(SOCK_STREAM, "192.0.2.1", 7033);

	await_client_alert(stage, "192.0.2.1:7033");
	cr_assert(!is_ready(refused, POLLOUT));
}

static void check_silence_without_names(struct stage *stage)
{
	const int udp = outside_server(SOCK_DGRAM, STUB, 53);
	const int tcp = outside_server(SOCK_STREAM, STUB, 53);

	cr_assert_str_eq(wire_connect(stage, "udp", 0, STUB, 53), "ok");
	ASSERT_WIRE("EPERM", stage, "send", 0, NULL, 0, question_for(1, "a.test", TYPE_A));
	assert_told(stage, "name", "a.test", "--allow-net a.test:443");
	cr_assert_str_eq(wire_connect(stage, "tcp", 0, STUB, 53), "EPERM");
	assert_told(stage, "name", STUB ":53", NULL);
	cr_assert(!is_ready(udp, POLLIN) && !is_ready(tcp, POLLIN));
}

Test(network, addresses)
{
	struct stage *stage = stage_start(
		"{allow: ['192.0.2.1:7000', '192.0.2.0/29:7001-7002/tcp', "
		"'[2001:db8::/32]:7003', '[::1]:7004/udp', '192.0.2.2:7005-7006/udp', '" STUB ":53'], "
		"listen: ['127.0.0.1:7030', 7031]}",
		NULL);

	check_entries(stage);
	check_flows(stage);
	check_packets(stage);
	check_own_servers(stage);
	check_listeners(stage);
	check_unbound_listener(stage);
	check_silence_without_names(stage);
	stage_finish(stage);
}

static void assert_would_deny(struct stage *stage, const char *key, const char *target, const char *hint)
{
	assert_field(assert_told(stage, key, target, hint), "picket.outcome", "would_deny");
}

Test(network, audit_refuses_nothing_and_replays)
{
	const char *recording = test_path("run.rec");
	struct stage *stage = stage_start("{allow: []}", ARGS("--mode", "audit", "--record", recording));
	const int resolver = outside_server(SOCK_DGRAM, STUB, 53);
	const struct str question = question_for(1, "a.test", TYPE_A);
	const struct str answer = answer_with(1, "a.test", "192.0.2.1");

	cr_assert_str_eq(wire_connect(stage, "udp", 0, STUB, 53), "ok");
	ASSERT_WIRE("ok", stage, "send", 0, NULL, 0, question);
	outside_expect(resolver, question);
	outside_send(resolver, answer);
	ASSERT_WIRE("ok", stage, "expect", 0, NULL, 0, answer);
	assert_would_deny(stage, "name", "a.test", "--allow-net a.test:443");
	assert_reaches(stage, outside_server(SOCK_STREAM, "::", 80), "192.0.2.1", 80);
	assert_would_deny(stage, "allow", "192.0.2.1:80", "--allow-net a.test:80");
	assert_reaches(stage, outside_server(SOCK_DGRAM, "192.0.2.2", 80), "192.0.2.2", 80);
	assert_would_deny(stage, "allow", "192.0.2.2:80", "--allow-net 192.0.2.2:80");
	wire_serve(stage, "tcp", 0, "127.0.0.1", 81);
	outside_client(SOCK_STREAM, "127.0.0.1", 81);
	ASSERT_WIRE("ok", stage, "accept", 0, NULL, 0, NO_DATA);
	assert_would_deny(stage, "listen", "127.0.0.1:81", "--allow-listen 127.0.0.1:81");
	stage_finish(stage);

	assert_status(
		RUN(.argv = ARGS(picket_path(), "replay", recording, "--alerts", test_path("again"), "-r",
				 write_file("none.yaml",
					    rule_text("Idle", ON_EXEC "proc.name = absent", "alert")))),
		0);
	cr_assert_str_eq(read_file("again"), read_file(stage->picket->alerts));
}
