/* Against Debian's rsyslogd. */
#include "deliveries.h"
#include "support/certificates.h"
#include "support/web.h"

#include <signal.h>
#include <sys/wait.h>

/* Its own messages must stay out of the machine's log. */
#define CONFIGURATION                                                                                        \
	"global(processInternalMessages=\"on\" workDirectory=\"%s\" %s)\n"                                   \
	"module(load=\"imudp\")\n"                                                                           \
	"module(load=\"imtcp\" %s)\n"                                                                        \
	"module(load=\"mmpstrucdata\")\n"                                                                    \
	"input(type=\"imudp\" address=\"127.0.0.1\" port=\"%u\" rcvbufSize=\"1m\" ruleset=\"test\")\n"       \
	"input(type=\"imtcp\" address=\"127.0.0.1\" port=\"%u\" ruleset=\"test\")\n"                         \
	"template(name=\"parts\" type=\"string\" string=\"{%%pri:::jsonf%%,%%protocol-version:::jsonf%%,"    \
	"%%timereported:::date-rfc3339,jsonf%%,%%hostname:::jsonf%%,%%app-name:::jsonf%%,%%msgid:::jsonf%%," \
	"%%msg:::jsonf%%,\\\"data\\\":%%$!rfc5424-sd%%}\\n\")\n"                                             \
	"ruleset(name=\"test\") {\n"                                                                         \
	"  action(type=\"mmpstrucdata\")\n"                                                                  \
	"  action(type=\"omfile\" file=\"%s\" template=\"parts\")\n"                                         \
	"}\n"                                                                                                \
	"action(type=\"omfile\" file=\"%s\")\n"

struct rsyslog {
	uint16_t port; /* for UDP and TCP */
	const char *globals, *driver;
	struct child *child;
};

static void start(struct rsyslog *rsyslog)
{
	rsyslog->port = rsyslog->port ?: reserve_port();

	const char *configuration =
		write_file("rsyslog.conf",
			   textf(CONFIGURATION, test_folder(), rsyslog->globals ?: "", rsyslog->driver ?: "",
				 rsyslog->port, rsyslog->port, test_path("received"), test_path("own")));

	rsyslog->child = START(.argv = ARGS("/usr/sbin/rsyslogd", "-n", "-iNONE", "-f", configuration),
			       .env = ARGS("RSYSLOG_DFLT_LOG_INTERNAL=1"));
	cr_assert(await_port(rsyslog->port, 20), "rsyslogd does not listen: %s", try_read_file("own"));
}

/* With `client`, it takes only a certificate that has this name. */
static struct rsyslog start_tls(struct certificate authority, const char *alt_names, const char *client)
{
	const struct certificate own = make_certificate(authority, "server", alt_names);
	struct rsyslog rsyslog = {
		.globals = textf("defaultNetstreamDriverCAFile=\"%s\" defaultNetstreamDriverCertFile=\"%s\" "
				 "defaultNetstreamDriverKeyFile=\"%s\"",
				 authority.cert, own.cert, own.key),
		.driver = textf("streamDriver.name=\"gtls\" streamDriver.mode=\"1\" streamDriver.authMode=%s",
				client ? textf("\"x509/name\" permittedPeer=\"%s\"", client) : "\"anon\""),
	};

	start(&rsyslog);
	return rsyslog;
}

static struct test_sink *sink_to(const char *scheme, const struct rsyslog *rsyslog, const char *more)
{
	return test_sink_open(
		textf("{type: syslog, url: '%s://127.0.0.1:%u', %s}", scheme, rsyslog->port, more));
}

static struct delivery *send_one(struct test_sink *sink, const char *id)
{
	return test_sink_send(sink, (Feed__Record *[]){ sample_record(id, "/decoy") }, 1);
}

static void release(void *json)
{
	json_decref(json);
}

