/* fd.sip.name, for an address that has several names. */
#include "unit/compile_support.h"

#define NAMES(list) value_of_str((struct str){ list, sizeof(list) - 1 })

static struct event *connection(const struct compiled *rule, struct value names)
{
	struct event *event = plain_event(rule, EVENT_CONNECT);

	event->texts[TEXT_SERVER_NAMES] = names;
	return event;
}

static void expect_truth(const char *test, struct value names, enum truth wanted)
{
	const struct compiled *rule = compile_rule(textf("evt.type = connect and %s", test), "deny");
	const struct event *event = connection(rule, names);
	const struct event_view view = event_view(event);

	cr_assert_eq(rule->err, 0, "%s", test);
	cr_expect(rule->policy.needs_names);
	cr_expect_eq(evaluated(rule, event), wanted, "%s", test);
	cr_expect_eq(interpret(rule->policy.plans.items[0].rule->condition, &view, test_arena()), wanted,
		     "%s", test);
}

Test(names, a_test_holds_if_it_does_for_any_name)
{
	static const struct {
		const char *test;
		bool holds;
	} rows[] = {
		{ "fd.sip.name = pool.example", true },
		{ "fd.sip.name = cdn.test", true },
		{ "fd.rip.name = Pool.Example.", true },
		{ "fd.sip.name = ool.example", false },
		{ "fd.sip.name in (a, pool.example)", true },
		{ "not fd.sip.name in (cdn.test)", false },
		{ "fd.sip.name != cdn.test", false },
		{ "fd.sip.name != other.test", true },
		{ "fd.sip.name startswith cdn.", true },
		{ "fd.sip.name endswith .example", true },
		{ "fd.sip.name glob \"*.example\"", true },
		{ "fd.sip.name glob \"pool*test\"", false },
		{ "fd.sip.name exists", true },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		expect_truth(rows[i].test, NAMES("pool.example\0cdn.test\0"),
			     rows[i].holds ? TRUTH_TRUE : TRUTH_FALSE);
}

Test(names, an_address_without_one_fails_every_test)
{
	const struct value none = { .presence = VALUE_MISSING };

	expect_truth("fd.sip.name = a", none, TRUTH_FALSE);
	expect_truth("fd.sip.name != a", none, TRUTH_FALSE);
	expect_truth("not fd.sip.name = a", none, TRUTH_TRUE);
}

Test(names, answers_are_only_watched_for_a_rule_that_asks)
{
	cr_expect_not(compile_rule("evt.type = connect and fd.sport = 443", "deny")->policy.needs_names);
}

Test(names, a_regex_can_only_alert)
{
	const char *condition = "evt.type = connect and fd.sip.name regex \".*(^|[.])pool[.]example\"";

	cr_expect_neq(compile_rule(condition, "deny")->err, 0);
	assert_has(gaps_of(compile_rule(condition, "alert")), "on the names of an address");
}
