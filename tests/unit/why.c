/* What `picket why` and `picket hook` make of made-up refusals. */
#include "alert/own_alerts.h"
#include "base/escape.h"
#include "unit/compile_support.h"
#include "unit/format_support.h"
#include "why/dossier.h"
#include "why/held_tests.h"
#include "why/hook_format.h"
#include "why/text.h"

#define TOKEN  \
	"ghp_" \
	"0123456789abcdefghijABCDEFGHIJ012345"

static const struct compiled *compiled_rule(const char *condition)
{
	return compile_loaded(LOAD(rule_with(textf("evt.type = open and (%s)", condition))));
}

/* After the test of the event's type. */
static const char *tests_of(const char *condition, const char *path, bool guarded)
{
	const struct compiled *compiled = compiled_rule(condition);
	const held_test_list tests = held_tests(compiled->loaded->set.rules.items->condition,
						open_event(compiled, path), NULL, test_arena());
	const char *text = "";

	for (size_t i = 1; i < tests.count; i++)
		text = textf("%s%s%s", text, i > 1 ? "; " : "",
			     guarded ? tests.items[i].guarded : tests.items[i].text);
	return text;
}

Test(why, only_the_tests_that_held_are_told)
{
	static const char *const rows[][4] = {
		{ "fd.name = /b or fd.name startswith /a", "/a", "fd.name startswith /a", NULL },
		{ "fd.name in (/x, /a, /y)", "/a", "fd.name in (/a)", NULL },
		{ "fd.name != /free", "/a", "fd.name != /free", "fd.name != ..." },
		{ "not fd.name != /a", "/a", "not fd.name != /a", NULL },
		{ "not (fd.name = /a and fd.name contains z)", "/a", "not fd.name contains z",
		  "not fd.name contains ..." },
		{ "not (fd.name = /b or fd.name = /c)", "/a", "not fd.name = /b; not fd.name = /c",
		  "not fd.name = ...; not fd.name = ..." },
		{ "fd.name contains abcdefghijABC", "/" TOKEN, "fd.name contains [masked]", NULL },
		{ "fd.name contains abcdefghijABC", "/abcdefghijABC", "fd.name contains abcdefghijABC",
		  NULL },
		{ "fd.name = /b", "/a", "", NULL },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		cr_expect_str_eq(tests_of(rows[i][0], rows[i][1], false), rows[i][2]);
		cr_expect_str_eq(tests_of(rows[i][0], rows[i][1], true), rows[i][3] ?: rows[i][2]);
	}
}

struct scene {
	const struct compiled *compiled;
	struct dossiers all;
	struct dossier *dossier;
};

static void release(void *all)
{
	dossiers_free(all);
}

static struct scene *scene_new(void)
{
	struct scene *scene = NEW(test_arena(), struct scene);

	scene->compiled = compiled_rule("fd.name startswith /");
	scene->dossier = dossiers_get(&scene->all, open_event(scene->compiled, "/")->identity);
	at_test_end(release, &scene->all);
	return scene;
}

static const Feed__Record *judged(struct scene *scene, const char *path, enum outcome outcome)
{
	struct alert alert = { .rule = scene->compiled->loaded->set.rules.items,
			       .event = open_event(scene->compiled, path),
			       .outcome = outcome,
			       .certain = true,
			       .id = "id" };

	dossiers_tag(&scene->all, &alert, test_arena());

	const Feed__Record *record = alert_record(&alert, &(struct alert_origin){ 0 }, test_arena());

	dossiers_note(&scene->all, &alert, record, NULL);
	return record;
}

static json_t *answer_of(const struct scene *scene)
{
	json_t *refusals = json_array();

	for (const struct refusal_note *note = scene->dossier->refusals;
	     note < scene->dossier->refusals + scene->dossier->refusal_count; note++)
		json_array_append_new(refusals, refusal_note_json(note, note->retry, WHY_FOR_SANDBOX));
	return kept(json_pack("{ss ss ss sI so}", "id", "0123", "name", "box", "level", "normal", "total",
			      (json_int_t)scene->dossier->total, "refusals", refusals));
}

static const char *text_of(const struct scene *scene)
{
	AUTO(buf_free) struct buf text = { 0 };

	why_text(answer_of(scene), WHY_FOR_SANDBOX, &text);
	return textf("%s", text.data);
}

