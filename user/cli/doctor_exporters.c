#include "cli/doctor_exporters.h"

#include "alert/own_alerts.h"
#include "base/escape.h"
#include "base/json.h"
#include "base/log.h"
#include "cli/options.h"
#include "exporters/thread.h"
#include "policy/notices.h"
#include "sandbox/clock.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <sys/utsname.h>

struct trial {
	const struct exporter_settings *settings;
	struct sink *sink;
	struct buf text;
	struct parcel parcel;
	struct delivery delivery;
	pthread_t thread;
	bool has_thread;
};

static const Feed__Record *test_record(const struct config *config, struct arena *arena)
{
	AUTO(own_alerts_free) struct own_alerts own = { 0 };
	struct identity host = { .kind = IDENTITY_HOST, .id = "host", .name = "host" };
	char token[SANDBOX_ID_DIGITS + 1] = "";
	struct utsname names;

	uname(&names);
	identity_new_id(token);

	const struct event event = { .time = wall_nanoseconds(),
				     .hostname = getenv("FALCO_HOSTNAME") ?: names.nodename,
				     .identity = &host };
	struct alert alert = news_alert(
		&own, &event,
		&(struct news){
			.rule = "Test alert",
			.text = "This is a test from 'picket doctor --exporters'; nothing has happened",
			.priority = PRIORITY_NOTICE },
		arena);

	alert.kind = FEED__KIND__TEST;
	alert.id = arena_printf(arena, "test-%s", token);
	return alert_record(&alert, &(struct alert_origin){ .cluster = config->cluster }, arena);
}

static void *send_test(void *context)
{
	struct trial *trial = context;

	sink_send(trial->sink, &trial->delivery);
	sink_close(&trial->sink);
	return NULL;
}

/* All at once, so that the wait is that of the slowest. The record is a chain of its own. */
static void start_trial(struct trial *trial, const Feed__Record *record, int stop)
{
	const struct exporter_settings *settings = trial->settings;

	trial->delivery = (struct delivery){ .parcels = &trial->parcel, .count = 1 };
	trial->sink = sink_open(settings, stop, &trial->delivery.why);
	if (!trial->sink)
		return;
	chain_write(&(struct chain){ 0 }, settings->format, settings->style, record, &trial->text);
	trial->parcel = (struct parcel){ record, buf_str(&trial->text), PARCEL_WAITING };
	trial->has_thread = thread_start(&trial->thread, send_test, trial) == 0;
	if (!trial->has_thread)
		send_test(trial);
}

static bool has_passed(const struct trial *trial)
{
	return trial->parcel.fate == PARCEL_DELIVERED && !trial->delivery.rejected_unnamed;
}

static void print_text(const struct trial *trials, size_t count, const char *id, struct buf *out)
{
	for (const struct trial *trial = trials; trial < trials + count; trial++) {
		buf_printf(out, "%s (%s, %s): %s", trial->settings->name, sink_name(trial->settings->kind),
			   format_name(trial->settings->format), has_passed(trial) ? "ok" : "FAILED: ");
		if (!has_passed(trial))
			buf_add_printable(out, buf_str(&trial->delivery.why));
		buf_add_char(out, '\n');
	}
	buf_printf(out, "The test alert has the picket.id %s.\n", id);
}

static void print_json(const struct trial *trials, size_t count, const char *id, struct buf *out)
{
	json_t *exporters = json_array();

	for (const struct trial *trial = trials; trial < trials + count; trial++)
		json_array_append_new(
			exporters,
			json_pack("{ss ss ss sb so}", "name", trial->settings->name, "type",
				  sink_name(trial->settings->kind), "format",
				  format_name(trial->settings->format), "ok", has_passed(trial), "reason",
				  has_passed(trial) ? json_null()
						    : json_of_str(buf_str(&trial->delivery.why))));
	buf_add_json_line(out, json_pack("{ss so}", "id", id, "exporters", exporters));
}

int examine_exporters(const struct config_request *request, bool json)
{
	AUTO(config_free) struct config config = { 0 };
	AUTO(diagnostics_free) struct diagnostics diagnostics = { 0 };
	AUTO(buf_free) struct buf out = { 0 };
	AUTO(close_fd) int stop = eventfd(0, EFD_CLOEXEC);
	const int err = config_load(&config, request, &diagnostics);
	const size_t count = config.feed.exporters.count;
	bool all_pass = true;

	tell_diagnostics(&diagnostics);
	if (!err && !count)
		log_line("%s has no exporter to try", request->file ?: CONFIG_DEFAULT_FILE);
	if (err < 0 || !count)
		return EXIT_FAILURE;

	const Feed__Record *record = test_record(&config, &config.arena);
	struct trial *trials = NEW_ARRAY(&config.arena, struct trial, count);

	for (size_t i = 0; i < count; i++) {
		trials[i].settings = &config.feed.exporters.items[i];
		start_trial(&trials[i], record, stop);
	}
	for (size_t i = 0; i < count; i++) {
		if (trials[i].has_thread)
			pthread_join(trials[i].thread, NULL);
		all_pass &= has_passed(&trials[i]);
	}
	(json ? print_json : print_text)(trials, count, record->id, &out);
	for (size_t i = 0; i < count; i++) {
		buf_free(&trials[i].text);
		buf_free(&trials[i].delivery.why);
	}
	return finish_with(buf_str(&out), all_pass ? EXIT_SUCCESS : EXIT_FAILURE);
}
