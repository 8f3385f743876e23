/* Lists, macros, exceptions and the ways of changing them. */
#include "tests/unit/lang_support.h"

#include <errno.h>

static bool takes(const struct rule *rule, const char *name)
{
	return judge(rule, textf("evt.type=execve;proc.name=%s", name)) == TRUTH_TRUE;
}

#define NAMED(names) RULE("evt.type = execve and proc.name in (" names ")")

Test(items, a_rule_keeps_what_it_was_given)
{
	const struct loaded *loaded = LOAD("# first\n" EXEC_RULE "  tags: [b, a, B, b]\n  enabled: No\n");
	const struct rule *rule = first_rule(loaded);

	assert_quiet(loaded);
	cr_assert_str_eq(rule->name, "R");
	cr_assert_str_eq(priority_name(rule->priority), "Informational");
	cr_assert(rule->response.action == ACTION_ALERT && !rule->enabled);
	cr_assert(rule->where.line == 2 && rule->where.column == 9);
	cr_assert_eq(rule->tags.count, 3);
	cr_assert_str_eq(textf("%s%s%s", rule->tags.items[0], rule->tags.items[1], rule->tags.items[2]),
			 "Bab");
}

Test(items, lists_nest_fully_in_any_order)
{
	const struct rule *rule = RULE_OF(NAMED("c") "- {list: a, items: [one, later]}\n"
						     "- {list: b, items: [a, two words, '\"(x)\"']}\n"
						     "- {list: c, items: [b, c, 'p,q', 0755]}\n"
						     "- {list: later, items: [last]}\n");

	cr_assert(takes(rule, "one") && takes(rule, "last") && takes(rule, "two words") &&
		  takes(rule, "(x)"));
	cr_assert(takes(rule, "c") && takes(rule, "q") && takes(rule, "0755"));
	cr_assert(!takes(rule, "a") && !takes(rule, "b") && !takes(rule, "later"));
}

Test(items, an_empty_list_takes_one_comma)
{
	static const char *const uses[] = { "e, x",    "x, e",	    "e, e, x, e , e",
					    "y, e, x", "hollow, x", "x,hollow" };

	for (size_t i = 0; i < ARRAY_SIZE(uses); i++) {
		const struct rule *rule =
			RULE_OF(textf("- {list: e, items: []}\n- {list: hollow, items: [e, e]}\n%s",
				      rule_with(textf("proc.name in (%s)", uses[i]))));

		cr_assert(takes(rule, "x") && !takes(rule, "e") && !takes(rule, ""), "%s", uses[i]);
	}
}

Test(items, a_list_is_not_pasted_into_quotes)
{
	const struct rule *rule = RULE_OF("- {list: l, items: [x]}\n" NAMED("\"run l now\", 'l'"));

	cr_assert(takes(rule, "run l now") && takes(rule, "l") && !takes(rule, "run x now"));
	cr_assert(takes(RULE_OF("- {list: l, items: [x]}\n" RULE("proc.name=l and proc.name in l")), "x"));
}

Test(items, a_later_file_changes_the_rules_of_an_earlier_one)
{
	const char *first = "- {macro: inner, condition: proc.name in (names)}\n"
			    "- {macro: outer, condition: evt.type = execve and inner}\n" RULE("outer");
	const char *list = "- {list: names, items: [a]}";

	cr_assert(takes(RULE_OF(first), "names"));
	cr_assert(takes(RULE_OF(first, list), "a"));
	cr_assert(!takes(RULE_OF(first, list, "- {list: names, items: [b]}"), "a"));
	cr_assert(takes(RULE_OF(first, list, "- {list: names, items: [b], override: {items: append}}"), "b"));
	cr_assert(takes(RULE_OF(first, list, "- {list: names, items: [b], append: true}"), "a"));
	cr_assert(takes(RULE_OF(first, "- {list: names, items: [more]}", "- {list: more, items: [c]}"), "c"));
	cr_assert(takes(RULE_OF(first, "- {macro: inner, condition: proc.name = d}"), "d"));
	cr_assert(takes(RULE_OF(first, "- {macro: inner, condition: or proc.name = e, append: true}"), "e"));
}

