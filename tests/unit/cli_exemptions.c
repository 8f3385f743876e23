#include "policy/exemptions.h"
#include "unit/compile_support.h"

static const char *warnings_of(const struct compiled *compiled)
{
	cr_assert_eq(compiled->err, 0, "%s", findings(compiled->loaded));
	warn_of_exemptions(&compiled->policy, &compiled->loaded->diagnostics);
	return findings(compiled->loaded);
}

static const char *warnings(const char *test, const char *action)
{
	return warnings_of(compile_rule(textf("evt.type = open and fd.name = /key and %s", test), action));
}

Test(exemptions, each_field_that_the_caller_chooses_is_named)
{
	static const char *const fields[] = {
		"proc.name",	 "proc.pname",	    "proc.aname",   "proc.exe",
		"proc.pexe",	 "proc.aexe",	    "proc.args",    "proc.cmdline",
		"proc.pcmdline", "proc.env",	    "proc.exeline", "proc.sname",
		"proc.cwd",	 "fs.path.nameraw", "fd.nameraw",   "evt.rawarg.name",
	};

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		assert_has(warnings(textf("not %s = sshd", fields[i]), "deny"),
			   textf("rule 'R' exempts by %s, which", fields[i]));
}

Test(exemptions, every_negative_form_counts)
{
	static const char *const forms[] = {
		"proc.name != sshd",
		"not (user.uid = 0 and proc.name in (sshd, su))",
		"not tolower(proc.name) startswith ssh",
		"not (user.uid = 0 or not proc.name != sshd)",
		"not proc.env[TRUSTED] exists",
		"proc.exepath != val(proc.exe)",
	};

	for (size_t i = 0; i < ARRAY_SIZE(forms); i++)
		assert_has(warnings(forms[i], "kill"), "exempt by proc.exepath or user.uid");
}

Test(exemptions, a_rule_gets_one_warning_with_its_place_and_its_exceptions)
{
	const char *said = warnings_of(compile_loaded(LOAD(RULE(
		"evt.type in (open, execve) and proc.aname[2] != a and proc.aname[3] != b and proc.exe != c") "  action: deny\n"
													      "  exceptions:\n"
													      "  - {name: tools, fields: [proc.name, user.uid], values: [[sshd, 0]]}\n")));

	cr_assert_eq(count_in(said, "exempts by"), 1, "%s", said);
	assert_has(said, "a.yaml:1:");
	assert_has(said, "by proc.aname, proc.exe and proc.name, which");
}

Test(exemptions, other_tests_and_alert_rules_get_none)
{
	static const char *const forms[] = {
		"proc.name = cat", "not proc.name != cat", "not proc.exepath = /usr/sbin/sshd",
		"user.uid != 0",   "not proc.name in ()",  "not (evt.type = connect and proc.name = sshd)",
	};

	for (size_t i = 0; i < ARRAY_SIZE(forms); i++)
		assert_lacks(warnings(forms[i], "deny"), "exempts by");
	assert_lacks(warnings("proc.name != sshd", "alert"), "exempts by");
}
