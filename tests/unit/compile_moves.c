/* A link or rename that the evaluator lets pass makes no file easier to read. */
#include "unit/compile_support.h"

#include "support/lane.h"

#define READS "evt.type = openat and evt.is_open_read = true and "
#define WRITES "evt.type = openat and evt.is_open_write = true and "

static void stage_text(struct scratch *s, enum text_source source, const char *text, bool cut)
{
	const uint32_t at = source * (WORK_AT / EVENT_TEXTS);

	s->texts[source] = (struct item){ .held = text ? HELD_PRESENT : HELD_MISSING, .at = at, .cut = cut };
	if (!text)
		return;
	s->texts[source].len = (uint32_t)strlen(text);
	memcpy(s->text + at, text, strlen(text));
}

static void stage_name(struct scratch *s, const enum text_source *sources, const char *path, enum reach reach)
{
	const char *slash = strrchr(path, '/');
	const char *below = textf("%s/", path);
	const char *folder = reach == REACH_FILE ? textf("%.*s", (int)MAX(slash - path, 1), path) : path;

	stage_text(s, sources[0], reach >= REACH_CHILDREN ? below : path, reach >= REACH_CHILDREN);
	stage_text(s, sources[1], reach == REACH_DESCENDANTS ? below : folder, reach == REACH_DESCENDANTS);
	stage_text(s, sources[2], reach == REACH_FILE ? slash + 1 : NULL, false);
}

/* The mover is `cat`. */
static bool objects(const struct compiled *compiled, enum move move, enum reach reach, const char *old,
		    const char *new)
{
	struct scratch *s = &compiled->stage->scratch;

	cr_assert_eq(compiled->err, 0, "%s", findings(compiled->loaded));
	stage_event(compiled->stage, plain_event(compiled, EVENT_OPEN), NULL);
	stage_name(s, (enum text_source[]){ TEXT_FD_NAME, TEXT_DIRECTORY, TEXT_FILENAME }, old, reach);
	stage_name(s, (enum text_source[]){ TEXT_NEW_NAME, TEXT_NEW_DIRECTORY, TEXT_NEW_FILENAME }, new,
		   reach);
	s->stage = (uint8_t)(STAGE_MOVE + move);
	evaluate_on_host(compiled->stage);
	s->stage = STAGE_WHOLE;
	return s->verdict != VERDICT_ALLOW;
}

static bool objects_to_folder(const struct compiled *compiled, const char *old, const char *new)
{
	return objects(compiled, MOVE_BELOW, REACH_CHILDREN, old, new) ||
	       objects(compiled, MOVE_BELOW, REACH_DESCENDANTS, old, new);
}

