/* From the spool to a receiver, and the commands that go with it. */
#include "daemon/config.h"
#include "sandbox/clock.h"
#include "support/records.h"
#include "support/support.h"
#include "support/web.h"

static void close_feed(void *feed)
{
	feed_close(feed);
}

static void configure(struct feed *feed, const char *keys)
{
	AUTO(config_free) struct config config = { 0 };
	AUTO(diagnostics_free) struct diagnostics diagnostics = { 0 };
	AUTO(feed_change_drop) struct feed_change change = { 0 };
	const char *file = write_file("picket.yaml", textf("spool: {dir: spool}\n%s", keys));
	const int err = config_load(&config, &(struct config_request){ .file = file }, &diagnostics)
				?: feed_prepare(&change, feed, &config.feed, &diagnostics);

	cr_assert_eq(err, 0, "%s", diagnostics.list.items[0].message);
	feed_commit(feed, &change);
}

static struct feed *feed_of(const char *keys)
{
	struct feed *feed = NEW(test_arena(), struct feed);

	configure(feed, keys);
	at_test_end(close_feed, feed);
	return feed;
}

static void add_samples(struct feed *feed, size_t count)
{
	Feed__Record **records = sample_records(count);

	for (size_t i = 0; i < count; i++)
		cr_assert_eq(feed_add(feed, records[i]), 0);
}

static struct courier_state state_of(const struct feed *feed, size_t place)
{
	return courier_state(feed->couriers[place], test_arena());
}

static void await_settled(const struct feed *feed, size_t place)
{
	EVENTUALLY(!state_of(feed, place).counts.backlog, "records still wait: %s",
		   state_of(feed, place).failure);
}

#define TWO_EXPORTERS \
	"exporters: [{type: http, url: 'http://127.0.0.1:%u/', timeout: 10m}, {type: file, path: out}]"

Test(delivery, a_stalled_receiver_holds_up_no_other_and_gets_its_records_after_a_reload)
{
	const struct listener *stalled = listener_open(AF_INET, SOCK_STREAM);
	struct web *sound = WEB_START();
	struct feed *feed = feed_of(textf(TWO_EXPORTERS, stalled->port));

	add_samples(feed, 50);
	await_settled(feed, 1);
	cr_assert_eq(json_array_size(read_alerts(test_path("out"))), 50);
	cr_assert_eq(state_of(feed, 0).counts.backlog, 50);

	configure(feed, textf(TWO_EXPORTERS, sound->port));
	await_settled(feed, 0);
	cr_assert_eq(web_count(sound), 50);
	cr_assert_eq(json_array_size(read_alerts(test_path("out"))), 50);
}

static void ask_for_a_pause(const struct web_request *request, struct web_answer *answer, void *context)
{
	int64_t *times = context;

	if (request->number < 2)
		times[request->number] = monotonic_ms();
	if (!request->number)
		*answer = (struct web_answer){ .status = 429, .header = "Retry-After", .value = "1" };
}

Test(delivery, a_record_comes_again_unchanged_after_the_pause_that_was_asked_for)
{
	int64_t *times = NEW_ARRAY(test_arena(), int64_t, 2);
	struct web *web = WEB_START(.script = ask_for_a_pause, .context = times);
	struct feed *feed = feed_of(textf("exporters: [{type: http, url: '%s'}]", web->url));

	add_samples(feed, 1);
	await_settled(feed, 0);
	cr_assert_eq(web_count(web), 2);
	cr_assert(str_equal(web_request_at(web, 0)->body, web_request_at(web, 1)->body));
	cr_assert_geq(times[1] - times[0], 1000);
	cr_assert_eq(state_of(feed, 0).failures, 1);
	cr_assert_null(state_of(feed, 0).failure);
}

static void reject_one(const struct web_request *request, struct web_answer *answer, void *context)
{
	(void)context;
	if (strstr(request->body.data, "/decoy/7\""))
		answer->status = 400;
}

Test(delivery, a_rejected_record_is_set_aside_and_counted)
{
	struct web *web = WEB_START(.script = reject_one);
	const char *keys = textf("exporters: [{type: http, url: '%s', batch: 16}]", web->url);
	struct feed *feed = feed_of(keys);

	add_samples(feed, 20);
	await_settled(feed, 0);
	assert_has(state_of(feed, 0).rejection, "400");
	configure(feed, keys);
	cr_assert_eq(state_of(feed, 0).counts.delivered, 19);
	cr_assert_eq(state_of(feed, 0).counts.rejected, 1);

	const json_t *aside = read_alerts(test_path("spool/http.rejected"));

	cr_assert_eq(json_array_size(aside), 1);
	cr_assert_str_eq(alert_key(json_array_get(aside, 0), "id"), "r-7");
	assert_has(alert_key(json_array_get(aside, 0), "record"), "/decoy/7");
}

Test(delivery, repeats_are_folded_with_their_count)
{
	struct feed *feed = feed_of("exporters: [{type: file, path: out}]\nfold: {after: 2, per: 1h}");

	feed_tick(feed);
	for (int i = 0; i < 100; i++) {
		Feed__Record *record = sample_record(textf("r-%d", i), i == 50 ? "/other" : "/same");

		record->time += i;
		record->lineage[0]->pid += (uint32_t)i;
		feed_add(feed, record);
	}
	feed_tick(feed);
	await_settled(feed, 0);

	const json_t *lines = read_alerts(test_path("out"));
	const json_t *folded = json_array_get(lines, 3);

	cr_assert_eq(json_array_size(lines), 4);
	cr_assert_str_eq(alert_field(json_array_get(lines, 2), "fd.name"), "/other");
	cr_assert_str_eq(alert_field(folded, "picket.count"), "97");
	cr_assert_str_eq(alert_field(folded, "picket.id"), "r-99");
	cr_assert_str_eq(alert_field(folded, "picket.first_time"), "1767323045123456791");
}

