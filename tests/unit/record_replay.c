#include "support/generate_dice.h"
#include "unit/record_support.h"

#include <errno.h>
#include <inttypes.h>

static struct str stored(const char *path)
{
	AUTO(buf_free) struct buf bytes = { 0 };

	cr_assert_eq(buf_add_file(&bytes, path, 1 << 20), 0, "cannot read %s", path);
	return arena_str(test_arena(), buf_str(&bytes));
}

static struct replayed sample_under(const char *name, const char *condition, const char *action)
{
	const char *rule = textf("- rule: %s\n  desc: d\n  condition: %s\n  output: number %%evt.num;\n"
				 "  priority: INFO\n  action: %s\n",
				 name, condition, action);

	return replay_bytes(sample_recording(), policy_of(write_file("rules.yaml", rule)));
}

Test(record_replay, a_file_of_version_1_gives_its_alerts)
{
	const struct replayed replayed =
		replay_bytes(stored("tests/recordings/v1.rec"), policy_of(SAMPLE_RULES));

	cr_assert_eq(replayed.reading.err, 0);
	cr_assert_eq(replayed.reading.events, SAMPLE_EVENTS);
	cr_assert_str_eq(replayed.alerts, stored("tests/recordings/v1.alerts").data);
	assert_has(replayed.notices, "near event 4 of the recorded run, 7 events were lost");
}

Test(record_replay, a_file_of_this_build_gives_the_same)
{
	cr_assert_str_eq(replay_bytes(sample_recording(), policy_of(SAMPLE_RULES)).alerts,
			 stored("tests/recordings/v1.alerts").data);
}

Test(record_replay, a_changed_condition_is_judged_anew)
{
	const char *alerts =
		sample_under("Key read", "evt.type = open and fd.name contains notes", "deny").alerts;

	assert_has(alerts, "number 1;");
	assert_lacks(alerts, "number 2;");
	assert_has(alerts, "[would_deny: \"Key read\"]");
	assert_lacks(alerts, "denied");
}

Test(record_replay, a_newly_enforced_rule_may_match_a_cut_text)
{
	const char *alerts =
		sample_under("New", "evt.type = execve and proc.args contains --all", "kill").alerts;

	cr_assert_eq(count_in(alerts, "[would_deny: \"New\" may match"), 2, "%s", alerts);
}

Test(record_replay, an_attempt_that_only_the_old_rules_stopped_can_alert)
{
	const struct replayed replayed =
		sample_under("Key", "evt.type = open and fd.name endswith key", "alert");

	assert_has(replayed.alerts, "number 2;");
	cr_assert_eq(count_in(replayed.alerts, "[allowed: "), 1);
	assert_has(replayed.notices, "1 events had an unknown fact");
}

Test(record_replay, names_what_a_rule_needs_and_the_file_lacks)
{
	assert_has(sample_under("Exit", "evt.type = procexit", "alert").notices,
		   "rule \"Exit\" needs events that the recording lacks: exit");
	assert_has(sample_under("Read", "evt.type = read", "alert").notices, "lacks: call:read");
	assert_has(sample_under("Env", "evt.type = execve and proc.env[A] = b", "alert").notices,
		   "rule \"Env\" tests the environment");
}

/* What comes before the damage is given as from the whole file, and nothing else is. */
static void assert_damaged(const struct replayed *replayed, const char *whole, size_t damage)
{
	cr_assert_lt(replayed->reading.err, 0, "damage at %zu went unnoticed", damage);
	cr_assert_leq(replayed->reading.offset, damage);
	cr_assert(str_starts(str_of(whole), str_of(replayed->alerts)), "at %zu: %s", damage,
		  replayed->alerts);
	assert_has(reading_problem(&replayed->reading, test_arena()),
		   textf("offset %" PRIu64, replayed->reading.offset));
}

Test(record_replay, every_cut_is_noticed)
{
	const struct policy *policy = policy_of(SAMPLE_RULES);
	const struct str file = sample_recording();
	const char *whole = replay_bytes(file, policy).alerts;
	uint64_t events = 0;

	for (size_t len = 0; len < file.len; len++) {
		const struct replayed replayed = replay_bytes(str_slice(file, 0, len), policy);

		assert_damaged(&replayed, whole, len);
		cr_assert_eq(replayed.reading.err, -ENODATA);
		cr_assert(replayed.reading.events == events || replayed.reading.events == events + 1);
		events = replayed.reading.events;
	}
	cr_assert_eq(events, SAMPLE_EVENTS);
}

Test(record_replay, every_changed_byte_is_noticed)
{
	const struct policy *policy = policy_of(SAMPLE_RULES);
	const struct str file = sample_recording();
	const char *whole = replay_bytes(file, policy).alerts;
	struct dice dice = { 1 };

	for (size_t at = 0; at < file.len; at++) {
		uint8_t *copy = arena_copy(test_arena(), file.data, file.len);

		copy[at] ^= 1 + roll(&dice, 255);

		const struct replayed replayed = replay_bytes((struct str){ (char *)copy, file.len }, policy);

		assert_damaged(&replayed, whole, at);
	}
}

Test(record_replay, bytes_after_the_end_are_damage)
{
	const struct str file = arena_str(test_arena(), sample_recording());
	const struct replayed replayed =
		replay_bytes((struct str){ file.data, file.len + 1 }, policy_of(SAMPLE_RULES));

	cr_assert_eq(replayed.reading.err, -EBADMSG);
	cr_assert_eq(replayed.reading.offset, file.len);
	cr_assert_eq(replayed.reading.events, SAMPLE_EVENTS);
}

Test(record_replay, a_newer_version_and_another_file_are_refused)
{
	const struct policy *policy = policy_of(SAMPLE_RULES);
	const struct replayed newer = replay_bytes((struct str){ "\x89PICKET\n\2\0\0\0", 12 }, policy);
	const struct replayed other = replay_bytes(stored(SAMPLE_RULES), policy);

	assert_has(reading_problem(&newer.reading, test_arena()), "has format version 2");
	assert_has(reading_problem(&newer.reading, test_arena()), "use a newer picket");
	assert_has(reading_problem(&other.reading, test_arena()), "is not a recording");
}
