/* Files that are not quite as Falco wants them, or not UTF-8, and whose meaning is plain. */
#include "tests/unit/lang_support.h"

Test(spelling, priorities_of_other_tools)
{
#define WITH(word) LOAD(EXEC_RULE "- {rule: R, override: {priority: replace}, priority: " word "}")
	assert_warning(WITH("HIGH"),
		       "SPELLING rule 'R': Falco has no priority 'HIGH', so it is read as 'priority: Error'");
	cr_assert_eq(first_rule(WITH("Medium"))->priority, PRIORITY_WARNING);
	cr_assert_eq(first_rule(WITH("low"))->priority, PRIORITY_NOTICE);
	cr_assert_eq(first_rule(WITH("WARN"))->priority, PRIORITY_WARNING);
	assert_error(WITH("urgent"), "none of Emergency");
}

Test(spelling, label_keys_after_a_dot)
{
	const struct loaded *loaded = LOAD(rule_with("k8s.pod.label.app.kubernetes.io/part-of=a"));
	const struct rule *printing = RULE_OF(
		EXEC_RULE "- {rule: R, output: '%container.label.app.', override: {output: replace}}");

	assert_warning(loaded, "write k8s.pod.label[app.kubernetes.io/part-of]");
	cr_assert_str_eq(first_rule(loaded)->condition->test.left->field.key, "app.kubernetes.io/part-of");
	cr_assert_str_eq(printing->output->parts.items[0].operand->field.key, "app");
	cr_assert_eq(printing->output->parts.items[1].literal.data[0], '.');
}

Test(spelling, exceptions_without_override_are_appended)
{
	const struct loaded *loaded =
		LOAD(EXEC_RULE "  exceptions: [{name: a, fields: proc.name, values: [a]}]",
		     "- {rule: R, exceptions: [{name: b, fields: proc.name, values: [b]}]}");

	assert_warning(loaded, "add 'override: {exceptions: append}'");
	cr_assert_eq(judge(first_rule(loaded), "evt.type=execve;proc.name=a"), TRUTH_FALSE);
	cr_assert_eq(judge(first_rule(loaded), "evt.type=execve;proc.name=b"), TRUTH_FALSE);
	cr_assert_eq(judge(first_rule(loaded), "evt.type=execve;proc.name=c"), TRUTH_TRUE);
}

Test(spelling, helm_values_load_by_name_with_their_real_places)
{
#define VALUES(condition)                                                                          \
	"tty: true\ncustomRules:\n  b.yaml: |-\n    - {rule: R, action: deny}\n  a.yaml: |\n\n"    \
	"      ---\n      - rule: R\n        desc: d\n        output: o\n        priority: info\n" \
	"        condition: " condition "\n"
	const struct loaded *loaded = LOAD(VALUES("evt.type = execve"));

	assert_warning(loaded, "Helm values file");
	cr_assert_eq(first_rule(loaded)->response.action, ACTION_DENY);
	cr_assert_eq(first_rule(loaded)->where.line, 8);
	assert_error(LOAD(VALUES("fd.num = oops")), "a.yaml:12:29 ERR_COMPILE_CONDITION");
	assert_error(LOAD(VALUES("a: b")), "a.yaml:12:21 ERR_YAML_PARSE");
	assert_error(LOAD(VALUES("evt.type = execve") "action: deny\n"), "an action has no effect here");
	assert_error(LOAD("falco:\n  customRules: {a.yaml: \"\\n- macro: m\"}"),
		     "a.yaml:2:25 ERR_YAML_VALIDATE");
	assert_warning(LOAD("customRules: {}"), "customRules are empty");
}

Test(spelling, tabs_count_as_spaces_where_their_width_makes_no_difference)
{
	const struct loaded *loaded = LOAD("- rule: R\n\tcondition: >\n\t\tevt.type = execve\n\tdesc: d\n"
					   "\toutput: o\n\tpriority: info\n\taction: deny\n");

	assert_warning(loaded, "a.yaml:2:1 SPELLING");
	cr_assert_eq(first_rule(loaded)->response.action, ACTION_DENY);
	/* The action is a key if a tab is two spaces, and part of the text if it is more. */
	assert_error(LOAD("- rule: R\n  condition: evt.type = execve\n  output: o\n  priority: info\n"
			  "  desc: >\n    d\n\taction: deny\n"),
		     "not tabs");
}

Test(spelling, latin_1_is_read_as_the_same_text)
{
	const struct loaded *loaded = LOAD(rule_with("fd.name = caf\xe9\x80"));

	assert_warning(loaded, "a.yaml:3:18 SPELLING this is not UTF-8");
	cr_assert_eq(judge(first_rule(loaded), "fd.name=caf\u00e9\u20ac"), TRUTH_TRUE);
}

Test(spelling, wide_encodings_need_no_mark)
{
	static const char text[] = EXEC_RULE "  action: deny\n";

	for (size_t form = 0; form < 4; form++) {
		const size_t width = form < 2 ? 2 : 4;
		struct loaded *loaded = new_loaded();
		char wide[4 * sizeof(text)] = { 0 };

		for (size_t i = 0; text[i]; i++)
			wide[(width * i) + (form % 2 * (width - 1))] = text[i];
		ruleset_add_text(&loaded->set, "wide", (struct str){ wide, width * strlen(text) },
				 &loaded->diagnostics);
		loaded->err = ruleset_finish(&loaded->set, &loaded->diagnostics);
		cr_assert_eq(first_rule(loaded)->response.action, ACTION_DENY);
	}
}

Test(spelling, integers_without_a_sign)
{
	const struct loaded *ordered = LOAD(rule_with("fd.ino < 18446744073709551615"));

	cr_assert_eq(judge(RULE_OF(rule_with("fd.ino = 18446744073709551615")), "fd.ino=-1"), TRUTH_TRUE);
	assert_warning(ordered, "read as 2^63 - 1");
	cr_assert_eq(judge(first_rule(ordered), "fd.ino=5"), TRUTH_TRUE);
}

Test(spelling, rules_of_other_sources_share_one_warning)
{
#define FOREIGN(name, source) \
	"- {rule: " name ", desc: d, output: o, priority: info, condition: x, source: " source "}\n"
	cr_assert_str_eq(
		findings(LOAD(FOREIGN("A", "k8s_audit") FOREIGN("B", "k8s_audit") FOREIGN("C", "syscalls"))),
		"a.yaml:1:71 UNKNOWN_SOURCE rule 'A': skipped, with 2 more: unknown sources 'k8s_audit', 'syscalls'; did you mean 'syscall'?\n");
}