Test(why, the_latest_are_kept_and_repeats_are_counted)
{
	struct scene *scene = scene_new();

	judged(scene, "/allowed", OUTCOME_ALLOWED);
	for (int i = 0; i < 40; i++) {
		judged(scene, textf("/file-%d.", i), OUTCOME_DENIED);
		judged(scene, "/again", OUTCOME_DENIED);
	}
	judged(scene, "/audited", OUTCOME_WOULD_DENY);

	const char *text = text_of(scene);

	assert_has(text, "1. Reading /file-26.");
	assert_has(text, "15. Reading /again is against a rule.");
	assert_has(text, ", 40 times, last at ");
	cr_assert_eq(count_in(text, "It went through"), 1);
	assert_has(text, "Refusals that are not listed: 26.");
	assert_lacks(text, "/allowed");
}

Test(why, the_baselines_refusals_differ_by_their_targets)
{
	struct scene *scene = scene_new();
	AUTO(own_alerts_free) struct own_alerts own = { 0 };

	for (int i = 0; i < 3; i++) {
		struct alert alert =
			baseline_alert(&own, open_event(scene->compiled, i ? "/dev/sdb" : "/dev/sda"),
				       BASELINE_DEVICES, OUTCOME_DENIED, test_arena());

		alert.id = "id";
		dossiers_note(&scene->all, &alert,
			      alert_record(&alert, &(struct alert_origin){ 0 }, test_arena()), NULL);
	}
	cr_assert_eq(scene->dossier->refusal_count, 2);
	assert_has(text_of(scene), "Target: /dev/sda\n");
	assert_has(text_of(scene), "Target: /dev/sdb\n");
}

Test(why, a_masked_hint_is_left_out)
{
	struct scene *scene = scene_new();
	const char *const hints[] = { "--allow-read /plain", "--allow-read /AKIA"
							     "IOSFODNN7EXAMPLE" };

	for (size_t i = 0; i < ARRAY_SIZE(hints); i++) {
		struct alert alert = { .rule = scene->compiled->loaded->set.rules.items,
				       .event = open_event(scene->compiled, textf("/file-%zu", i)),
				       .outcome = OUTCOME_DENIED,
				       .id = "id" };

		VEC_PUSH(test_arena(), &alert.extras, { "picket.hint", hints[i], 0 });
		dossiers_note(&scene->all, &alert,
			      alert_record(&alert, &(struct alert_origin){ 0 }, test_arena()), NULL);
	}
	cr_assert_eq(scene->dossier->refusal_count, 2);
	assert_has(text_of(scene), hints[0]);
	cr_assert_eq(count_in(text_of(scene), "--allow-read"), 1);
}

static struct claim claim_of(const char *call)
{
	struct claim claim = { .tool = "Bash" };

	memcpy(claim.call, call, MIN(strlen(call), sizeof(claim.call)));
	return claim;
}

Test(why, calls_that_overlap_are_counted_and_bounded)
{
	struct scene *scene = scene_new();

	cr_assert_null(record_field(judged(scene, "/before", OUTCOME_DENIED), CLAIMED_CALL));
	dossier_begin_call(scene->dossier, claim_of("first"));
	cr_assert_null(record_field(judged(scene, "/a", OUTCOME_DENIED), CLAIMED_OPEN_CALLS));
	dossier_begin_call(scene->dossier, claim_of("second"));
	cr_assert_eq(record_field(judged(scene, "/b", OUTCOME_DENIED), CLAIMED_OPEN_CALLS)->number, 2);
	cr_assert_eq(dossier_end_call(scene->dossier, claim_of("second")), 2);
	cr_assert_str_eq(record_field_text(judged(scene, "/c", OUTCOME_ALLOWED), CLAIMED_CALL), "first");
	cr_assert_eq(dossier_end_call(scene->dossier, claim_of("first")), 1);
	cr_assert_eq(dossier_end_call(scene->dossier, claim_of("never begun")), 3);

	for (int i = 0; i < 100; i++)
		dossier_begin_call(scene->dossier, claim_of(textf("%d%s", i, repeated("\x1b", 200))));

	const Feed__Record *record = judged(scene, "/d", OUTCOME_DENIED);

	cr_assert_eq(record_field(record, CLAIMED_OPEN_CALLS)->number, DOSSIER_CALLS);
	cr_assert_str_eq(record_field_text(record, CLAIMED_CALL),
			 textf("99%s", repeated("?", CLAIM_ROOM - 3)));
	for (size_t i = 0; i < DOSSIER_CALLS; i++)
		scene->dossier->calls[i].deadline = 0;
	cr_assert_null(record_field(judged(scene, "/e", OUTCOME_DENIED), CLAIMED_CALL));
}

