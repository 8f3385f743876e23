#include "policy/links.h"

#include "compile/walk.h"

#include <sys/stat.h>

struct search {
	struct arena arena;
	struct diagnostics *diagnostics;
	const struct rule *rule;
	enum event_kind kind;
	enum text_source source;
	struct table said;
};

/* The path with links, dots and doubled slashes resolved as far as it exists. */
static const char *resolved(struct str path, size_t known, struct arena *arena)
{
	for (;;) {
		AUTO(free_text)
		char *real = realpath(known ? arena_str(arena, str_slice(path, 0, known)).data : "/", NULL);
		const char *rest = path.data + known;

		if (real)
			return arena_printf(arena, "%s%s", strcmp(real, "/") == 0 && *rest ? "" : real, rest);
		if (!known)
			return path.data;
		do
			known--;
		while (known > 0 && path.data[known] != '/');
	}
}

/* The leading part of a constant that is plain text. */
static struct str plain_start(struct str text, enum op op)
{
	if (op == OP_REGEX && str_starts(text, str_of("^")))
		text = str_slice(text, 1, text.len);
	if (op == OP_REGEX)
		return str_slice(text, 0, strcspn(text.data, ".*+?{[(|$\\"));
	if (op == OP_GLOB || op == OP_IGLOB || op == OP_PMATCH)
		return str_slice(text, 0, strcspn(text.data, "*?[\\"));
	return text;
}

static struct value path_value(const void *path, const struct field_ref *field, struct arena *arena)
{
	struct value *value = NEW(arena, struct value);

	*value = (struct value){ .presence = VALUE_PRESENT, .text = str_of(path) };
	return field_spread(field) == SPREAD_NONE
		       ? *value
		       : (struct value){ .presence = VALUE_PRESENT, .items = value, .count = 1 };
}

/* Whether the test takes the real path as it does the typed one, or has a constant for it. */
static bool covers(struct search *search, const struct test *test, const char *typed, const char *real)
{
	VEC_EACH(constant, &test->constants)
		if (str_is(constant->value.text, real) ||
		    (test->op == OP_STARTSWITH &&
		     str_is(constant->value.text, arena_printf(&search->arena, "%s/", real))))
			return true;

	const enum truth named = test->op == OP_NE ? TRUTH_FALSE : TRUTH_TRUE;

	return strcmp(typed, real) == 0 ||
	       interpret_test(test, &(struct event_view){ path_value, real }, &search->arena) == named;
}

static bool is_script(const char *path)
{
	AUTO(buf_free) struct buf start = { 0 };
	struct stat status;

	if (stat(path, &status) == 0 && S_ISREG(status.st_mode))
		buf_add_file(&start, path, 2);
	return str_is(buf_str(&start), "#!");
}

static const char *complaint(struct search *search, const struct test *test, struct str text)
{
	const struct str plain = plain_start(text, test->op);
	const struct str path = { plain.data, text.len - (size_t)(plain.data - text.data) };
	const bool is_whole =
		test->op == OP_EQ || test->op == OP_NE || test->op == OP_IN || test->op == OP_INTERSECTS;
	const bool is_part = test->op == OP_CONTAINS || test->op == OP_ICONTAINS || test->op == OP_ENDSWITH;
	size_t known = plain.len;

	if (!is_part && (path.data[0] == '~' || (path.data[0] == '$' && test->op != OP_REGEX)))
		return "is not expanded; write the whole path";
	if (path.data[0] != '/') {
		const bool is_anchored =
			(is_whole || test->op == OP_STARTSWITH) && test->left->kind == OPERAND_FIELD;

		return is_anchored && path.len && !strpbrk(path.data, ":@") ? "is not a whole path, from /"
									    : NULL;
	}
	if (str_starts(path, str_of("/proc/self")) || str_starts(path, str_of("/proc/thread-self")))
		return "leads to a folder for each process; use glob with /proc/*/";
	if (str_starts(path, str_of("/dev/std")) || str_starts(path, str_of("/dev/fd/")))
		return "leads to whatever the process has open there";
	if (search->source == TEXT_EXEPATH && is_whole && is_script(path.data))
		return "is a script, which runs as its interpreter; test proc.name or proc.cmdline";
	if (plain.len < path.len)
		while (path.data[known] != '/')
			known--;
	else if ((!is_whole || search->source == TEXT_CWD) && path.data[known - 1] == '/')
		known--;

	const char *real = resolved(path, known, &search->arena);

	return covers(search, test, path.data, real)
		       ? NULL
		       : arena_printf(&search->arena, "is really '%s' here; name that too", real);
}

static void check_test(const struct test *test, bool wanted, void *context)
{
	struct search *search = context;
	const struct operand *subject = test->left;

	(void)wanted;
	while (subject->kind == OPERAND_TOLOWER || subject->kind == OPERAND_TOUPPER)
		subject = subject->args.items[0];
	if (subject->kind != OPERAND_FIELD || (test->op >= OP_LT && test->op <= OP_GE))
		return;

	const struct supply supply = supply_of(&subject->field, search->kind);

	if (!supplies_real_path(&supply, search->kind))
		return;
	search->source = supply.source;
	VEC_EACH(constant, &test->constants) {
		const struct str path = constant->value.text;
		const char *key =
			arena_printf(&search->arena, "%s\n%d%s", search->rule->name, test->op, path.data);
		void **said = table_slot(&search->arena, &search->said, str_of(key));
		const char *problem = *said ? NULL : complaint(search, test, path);

		*said = search;
		if (problem)
			diagnose(search->diagnostics, CODE_WEAK_RULE, &search->rule->where,
				 "rule '%s' is judged on real paths, and '%s' %s", search->rule->name,
				 path.data, problem);
	}
}

void warn_of_links(const struct policy *policy, struct diagnostics *diagnostics)
{
	struct search search = { .diagnostics = diagnostics };

	VEC_EACH(plan, &policy->plans) {
		search.rule = plan->rule;
		VEC_EACH(kind, &plan->kinds) {
			search.kind = *kind;
			if (plan->rule->enabled && plan_enforces(plan, *kind))
				each_test(plan->conditions[*kind], check_test, &search);
		}
	}
	arena_free(&search.arena);
}