Test(items, each_file_has_to_compile_by_itself)
{
	assert_error(LOAD(RULE("m"), "- {macro: m, condition: evt.type = open}"), "undefined macro 'm'");
	assert_error(LOAD(RULE("proc.nope = 1"), EXEC_RULE), "unknown field");
	assert_error(LOAD("- {macro: m, condition: evt.type = open}\n" RULE("m"),
			  "- {macro: m, condition: a.b = 1}"),
		     "b.yaml:1:25 ERR_COMPILE_CONDITION macro 'm'");
	assert_quiet(LOAD(RULE("proc.nope = 1") EXEC_RULE));
}

Test(items, a_macro_is_shared_and_sees_only_earlier_ones)
{
	const char *macros = "- {macro: a, condition: evt.type = open}\n- {macro: b, condition: a}\n";
	const struct expr *twice = RULE_OF(textf("%s" RULE("a or b"), macros))->condition;

	cr_assert_eq(twice->children.items[0], twice->children.items[1]);
	assert_error(LOAD("- {macro: a, condition: b}\n- {macro: b, condition: fd.num = 1}"), "further down");
	assert_error(LOAD(macros, "- {macro: a, condition: b}"), "leads back to itself");
	assert_error(LOAD("- {macro: a, condition: fd.num =}"), "expected a value");
	assert_warning(LOAD("- {macro: a, condition: no.field = 1}"), "UNUSED_MACRO macro 'a'");
	assert_warning(LOAD(macros, "- {macro: b, condition: fd.num = 1}\n" RULE("b")),
		       "UNUSED_MACRO macro 'a'");
}

Test(items, a_new_definition_keeps_the_old_position)
{
	const struct loaded *loaded = LOAD(
		EXEC_RULE
		"  tags: [old]\n- {rule: S, desc: d, condition: evt.type=open, output: o, priority: debug}",
		NAMED("x"));

	cr_assert(!takes(first_rule(loaded), "y"));
	cr_assert_eq(first_rule(loaded)->tags.count, 0);
	cr_assert_str_eq(first_rule(loaded)->where.file, "b.yaml");
	cr_assert_str_eq(loaded->set.rules.items[1].name, "S");
	assert_error(LOAD(EXEC_RULE, EXEC_RULE "  source: k8s_audit"), "cannot change its source");
}

Test(items, an_override_appends_without_parentheses)
{
	const struct rule *rule =
		RULE_OF(RULE("proc.name = a or proc.name = b") "  tags: [t]\n",
			"- {rule: R, condition: and fd.num = 1, desc: more, tags: [s], priority: ERROR,\n"
			"   override: {condition: append, desc: append, tags: append, priority: replace}}");

	cr_assert(takes(rule, "a") && !takes(rule, "b"));
	cr_assert_str_eq(rule->description, "d more");
	cr_assert(rule->priority == PRIORITY_ERROR && rule->tags.count == 2);
}

Test(items, bad_changes_are_refused)
{
	assert_error(LOAD(EXEC_RULE, "- {rule: R, override: {desc: replace}}"), "has no such key");
	assert_error(LOAD(EXEC_RULE, "- {rule: R, desc: x, tags: [], override: {desc: replace}}"),
		     "'tags' is not listed");
	assert_error(LOAD(EXEC_RULE, "- {rule: R, enabled: n, override: {enabled: append}}"),
		     "cannot be appended");
	assert_error(LOAD(EXEC_RULE, "- {rule: R, desc: x, override: {desc: replce}}"),
		     "did you mean 'replace'?");
	assert_error(LOAD(EXEC_RULE, "- {rule: R, desc: x, append: true, override: {desc: append}}"),
		     "exclude");
	assert_error(LOAD(EXEC_RULE, "- {rule: r, enabled: false}"), "did you mean 'R'?");
	assert_error(LOAD(EXEC_RULE, "- {rule: R, tags: []}"), "list other keys under 'override'");
	assert_error(LOAD("- {list: l, items: [], append: true}"), "no earlier list");
}

