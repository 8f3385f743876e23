/* Against librdkafka's mock cluster, which runs in the test's process. kcat reads what arrived. */
#include "exporters/kafka_producer.h"
#include "feed/collectors.h"

#include <criterion/redirect.h>
#include <librdkafka/rdkafka_mock.h>
#include <sys/eventfd.h>

/* clang-format off */
#define MOCK_FUNCTIONS(each) \
	each(rd_kafka_conf_new) each(rd_kafka_conf_set_log_cb) each(rd_kafka_new) each(rd_kafka_destroy) \
	each(rd_kafka_mock_cluster_new) each(rd_kafka_mock_cluster_destroy) each(rd_kafka_mock_cluster_bootstraps) \
	each(rd_kafka_mock_topic_create) each(rd_kafka_mock_topic_set_error) each(rd_kafka_mock_push_request_errors) \
	each(rd_kafka_mock_broker_set_down) each(rd_kafka_mock_broker_set_up)
/* clang-format on */

enum {
	PRODUCE = 0, /* the key of that request */
	BROKER = 1,
};

static struct {
	MOCK_FUNCTIONS(LIBRARY_MEMBER)
} mock;

static struct {
	rd_kafka_t *owner;
	rd_kafka_mock_cluster_t *handle;
	const char *brokers;
} cluster;

static void end_cluster(void *unused)
{
	(void)unused;
	mock.rd_kafka_mock_cluster_destroy(cluster.handle);
	mock.rd_kafka_destroy(cluster.owner);
}

static void start_cluster(void)
{
	static const char *const names[] = { MOCK_FUNCTIONS(LIBRARY_NAME) NULL };
	AUTO(buf_free) struct buf why = { 0 };

	cr_assert_eq(library_load("librdkafka.so.1", "librdkafka1", names, &mock, &why), 0, "%s", why.data);

	rd_kafka_conf_t *conf = mock.rd_kafka_conf_new();

	mock.rd_kafka_conf_set_log_cb(conf, NULL);
	cluster.owner = mock.rd_kafka_new(RD_KAFKA_PRODUCER, conf, NULL, 0);
	cluster.handle = mock.rd_kafka_mock_cluster_new(cluster.owner, 1);
	cluster.brokers = mock.rd_kafka_mock_cluster_bootstraps(cluster.handle);
	at_test_end(end_cluster, NULL);
	cr_assert_eq(mock.rd_kafka_mock_topic_create(cluster.handle, "alerts", 4, 1), 0);
}

TestSuite(kafka, .init = start_cluster);

static const char *entry_with(const char *more)
{
	return textf("{type: kafka, brokers: '%s', topic: alerts, %s}", cluster.brokers, more);
}

static const char *consumed(const char *form)
{
	const struct child *kcat = RUN(.argv = ARGS("kcat", "-C", "-b", cluster.brokers, "-t", "alerts", "-e",
						    "-q", "-X", "fetch.wait.max.ms=10", "-f", form));

	assert_status(kcat, 0);
	return kcat->out;
}

static void fail_next(rd_kafka_resp_err_t error, size_t times)
{
	for (; times; times--)
		mock.rd_kafka_mock_push_request_errors(cluster.handle, PRODUCE, 1, error);
}

Test(kafka, a_message_has_the_record_its_sandbox_and_its_id)
{
	const struct delivery *delivery =
		SEND(3, "%s", entry_with("gzip: true, headers: {team: red}, properties: {linger.ms: 1}"));
	const char *messages = consumed("%k %h %s\n");

	assert_settled(delivery, "DDD", NULL);
	cr_assert_eq(count_in(messages, "\n"), 3);
	for (size_t i = 0; i < delivery->count; i++)
		cr_assert_str_eq(line_at(messages, i), textf("0123456789ab picket.id=r-%zu,team=red %s", i,
							     delivery->parcels[i].text.data));
}

Test(kafka, a_batch_may_be_larger_than_the_librarys_queue)
{
	assert_fates(SEND(100, "%s", entry_with("properties: {queue.buffering.max.kbytes: 16}")),
		     PARCEL_DELIVERED);
	cr_assert_str_eq(line_at(consumed("%o %h\n"), 99), "99 picket.id=r-99");
}

Test(kafka, only_a_records_own_fault_rejects_it)
{
	struct test_sink *sink = test_sink_open(
		entry_with("properties: {message.max.bytes: 20000, linger.ms: 300, batch.num.messages: 2}"));
	Feed__Record *const records[] = { sample_record("a", "/a"),
					  sample_record("large", textf("/%030000d", 0)),
					  sample_record("b", "/b") };

	assert_settled(test_sink_send(sink, records, 3), "DRD", "max.message.bytes");
	/* The batch, and then its first record alone. */
	fail_next(RD_KAFKA_RESP_ERR_INVALID_RECORD, 2);
	assert_settled(test_sink_send(sink, sample_records(2), 2), "RD", "validate record");
	fail_next(RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED, 1);
	assert_settled(test_sink_send(sink, sample_records(2), 2), "WW", "may write to the topic");
	fail_next(RD_KAFKA_RESP_ERR_NOT_ENOUGH_REPLICAS, 4);
	assert_settled(test_sink_send(sink, sample_records(2), 2), "WW", "Not enough in-sync replicas");
	assert_settled(test_sink_send(sink, sample_records(2), 2), "DD", NULL);
	cr_assert_str_eq(consumed("%h "),
			 "picket.id=a picket.id=b picket.id=r-1 picket.id=r-0 picket.id=r-1 ");
}

