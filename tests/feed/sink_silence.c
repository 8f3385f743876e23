/* Syslog and the journal, with faulty settings, and with sockets that never answer. */
#include "deliveries.h"
#include "exporters/syslog_message.h"
#include "support/namespaces.h"

#include <stdio.h>
#include <sys/un.h>

Test(silence, faulty_settings_are_refused_and_never_quoted)
{
	static const struct {
		const char *url, *proxy, *fault;
		uint64_t max_message;
	} cases[] = {
		{ "udp://[::1]", NULL, NULL, 65507 },
		{ "tls://logs.test:65535/", "http://me:p@ss/secret@proxy.test", NULL, 1024 },
		{ "udp://[::1]", NULL, "max_message", 65508 },
		{ "tcp://logs.test", NULL, "max_message", 1023 },
		{ "logs.test", NULL, "url", 0 },
		{ "https://logs.test", NULL, "url", 0 },
		{ "tcp://me:secret@logs.test", NULL, "url", 0 },
		{ "tcp://logs.test:65536", NULL, "url", 0 },
		{ "tcp://logs.test:", NULL, "url", 0 },
		{ "tcp://logs.test/secret", NULL, "url", 0 },
		{ "tcp://[::1", NULL, "url", 0 },
		{ "tcp://", NULL, "url", 0 },
		{ "udp://logs.test", "http://proxy.test", "UDP", 0 },
		{ "tcp://logs.test", "socks5://me:secret@proxy.test", "proxy", 0 },
		{ "tcp://logs.test", "http://me:secret", "proxy", 0 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const struct exporter_settings settings = { .kind = SINK_SYSLOG,
							    .url = cases[i].url,
							    .proxy = cases[i].proxy,
							    .max_message = cases[i].max_message };
		AUTO(buf_free) struct buf why = { 0 };
		AUTO(sink_close) struct sink *sink = sink_open(&settings, -1, &why);

		cr_assert_eq(!sink, !!cases[i].fault, "case %zu: %s", i, buf_str(&why).data);
		assert_has(buf_str(&why).data, cases[i].fault ?: "");
		assert_lacks(buf_str(&why).data, "secret");
	}
	assert_has(test_sink_open("{type: syslog, url: 'tcp://logs.test', tls: {ca_file: ca}}")->why,
		   "tls://");
	assert_has(test_sink_open("{type: syslog, url: 'tls://logs.test', tls: {ca_file: ca}}")->why,
		   "No such file");
}

Test(silence, a_message_keeps_to_its_limit_and_to_whole_characters)
{
	AUTO(buf_free) struct buf wide = { 0 };

	for (int i = 0; i < 1000; i++)
		buf_add_text(&wide, "\xe2\x82\xac]");

	Feed__Record *record = sample_record(wide.data, "/decoy");

	record->node = record->rule = record->outcome = record->sandbox->name = record->sandbox->id =
		wide.data;
	record->kind = FEED__KIND__HEARTBEAT;
	for (size_t most = SYSLOG_MESSAGE_LEAST; most < SYSLOG_MESSAGE_LEAST + 50; most++) {
		AUTO(buf_free) struct buf frames = { 0 };

		cr_assert_not(syslog_add_frame(
			&frames, &(struct parcel){ .record = record, .text = buf_str(&wide) }, 23, most));

		struct str rest = buf_str(&frames);
		const struct str message = syslog_take_frame(&rest);

		cr_assert(!rest.len && message.len <= most && message.len > most - 3);
		cr_assert_str_eq(record_string(test_arena(), message), message.data);
		assert_has(message.data, "\" cut_from=\"4000\"] ");
	}
}

Test(silence, each_wait_of_syslog_ends_at_the_timeout_or_a_stop)
{
	const uint16_t port = listener_open(AF_INET, SOCK_STREAM)->port;
	const char *const targets[] = {
		textf("url: 'tls://127.0.0.1:%u', tls: {insecure: true}", port),
		textf("url: 'tcp://127.0.0.1:%u', proxy: 'http://127.0.0.1:%u'", port, port),
		textf("url: 'tcp://127.0.0.1:%u'", port),
	};
	const char *const faults[] = { "does not answer", "timed out", "does not read" };
	Feed__Record **records = sample_records(500);

	for (size_t i = 0; i < ARRAY_SIZE(targets); i++) {
		assert_waiting(
			send_records(textf("{type: syslog, timeout: 400ms, %s}", targets[i]), records, 500),
			faults[i]);
		assert_stops(test_sink_open(textf("{type: syslog, %s}", targets[i])), records, 500);
	}
}

Test(silence, so_does_the_wait_for_a_name)
{
	if (geteuid() != 0)
		cr_skip_test("needs root, for a name server of its own");
	cover_file("/etc/resolv.conf", "nameserver 127.0.0.1\noptions timeout:30\n");
	cover_file("/etc/nsswitch.conf", "hosts: dns\n");
	listener_open_at(AF_INET, SOCK_DGRAM, 53);
	assert_waiting(
		send_records("{type: syslog, url: 'udp://logs.test', timeout: 100ms}", sample_records(1), 1),
		"cannot find the address of logs.test: Connection timed out");
	assert_stops(test_sink_open("{type: syslog, url: 'udp://logs.test'}"), sample_records(1), 1);
}

Test(silence, so_does_the_wait_for_the_journal)
{
	struct test_sink *sink = test_sink_open("{type: journald, path: socket, timeout: 50ms}");
	struct delivery *delivery = test_sink_send(sink, sample_records(1000), 1000);
	AUTO(close_fd) int journal = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	assert_waiting(delivery, "check that journald runs");
	snprintf(address.sun_path, sizeof(address.sun_path), "%s", test_path("socket"));
	cr_assert(journal >= 0 && bind(journal, (struct sockaddr *)&address, sizeof(address)) == 0);
	send_waiting(sink, delivery);
	cr_assert(count_fate(delivery, PARCEL_DELIVERED) && count_fate(delivery, PARCEL_WAITING));
	assert_has(delivery->why.data, "timed out");
	assert_stops(test_sink_open("{type: journald, path: socket}"), sample_records(1000), 1000);
}

/* It resets each connection unread, later than the first batch is usually held. */
#define SLOW_REFUSER                                           \
	"import socket, time\n"                                \
	"server = socket.create_server(('127.0.0.1', 0))\n"    \
	"print('port', server.getsockname()[1], flush=True)\n" \
	"input()\n"                                            \
	"server.accept()[0].close()\n"                         \
	"print('refused', flush=True)\n"                       \
	"while True:\n"                                        \
	"    with server.accept()[0]:\n"                       \
	"        time.sleep(0.4)\n"

Test(silence, a_receiver_that_refuses_late_fools_it_only_once)
{
	struct child *refuser = START(.argv = ARGS("python3", "-c", SLOW_REFUSER));
	struct test_sink *sink = test_sink_open(
		textf("{type: syslog, url: 'tcp://127.0.0.1:%s'}", child_await_line(refuser, "port ")));

	assert_fates(test_sink_send(sink, sample_records(1), 1), PARCEL_DELIVERED);
	child_send(refuser, "\n");
	child_await_line(refuser, "refused");
	for (int i = 0; i < 2; i++)
		assert_waiting(test_sink_send(sink, sample_records(1), 1), "closed the connection");
}