Test(items, the_deprecated_forms_work_and_warn)
{
	const struct loaded *appended =
		LOAD(NAMED("a"), "- {rule: R, append: yes, condition: or proc.name = b, enabled: no}");

	assert_warning(appended, "DEPRECATED_ITEM");
	assert_warning(appended, "'enabled' is ignored");
	cr_assert(takes(first_rule(appended), "b") && first_rule(appended)->enabled);
	cr_assert(!RULE_OF(EXEC_RULE, "- {rule: R, enabled: false}")->enabled);
}

Test(items, exceptions_excuse_in_both_forms)
{
	const char *base = RULE(
		"evt.type = execve or evt.type = open") "  exceptions:\n"
							"  - {name: pairs, fields: [proc.name, fd.name], comps: [in, startswith],\n"
							"     values: [[[a, b c], /x], [names, /y], [d e, val(proc.cwd)]]}\n"
							"  - {name: single, fields: tolower(proc.name), comps: endswith anyof, values: [sh]}\n"
							"  - {name: open, fields: [proc.name]}\n"
							"- {list: names, items: [n]}\n";
	const struct rule *rule = RULE_OF(
		base,
		"- {rule: R, exceptions: [{name: open, values: [[late]]}], override: {exceptions: append}}");

	cr_assert(takes(rule, "a") && !takes(rule, "b c;fd.name=/x/1") && takes(rule, "a;fd.name=/y"));
	cr_assert(!takes(rule, "n;fd.name=/y") && !takes(rule, "d e;fd.name=/w/1;proc.cwd=/w/"));
	cr_assert(!takes(rule, "BASH") && !takes(rule, "late"));
	cr_assert(
		takes(RULE_OF(base, "- {rule: R, exceptions: ~, override: {exceptions: replace}}"), "bash"));
	assert_error(LOAD(base, "- {rule: R, append: true, exceptions: [{name: open, fields: [fd.name]}]}"),
		     "only values");
	assert_error(LOAD(base, "- {rule: R, append: true, exceptions: [{name: new, values: [a]}]}"),
		     "needs both");
	assert_warning(LOAD(base, "- {rule: R, append: true, exceptions: [{name: open}]}"),
		       "APPEND_NO_VALUES");
}

Test(items, bad_exceptions_are_refused)
{
#define EXCEPT(entries) LOAD(EXEC_RULE "  exceptions: [" entries "]")
	assert_error(EXCEPT("{name: e, fields: [proc.nmae]}"),
		     "a.yaml:6:35 ERR_VALIDATE rule 'R': unknown field");
	assert_error(EXCEPT("{name: e, fields: [fd.name], comps: [like]}"), "unknown operator 'like'");
	assert_error(EXCEPT("{name: e, fields: fd.name, comps: contains}"), "with a single field");
	assert_error(EXCEPT("{name: e, fields: [fd.name], values: [a]}"), "equal length");
	assert_error(EXCEPT("{name: e, fields: fd.name, values: ['']}"), "is empty");
	assert_warning(EXCEPT("{name: e, fields: fd.name}, {name: e, fields: fd.num}"),
		       "EXCEPTION_NAME_NOT_UNIQUE");
}

static const char *types_of(const char *condition)
{
	const struct rule *rule = RULE_OF(rule_with(condition));
	const char *names = "";
	size_t count = 0;

	for (size_t type = 0; type < EVENT_TYPES_MAX; type++)
		if (event_types_has(&rule->types, type) && count++ < 3)
			names = textf("%s%s ", names, event_type_name(type));
	return count > 3 ? textf("all but %zu", event_type_count() - count) : names;
}