Test(moves, of_files_count_where_the_rule_applies)
{
	static const struct {
		const char *condition;
		const char *old, *new;
		enum move move;
		bool objects;
	} cases[] = {
		{ READS "fd.name = /a/key", "/a/key", "/a/other", MOVE_USE, true },
		{ READS "fd.name = /a/key", "/a/other", "/a/key", MOVE_USE, false },
		{ READS "fd.name = /a/key and proc.name != cat", "/a/key", "/b", MOVE_USE, true },
		{ READS "fd.name = /a/key and container.id = host", "/a/key", "/b", MOVE_USE, false },
		{ READS "(fd.name = /a or fd.filename = b)", "/a", "/x/b", MOVE_USE, false },
		{ READS "fd.directory = /a and not fd.name endswith .tmp", "/a/x", "/a/x.tmp", MOVE_USE,
		  true },
		{ READS "fd.directory = /a and not fd.name endswith .tmp", "/b/x", "/b/x.tmp", MOVE_USE,
		  false },
		{ READS "not fd.name startswith /work/", "/work/a", "/work/b", MOVE_USE, false },
		{ READS "not fd.name startswith /work/", "/etc/a", "/work/a", MOVE_USE, true },
		{ WRITES "fd.name = /a", "/a", "/b", MOVE_USE, false },
		{ WRITES "fd.name = /a", "/a", "/b", MOVE_CHANGE, true },
		{ WRITES "fd.name = /a and proc.name != cat", "/a", "/b", MOVE_CHANGE, false },
		{ WRITES "fd.name = /a and proc.name != cat", "/a", "/b", MOVE_LINK, true },
		{ "evt.type = execve and proc.exepath = /a", "/a", "/b", MOVE_LINK, true },
		{ "evt.type = execve and proc.pexepath = /a", "/a", "/b", MOVE_LINK, false },
		{ "evt.type = unlinkat and fs.path.name startswith /a/", "/a/x", "/b", MOVE_CHANGE, true },
		{ "evt.type = unlinkat and fs.path.name startswith /a/", "/a/x", "/b", MOVE_LINK, false },
		{ "evt.type = fchmod and fd.name = /a", "/a", "/b", MOVE_LINK, true },
		{ "evt.type = mkdir and evt.arg.path = /a", "/b", "/a", MOVE_SPECIAL, true },
		{ "evt.type = connect and fd.name = /a", "/a", "/b", MOVE_SPECIAL, true },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		cr_expect_eq(objects(compile_rule(cases[i].condition, "deny"), cases[i].move, REACH_FILE,
				     cases[i].old, cases[i].new),
			     cases[i].objects, "%s: %s to %s", cases[i].condition, cases[i].old,
			     cases[i].new);
}

Test(moves, of_folders_count_for_all_that_may_lie_in_them)
{
	static const struct {
		const char *condition;
		const char *old, *new;
		bool objects;
	} cases[] = {
		{ READS "fd.name = /a/b/key", "/a", "/x", true },
		{ READS "fd.name = /a/b/key", "/a/c", "/x", false },
		{ READS "fd.name = /a/b/key", "/x", "/a", false },
		{ READS "fd.name endswith .pem", "/a", "/x", false },
		{ READS "fd.name contains /.ssh/", "/a", "/x", false },
		{ READS "fd.name contains /.ssh/", "/a/.ssh", "/a/x", true },
		{ READS "fd.name endswith /.aws/credentials", "/a/.aws", "/a/x", true },
		{ READS "tolower(fd.name) endswith .pem", "/a", "/x", false },
		{ READS "basename(fd.name) = key", "/a", "/x", false },
		{ READS "fd.directory = /a and fd.filename = key", "/a", "/x", true },
		{ READS "fd.directory = /a and fd.name endswith .pem", "/a", "/x", true },
		{ READS "fd.name glob \"/home/*/.netrc\"", "/home/u/a", "/home/u/b", false },
		{ WRITES "fd.name = /a/b/conf", "/x", "/a", true },
		{ WRITES "fd.name = /a/b/conf and proc.name != cat", "/x", "/a", false },
		{ "evt.type = rename and fs.path.source startswith /a/b/", "/a", "/x", true },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		cr_expect_eq(objects_to_folder(compile_rule(cases[i].condition, "deny"), cases[i].old,
					       cases[i].new),
			     cases[i].objects, "%s: %s to %s", cases[i].condition, cases[i].old,
			     cases[i].new);
}

static const char *random_path(struct dice *dice)
{
	static const char *const names[] = { "a", "b", "ab" };
	const char *path = "";

	for (size_t depth = roll(dice, 2) + 1; depth > 0; depth--)
		path = textf("%s/%s", path, PICK(dice, names));
	return path;
}

static const char *random_condition(struct dice *dice, size_t depth)
{
	static const char *const fields[] = { "fd.name", "fd.directory", "toupper(fd.name)" };
	static const char *const operators[] = { "=", "!=", "startswith", "endswith", "contains", "pmatch" };
	static const char *const others[] = { "proc.name = cat", "proc.name != sh", "fd.filename = a",
					      "basename(fd.name) startswith a", "len(fd.name) > 5" };

	if (depth && one_in(dice, 4))
		return textf("not (%s)", random_condition(dice, depth - 1));
	if (depth && !one_in(dice, 4))
		return textf("(%s %s %s)", random_condition(dice, depth - 1), one_in(dice, 2) ? "and" : "or",
			     random_condition(dice, depth - 1));
	if (one_in(dice, 4))
		return PICK(dice, others);
	if (one_in(dice, 6))
		return textf("fd.name glob \"%s*%s\"", random_path(dice), random_path(dice));

	const char *op = PICK(dice, operators);

	return textf(strcmp(op, "pmatch") == 0 ? "%s %s (%s)" : "%s %s %s", PICK(dice, fields), op,
		     random_path(dice));
}

static bool is_denied(const struct compiled *compiled, const char *caller, const char *path)
{
	struct event *event = open_event(compiled, path);

	set_text(&event->lineage[0].texts[TEXT_NAME], caller);
	return evaluated(compiled, event) != TRUTH_FALSE;
}

static void assert_no_easier(const struct compiled *compiled, const char *condition, const char *old,
			     const char *new)
{
	static const char *const callers[] = { "cat", "sh", "vi" };

	for (size_t i = 0; i < ARRAY_SIZE(callers); i++)
		if (is_denied(compiled, callers[i], old) && !is_denied(compiled, callers[i], new))
			cr_assert_fail("%s: %s can read %s as %s", condition, callers[i], old, new);
}

Test(moves, that_pass_make_nothing_easier_to_read)
{
	enum {
		MOVES_A_RULE = 10
	};
	struct dice dice = { 4 };
	const size_t rules = counted(1500);
	size_t passed = 0;

	for (size_t rule = 0; rule < rules; rule++) {
		const char *condition = textf(READS "%s", random_condition(&dice, 3));
		const struct compiled *compiled = compile_rule(condition, "deny");

		for (size_t move = 0; move < MOVES_A_RULE; move++) {
			const char *old = random_path(&dice);
			const char *new = random_path(&dice);

			if (!objects(compiled, MOVE_USE, REACH_FILE, old, new))
				assert_no_easier(compiled, condition, old, new);
			if (objects_to_folder(compiled, old, new))
				continue;
			passed++;
			for (size_t file = 0; file < 8; file++) {
				const char *rest = random_path(&dice);

				assert_no_easier(compiled, condition, textf("%s%s", old, rest),
						 textf("%s%s", new, rest));
			}
		}
		end_round();
	}
	cr_assert(passed > rules * MOVES_A_RULE / 3 && passed < rules * MOVES_A_RULE, "%zu passed", passed);
}
