#include "event/names.h"
#include "unit/record_support.h"

#define STARTED INT64_C(1767323045000000000)

/* One act of the baseline on /etc/key, in a file that holds no other kind of event, and then skipped runs. */
static struct str recording_of(const char *kind, enum outcome outcome)
{
	AUTO(close_fd) int fd = memory_file();
	AUTO(identity_free)
	struct identity identity = { .id = "0123456789ab", .name = "s", .started = STARTED };
	const struct recording_header header = { .identity = &identity, .hostname = "h", .backend = "lsm" };
	AUTO(recording_writer_free) struct recording_writer *writer = recording_start(fd, &header);
	struct recorded_event *recorded = NEW(test_arena(), struct recorded_event);

	*recorded = (struct recorded_event){
		.event = { .time = STARTED, .serial = 1, .lineage_count = 1 },
		.outcome = outcome,
		.of_baseline = true,
		.item = BASELINE_PICKET_FILES,
	};
	cr_assert(event_kind_find(str_of(kind), &recorded->event.kind));
	recorded->event.texts[TEXT_FD_NAME] = value_of_text("/etc/key");
	recorded->event.lineage[0].texts[TEXT_NAME] = value_of_text("vi");
	cr_assert_eq(recording_add_event(writer, recorded), 0);
	cr_assert_eq(
		recording_add_losses(writer, &(struct recorded_losses){ .skipped = 3, .time = STARTED + 7 }),
		0);
	cr_assert_eq(recording_finish(writer), 0);
	return contents_of(fd);
}

static const char *replayed_alerts(const char *kind, enum outcome outcome)
{
	const char *rule = "- rule: Any\n  desc: d\n  condition: evt.type in (open, unlink)\n  output: o\n"
			   "  priority: INFO\n  action: deny\n";
	const struct replayed replayed =
		replay_bytes(recording_of(kind, outcome), policy_of(write_file("rules.yaml", rule)));

	cr_assert_eq(replayed.reading.err, 0);
	cr_assert_eq(replayed.reading.foreign, 0);
	return replayed.alerts;
}

Test(record_baseline, an_act_alerts_as_it_did_live_and_no_rule_is_tried_on_it)
{
	const char *denied = replayed_alerts("call:unlink", OUTCOME_DENIED);
	const char *audited = replayed_alerts("open", OUTCOME_WOULD_DENY);

	assert_has(denied, "The baseline refuses changes to picket's");
	assert_has(denied, "permit: [picket_files]");
	assert_has(denied, "evt_type=unlink target=/etc/key ");
	assert_has(denied, "process=vi ");
	assert_has(denied, "[denied: \"Baseline: picket_files\"]");
	assert_has(audited, "[would_deny: \"Baseline: picket_files\"]");
	assert_lacks(denied, "\"Any\"");
	assert_lacks(audited, "\"Any\"");
}

Test(record_baseline, skipped_runs_raise_the_alarm_at_their_time)
{
	const char *alerts = replayed_alerts("open", OUTCOME_DENIED);

	assert_has(alerts, "03:04:05.000000007: Critical The kernel skipped 3 runs");
	assert_has(alerts, "\"Enforcement skipped\"]");
}
