/* What a broken file is told, and where. */
#include "tests/unit/lang_support.h"

static const char *formatted(const struct loaded *loaded)
{
	AUTO(buf_free) struct buf text = { 0 };

	cr_assert_gt(loaded->diagnostics.list.count, 0);
	diagnostic_format(&loaded->diagnostics.list.items[0], &text);
	return textf("%s", text.data);
}

Test(errors, one_has_a_place_a_cause_and_a_snippet)
{
	cr_assert_str_eq(
		formatted(LOAD(RULE("fd.name = \u00e9 and proc.nmae = sh"))),
		"a.yaml:2:30: error: rule 'R': unknown field 'proc.nmae'; did you mean 'proc.name'?\n"
		"      condition: fd.name = \u00e9 and proc.nmae = sh\n"
		"                                 ^\n");
	assert_lacks(formatted(LOAD("- {\"\\e[2J\": 1}")), "\033");
	cr_assert_lt(strlen(formatted(LOAD(rule_with(textf("%s a.b = 1", repeated("fd.num = 1 or ", 500)))))),
		     400);
}

/* Each text has one `oops`, which is at fault. */
static void assert_points_at_oops(const char *text)
{
	const struct loaded *loaded = LOAD(text);
	const char *oops = strstr(text, "oops");
	unsigned line = 1;
	unsigned column = 1;

	for (const char *at = text; at < oops; at++) {
		line += *at == '\n';
		column = *at == '\n' ? 1 : column + ((*at & 0xc0) != 0x80);
	}
	assert_error(loaded, textf("a.yaml:%u:%u ERR_", line, column));

	const struct location *where =
		&loaded->diagnostics.list.items[loaded->diagnostics.list.count - 1].where;

	cr_assert_eq(strncmp(where->snippet.data + where->caret, "oops", 4), 0);
}

Test(errors, they_point_into_every_style_of_scalar)
{
	assert_points_at_oops(RULE("fd.num = 1 and\n\n     fd.name = \u20ac or oops"));
	assert_points_at_oops(RULE(">- # why\n    fd.num = 1\n\n      and fd.num = 2\n    or oops"));
	assert_points_at_oops(RULE("|\r\n    fd.num = 1\r\n    or oops\r"));
	assert_points_at_oops(RULE("'fd.name = ''a'' or\n    oops'"));
	assert_points_at_oops(RULE("\"fd.name = \\\"\\u20ac\\x41\\\"\\n\\tor \\\n    oops\""));
	assert_points_at_oops(RULE("&anchor !!str # why\n    fd.num = 1 or oops"));
}

Test(errors, they_point_into_the_item_at_fault)
{
	assert_points_at_oops(RULE("m") "- {macro: m, condition: fd.num = oops}");
	assert_points_at_oops(
		RULE("fd.num in (a)") "- {list: a, items: [1, b]}\n- {list: b, items: [2, oops]}");
	assert_points_at_oops(
		"- {list: a, items: [1, 2, 3]}\n- {list: e, items: []}\n" RULE("fd.num in (e, a, e, oops)"));
	assert_points_at_oops(EXEC_RULE "- {rule: R, condition: and oops, override: {condition: append}}");
	assert_points_at_oops(EXEC_RULE
			      "  exceptions: [{name: e, fields: [fd.name, fd.num], values: [[a b, oops]]}]");
}

