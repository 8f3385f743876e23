/* Compiled rules at sizes and in corners that random conditions do not reach. */
#include "support/lane.h"
#include "unit/compile_support.h"

#include <fcntl.h>

Test(image, a_path_under_a_usual_link_also_matches_its_real_form)
{
	const struct compiled *named =
		compile_rule("evt.type = open and fd.name pmatch (/bin, /var/run/a)", "deny");
	const struct compiled *spared = compile_rule("evt.type = open and fd.name != /lib/a", "deny");

	const struct compiled *prefix =
		compile_rule("evt.type = open and fd.directory startswith /var/run", "deny");

	cr_assert_eq(evaluated(prefix, open_event(prefix, "/run/a")), TRUTH_TRUE);
	cr_assert_eq(evaluated(prefix, open_event(prefix, "/run/a/b")), TRUTH_TRUE);
	cr_assert_eq(evaluated(prefix, open_event(prefix, "/runner/a")), TRUTH_FALSE);
	cr_assert_eq(evaluated(named, open_event(named, "/usr/bin/ls")), TRUTH_TRUE);
	cr_assert_eq(evaluated(named, open_event(named, "/bin/ls")), TRUTH_TRUE);
	cr_assert_eq(evaluated(named, open_event(named, "/run/a/b")), TRUTH_TRUE);
	cr_assert_eq(evaluated(named, open_event(named, "/run/b")), TRUTH_FALSE);
	cr_assert_eq(evaluated(spared, open_event(spared, "/usr/lib/a")), TRUTH_FALSE);
	cr_assert_eq(evaluated(spared, open_event(spared, "/usr/lib/b")), TRUTH_TRUE);
}

static struct str padded(const char *last)
{
	const char *text = textf("#%s#%s", repeated("x", 100000), last);
	char *args = arena_copy(test_arena(), text, strlen(text));

	args[0] = args[100001] = '\0';
	return (struct str){ args, strlen(text) };
}

Test(image, an_exec_is_judged_on_all_of_its_arguments)
{
	static const char *const tests[] = { "proc.args contains \"x evil\"",
					     "tolower(proc.cmdline) endswith evil",
					     "proc.cmdline regex \"cat x+ evil\"" };

	for (size_t i = 0; i < ARRAY_SIZE(tests); i++) {
		const struct compiled *rule =
			compile_rule(textf("evt.type = execve and %s", tests[i]), "kill");

		cr_expect_eq(evaluated(rule, exec_event(rule, padded("evil"))), TRUTH_TRUE, "%s", tests[i]);
		cr_expect_eq(rule->stage->scratch.verdict, VERDICT_KILL);
		cr_expect_eq(evaluated(rule, exec_event(rule, padded("good"))), TRUTH_FALSE, "%s", tests[i]);
		cr_expect_not(rule->stage->scratch.forward);
	}
}

Test(image, what_may_match_is_refused_but_not_killed)
{
	const struct compiled *rule = compile_rule("evt.type = open and proc.args contains evil", "kill");
	struct event *event = open_event(rule, "/a");

	event->lineage[0].texts[TEXT_ARGS] =
		(struct value){ .presence = VALUE_PRESENT, .text = padded("good") };
	cr_assert_eq(evaluated(rule, event), TRUTH_UNKNOWN);
	cr_assert_eq(rule->stage->scratch.verdict, VERDICT_DENY);

	/* An event that will be judged again is only refused by what is certain. */
	rule->stage->scratch.early = true;
	evaluate_on_host(rule->stage);
	cr_assert_eq(rule->stage->scratch.verdict, VERDICT_ALLOW);
}

Test(image, a_long_list_spreads_over_several_automata)
{
	AUTO(buf_free) struct buf names = { 0 };

	for (uint32_t i = 0; i < 3000; i++)
		buf_printf(&names, "%s/%08x/secret", i ? ", " : "", i * 2654435761U);

	const struct compiled *rule =
		compile_rule(textf("evt.type = open and fd.name in (%s)", names.data), "deny");

	for (uint32_t i = 0; i < 3000; i += 111) {
		cr_assert_eq(evaluated(rule, open_event(rule, textf("/%08x/secret", i * 2654435761U))),
			     TRUTH_TRUE);
		cr_assert_eq(evaluated(rule, open_event(rule, textf("/%08x/secrets", i * 2654435761U))),
			     TRUTH_FALSE);
	}
}

