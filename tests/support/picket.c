#include "support/picket.h"

#include "support/lane.h"
#include "support/scratch.h"

#include <criterion/criterion.h>

static const char *fresh_path(const char *stem, const char *extension)
{
	static unsigned int made;

	return test_path(textf("%s-%u.%s", stem, ++made, extension));
}

const char *const *picket_words(struct invocation how, const char *alerts)
{
	cr_assert(how.argv, "this needs .argv");

	VEC(const char *) words = { 0 };
	const char *rules = how.rules ? write_file(fresh_path("rules", "yaml"), how.rules) : NULL;
	const char *const *const parts[] = {
		ARGS(picket_path(), "run", "--profile", how.profile ? how.profile : "none", "--backend",
		     test_backend()),
		rules ? ARGS("-r", rules) : NULL,
		alerts ? ARGS("--alerts", alerts) : NULL,
		how.options,
		ARGS("--"),
		how.argv,
	};

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		for (const char *const *word = parts[i]; word && *word; word++)
			VEC_PUSH(test_arena(), &words, *word);
	}
	VEC_PUSH(test_arena(), &words, NULL);
	return words.items;
}

struct child *picket_start(struct invocation how)
{
	const char *alerts = fresh_path("alerts", "json");

	how.argv = picket_words(how, alerts);
	how.rules = NULL;
	how.profile = NULL;
	how.options = NULL;

	struct child *child = child_start(how);

	child->alerts = alerts;
	return child;
}

/* In single quotes, with each one inside written as `quote`. */
static const char *quoted(const char *text, const char *quote)
{
	AUTO(buf_free) struct buf inside = { 0 };

	for (; *text; text++) {
		if (*text == '\'')
			buf_add_text(&inside, quote);
		else
			buf_add_char(&inside, *text);
	}
	return textf("'%s'", buf_str(&inside).data);
}

const char *shell_line(const char *const *words)
{
	const char *line = "";

	for (; *words; words++)
		line = textf("%s%s%s", line, *line ? " " : "", quoted(*words, "'\\''"));
	return line;
}

const char *rule_text(const char *name, const char *condition, const char *action)
{
	return textf("- rule: %s\n"
		     "  desc: A rule of a test\n"
		     "  condition: %s\n"
		     "  output: %s\n"
		     "  priority: WARNING\n"
		     "  action: %s\n",
		     quoted(name, "''"), quoted(condition, "''"),
		     quoted(textf("%s (file=%%fd.name command=%%proc.cmdline)", name), "''"), action);
}

const char *deny_open_rule(const char *name, const char *path)
{
	return rule_text(name, textf("evt.type in (open, openat, openat2) and fd.name = \"%s\"", path),
			 "deny");
}