Test(items, event_types_follow_from_the_condition)
{
	cr_assert_str_eq(types_of("evt.type in (open, creat) and fd.num = 1"), "creat open ");
	cr_assert_str_eq(types_of("evt.type in (open, creat) and evt.type != open"), "creat ");
	cr_assert_str_eq(types_of("not (evt.type != open or fd.num = 1)"), "open ");
	cr_assert_str_eq(types_of("evt.type = open and not (evt.type = open and fd.num = 1)"), "open ");
	cr_assert_str_eq(types_of("evt.type = open or fd.num = 1"), "all but 0");
	cr_assert_str_eq(types_of("not evt.type in (open, creat)"), "all but 2");
	cr_assert_str_eq(types_of("evt.type startswith open"), "all but 0");
	assert_warning(LOAD(RULE("fd.num = 1")), "NO_EVTTYPE");
	assert_warning(LOAD(RULE("evt.type = open and evt.type = creat")), "never matches");
}

Test(items, every_event_type_and_field_is_found_by_its_name)
{
	for (size_t type = 0, found = 0; type < event_type_count(); type++)
		cr_assert(event_type_find(str_of(event_type_name(type)), &found) && found == type);
	for (enum field_id id = 0; id < FIELD_COUNT; id++)
		cr_assert_eq(field_starting(str_of(field_name(id))), id);
}

Test(items, versions)
{
#define PLUGIN(entry) LOAD("- required_plugin_versions: [" entry "]")
	assert_quiet(LOAD("- required_engine_version: 0.63.0\n- required_engine_version: 63"));
	assert_error(LOAD("- required_engine_version: 0.63.1"), "requires engine version 0.63.1");
	assert_error(LOAD("- required_engine_version: 1.0.0"), "ERR_VALIDATE");
	assert_error(LOAD("- required_engine_version: 0.5"), "not a version");
	assert_quiet(PLUGIN("{name: container, version: 0.7.1}"));
	assert_quiet(
		PLUGIN("{name: other, version: 1.0.0, alternatives: [{name: container, version: 0.4.9}]}"));
	assert_error(PLUGIN("{name: container, version: 0.8.0}"), "requires the plugin 'container' 0.8.0");
}

Test(items, rules_are_skipped_only_as_asked)
{
#define SKIPPING(condition) LOAD(RULE(condition) "  skip-if-unknown-filter: true\n")
	assert_warning(SKIPPING("evt.type = teleport"), "UNKNOWN_FILTER");
	cr_assert_eq(SKIPPING("no.field = 1")->set.rules.count, 0);
	assert_error(SKIPPING("no.field = 1 and"), "the text ends");
	assert_error(SKIPPING("no.field = 1 and nothing"), "undefined macro");
	assert_error(SKIPPING("fd.num = x"), "not a decimal integer");
	assert_warning(LOAD(RULE("((") "  source: k8s_audit\n", "- {rule: R, enabled: false}"),
		       "UNKNOWN_SOURCE");
}

Test(items, a_directory_gives_its_yaml_files_in_order)
{
	struct loaded *loaded = new_loaded();

	write_file("rules/2.yml", "- {rule: R, action: deny}");
	write_file("rules/10.yaml", EXEC_RULE);
	write_file("rules/notes.txt", "- {rule: R, action: kill}");
	make_folder("rules/sub.yaml");
	cr_assert_eq(ruleset_add_file(&loaded->set, test_path("rules"), &loaded->diagnostics), 0);
	cr_assert_eq(ruleset_finish(&loaded->set, &loaded->diagnostics), 0);
	cr_assert_eq(first_rule(loaded)->response.action, ACTION_DENY);

	loaded = new_loaded();
	cr_assert_eq(ruleset_add_file(&loaded->set, test_path("rules/notes.txt"), &loaded->diagnostics),
		     -EINVAL);
	assert_has(findings(loaded), "no earlier rule");

	loaded = new_loaded();
	cr_assert_eq(ruleset_add_file(&loaded->set, test_path("absent"), &loaded->diagnostics), -EINVAL);
	assert_has(findings(loaded), "ERR_FILE_READ cannot read it: No such file");
}
