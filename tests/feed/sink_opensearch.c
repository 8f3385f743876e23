/* Against OpenSearch itself, which takes a JVM and half a minute, so only in a long run. */
#include "feed/collectors.h"

#include <time.h>

enum {
	JVM_SECONDS = 300,
};

static const char *const formats[] = { "ecs", "ocsf", "falco" };

/* It refuses to run as root, so it gets a copy that any user can reach. Hard links make that quick. */
static const char *start_opensearch(void)
{
	const char *installed = receiver_folder("opensearch"), *copy = test_path("installed");
	const char *home = textf("%s/libexec/opensearch", copy);
	const uint16_t port = reserve_port();

	if (RUN(.argv = ARGS("cp", "-al", installed, copy))->status)
		assert_status(RUN(.argv = ARGS("cp", "-aT", "--remove-destination", installed, copy)), 0);
	make_folder(textf("%s/plugins", home));
	assert_status(RUN(.argv = ARGS("find", home, "-type", "d", "-exec", "chmod", "a+w", "{}", "+")), 0);

	const char *const *argv =
		ARGS("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "--pdeathsig=KILL",
		     textf("%s/bin/opensearch", home), "--quiet", "-Ediscovery.type=single-node",
		     "-Enetwork.host=127.0.0.1", textf("-Ehttp.port=%u", port),
		     textf("-Etransport.port=%u", reserve_port()),
		     "-Ecluster.routing.allocation.disk.threshold_enabled=false");
	struct child *server =
		START(.argv = geteuid() ? argv + 5 : argv,
		      .env = ARGS(textf("JAVA_HOME=%s/lib/jvm", copy),
				  textf("OPENSEARCH_TMPDIR=%s/logs", home),
				  "OPENSEARCH_JAVA_OPTS=-Xms512m -Xmx512m -XX:TieredStopAtLevel=1"));

	for (const int64_t deadline = monotonic_ms() + (JVM_SECONDS * 1000); !await_port(port, 1);) {
		child_skip_output(server);
		cr_assert(server->status < 0 && ms_until(deadline), "%s", child_report(server));
	}
	return textf("http://127.0.0.1:%u", port);
}

static json_t *ask(const char *url, const char *method, const char *path, const char *body)
{
	const struct child *curl =
		RUN(.seconds = JVM_SECONDS, .argv = ARGS("curl", "-sS", "--noproxy", "*", "--fail-with-body",
							 "-X", method, "-H", "Content-Type: application/json",
							 "--data-binary", body, textf("%s/%s", url, path)));

	assert_status(curl, 0);
	return parsed(curl->out);
}

static struct delivery *send_to(const char *url, const char *index, const char *format, const char *marks)
{
	return send_records(
		textf("{type: opensearch, url: '%s', index: %s, format: %s, gzip: true, timeout: 60s}", url,
		      index, format),
		records_like(marks), strlen(marks));
}

/* Sends three records twice. */
static void check_stored_once(const char *url, const char *index, const char *format)
{
	assert_settled(send_to(url, index, format, "..."), "DDD", NULL);
	assert_settled(send_to(url, index, format, "..."), "DDD", NULL);
	ask(url, "POST", textf("%s/_refresh", index), "");
	cr_assert_eq(
		json_integer_value(json_object_get(ask(url, "GET", textf("%s/_count", index), ""), "count")),
		3);
}

static Feed__Record *past_record(const char *id, Feed__Kind kind, const char *node, int64_t minutes_ago)
{
	Feed__Record *record = sample_record(id, "/a");

	record->kind = kind;
	record->node = (char *)node;
	record->time = (time(NULL) - (minutes_ago * 60)) * 1000000000;
	return record;
}

/* For each search, one thing that it should find and one that it should not. */
static void store_for_searches(const char *url)
{
	Feed__Record *records[] = {
		past_record("folded", FEED__KIND__ALERT, "up", 1),
		past_record("allowed", FEED__KIND__ALERT, "up", 1),
		past_record("raised", FEED__KIND__NOTICE, "up", 1),
		past_record("released", FEED__KIND__NOTICE, "up", 1),
		past_record("new", FEED__KIND__HEARTBEAT, "up", 1),
		past_record("old", FEED__KIND__HEARTBEAT, "down", 90),
	};
	struct test_sink *sink =
		test_sink_open(textf("{type: opensearch, url: '%s', index: picket-s1, timeout: 60s}", url));

	records[0]->count = 5;
	records[1]->outcome = "allowed";
	records[2]->rule = records[3]->rule = "Level changed";
	records[2]->priority = PRIORITY_WARNING;
	records[3]->priority = PRIORITY_NOTICE;
	assert_fates(test_sink_send(sink, records, 3), PARCEL_DELIVERED);
	sink->chain.sequence += 2;
	assert_fates(test_sink_send(sink, records + 3, 3), PARCEL_DELIVERED);
	assert_fates(send_records(textf("{type: opensearch, url: '%s', index: picket-s2, timeout: 60s}", url),
				  records + 4, 1),
		     PARCEL_DELIVERED);
	ask(url, "POST", "picket-s*/_refresh", "");
}

