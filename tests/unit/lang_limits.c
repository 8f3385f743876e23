/* Input that asks for too much is refused, and damaged input never crashes. */
#include "lang/limits.h"
#include "tests/support/lane.h"
#include "tests/unit/lang_support.h"

/* The format takes the number of an item, and then that of the one before it. */
#define CHAIN(count, first, format)                             \
	({                                                      \
		AUTO(buf_free) struct buf text_ = { 0 };        \
		buf_add_text(&text_, first);                    \
		for (int i_ = 1; i_ <= (count); i_++)           \
			buf_printf(&text_, format, i_, i_ - 1); \
		textf("%s", text_.data);                        \
	})

Test(limits, yaml)
{
	assert_error(LOAD(repeated("#\n", (LIMIT_FILE_BYTES / 2) + 1)), "larger than 4 MiB");
	assert_error(LOAD(repeated("a", LIMIT_SCALAR_BYTES + 1)), "longer than 256 KiB");
	assert_error(LOAD(repeated("[", 1000000)), "nested more than 32 deep");
	assert_error(LOAD(CHAIN(40, "- &a0 [x]\n", "- &a%d [*a%d]\n")), "nested more than 32 deep");
	assert_error(LOAD(CHAIN(25, "- &a0 [x]\n", "- &a%1$d [*a%2$d, *a%2$d]\n")), "each alias written out");
	assert_quiet(LOAD("%TAG !a! b\n---\n"));
	assert_error(LOAD(repeated("%TAG !a! b\n", LIMIT_TAG_DIRECTIVES + 1)), "more than 100 %TAG");
}

Test(limits, nesting)
{
	assert_quiet(LOAD(rule_with(
		textf("%sfd.num = 1%s", repeated("(", LIMIT_NESTING), repeated(")", LIMIT_NESTING)))));
	assert_error(LOAD(rule_with(repeated("(", 100000))), "3:405 ERR_LIMIT");
	assert_error(LOAD(rule_with(repeated("not ", 50000))), "nested more than 400 deep");
	assert_error(LOAD(rule_with(repeated("tolower(", 20000))), "nested more than 16 deep");
	assert_error(LOAD(CHAIN(500, "- {macro: m0, condition: fd.num = 1}\n",
				"- {macro: m%d, condition: m%d}\n")),
		     "macro 'm401': parentheses");
	assert_error(LOAD(CHAIN(3000, RULE("m3000") "- {macro: m0, condition: fd.num = 1}\n",
				"- {macro: m%d, condition: m%d}\n")),
		     "nested more than 400 deep");
	assert_error(LOAD(CHAIN(40, RULE("fd.name in (l40)"), "- {list: l%d, items: [l%d]}\n")),
		     "lists are nested");
}

Test(limits, expansion)
{
	const char *doubling = CHAIN(80, "- {macro: m0, condition: evt.type = open}\n",
				     "- {macro: m%1$d, condition: m%2$d or m%2$d}\n");

	cr_assert_eq(judge(RULE_OF(doubling, RULE("m15")), "evt.type=creat"), TRUTH_FALSE);
	assert_error(LOAD(doubling, RULE("m80")), "more than 200000 terms");
	assert_error(
		LOAD(doubling,
		     CHAIN(20, "", "- {rule: R%d%d, condition: m15, desc: d, output: o, priority: info}\n")),
		"more than 2000000 terms");
	assert_error(LOAD(CHAIN(30, RULE("fd.name in (l30)") "- {list: l0, items: []}\n",
				"- {list: l%1$d, items: [l%2$d, l%2$d]}\n")),
		     "more than 8 MiB");
	assert_quiet(LOAD(rule_with(textf("fd.name = %s", repeated("a", LIMIT_CONSTANT_BYTES)))));
	assert_error(LOAD(rule_with(textf("fd.name = %s", repeated("a", LIMIT_CONSTANT_BYTES + 1)))),
		     "at most 255 bytes");
	assert_error(LOAD(CHAIN(200, "", "- macro: m%d_%d\n  condition: fd.name regex '(abcdefgh){1000}'\n")),
		     "more than 1000000 terms in all");
}

Test(limits, diagnostics)
{
	cr_assert_eq(LOAD(repeated("- 1\n", 10000))->diagnostics.list.count, LIMIT_ERRORS + 1);
	assert_warning(LOAD(repeated("- a: 1\n", 10000)), "no more than 500 warnings");
}

Test(limits, a_damaged_file_loads_or_gives_an_error)
{
	static const char whole[] =
		"- {list: l, items: &i [a, 'b c', '\"(d)\"', e]}\n- {list: e, items: []}\n"
		"- macro: m\n  condition: \"fd.name regex '[a-c[:digit:]]+(x|.){1,3}' or fd.net = \\\"::/1\\\"\"\n"
		"- rule: R\n  desc: d\n  priority: info\n  action: deny\n  tags: *i\n  condition: >\n"
		"    evt.type = open and not m and (proc.aname[1] in (l, e) or evt.buffer bcontains 00 or\n"
		"    getopt((fd.name, 'x'), 'a:')[a] = join('-', fd.types) or len(b64(fd.name)) > 1)\n"
		"  output: a %5proc.name %toupper(fd.name) %evt.arg.flags %proc.env[A]\n"
		"  exceptions: [{name: n, fields: [fd.name, fd.num], comps: [glob anyof, =], values: [[[l], 1]]}]\n"
		"- {rule: R, condition: or fd.sport = ssh, override: {condition: append}}\n";
	static const char bytes[] = "()[]{},:'\"\\%&*!|>-#=. \n\ta0\x80\xc3";
	unsigned seed = 7;

	first_rule(LOAD(whole));
	for (size_t round = 0; round < counted(300000); round++) {
		AUTO(ruleset_free) struct ruleset set = { 0 };
		AUTO(diagnostics_free) struct diagnostics diagnostics = { 0 };
		AUTO(buf_free) struct buf out = { 0 };
		const struct event_view view = view_of("evt.type=open;fd.name=-a;fd.types=x|y");
		char text[sizeof(whole)];

		memcpy(text, whole, sizeof(whole));
		for (size_t changes = 1 + (round % 2); changes; changes--)
			text[(size_t)rand_r(&seed) % (sizeof(text) - 1)] =
				bytes[(size_t)rand_r(&seed) % sizeof(bytes)];

		const bool failed =
			ruleset_add_text(&set, "a", (struct str){ text, sizeof(text) - 1 }, &diagnostics) ||
			ruleset_finish(&set, &diagnostics);

		if (failed != (diagnostics.errors > 0))
			cr_assert_fail("no error for:\n%s", text);
		VEC_EACH(diagnostic, &diagnostics.list)
			diagnostic_format(diagnostic, &out);
		for (size_t i = 0; !failed && i < set.rules.count; i++) {
			interpret(set.rules.items[i].condition, &view, &set.arena);
			template_render(set.rules.items[i].output, &view, &set.arena, &out);
		}
	}
}