static struct child *verify(const char *const *words)
{
	return RUN(.argv = ARGS(picket_path(), "verify", words[0], words[1]), .folder = test_folder());
}

Test(delivery, each_exporter_has_a_whole_chain_through_filters_reloads_and_rotation)
{
	const char *keys = "exporters:\n- {type: file, path: out, format: cef, max_size: 8K, keep: 2}\n"
			   "- {type: file, path: few, priority: error}";
	struct feed *feed = feed_of(keys);
	Feed__Record **records = sample_records(60);

	for (size_t i = 0; i < 60; i++) {
		records[i]->priority = i % 10 ? PRIORITY_NOTICE : PRIORITY_CRITICAL;
		feed_add(feed, records[i]);
		if (i % 25 == 0)
			configure(feed, keys);
	}
	await_settled(feed, 0);
	await_settled(feed, 1);
	assert_has(verify(ARGS("few"))->out, "ok: 6 records; the last is number 6, ");
	assert_has(verify(ARGS("out.1", "out"))->out, "the last is number 60, ");
	for (const char *const *name = ARGS("out", "out.1", "out.2"); *name; name++)
		assert_status(verify(ARGS(*name)), 0);
	assert_status(verify(ARGS("out.2", "out")), 1);

	write_file("out.1", strchr(read_file("out.1"), '\n') + 1);
	assert_has(verify(ARGS("out.1"))->out, "out.1:1: record ");
	write_file("few", strchr(read_file("few"), '\n') + 1);
	assert_has(verify(ARGS("few", "--json"))->out,
		   "\"problem\":\"record 1 is missing before this line\"");
	assert_status(verify(ARGS("few")), 1);
	assert_status(verify(ARGS("few", "--partial")), 0);
	assert_has(verify(ARGS("/dev/zero"))->err, "longer than 8 MiB");
}

static void demand_a_token(const struct web_request *request, struct web_answer *answer, void *context)
{
	(void)context;
	if (!strstr(request->head, "Bearer right-token\n"))
		answer->status = 401;
}

Test(delivery, doctor_sends_one_alert_to_each_and_explains_a_failure)
{
	struct web *web = WEB_START(.script = demand_a_token);
	const char *good =
		textf("cluster: east\nspool: {dir: spool}\nexporters:\n"
		      "- {type: http, name: good, url: '%s', token_file: %s, priority: emergency}\n",
		      web->url, write_file("right", "right-token\n"));
	const char *const *doctor =
		ARGS(picket_path(), "doctor", "--exporters", "-c", write_file("c.yaml", good));

	assert_status(RUN(.argv = doctor), 0);
	cr_assert_eq(web_count(web), 1);
	assert_has(web_request_at(web, 0)->body.data, "\"rule\":\"Test alert\"");
	assert_has(web_request_at(web, 0)->body.data, "\"picket.cluster\":\"east\"");

	write_file("c.yaml", textf("%s- {type: http, name: wrong, url: '%s', token_file: %s}\n"
				   "- {type: http, name: down, url: 'http://u:made-up@127.0.0.1:%u/'}\n",
				   good, web->url, write_file("wrong", "wrong-token"), reserve_port()));

	const struct child *failing = RUN(.argv = doctor);

	assert_status(failing, 1);
	assert_has(failing->out, "good (http, falco): ok\nwrong (http, falco): FAILED: ");
	assert_has(failing->out, "401");
	assert_has(failing->out, "down (http, falco): FAILED: ");
	assert_lacks(child_report(failing), "wrong-token");
	assert_lacks(child_report(failing), "made-up");
	cr_assert_not(file_exists("spool"));
}

Test(delivery, a_replay_exports_what_it_would_print)
{
	const char *config =
		write_file("c.yaml", "spool: {dir: spool}\nexporters: [{type: file, path: later/out}]");
	const char *const *export = ARGS(picket_path(), "replay", "tests/recordings/v1.rec", "-r",
					 "tests/recordings/v1.yaml", "--export", config);
	const struct child *failing = RUN(.argv = export);

	assert_status(failing, 1);
	assert_has(failing->err, "records stay in the spool");
	make_folder("later");
	assert_status(RUN(.argv = export), 0);
	cr_assert_eq(json_array_size(read_alerts(test_path("later/out"))),
		     2 * count_in(read_file(real_path("tests/recordings/v1.alerts")), "\n"));
}

Test(delivery, a_replay_leaves_the_daemons_spool_alone)
{
	const char *const *env =
		ARGS(textf("PICKET_STATE_DIR=%s", test_folder()), textf("TMPDIR=%s", test_path("tmp")));
	const char *const *export = ARGS(picket_path(), "replay", "tests/recordings/v1.rec", "-r",
					 "tests/recordings/v1.yaml", "--export", test_path("c.yaml"));
	struct feed *daemons = feed_of("exporters: [{type: file, name: siem, path: later/out}]");

	add_samples(daemons, 3);
	feed_close(daemons);
	make_folder("tmp");
	write_file("c.yaml", "exporters: [{type: file, path: out}]");
	assert_status(RUN(.argv = export, .env = env), 0);
	cr_assert_eq(json_array_size(read_alerts(test_path("out"))),
		     count_in(read_file(real_path("tests/recordings/v1.alerts")), "\n"));
	cr_assert(file_exists("spool/siem.cursor"));

	write_file("c.yaml", "exporters: [{type: file, path: later/out}]");

	const struct child *failing = RUN(.argv = export, .env = env);

	assert_status(failing, 1);
	assert_lacks(failing->err, "stay in the spool");
	cr_assert_eq(rmdir(test_path("tmp")), 0, "a temporary spool is still there");
}