Test(image, every_enforced_rule_counts_however_many_match)
{
	AUTO(buf_free) struct buf text = { 0 };

	for (int i = 0; i < 600; i++)
		buf_printf(&text,
			   "- {rule: R%d, desc: d, output: o, priority: info, action: %s, condition: "
			   "evt.type = open and (fd.name contains -%d- or fd.name = /all)}\n",
			   i, i == 599 ? "kill" : "deny", i);

	const struct compiled *rules = compile_loaded(LOAD(text.data));
	const struct scratch *s = &rules->stage->scratch;

	evaluated(rules, open_event(rules, "/a-3-300-598-600-"));
	cr_assert_eq(s->match_count, 3);
	cr_assert(s->matches[0].rule == 3 && s->matches[1].rule == 300 && s->matches[2].rule == 598);
	cr_assert_eq(s->verdict, VERDICT_DENY);
	evaluated(rules, open_event(rules, "/all"));
	cr_assert_eq(s->match_count, MATCH_ROOM);
	cr_assert_eq(s->verdict, VERDICT_KILL);
}

Test(image, a_crowded_text_forwards_only_what_matches)
{
	AUTO(buf_free) struct buf text = { 0 };

	for (int i = 0; i < 600; i++)
		buf_printf(&text,
			   "- {rule: R%d, desc: d, output: o, priority: info, condition: "
			   "evt.type = open and evt.is_open_write = %s and fd.name endswith -%d}\n",
			   i, i % 2 ? "true" : "false", i);

	const struct compiled *rules = compile_loaded(LOAD(text.data));
	const struct scratch *s = &rules->stage->scratch;

	for (int i = 0; i < 620; i++) {
		evaluated(rules, open_event(rules, textf("/a-%d", i)));
		cr_assert_eq(s->forward, i < 600 && i % 2 == 0, "%d", i);
	}
	evaluated(rules, open_event(rules, "/a"));
	cr_assert_eq(__builtin_popcount(s->scanned), 1, "one scan lets the rest go");
}

Test(image, a_test_passes_at_any_place_in_a_text_of_any_length)
{
	const struct compiled *rule = compile_rule(
		"evt.type = open and fd.name startswith / and fd.name contains ab and fd.name endswith c",
		"deny");

	for (size_t before = 0; before < 70; before++) {
		for (size_t after = 0; after < 70; after++) {
			char *path =
				arena_printf(test_arena(), "/%*sab%*sc", (int)before, "", (int)after, "");

			cr_assert_eq(evaluated(rule, open_event(rule, path)), TRUTH_TRUE, "'%s'", path);
			path[before + 2] = 'x';
			cr_assert_eq(evaluated(rule, open_event(rule, path)), TRUTH_FALSE, "'%s'", path);
		}
	}
	cr_assert_eq(evaluated(rule, open_event(rule, "pipe/abc")), TRUTH_FALSE);
}

Test(image, a_scan_that_stopped_early_still_answers_later_tests)
{
	const struct compiled *rule = compile_rule(
		"evt.type = open and fd.name startswith /a/ and proc.name = cat and not fd.name endswith .txt",
		"kill");

	cr_assert_eq(evaluated(rule, open_event(rule, "/a/b/c.key")), TRUTH_TRUE);
	cr_assert_eq(evaluated(rule, open_event(rule, "/a/b/c.txt")), TRUTH_FALSE);
}

Test(image, scans_are_kept_only_on_request_and_never_those_of_numbers)
{
	const struct compiled *path = compile_rule("evt.type = open and fd.name = /a", "deny");
	const struct compiled *flags =
		compile_rule("evt.type = open and evt.arg.flags contains O_TRUNC", "deny");
	struct event *event = open_event(flags, "/a");

	cr_assert_eq(evaluated(path, open_event(path, "/a")), TRUTH_TRUE);
	path->stage->scratch.keeps_scans = true;
	cr_assert_eq(evaluated(path, open_event(path, "/b")), TRUTH_TRUE, "the scan was not kept");
	cr_assert_eq(evaluated(path, open_event(path, "/b")), TRUTH_FALSE);

	set_number(event, FACT_OPEN_FLAGS, O_RDONLY);
	cr_assert_eq(evaluated(flags, event), TRUTH_FALSE);
	set_number(event, FACT_OPEN_FLAGS, O_TRUNC);
	flags->stage->scratch.keeps_scans = true;
	cr_assert_eq(evaluated(flags, event), TRUTH_TRUE);
}