/* What rsyslogd has made of the message with this id. */
static json_t *await_message(const char *id)
{
	const char *mark = textf("\"picket.id\": \"%s\"", id);
	const char *all;
	const char *line = NULL;

	EVENTUALLY(
		(all = try_read_file("received") ?: "", line = strstr(all, mark), line && strchr(line, '\n')),
		"%s does not arrive: %.2000s\n%s", id, all, try_read_file("own"));
	while (line > all && line[-1] != '\n')
		line--;

	json_t *message = json_loads(line, JSON_DISABLE_EOF_CHECK, NULL);

	cr_assert_not_null(message, "no JSON: %s", line);
	at_test_end(release, message);
	return message;
}

static const char *part(const json_t *message, const char *key)
{
	return json_string_value(json_object_get(message, key)) ?: "(none)";
}

static const char *parameter(const json_t *message, const char *key)
{
	return part(json_object_get(json_object_get(message, "data"), "picket@32473"), key);
}

static void check_fields(struct test_sink *sink, const char *id)
{
	Feed__Record *record = sample_record(id, HOSTILE);

	record->sandbox->name = record->path;
	record->node = (char *)"node 1\n";

	const struct delivery *delivery = test_sink_send(sink, &record, 1);

	assert_fates(delivery, PARCEL_DELIVERED);

	const json_t *message = await_message(id);

	cr_assert_str_eq(part(message, "pri"), "132");
	cr_assert_str_eq(part(message, "protocol-version"), "1");
	cr_assert_str_eq(part(message, "timereported"), "2026-01-02T03:04:05.123456Z");
	cr_assert_str_eq(part(message, "hostname"), "node_1_");
	cr_assert_str_eq(part(message, "app-name"), "picket");
	cr_assert_str_eq(part(message, "msgid"), "alert");
	cr_assert_str_eq(part(message, "msg"), delivery->parcels->text.data);
	cr_assert_str_eq(parameter(message, "outcome"), "denied");
	cr_assert_str_eq(parameter(message, "rule"), "Read a decoy");
	cr_assert_str_eq(parameter(message, "sandbox_id"), "0123456789ab");
	cr_assert_str_eq(
		parameter(message, "sandbox"),
		"a\"] [x y=\"\\\\n12 <0>1 - - - - - - forged\\nPRIORITY=0\\r\\u001b[2J|\xef\xbf\xbd\xc3\xa9");
}

static size_t received(void)
{
	return count_in(try_read_file("received") ?: "", "\n");
}

Test(syslog, hostile_text_stays_text_in_each_format)
{
	static const char *const formats[] = { "falco", "text", "cef", "ecs", "ocsf" };
	struct rsyslog rsyslog = { 0 };

	start(&rsyslog);
	check_fields(sink_to("udp", &rsyslog, ""), "datagram");
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		check_fields(sink_to("tcp", &rsyslog, textf("format: %s", formats[i])), formats[i]);
	cr_assert_eq(received(), 1 + ARRAY_SIZE(formats));
	assert_fates(send_one(sink_to("udp", &rsyslog, "facility: auth"), "auth"), PARCEL_DELIVERED);
	cr_assert_str_eq(part(await_message("auth"), "pri"), "36");
}

Test(syslog, a_long_record_is_sent_cut_and_set_aside)
{
	struct rsyslog rsyslog = { 0 };
	const char *const schemes[] = { "udp", "tcp" };

	start(&rsyslog);
	for (size_t i = 0; i < ARRAY_SIZE(schemes); i++) {
		Feed__Record *const records[] = { long_record(schemes[i], 70000),
						  sample_record(textf("after-%zu", i), "/decoy") };
		const struct delivery *delivery =
			test_sink_send(sink_to(schemes[i], &rsyslog, ""), records, 2);
		const json_t *cut = await_message(schemes[i]);

		cr_assert(delivery->parcels[0].fate == PARCEL_REJECTED &&
			  delivery->parcels[1].fate == PARCEL_DELIVERED);
		assert_has(delivery->why.data, "max_message");
		cr_assert_str_eq(parameter(cut, "cut_from"), textf("%zu", delivery->parcels->text.len));
		cr_assert(strlen(part(cut, "msg")) > 7000 &&
			  str_starts(delivery->parcels->text, str_of(part(cut, "msg"))));
		await_message(records[1]->id);
	}
	cr_assert_eq(received(), 4, "the rest of a message became one of its own");
}

