/* The keys beside `action` that say what follows a match, and the choices that set them from outside. */
#include "lang/choice.h"
#include "lang_support.h"

#include <time.h>

static const char *response_of(const struct rule *rule)
{
	return response_text(&rule->response, test_arena());
}

Test(response, each_key_is_read)
{
	const struct rule *rule =
		RULE_OF(EXEC_RULE "  action: ask\n  escalate: frozen\n  after: 200\n  per: 90 s\n"
				  "  during: 22:30-6:00\n  mode: audit");

	cr_assert_eq(rule->response.action, ACTION_ASK);
	cr_assert_str_eq(response_of(rule),
			 "escalate: frozen, after: 200, per: 1m30s, during: 22:30-06:00, mode: audit");
	cr_assert_str_eq(response_of(RULE_OF(EXEC_RULE "  during: 02:00 \u2013 06:00")),
			 "during: 02:00-06:00");
	cr_assert_str_empty(response_of(RULE_OF(EXEC_RULE "  during: 00:00-24:00")));
}

Test(response, they_take_effect_beside_every_form_of_change)
{
	static const char *const changes[] = {
		"- {rule: R, escalate: isolated, after: 3}",
		"- {rule: R, escalate: isolated, after: 3, enabled: true, override: {enabled: replace}}",
		"- {rule: R, escalate: isolated, after: 3, override: {escalate: replace}}",
		"- {rule: R, escalate: isolated, after: 3, append: true, condition: and fd.num = 1}",
	};

	for (size_t i = 0; i < ARRAY_SIZE(changes); i++)
		cr_expect_str_eq(response_of(RULE_OF(EXEC_RULE, changes[i])), "escalate: isolated, after: 3",
				 "%s", changes[i]);
	assert_warning(LOAD(EXEC_RULE "  escalate: frozen", EXEC_RULE),
		       "drops the earlier 'escalate: frozen'");
}

Test(response, bad_values_name_their_place_and_cause)
{
	static const char *const cases[][2] = {
		{ "escalate: froze",
		  "a.yaml:6:13 ERR_YAML_VALIDATE rule 'R': the level 'froze' is none of restricted, isolated, frozen and killed; did you mean 'frozen'?" },
		{ "after: -1", "'after' has to be a whole number" },
		{ "after: 1.5", "'after' has to be a whole number" },
		{ "after: 99999999999", "up to 1000000000" },
		{ "per: 1m", "'per' needs 'after'" },
		{ "after: 1\n  per: soon", "'per' has to be a duration" },
		{ "after: 1\n  per: 0", "'per' has to be a duration" },
		{ "during: 2am-6am", "two local times" },
		{ "during: 02:00", "two local times" },
		{ "during: 02:60-06:00", "two local times" },
		{ "during: 02:00-24:01", "two local times" },
		{ "during: 02:00-02:00", "end as they begin" },
		{ "during: [02:00-06:00]", "during has to be a text" },
		{ "mode: audti", "did you mean 'audit'?" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_error(LOAD(textf("%s  %s", EXEC_RULE, cases[i][0])), cases[i][1]);
}

Test(response, a_key_that_would_be_lost_is_an_error_and_a_strangers_is_not)
{
	assert_error(LOAD(EXEC_RULE "  escalation: frozen"), "did you mean 'escalate'?");
	assert_error(LOAD(EXEC_RULE "  aftr: 5"), "did you mean 'after'?");
	assert_error(LOAD(EXEC_RULE "  Per: 1m"), "did you mean 'per'?");
	assert_error(LOAD(EXEC_RULE "  <<: {escalate: frozen}"), "'escalate' would be lost");
	assert_error(LOAD(EXEC_RULE "  picket: {escalate: frozen}"), "no effect here");
	assert_error(LOAD(EXEC_RULE "- escalate: frozen"), "no effect here");
	assert_error(LOAD(EXEC_RULE "  escalate: frozen\n  source: k8s_audit"),
		     "'escalate: frozen' cannot hold");
	assert_warning(LOAD(EXEC_RULE "  ver: 2"), "unknown key 'ver' is ignored");
	assert_warning(LOAD(EXEC_RULE "  escalation: the night shift"), "is ignored");
	assert_warning(LOAD(EXEC_RULE "  mode: blocking"), "is ignored");
}

Test(response, hours_are_local_and_may_span_midnight)
{
	const struct rule *night = RULE_OF(EXEC_RULE "  during: 22:00-06:00");
	const struct rule *early = RULE_OF(EXEC_RULE "  during: 02:00-06:00");
	const int64_t minute = INT64_C(60000000000);

	setenv("TZ", "EAST-2", true);
	tzset();
	for (int local = 0; local < 24 * 60; local++) {
		const int64_t time = (local + (22 * 60)) * minute;

		cr_assert_eq(rule_holds_at(night, time), local >= 22 * 60 || local < 6 * 60, "at minute %d",
			     local);
		cr_assert_eq(rule_holds_at(early, time), local >= 2 * 60 && local < 6 * 60, "at minute %d",
			     local);
	}
}

/* Budgets and causes are pinned under it. */
Test(response, a_rules_key_never_changes)
{
	cr_assert_eq(rule_key("a"), UINT64_C(0xaf63dc4c8601ec8c));
	cr_assert_eq(rule_key("foobar"), UINT64_C(0x85944171f73967e8));
}

Test(response, a_choice_goes_by_name_wildcard_or_tag)
{
	struct loaded *loaded = LOAD(
		EXEC_RULE "  tags: [t]",
		"- {rule: Red one, desc: d, condition: evt.type = open, output: o, priority: info, enabled: false}");
	const struct rule *rules = loaded->set.rules.items;
	struct rule_choice choice = choice_of_flag(CHOICE_DENY, "R*");

	cr_assert_eq(ruleset_choose(&loaded->set, &choice, &loaded->diagnostics), 0);
	cr_assert(rules[0].response.action == ACTION_DENY && !rules[1].enabled && !rule_enforces(&rules[1]));
	choice = choice_of_flag(CHOICE_DENY, "Red one");
	cr_assert_eq(ruleset_choose(&loaded->set, &choice, &loaded->diagnostics), 0);
	cr_assert(rules[1].enabled && rule_enforces(&rules[1]));
	choice = choice_of_flag(CHOICE_AUDIT, "tag:t");
	cr_assert_eq(ruleset_choose(&loaded->set, &choice, &loaded->diagnostics), 0);
	cr_assert(rules[0].response.audits && !rules[1].response.audits);
	choice = choice_of_flag(CHOICE_AUDIT, "Red on");
	loaded->err = ruleset_choose(&loaded->set, &choice, &loaded->diagnostics);
	assert_error(loaded, "no rule has the name 'Red on'; did you mean 'Red one'?");
}