/* The one hit of an example, or the one bucket of that aggregation. */
static const json_t *only_result(const char *url, const char *search, const char *aggregation)
{
	const json_t *reply = ask(url, "POST", "picket-s*/_search?allow_partial_search_results=false",
				  textf("@deploy/siem/searches/%s.json", search));
	const json_t *results = json_object_get(json_object_get(reply, "hits"), "hits");

	if (aggregation)
		results = json_object_get(
			json_object_get(json_object_get(reply, "aggregations"), aggregation), "buckets");
	cr_assert_eq(json_array_size(results), 1, "%s found %zu", search, json_array_size(results));
	return json_array_get(results, 0);
}

static int figure(const json_t *bucket, const char *name)
{
	return (int)json_number_value(json_object_get(json_object_get(bucket, name), "value"));
}

static void check_searches(const char *url)
{
	store_for_searches(url);
	cr_assert_eq(figure(only_result(url, "refusals", "sandboxes"), "refusals"), 5);
	cr_assert_str_eq(MEMBER(only_result(url, "escalations", NULL), "_source", "picket", "cause"),
			 "An earlier rule");
	cr_assert_str_eq(MEMBER(only_result(url, "silent-nodes", "nodes"), "key"), "down");
	cr_assert_eq(figure(only_result(url, "gaps", "streams"), "missing"), 2);
	cr_assert_str_eq(MEMBER(only_result(url, "duplicates", "ids"), "key"), "new");
}

static void check_refusals(const char *url)
{
	Feed__Record **records = sample_records(3);

	ask(url, "PUT", "numbers",
	    "{\"mappings\": {\"properties\": {\"file\": {\"properties\": {\"path\": {\"type\": \"long\"}}}}}}");
	records[0] = sample_record("a", "1");
	records[2] = sample_record("b", "2");
	assert_settled(send_records(textf("{type: opensearch, url: '%s', index: numbers}", url), records, 3),
		       "DRD", "mapper_parsing_exception");
	ask(url, "POST", "numbers/_close", "");
	assert_settled(send_to(url, "numbers", "ecs", "."), "W", "index_closed_exception");
	assert_settled(send_to(url, "Upper", "ecs", "."), "W", "invalid_index_name_exception");
	assert_settled(SEND(1, "{type: opensearch, url: '%s/?pipeline=absent'}", url), "W",
		       "pipeline with id");
	assert_settled(SEND(1, "{type: opensearch, url: '%s/?unknown=1'}", url), "W", "check url");
}

Test(opensearch, stores_each_format_with_and_without_the_template)
{
	if (counted(2) < 2)
		cr_skip_test("runs only in a long run");

	const char *url = start_opensearch();

	ask(url, "GET", "_cluster/health?wait_for_status=yellow&timeout=120s", "");
	ask(url, "PUT", "_index_template/picket", "@deploy/siem/opensearch-template.json");
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		check_stored_once(url, textf("bare-%s", formats[i]), formats[i]);
		check_stored_once(url, textf("picket-%s", formats[i]), formats[i]);
	}

	const json_t *falco = ask(url, "GET", "picket-falco/_source/r-1", "");
	const json_t *found = ask(url, "GET", "picket-ecs/_count",
				  "{\"query\": {\"term\": {\"destination.ip\": \"192.0.2.0/24\"}}}");

	cr_assert_str_eq(MEMBER(falco, "output_fields", "fd_sip"), "192.0.2.7");
	cr_assert_str_eq(MEMBER(falco, "output_fields", "fd_sip_name"), "api.example.com");
	cr_assert_str_eq(MEMBER(ask(url, "GET", "picket-ecs/_source/r-2", ""), "file", "path"), "/decoy/2");
	cr_assert_eq(json_integer_value(json_object_get(found, "count")), 3);
	check_searches(url);
	check_refusals(url);
}