Test(syslog, a_higher_limit_carries_it_whole)
{
	struct rsyslog rsyslog = { .globals = "maxMessageSize=\"128k\"" };

	start(&rsyslog);

	const struct delivery *delivery = test_sink_send(sink_to("tcp", &rsyslog, "max_message: 128K"),
							 (Feed__Record *[]){ long_record("long", 20000) }, 1);

	assert_fates(delivery, PARCEL_DELIVERED);
	cr_assert_str_eq(part(await_message("long"), "msg"), delivery->parcels->text.data);
}

Test(syslog, the_receivers_certificate_is_checked)
{
	const struct rsyslog rsyslog = start_tls(make_authority("ours"), "IP:127.0.0.1", NULL);

	make_authority("theirs");
	assert_waiting(send_one(sink_to("tls", &rsyslog, "tls: {ca_file: theirs.crt}"), "refused"),
		       "tls.ca_file");
	assert_waiting(send_one(sink_to("tls", &rsyslog, ""), "refused"), "tls.ca_file");
	assert_waiting(send_one(test_sink_open(textf(
					"{type: syslog, url: 'tls://localhost:%u', tls: {ca_file: ours.crt}}",
					rsyslog.port)),
				"refused"),
		       "hostname mismatch");
	assert_waiting(send_one(sink_to("tcp", &rsyslog, ""), "refused"), "whether it wants TLS");
	assert_fates(send_one(sink_to("tls", &rsyslog, "tls: {insecure: true}"), "insecure"),
		     PARCEL_DELIVERED);

	struct test_sink *sink = sink_to("tls", &rsyslog, "tls: {ca_file: ours.crt}");

	check_fields(sink, "accepted");
	assert_fates(test_sink_send(sink, sample_records(1000), 1000), PARCEL_DELIVERED);
	EVENTUALLY(received() == 1002, "%zu messages have arrived", received());
	assert_lacks(read_file("received"), "\"refused\"");
}

Test(syslog, a_late_refusal_of_the_clients_certificate_is_noticed)
{
	const struct certificate authority = make_authority("ours");
	const struct rsyslog rsyslog = start_tls(authority, "DNS:localhost", "node.test");
	const char *entry =
		textf("{type: syslog, url: 'tls://localhost:%u', tls: {ca_file: ours.crt", rsyslog.port);

	make_certificate(authority, "node", "DNS:node.test");
	make_certificate(authority, "other", "DNS:other.test");
	assert_waiting(send_one(sink_to("tls", &rsyslog, "tls: {ca_file: ours.crt}"), "refused"),
		       "IP address mismatch");
	assert_waiting(send_one(test_sink_open(textf("%s}}", entry)), "refused"), "tls.cert_file");
	assert_waiting(
		send_one(test_sink_open(textf("%s, cert_file: other.crt, key_file: other.key}}", entry)),
			 "refused"),
		"tls.cert_file");
	assert_has(test_sink_open(textf("%s, cert_file: node.crt, key_file: other.key}}", entry))->why,
		   "tls.key_file");
	check_fields(test_sink_open(textf("%s, cert_file: node.crt, key_file: node.key}}", entry)),
		     "accepted");
	cr_assert_eq(received(), 1);
}

Test(syslog, records_wait_for_a_receiver_that_restarts)
{
	struct rsyslog rsyslog = start_tls(make_authority("ours"), "IP:127.0.0.1", NULL);
	struct test_sink *stream = sink_to("tls", &rsyslog, "tls: {ca_file: ours.crt}");
	struct test_sink *datagrams = sink_to("udp", &rsyslog, "");

	check_fields(stream, "first");
	check_fields(datagrams, "first-datagram");
	kill(rsyslog.child->pid, SIGTERM);
	child_finish(rsyslog.child);

	struct delivery *second = send_one(stream, "second");
	struct delivery *second_datagram = send_one(datagrams, "second-datagram");

	assert_waiting(second, "check that it listens");
	assert_waiting(second_datagram, "check that it listens");
	start(&rsyslog);
	assert_fates(send_waiting(stream, second), PARCEL_DELIVERED);
	assert_fates(send_waiting(datagrams, second_datagram), PARCEL_DELIVERED);
	await_message("second");
	await_message("second-datagram");
	cr_assert_eq(count_in(read_file("received"), "\"picket.id\": \"first\""), 1);
}

