/* Falco's own rules and verdicts. These read ../shared, and are skipped without it. */
#include "lang/keys.h"
#include "tests/support/lane.h"
#include "tests/unit/lang_support.h"

static const char *const official[] = { "falco_rules.yaml", "falco-incubating_rules.yaml",
					"falco-sandbox_rules.yaml" };

static void add(struct loaded *loaded, const char *folder, const char *name)
{
	if (!loaded->err)
		loaded->err = ruleset_add_file(&loaded->set, shared_path(textf("rules/%s/%s", folder, name)),
					       &loaded->diagnostics);
}

static struct loaded *with_official(size_t count)
{
	struct loaded *loaded = new_loaded();

	for (size_t i = 0; i < count; i++)
		add(loaded, "official", official[i]);
	return loaded;
}

static const char *finish(struct loaded *loaded)
{
	if (loaded->err || ruleset_finish(&loaded->set, &loaded->diagnostics))
		return "error";
	return loaded->diagnostics.list.count ? "warning" : "ok";
}

/* All but its header. */
static char *read_table(const char *name)
{
	return arena_printf(test_arena(), "%s", strchr(read_file(shared_path(name)), '\n') + 1);
}

static bool next_row(char **table, char **cells, size_t count)
{
	char *row = strtok_r(*table, "\n", table);

	for (size_t i = 0; i < count; i++) {
		if (!row)
			return false;
		cells[i] = strsep(&row, "\t");
	}
	return true;
}

Test(falco, the_official_files_load_together_and_match)
{
	struct loaded *loaded = with_official(ARRAY_SIZE(official));
	const char *read = "evt.type=openat;evt.is_open_read=true;fd.typechar=f;fd.num=3";
	const struct rule *rule = NULL;

	cr_assert_str_eq(finish(loaded), "ok", "%s", findings(loaded));
	cr_assert_eq(loaded->set.rules.count, 93);
	VEC_EACH(each, &loaded->set.rules)
		if (strcmp(each->name, "Read sensitive file untrusted") == 0)
			rule = each;
	cr_assert_eq(judge(rule, textf("%s;proc.name=cat;fd.name=/etc/shadow", read)), TRUTH_TRUE);
	cr_assert_eq(judge(rule, textf("%s;proc.name=cat;fd.name=/etc/hostname", read)), TRUTH_FALSE);
	cr_assert_eq(judge(rule, textf("%s;proc.name=passwd;fd.name=/etc/shadow", read)), TRUTH_FALSE);
}

Test(falco, the_load_cases_get_its_verdicts)
{
	char *table = read_table("rules/load-cases/EXPECTED.tsv");
	size_t rows = 0;

	for (char *cells[3]; next_row(&table, cells, ARRAY_SIZE(cells)); rows++) {
		struct loaded *loaded = new_loaded();
		/* Falco warns of `action`, which it does not know. */
		const bool ours = strcmp(cells[2], "action") == 0;
		const char *verdict =
			strcmp(cells[0], "08-priority-unknown.yaml") == 0 ? "warning" : cells[1];

		for (char *rest = cells[0], *name; (name = strtok_r(rest, " ", &rest));)
			add(loaded, "load-cases", name);
		cr_expect_str_eq(finish(loaded), ours ? "ok" : verdict, "%s: %s", cells[0], findings(loaded));
		if (!ours && strcmp(cells[2], "-") != 0)
			assert_has(findings(loaded), cells[2]);
	}
	cr_assert_geq(rows, 53);
}

Test(falco, other_peoples_files_get_its_verdicts)
{
	static const char *const warnings[][2] = {
		{ "deprecated item", " DEPRECATED_ITEM " }, { "no event type", " NO_EVTTYPE " },
		{ "another source", " UNKNOWN_SOURCE " },   { "unused list", " UNUSED_LIST " },
		{ "unused macro", " UNUSED_MACRO " },
	};
	char *table = read_table("rules/third-party/SOURCES.tsv");
	size_t rows = 0;

	for (char *cells[8]; next_row(&table, cells, ARRAY_SIZE(cells)); rows++) {
		struct loaded *loaded = with_official(strstr(cells[5], "three") ? 3 : cells[5][0] == 'y');
		const char *why = cells[7];

		add(loaded, "third-party", cells[0]);

		const char *verdict = finish(loaded);

		if (strcmp(cells[0], "custom-in-action.yaml") == 0) {
			assert_warning(loaded, "write k8s.pod.label[role]");
			continue;
		}
		/* Its exceptions are understood, but most are for rules that the official file lacks. */
		if (strcmp(cells[0], "tuning-overrides.yaml") == 0) {
			assert_error(loaded, "add 'override: {exceptions: append}'");
			cr_expect_eq(count_in(findings(loaded), "no earlier rule"),
				     loaded->diagnostics.errors);
			continue;
		}
		cr_expect_str_eq(cells[6], "loads");
		cr_expect_str_eq(verdict, why[0] == 'w' ? "warning" : "ok", "%s", findings(loaded));
		for (size_t i = 0; i < ARRAY_SIZE(warnings); i++)
			cr_expect_eq(!strstr(why, warnings[i][0]), !strstr(findings(loaded), warnings[i][1]),
				     "%s: %s", cells[0], warnings[i][0]);
	}
	cr_assert_geq(rows, 13);
}

/* The text has lost its indentation. */
static const char *tutorial_rules(void)
{
	const char *start = strstr(read_file(shared_path("background/004_eb30377939fff112.txt")),
				   "- rule: Agent Sandbox Shell Execution");

	cr_assert_not_null(start);
	return textf("%.*s", (int)(strstr(start, "These Falco rules provide") - start), start);
}

static const char *indented(const char *text)
{
	AUTO(buf_free) struct buf out = { 0 };
	char *rest = arena_printf(test_arena(), "%s", text);

	for (const char *line; (line = strtok_r(rest, "\n", &rest));) {
		const int depth = starts_with_key(str_of(line)) ? 2 : 4;

		buf_printf(&out, "%*s%s\n", line[0] == '-' ? 0 : depth, "", line);
	}
	return textf("%s", buf_str(&out).data);
}

static struct loaded *after_official(const char *text)
{
	struct loaded *loaded = with_official(1);

	loaded->err = ruleset_add_text(&loaded->set, "agent.yaml", str_of(text), &loaded->diagnostics);
	if (!loaded->err)
		loaded->err = ruleset_finish(&loaded->set, &loaded->diagnostics);
	return loaded;
}

Test(falco, a_tutorials_rules_load_once_each_message_is_followed)
{
	const char *mistake = "fd.sip in (allowed_agent_ips)";
	const char *text = indented(tutorial_rules());
	const char *at = strstr(text, mistake);

	assert_error(LOAD(tutorial_rules()), "indent each key of an item by two spaces");
	assert_error(LOAD(text), "falco_rules.yaml defines it, so load that file first");
	assert_error(after_official(text), "write just 'allowed_agent_ips' in place of this whole test");

	const struct loaded *mended = after_official(
		textf("%.*sallowed_agent_ips%s", (int)(at - text), text, at + strlen(mistake)));

	assert_warning(mended, "write container.label[app]");
	assert_warning(mended, "'priority: Error'");
	cr_assert_eq(mended->set.rules.count, after_official("")->set.rules.count + 4);
}