Test(why, every_format_marks_a_claim_and_no_rule_can_test_it)
{
	struct scene *scene = scene_new();

	dossier_begin_call(scene->dossier, claim_of("toolu_01"));

	const Feed__Record *record = judged(scene, "/a", OUTCOME_DENIED);

	for (enum format format = 0; format < FORMAT_COUNT; format++) {
		const char *read = shown(read_back(format, record, &(struct framing){ 0 }));

		assert_has(read, CLAIMED_CALL);
		cr_assert_eq(count_in(read, "toolu_01"), count_in(read, CLAIMED_CALL), "%s", read);
	}
	assert_error(LOAD(rule_with("evt.type = open and " CLAIMED_CALL " = toolu_01")), "picket.claimed");
}

Test(why, a_name_stays_text_and_the_hook_stays_short)
{
	static const char *const parts[] = { "\n",	     "\x1b[2J",	 "\r", "\"", "\xff",
					     "\xe2\x80\xa8", "\xc3\xa9", "a",  "%s" };
	struct dice dice = seeded_dice(5);
	struct scene *scene = scene_new();
	const struct hook_event event = { "PostToolUse", { .verb = DESK_CALL_ENDS } };

	for (int round = 0; round < 40; round++) {
		AUTO(buf_free) struct buf path = { 0 };
		AUTO(buf_free) struct buf out = { 0 };
		uint32_t point;

		buf_printf(&path, "/%d", round);
		for (size_t left = roll(&dice, 600); left--;)
			buf_add_text(&path, PICK(&dice, parts));
		judged(scene, textf("%s", path.data), OUTCOME_DENIED);

		const char *text = text_of(scene);

		cr_assert_eq(count_in(text, "\n\n"),
			     scene->dossier->refusal_count + 1 + (round >= DOSSIER_REFUSALS));
		for (struct str rest = str_of(text); rest.len; rest = str_slice(rest, 1, rest.len))
			if (*rest.data != '\n' && control_at(rest, &point))
				cr_assert_fail("U+%04X in %s", point, text);
		hook_output_write(&event, answer_of(scene), &out);
		text = shown(value_at(kept(json_loads(out.data, 0, NULL)),
				      "hookSpecificOutput/additionalContext"));
		assert_has(text, textf("Reading /%d", round));
		cr_assert_lt(strlen(text), HOOK_TEXT_MOST + 100);
	}
}

static struct hook_event event_in(const char *text)
{
	AUTO(buf_free) struct buf input = { 0 };

	buf_add_text(&input, text);
	return hook_event_read(&input);
}

Test(why, the_hook_reads_whatever_a_tool_has_printed)
{
	const struct hook_event event = event_in(
		"{\"tool_response\": {\"\\u0000\": \"\\ud83d \xff \\\\u\", \"tool_use_id\": \"inner\", \"n\": 99999999999999999999},"
		" \"hook_event_name\": \"PostToolUse\", \"tool_name\": \"Read\", \"tool_use_id\": \"toolu_01\"}");

	cr_assert_eq(event.question.verb, DESK_CALL_ENDS);
	cr_assert_str_eq(event.question.claim.call, "toolu_01");
	cr_assert_str_eq(event.question.claim.tool, "Read");
	cr_assert_eq(event_in("{\"hook_event_name\": \"Stop\"}").question.verb, DESK_TURN_ENDS);
	for (const char *const *text =
		     (const char *const[]){ "", "[", "\\", "\"\\u", "[1]", "{\"hook_event_name\": 1}",
					    "{\"hook_event_name\": \"Notification\"}", NULL };
	     *text; text++)
		cr_assert_null(event_in(*text).name, "%s", *text);
}