Test(errors, conditions)
{
	static const char *const examples[][2] = {
		{ "proc.name in (sh",
		  "3:21 ERR_COMPILE_CONDITION rule 'R': expected ',' or ')', but the text ends" },
		{ "(fd.num = 1", "3:5 ERR_COMPILE_CONDITION rule 'R': expected ')'" },
		{ "fd.num = 1)", "closes nothing" },
		{ "fd.num = 1 AND fd.num = 2", "expected 'and' or 'or', but found 'AND'" },
		{ "fd.num = 1 \u00a0and fd.num = 2", "found U+00A0" },
		{ "fd.name in (a,)", "expected a value" },
		{ "fd.name = 'a", "never closed" },
		{ "fd.name = 'a\\.'", "3:17 ERR_COMPILE_CONDITION rule 'R': unknown escape" },
		{ "fd.name = 'a\\x00'", "NUL" },
		{ "fd.name not in (a)", "'not' goes before the field" },
		{ "fd.name startwith a", "did you mean 'startswith'?" },
		{ "fd.name startswith a, b", "write 'startswith anyof (...)'" },
		{ "fd.name regex 'ab\\\\d'", "bad regex" },
		{ "fd.name regex 'ab(c'", "3:22 ERR_COMPILE_CONDITION" },
		{ "fd.name bcontains 00", "does not apply to fd.name, which is text" },
		{ "evt.buffer bcontains abc", "pairs of hex digits" },
		{ "fd.types = file", "which is a list" },
		{ "fd.num < '1'", "an unquoted number" },
		{ "fd.num = 0x10", "not a decimal integer" },
		{ "fd.num = 18446744073709551616", "not a decimal integer" },
		{ "fd.sport = 65536", "not a port" },
		{ "evt.failed = True", "not true or false" },
		{ "fd.sip = 10.0.0.0/8", "such as fd.snet" },
		{ "fd.snet = 10.0.0.0/33", "not a network" },
		{ "evt.type = opnat", "did you mean 'openat'?" },
		{ "evt.arg.falgs = 1", "did you mean 'flags'?" },
		{ "proc.env.HOME = a", "did you mean 'proc.env[HOME]'?" },
		{ "proc.name[1] = a", "takes no argument" },
		{ "proc.aname[x] = a", "takes an index" },
		{ "tolower(proc.aname[1]) = a", "takes no transformer" },
		{ "tolower(evt.type) = open", "takes no transformer" },
		{ "tolowr(fd.name) = a", "did you mean 'tolower'?" },
		{ "val(fd.name) = a", "only on the right" },
		{ "len(fd.num) = 1", "len takes one text or list" },
		{ "concat(fd.name) = a", "two or more" },
		{ "getopt(proc.args, 'a') in (a)", "getopt takes a list" },
		{ "getopt(fd.types, fd.name) in (a)", "quoted constant" },
		{ "fd.name = val(fd.num)", "the left side is text, but this is a number" },
		{ "fd.name regex val(proc.cwd)", "takes no field" },
		{ "fd.sip = val(fd.ip)", "fd.ip is compared only with constants" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(examples); i++)
		assert_error(LOAD(rule_with(examples[i][0])), examples[i][1]);
	assert_error(LOAD("- {macro: is_shell, condition: fd.num = 1}\n" RULE("is_shel")),
		     "did you mean 'is_shell'?");
}

Test(errors, shapes)
{
	assert_error(LOAD("rule: R"), "array of items");
	assert_error(LOAD("- just text"), "an item has to be a mapping");
	assert_error(LOAD("- {list: l, items: [a, ~]}"), "a.yaml:1:24 ERR_YAML_VALIDATE");
	assert_error(LOAD("- {list: l, items: [[a]]}"), "a list item has to be a text");
	assert_error(LOAD(EXEC_RULE "  tags:"), "tags has to be a sequence");
	assert_error(LOAD(EXEC_RULE "  enabled: 1"), "true or false");
	assert_error(LOAD(RULE("\"fd.num = 1\\0 and fd.num = 2\"")), "NUL");
	assert_error(LOAD("- list: caf\x01\n"), "a.yaml:1:12 ERR_YAML_PARSE");
	assert_error(LOAD("```yaml\n" EXEC_RULE "```\n"), "code fence");
	assert_error(LOAD("- list:\u00a0l\n  items: []\n"), "no-break space");
	assert_error(LOAD("- &a [*a]"), "inside its own anchor");
	assert_error(LOAD("- {list: l, items: [*.key]}"), "ERR_YAML_PARSE");
	assert_quiet(LOAD("", "# nothing\n---\n---\n- ~\n"));
}

Test(errors, warnings)
{
	assert_warning(LOAD(EXEC_RULE "  enabeld: false"),
		       "UNKNOWN_KEY rule 'R': unknown key 'enabeld' is ignored; did you mean 'enabled'?");
	assert_warning(LOAD("- marco: m"), "did you mean 'macro'?");
	assert_warning(LOAD("- {macro: a-b, condition: fd.num = 1}"), "INVALID_MACRO_NAME");
	assert_warning(LOAD("- {list: a b, items: []}"), "INVALID_LIST_NAME");
	assert_warning(LOAD("- {list: l, items: [l, '']}"), "an empty item");
	assert_warning(LOAD("- {list: l, items: [l]}"), "UNUSED_LIST");
	assert_warning(LOAD(rule_with("proc.name = proc.pname")), "write val(proc.pname)");
	assert_warning(LOAD(rule_with("proc.name regex sh")), "what '=' does");
	assert_warning(LOAD(rule_with("proc.name = \u201csh\u201d")), "typographic quotes");
	assert_warning(LOAD(rule_with("evt.dir = <")), "DEPRECATED_ITEM");
}

Test(errors, each_broken_item_is_reported_once)
{
	const struct loaded *loaded =
		LOAD("- {macro: torn, condition: (}\n- {macro: wrong, condition: a.b = 1}\n- {macro: bare}\n"
		     "- {rule: A, desc: d, output: o, priority: info, condition: torn}\n"
		     "- {rule: B, desc: d, output: o, priority: info, condition: wrong}\n"
		     "- {rule: C, desc: d, output: o, priority: info, condition: wrong and bare}\n"
		     "- {rule: D, desc: d, output: o, priority: huge, condition: wrong}\n"
		     "- {rule: D, action: deny}\n");

	cr_assert_eq(loaded->diagnostics.errors, 4, "%s", findings(loaded));
}

Test(errors, one_rule_can_have_several)
{
	const struct loaded *loaded = LOAD(
		"- {macro: m, condition: fd.a = 1 and fd.b = 1}\n"
		"- {rule: A, desc: d, output: '%no.c %no.d', priority: huge, condition: fd.num = x and m and fd.e = 1,\n"
		"   exceptions: [{name: f}, {name: g}]}\n"
		"- {rule: B, desc: d, output: '%no.h', priority: info, condition: (}\n");

	cr_assert_eq(loaded->diagnostics.errors, 11, "%s", findings(loaded));
	assert_error(LOAD("- {rule: R, desc: d, output: o}"), "the keys 'condition', 'priority' are missing");
}

Test(errors, files_saved_on_windows_mean_the_same)
{
	static const char text[] =
		"- rule: R\r\n  condition: >\r\n    evt.type = execve\r\n  desc: d\r\n  output: o\r\n"
		"  priority: info\r\n  action: deny\r\n";
	const char *marked = textf("\xef\xbb\xbf%s", text);

	cr_assert_eq(RULE_OF(marked)->response.action, ACTION_DENY);
	cr_assert_eq(RULE_OF(textf("%s\xef\xbb\xbf- {rule: R, action: kill}", marked))->response.action,
		     ACTION_KILL);
	for (size_t big_endian = 0; big_endian < 2; big_endian++) {
		struct loaded *loaded = new_loaded();
		char wide[2 * sizeof(text)] = { 0 };

		wide[big_endian] = '\xff';
		wide[!big_endian] = '\xfe';
		for (size_t i = 0; text[i]; i++)
			wide[2 + (2 * i) + big_endian] = text[i];
		ruleset_add_text(&loaded->set, "wide", (struct str){ wide, sizeof(wide) },
				 &loaded->diagnostics);
		loaded->err = ruleset_finish(&loaded->set, &loaded->diagnostics);
		cr_assert_eq(first_rule(loaded)->response.action, ACTION_DENY);
	}
}

Test(errors, a_profile_is_told_from_a_rule_file)
{
	assert_error(LOAD("permit: [mounts]\n"),
		     "this is a profile, not a rule file; give it with --profile");
	assert_error(LOAD("extends: baseline\n"), "give it with --profile");
}