Test(kafka, a_limit_that_refuses_everything_does_not_drain_the_spool)
{
	assert_settled(SEND(10, "%s", entry_with("format: ocsf, properties: {message.max.bytes: 1000}")),
		       "RRRRRRRRWW", "every record so far");
}

Test(kafka, records_wait_for_a_missing_topic)
{
	mock.rd_kafka_mock_topic_set_error(cluster.handle, "alerts", RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART);
	assert_settled(SEND(2, "%s", entry_with("timeout: 3s")), "WW", "check topic");
}

Test(kafka, records_wait_quietly_while_the_broker_is_down)
{
	struct test_sink *sink = test_sink_open(entry_with("timeout: 1s"));
	struct delivery *delivery;

	cr_redirect_stderr();
	mock.rd_kafka_mock_broker_set_down(cluster.handle, BROKER);
	assert_settled(test_sink_send(sink, sample_records(2), 2), "WW", "check brokers");
	mock.rd_kafka_mock_broker_set_up(cluster.handle, BROKER);
	EVENTUALLY((delivery = test_sink_send(sink, sample_records(1), 1))->parcels[0].fate, "a delivery");
	assert_settled(delivery, "D", NULL);
	assert_lacks(consumed("%h "), "r-1");
	cr_assert_stderr_eq_str("");
}

Test(kafka, a_silent_broker_holds_up_neither_a_stop_nor_the_close)
{
	const struct listener *silent = listener_open(AF_INET, SOCK_STREAM);
	struct test_sink *sink = test_sink_open(
		textf("{type: kafka, brokers: '127.0.0.1:%u', topic: alerts, timeout: 60s}", silent->port));
	const int64_t start = monotonic_ms();

	cr_assert_eq(listener_arrivals(silent), 0);
	cr_assert_eq(eventfd_write(sink->stop, 1), 0);
	assert_fates(test_sink_send(sink, sample_records(2), 2), PARCEL_WAITING);
	sink_close(&sink->sink);
	cr_assert_lt(monotonic_ms() - start, AT_ONCE_MS);
}

Test(kafka, bad_settings_are_refused)
{
	static const char *const rows[][2] = {
		{ "proxy: 'socks5://u:" TOKEN "@127.0.0.1'", "cannot use a proxy" },
		{ "properties: {acks: 0}", "cannot set acks" },
		{ "properties: {topic.request.required.acks: 1}", "cannot set acks" },
		{ "properties: {delivery.report.only.error: true}", "cannot set acks" },
		{ "properties: {no.such: " TOKEN "}", "has no property 'no.such'" },
		{ "properties: {security.protocol: " TOKEN "}", "refuses the value of 'security.protocol'" },
		{ "username: me", "go together" },
		{ "tls: {ca_file: a, ca_folder: b}", "not both" },
	};

	cr_assert_not_null(test_sink_open(entry_with("properties: {compression.codec: zstd}"))->sink);
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		assert_unusable(entry_with(rows[i][0]), rows[i][1]);
	assert_unusable(textf("{type: kafka, brokers: '%s', topic: a/b}", cluster.brokers), "topic must be");
}

/* Gives the port of a front that wants the certificate "node", and the user "me" with TOKEN. */
static uint16_t start_front(const char *alt_names)
{
	const struct certificate authority = make_authority("authority");
	const struct certificate server = make_certificate(authority, "server", alt_names);
	const uint16_t port = reserve_port();
	struct child *front = START(.argv = ARGS("python3", "tests/feed/kafka_front.py", textf("%u", port),
						 cluster.brokers + strlen("127.0.0.1:"), authority.cert,
						 server.cert, server.key, "me", TOKEN));

	make_certificate(authority, "node", "DNS:node");
	write_file("password", TOKEN "\n");
	cr_assert(await_port(port, START_SECONDS), "%s", child_report(child_wait(front)));
	return port;
}

static struct test_sink *open_secured(uint16_t port, const char *trust, const char *timeout)
{
	return test_sink_open(textf(
		"{type: kafka, brokers: '127.0.0.1:%u', topic: alerts, timeout: %s, username: me, password_file: password,"
		" tls: {cert_file: node.crt, key_file: node.key, %s}}",
		port, timeout, trust));
}

Test(kafka, a_login_goes_over_tls_and_is_read_anew)
{
	struct test_sink *sink = open_secured(start_front("IP:127.0.0.1"), "ca_file: authority.crt", "2s");

	assert_settled(test_sink_send(sink, sample_records(2), 2), "DD", NULL);
	write_file("password", TOKEN "-not\n");
	assert_settled(test_sink_send(sink, sample_records(2), 2), "WW", "got me *** ");
	cr_assert_str_eq(consumed("%h "), "picket.id=r-0 picket.id=r-1 ");
}

Test(kafka, the_brokers_certificate_is_checked)
{
	const uint16_t port = start_front("DNS:another");
	Feed__Record **one = sample_records(1);

	assert_settled(test_sink_send(open_secured(port, "", "1s"), one, 1), "W",
		       "certificate verify failed");
	assert_settled(test_sink_send(open_secured(port, "ca_file: authority.crt", "1s"), one, 1), "W",
		       "certificate verify failed");
	assert_settled(test_sink_send(open_secured(port, "ca_file: absent", "1s"), one, 1), "W",
		       "ssl.ca.location");
	assert_settled(test_sink_send(open_secured(port, "insecure: true", "10s"), one, 1), "D", NULL);
}
