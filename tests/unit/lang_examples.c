/* The key `examples`: what it accepts, what follows from the fields given, and what a failure says. */
#include "tests/unit/lang_support.h"

static const char *with_example(const char *condition, const char *match, const char *event)
{
	return textf("%s  examples:\n  - match: %s\n    event: {%s}\n", rule_with(condition), match, event);
}

/* "" when the example passes. */
static const char *failure_of(const char *condition, const char *match, const char *event)
{
	const struct rule *rule = RULE_OF(with_example(condition, match, event));
	const char *message = example_failure(&rule->examples.items[0], rule->condition, test_arena());

	return message ? message : "";
}

Test(examples, fields_follow_from_those_given)
{
	static const char *const rows[][2] = {
		{ "evt.type: openat, fd.name: /etc/shadow, evt.arg.flags: O_RDONLY|O_CLOEXEC",
		  "evt.res = SUCCESS and evt.rawres >= 0 and fd.num >= 0 and evt.num > 0 and container.id != host and fd.directory = /etc and fd.filename = shadow and fd.typechar = f and fd.type = file and evt.is_open_read = true and evt.is_open_write = false and fs.path.name = /etc/shadow and not proc.name exists" },
		{ "evt.type: open, fd.name: /a, evt.res: ENOENT",
		  "evt.rawres = -2 and fd.num = -1 and evt.failed = true and fd.directory = /" },
		{ "evt.type: open, evt.rawres: -13", "evt.res = EACCES" },
		{ "evt.type: open, fd.name: /a/b, evt.arg.flags: O_DIRECTORY",
		  "fd.typechar = d and fd.directory = /a/b and not fd.filename exists" },
		{ "evt.type: open, fd.name: /a/b, fd.filename: null, container.id: host, evt.res: ~",
		  "not fd.filename exists and container.id = host and not evt.res exists" },
		{ "evt.type: connect, fd.sip: 10.1.2.3, fd.sport: 443, fd.cip: 192.168.0.2, fd.cport: 5",
		  "fd.typechar = 4 and fd.ip = 192.168.0.2 and fd.net = 10.0.0.0/8 and fd.snet = 10.1.0.0/16 and fd.port = https and fd.rip = 10.1.2.3 and fd.lport = 5 and not fd.port != 5" },
		{ "evt.type: accept, fd.sip: '::1', fd.cip: '::2'", "fd.type = ipv6 and fd.rip = ::2" },
		{ "evt.type: execve, proc.aname: [sh, sshd], proc.cmdline: cat -n x",
		  "proc.pname = sh and proc.aname[2] = sshd and proc.aname[0] = cat and proc.aname = sshd and not proc.aname = cat and not proc.aname[3] exists and proc.name = cat and proc.args = '-n x'" },
		{ "evt.type: execve, proc.pname: sh, 'proc.aname[3]': init, proc.name: cat, proc.args: x",
		  "proc.aname = sh and proc.aname = init and proc.aname[1] = sh and proc.cmdline = 'cat x'" },
		{ "evt.type: unlinkat, evt.arg.name: /a", "fs.path.name = /a and not fd.num exists" },
		{ "evt.type: rename, evt.arg.oldpath: /a, evt.arg.newpath: /b",
		  "fs.path.source = /a and fs.path.target = /b" },
		{ "evt.type: execveat, 'container.label[a]': b, fd.types: [file, pipe]",
		  "evt.type = execve and container.label[a] = b and not container.label[b] exists and fd.types intersects (pipe)" },
		{ "evt.type: openat2", "evt.type = open" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		cr_expect_str_eq(failure_of(rows[i][1], "true", rows[i][0]), "");
		assert_has(failure_of(rows[i][1], "false", rows[i][0]), "should not match, but does");
	}
}

Test(examples, a_failure_names_the_deciding_test)
{
	const char *condition =
		"(evt.type = execve and proc.name = a or evt.type = open and fd.name in (/a, /b)) and not proc.name = ssh";

	assert_has(failure_of(condition, "true", "evt.type: openat, fd.name: /c"),
		   "`fd.name in (/a, /b)` is false: fd.name is '/c'");
	assert_has(failure_of(condition, "true", "evt.type: execve"),
		   "proc.name is missing from the example");
	assert_has(failure_of(condition, "true", "evt.type: open, fd.name: /a, proc.name: ssh"),
		   "`proc.name = ssh` is true, which excludes it");
	assert_has(failure_of(condition, "false", "evt.type: openat, fd.name: /a"),
		   "by `evt.type = open` and `fd.name in (/a, /b)`; openat counts as open too");
	assert_has(failure_of("evt.num = 0", "true", "evt.type: open"), "placeholder");
}

Test(examples, they_are_checked_at_load)
{
	static const char *const rows[][2] = {
		{ "evt.type: open, fd.nmae: a", "did you mean 'fd.name'?" },
		{ "evt.type: opne", "did you mean 'open'?" },
		{ "fd.name: a", "needs evt.type" },
		{ "evt.type: open, fd.num: x", "fd.num has to be a decimal integer" },
		{ "evt.type: open, fd.snet: 10.0.0.0/8", "one address" },
		{ "evt.type: open, fd.name: [a]", "fd.name has to be a text" },
		{ "evt.type: open, fd.name: a, fd.name: b", "given twice" },
		{ "evt.type: open, 'proc.aname[65]': a", "at most 64 ancestors" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		assert_error(LOAD(with_example("fd.num = 1", "true", rows[i][0])), rows[i][1]);
	assert_error(LOAD(EXEC_RULE "  examples: [{event: {evt.type: open}}]"), "'match' is missing");
	assert_warning(
		LOAD(with_example("fd.num = 1", "true", "evt.type: open, proc.name: sixteen-bytes-ab")),
		"cut to 15 bytes");
}

Test(examples, a_later_item_adds_to_them)
{
#define ONE "examples: [{match: true, event: {evt.type: execve}}]"
	const char *base = EXEC_RULE "  " ONE;

	cr_assert_eq(RULE_OF(base, "- {rule: R, " ONE "}")->examples.count, 2);
	cr_assert_eq(
		RULE_OF(base, "- {rule: R, desc: e, override: {desc: replace}, " ONE "}")->examples.count, 2);
	cr_assert_eq(RULE_OF(base, "- {rule: R, override: {examples: replace}, " ONE "}")->examples.count, 1);
	cr_assert_eq(RULE_OF(base, EXEC_RULE)->examples.count, 0);
	assert_error(LOAD(base, "- {rule: S, " ONE "}"), "no earlier rule");
}