Test(syslog, what_a_killed_receiver_had_not_read_goes_again)
{
	struct rsyslog rsyslog = { 0 };
	siginfo_t stopped;

	start(&rsyslog);

	struct test_sink *sink = sink_to("tcp", &rsyslog, "timeout: 500ms");

	assert_fates(test_sink_send(sink, sample_records(2500), 2500), PARCEL_DELIVERED);
	EVENTUALLY(received() == 2500, "%zu messages have arrived", received());
	kill(rsyslog.child->pid, SIGSTOP);
	cr_assert_eq(waitid(P_PID, (id_t)rsyslog.child->pid, &stopped, WSTOPPED), 0);
	assert_fates(send_one(sink, "unread"), PARCEL_DELIVERED);
	kill(rsyslog.child->pid, SIGKILL);
	child_finish(rsyslog.child);
	assert_lacks(read_file("received"), "unread");
	start(&rsyslog);
	check_fields(sink, "later");
	await_message("unread");
	cr_assert_eq(count_in(read_file("received"), "\"picket.id\": \"r-2499\""), 2);
	cr_assert_eq(count_in(read_file("received"), "\"picket.id\": \"r-0\""), 1, "all was kept in memory");
}

Test(syslog, a_stalled_receiver_gets_each_record_once)
{
	struct rsyslog rsyslog = { 0 };

	start(&rsyslog);
	kill(rsyslog.child->pid, SIGSTOP);

	struct test_sink *sink = sink_to("tcp", &rsyslog, "timeout: 500ms");
	struct delivery *delivery = test_sink_send(sink, sample_records(1000), 1000);

	assert_waiting(delivery, "it does not read");
	assert_waiting(send_waiting(sink, delivery), "it does not read");
	kill(rsyslog.child->pid, SIGCONT);
	EVENTUALLY(!count_fate(send_waiting(sink, delivery), PARCEL_WAITING), "%s", delivery->why.data);
	check_fields(sink, "last");
	cr_assert_eq(received(), 1001);
}

static struct test_sink *sink_through(uint16_t proxy, const char *password, const struct rsyslog *rsyslog)
{
	return sink_to(
		"tls", rsyslog,
		textf("proxy: 'http://me:%s@127.0.0.1:%u', tls: {ca_file: ours.crt}", password, proxy));
}

Test(syslog, a_proxy_carries_tls_and_its_password_stays_hidden)
{
	const struct rsyslog rsyslog = start_tls(make_authority("ours"), "IP:127.0.0.1", NULL);
	const uint16_t port = reserve_port();
	const char *configuration =
		write_file("tinyproxy.conf",
			   textf("Listen 127.0.0.1\nPort %u\nBasicAuth me made-up-secret\nConnectPort %u\n",
				 port, rsyslog.port));
	struct child *proxy = START(.argv = ARGS("tinyproxy", "-d", "-c", configuration));

	cr_assert(await_port(port, 20), "%s", child_report(child_wait(proxy)));

	const struct delivery *refused = send_one(sink_through(port, "wrong-secret", &rsyslog), "refused");

	assert_waiting(refused, "password in proxy");
	assert_lacks(refused->why.data, "secret");
	assert_waiting(
		send_one(sink_through(port, "made-up-secret", &(struct rsyslog){ .port = reserve_port() }),
			 "refused"),
		"allows CONNECT");
	check_fields(sink_through(port, "made-up%2Dsecret", &rsyslog), "tunnelled");
	child_await_line(proxy, textf("CONNECT 127.0.0.1:%u", rsyslog.port));
}
