/* The key `action` and --deny: enforcement is never lost without a word. */
#include "tests/unit/lang_support.h"

Test(action, it_takes_effect_beside_every_form_of_change)
{
	static const char *const changes[] = {
		"- {rule: R, action: kill}",
		"- {rule: R, action: kill, override: {action: replace}}",
		"- {rule: R, action: kill, enabled: true, override: {enabled: replace}}",
		"- {rule: R, action: kill, enabled: true}",
		"- {rule: R, action: kill, append: true, condition: and fd.num = 1}",
	};

	for (size_t i = 0; i < ARRAY_SIZE(changes); i++)
		cr_assert_eq(RULE_OF(EXEC_RULE, changes[i])->response.action, ACTION_KILL, "%s", changes[i]);
	assert_quiet(LOAD(EXEC_RULE "  action: deny\n", changes[0]));
	cr_assert_eq(RULE_OF(EXEC_RULE "  action: deny", "- {rule: R, desc: x, override: {desc: append}}")
			     ->response.action,
		     ACTION_DENY);
}

Test(action, bad_values_are_errors)
{
	assert_error(
		LOAD(EXEC_RULE "  action: denny"),
		"a.yaml:6:11 ERR_YAML_VALIDATE rule 'R': the action 'denny' is none of alert, ask, deny and kill; did you mean 'deny'?");
	assert_error(LOAD(EXEC_RULE "  action:"), "the action has to be a text");
}

Test(action, a_misspelt_or_misplaced_one_is_an_error)
{
	assert_error(LOAD(EXEC_RULE "  acton: deny"),
		     "a.yaml:6:3 ERR_ENFORCE rule 'R': unknown key 'acton'; did you mean 'action'?");
	assert_error(LOAD(EXEC_RULE "  Action: deny"), "did you mean 'action'?");
	assert_error(LOAD(EXEC_RULE "  actions: [deny]"), "did you mean 'action'?");
	assert_error(LOAD(EXEC_RULE "  action: alert\n  action: deny"), "a.yaml:7:3 ERR_ENFORCE");
	assert_error(LOAD(EXEC_RULE "  rule: S\n  action: deny"), "the key 'rule' is already on line 1");
	assert_error(LOAD(EXEC_RULE "  <<: {action: deny}"),
		     "merge keys are not understood, so 'action' would be lost");
	assert_error(LOAD(EXEC_RULE "- action: deny"), "no effect here");
	assert_error(LOAD(EXEC_RULE "  picket: {action: deny}"), "no effect here");
	assert_error(LOAD(EXEC_RULE "  exceptions:\n  - name: e\n    fields: fd.name\n    action: deny"),
		     "no effect here");
	assert_error(LOAD("- {macro: m, condition: fd.num = 1, action: deny}"), "no effect here");
	assert_warning(LOAD(EXEC_RULE "  enforce: deny"), "did you mean 'action'?");
	assert_warning(LOAD(EXEC_RULE "  section: files\n  <<: {owner: me}"),
		       "unknown key 'section' is ignored");
	assert_warning(LOAD(EXEC_RULE,
			    "- rule: R\n  override: {desc: append}\n  desc: >\n    x\n    action: deny\n"),
		       "b.yaml:5:5 WEAK_RULE");
}

Test(action, an_enforced_rule_is_never_dropped_quietly)
{
	assert_error(LOAD(RULE("no.field = 1") "  skip-if-unknown-filter: true\n  action: deny"),
		     "cannot hold");
	assert_error(LOAD(EXEC_RULE "  source: syscalls\n", "- {rule: R, action: deny}"),
		     "b.yaml:1:21 ERR_ENFORCE");
	assert_warning(LOAD(EXEC_RULE "  action: deny", EXEC_RULE), "drops the earlier 'action: deny'");
	assert_quiet(LOAD(EXEC_RULE "  action: deny", EXEC_RULE "  action: alert"));
	assert_warning(LOAD(EXEC_RULE "  enabled: false", "- {rule: R, action: deny}"),
		       "the rule is disabled");
}

Test(action, an_enforced_rule_that_matches_less_than_it_seems_to_is_named)
{
#define TYPO                                                                                                    \
	"- {list: shells, items: [shell, sh]}\n- {macro: m, condition: 'proc.name in (shells, shels)'}\n" RULE( \
		"evt.type = execve and m")
#define DENYING(condition) \
	LOAD(RULE("evt.type = execve and " condition) "  action: deny\n- {list: none, items: []}")
	const struct loaded *loaded = LOAD(TYPO "  action: deny");

	assert_quiet(LOAD(TYPO));
	assert_warning(
		loaded,
		"a.yaml:2:48 WEAK_RULE macro 'm': 'shels' is no list, so it is plain text; did you mean 'shells'?");
	cr_assert_eq(loaded->diagnostics.list.count, 1);
	assert_warning(DENYING("proc.name in (none)"), "can never be true");
	assert_warning(DENYING("evt.num = 0"), "can never be true");
	assert_warning(DENYING("evt.dir = >"), "can never be true");
	assert_warning(DENYING("proc.name = sixteen-letters!"), "cut to 15 bytes");
	assert_warning(DENYING("k8s.rc.name = a"), "never has a value");
}

static struct loaded *denying(const char *selector)
{
	struct loaded *loaded = LOAD(
		"- {rule: Read a key, tags: [files], desc: d, condition: evt.type=open, output: o, priority: info}\n"
		"- {rule: Off, enabled: false, tags: [files, idle], desc: d, condition: evt.type=open, output: o, priority: info}\n"
		"- {rule: Fatal, action: kill, tags: [files], desc: d, condition: evt.type=open, output: o, priority: info}\n"
		"- {rule: Audit, source: k8s_audit, desc: d, condition: x, output: o, priority: info}\n");

	loaded->err = ruleset_deny(&loaded->set, selector, &loaded->diagnostics);
	return loaded;
}

Test(action, deny_selects_by_name_or_tag)
{
	const struct rule *rules = first_rule(denying("Off"));

	cr_assert(rules[0].response.action == ACTION_ALERT && rules[1].response.action == ACTION_DENY &&
		  rules[1].enabled);
	rules = first_rule(denying("tag:files"));
	cr_assert(rules[0].response.action == ACTION_DENY && !rules[1].enabled &&
		  rules[2].response.action == ACTION_KILL);
}

Test(action, deny_that_selects_nothing_is_an_error)
{
	assert_error(denying("Read a kye"), "there is no rule 'Read a kye'; did you mean 'Read a key'?");
	assert_error(denying("read"), "did you mean 'Read a key'?");
	assert_error(denying("files"), "did you mean 'tag:files'?");
	assert_error(denying("tag:flies"), "did you mean 'files'?");
	assert_error(denying("tag:idle"), "disabled or skipped");
	assert_error(denying("Audit"), "skipped for its unknown source");
	assert_error(denying(""), "there is no rule ''\n");
}