Test(image, a_sandboxs_second_image_is_judged_too)
{
	const struct compiled *rules = compile_rule("evt.type = open and fd.name = /a", "deny");
	const struct compiled *profile = compile_rule("evt.type = open and fd.name = /b", "kill");
	struct stage *stage = rules->stage;
	const uint32_t at = stage->arena_mask + 1;

	cr_assert_leq(profile->policy.image.len, at);
	buf_cut(&stage->arena, at);
	buf_add_str(&stage->arena, buf_str(&profile->policy.image));
	buf_add(&stage->arena, NEW_ARRAY(test_arena(), char, at + ARENA_SLACK), at + ARENA_SLACK);
	stage->arena_mask = 2 * at - 1;
	stage->scratch.images[1].image = at;
	cr_assert_eq(evaluated(rules, open_event(rules, "/a")), TRUTH_TRUE);
	cr_assert(stage->scratch.verdict == VERDICT_DENY && stage->scratch.matches[0].image == 0);
	cr_assert_eq(evaluated(rules, open_event(rules, "/b")), TRUTH_TRUE);
	cr_assert(stage->scratch.verdict == VERDICT_KILL && stage->scratch.matches[0].image == 1);
	cr_assert_eq(evaluated(rules, open_event(rules, "/c")), TRUTH_FALSE);
}

#define EXPLOSIVE "evt.type = open and fd.name regex \".*a[ab]{20}\""

Test(image, an_automaton_past_the_limit_cannot_be_enforced_but_can_alert)
{
	const struct compiled *alerting = compile_rule(EXPLOSIVE, "alert");

	assert_error(
		compile_rule(EXPLOSIVE, "deny")->loaded,
		"a.yaml:1:9 ERR_ENFORCE cannot deny by rule 'R': a pattern whose automaton has more than 16384");
	evaluated(alerting, open_event(alerting, "/b"));
	cr_assert(alerting->stage->scratch.forward, "user space must get the chance to decide");
}

Test(image, rules_past_the_limit_of_an_image_are_refused)
{
	const char *nest = textf("proc.aname startswith oneof (%sa)", repeated("a, ", 400));
	AUTO(buf_free) struct buf condition = { 0 };

	for (int i = 0; i < 20; i++)
		buf_printf(&condition, "(proc.pid = %d and proc.aname startswith oneof (%s%d)) or ", i,
			   repeated("a, b, c, ", 300), i);
	assert_error(compile_rule(textf("evt.type = open and (%s%s)", condition.data, nest), "deny")->loaded,
		     "they must fit in 16 MiB");
}

Test(image, the_official_rules_forward_only_what_may_match)
{
	static const char *const files[] = { "falco_rules", "falco-incubating_rules", "falco-sandbox_rules" };
	struct loaded *loaded = new_loaded();

	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		cr_assert_eq(ruleset_add_file(&loaded->set,
					      shared_path(textf("rules/official/%s.yaml", files[i])),
					      &loaded->diagnostics),
			     0);
	cr_assert_eq(ruleset_finish(&loaded->set, &loaded->diagnostics), 0);

	const struct compiled *rules = compile_loaded(loaded);

	cr_assert_eq(rules->policy.plans.count, 93);
	VEC_EACH(plan, &rules->policy.plans)
		VEC_EACH(gap, &plan->gaps)
			cr_expect(gap->kind != GAP_LATE &&
					  (gap->kind != GAP_FIELD || strstr(gap->what, "cip.name")),
				  "%s: %s", plan->rule->name, gap_text(gap, test_arena()));
	evaluated(rules, open_event(rules, "/srv/work/notes.txt"));
	cr_assert_not(rules->stage->scratch.forward);
	evaluated(rules, open_event(rules, "/etc/sudoers"));
	cr_assert(rules->stage->scratch.forward);
}
