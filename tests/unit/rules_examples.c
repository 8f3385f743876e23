/* The built-in rules, and Falco's official ones, against their examples. */
#include "policy/builtin.h"
#include "policy/rules.h"
#include "support/lane.h"
#include "support/scratch.h"

#include <criterion/criterion.h>
#include <fnmatch.h>

#define OFFICIAL                                                           \
	shared_path("rules/official/falco_rules.yaml"),                    \
		shared_path("rules/official/falco-incubating_rules.yaml"), \
		shared_path("rules/official/falco-sandbox_rules.yaml")
#define LOAD_FILES(...) load_files((const char *const[]){ __VA_ARGS__, NULL })

enum {
	OFFICIAL_RULES = 93,
};

static void release(void *rules)
{
	rules_free(rules);
}

static const char *findings(const struct rules *rules)
{
	AUTO(buf_free) struct buf text = { 0 };

	VEC_EACH(diagnostic, &rules->diagnostics.list)
		diagnostic_format(diagnostic, &text);
	return textf("%s", text.len ? buf_str(&text).data : "");
}

static struct rules *load_files(const char *const *files)
{
	AUTO(rule_sources_free) struct rule_sources sources = { 0 };
	struct rules *rules = NEW(test_arena(), struct rules);

	at_test_end(release, rules);
	for (; *files; files++)
		VEC_PUSH(&sources.arena, &sources.files, *files);

	const int err = rules_load(rules, &sources);

	cr_assert_eq(err, 0, "%s", findings(rules));
	return rules;
}

static void expect_proved_by_examples(const struct rule *rule)
{
	size_t matching = 0;

	cr_expect(rule->enabled, "\"%s\" is disabled", rule->name);
	VEC_EACH(example, &rule->examples) {
		const char *failure = example_failure(example, rule->condition, test_arena());

		cr_expect_null(failure, "%s:%u: %s", example->where.file, example->where.line, failure);
		matching += example->match;
	}
	cr_expect(matching && matching < rule->examples.count, "\"%s\" needs both kinds of example",
		  rule->name);
}

static bool has_tag(const struct rule *rule, const char *pattern)
{
	VEC_EACH(tag, &rule->tags)
		if (fnmatch(pattern, *tag, FNM_EXTMATCH) == 0)
			return true;
	return false;
}

/* Makes the matching example from the twin, with bytes that are no UTF-8. */
static void add_class_file(struct rule *rule)
{
	cr_assert_eq(rule->examples.count, 1);

	const struct example twin = rule->examples.items[0];
	struct example example = { .where = twin.where, .match = true, .type = twin.type };

	VEC_EACH(given, &twin.fields) {
		struct given copy = *given;

		if (copy.field.id == FIELD_EVT_BUFFER)
			copy.value.text = str_of("\xca\xfe\xba\xbe");
		VEC_PUSH(test_arena(), &example.fields, copy);
	}
	rule->examples = (example_list){ 0 };
	VEC_PUSH(test_arena(), &rule->examples, twin);
	VEC_PUSH(test_arena(), &rule->examples, example);
}

Test(rules, each_official_rule_matches_its_event_and_not_the_twin)
{
	const struct rules *rules =
		LOAD_FILES(OFFICIAL, "tests/official/placeholders.yaml", "tests/official/examples.yaml");

	cr_assert_eq(rules->set.rules.count, OFFICIAL_RULES);
	VEC_EACH(rule, &rules->set.rules) {
		if (strcmp(rule->name, "Java Process Class File Download") == 0)
			add_class_file(rule);
		expect_proved_by_examples(rule);
	}
}

Test(rules, each_builtin_rule_only_alerts_and_has_examples_and_tags)
{
	const struct rules *rules = LOAD_FILES(BUILTIN_NAME);

	cr_assert_str_empty(findings(rules), "%s", findings(rules));
	cr_assert_gt(rules->set.rules.count, 0);
	VEC_EACH(rule, &rules->set.rules) {
		expect_proved_by_examples(rule);
		cr_expect_eq(rule->response.action, ACTION_ALERT, "\"%s\" is enforced", rule->name);
		cr_expect(has_tag(rule, "T1[0-9][0-9][0-9]?(.0[0-9][0-9])"), "\"%s\" has no ATT&CK tag",
			  rule->name);
		cr_expect(has_tag(rule, "ASI@(0[1-9]|10)"), "\"%s\" has no OWASP tag", rule->name);
	}
}

Test(rules, the_manual_lists_each_builtin_rule)
{
	const struct rules *rules = LOAD_FILES(BUILTIN_NAME);
	const char *page = read_file(real_path("docs/builtin-rules.md"));

	VEC_EACH(rule, &rules->set.rules)
		cr_expect(strstr(page, textf("| %s |", rule->name)), "\"%s\" is not listed", rule->name);
}

Test(rules, builtin_rules_load_beside_the_official_ones)
{
	const size_t own = LOAD_FILES(BUILTIN_NAME)->set.rules.count;
	const struct rules *both = LOAD_FILES(BUILTIN_NAME, OFFICIAL);

	cr_assert_eq(both->set.rules.count, own + OFFICIAL_RULES);
	for (size_t i = 0; i < own; i++)
		expect_proved_by_examples(&both->set.rules.items[i]);
}

Test(rules, builtin_lists_and_macros_have_the_prefix)
{
	const char *text = textf("%.*s", (int)builtin_rules().len, builtin_rules().data);

	cr_assert_eq(count_in(text, "- list: "), count_in(text, "- list: picket_"));
	cr_assert_eq(count_in(text, "- macro: "), count_in(text, "- macro: picket_"));
}

Test(rules, a_run_loses_nothing_else_by_leaving_the_examples_out)
{
	AUTO(rules_free) struct rules whole = { 0 };
	AUTO(rules_free) struct rules bare = { 0 };

	cr_assert_eq(rules_load(&whole, &(struct rule_sources){ 0 }), 0);
	cr_assert_eq(rules_load(&bare, &(struct rule_sources){ .omits_examples = true }), 0);
	cr_assert(str_equal(buf_str(&whole.policy.image), buf_str(&bare.policy.image)));
	cr_assert(fingerprint_equal(whole.set.print, bare.set.print));
	cr_assert_eq(whole.set.rules.count, bare.set.rules.count);
	for (size_t i = 0; i < whole.set.rules.count; i++) {
		const struct rule *first = &whole.set.rules.items[i];
		const struct rule *second = &bare.set.rules.items[i];

		cr_assert_eq(first->where.line, second->where.line, "%s", first->name);
		cr_assert_eq(first->priority, second->priority, "%s", first->name);
		cr_assert_eq(first->tags.count, second->tags.count, "%s", first->name);
		cr_assert(first->examples.count && !second->examples.count, "%s", first->name);
	}
}
