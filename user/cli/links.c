#include "cli/links.h"

#include "compile/walk.h"

struct search {
	struct arena arena;
	struct diagnostics *diagnostics;
	const struct rule *rule;
	enum event_kind kind;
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
		while (--known > 0 && path.data[known] != '/')
			continue;
	}
}

/* The length of the leading part that is whole names, without wildcards. */
static size_t plain_part(struct str path, enum op op, bool keeps_slash)
{
	const bool wild = op == OP_GLOB || op == OP_IGLOB || op == OP_PMATCH;
	size_t len = wild ? strcspn(path.data, "*?[\\") : path.len;

	if (len < path.len)
		while (path.data[len] != '/')
			len--;
	else if (keeps_slash && path.data[len - 1] == '/')
		len--;
	return len;
}

static bool names_too(const struct test *test, const char *path)
{
	VEC_EACH(constant, &test->constants)
		if (str_is(constant->value.text, path))
			return true;
	return false;
}

static const char *complaint(struct search *search, const struct test *test, struct str path, bool is_cwd)
{
	if (path.len && (path.data[0] == '~' || path.data[0] == '$'))
		return "is not expanded; write the whole path";
	if (!path.len || path.data[0] != '/') {
		const bool is_pattern = test->op == OP_GLOB || test->op == OP_IGLOB || test->op == OP_PMATCH;

		return is_pattern || !path.len || strchr(path.data, ':') ? NULL
									 : "is not a whole path, from /";
	}
	if (str_starts(path, str_of("/proc/self")) || str_starts(path, str_of("/proc/thread-self")))
		return "leads to a folder for each process; use glob with /proc/*/";

	const bool keeps_slash = is_cwd || test->op == OP_STARTSWITH || test->op == OP_PMATCH;
	const char *real = resolved(path, plain_part(path, test->op, keeps_slash), &search->arena);

	return names_too(test, real)
		       ? NULL
		       : arena_printf(&search->arena, "is really '%s' here; name that too", real);
}

static void check_test(const struct test *test, bool wanted, void *context)
{
	struct search *search = context;

	if (test->left->kind != OPERAND_FIELD || wanted == (test->op == OP_NE))
		return;
	if (test->op != OP_EQ && test->op != OP_NE && test->op != OP_IN && test->op != OP_INTERSECTS &&
	    test->op != OP_STARTSWITH && test->op != OP_PMATCH && test->op != OP_GLOB && test->op != OP_IGLOB)
		return;

	const struct supply supply = supply_of(&test->left->field, search->kind);

	if (!supplies_real_path(&supply, search->kind))
		return;
	VEC_EACH(constant, &test->constants) {
		const struct str path = constant->value.text;
		const char *key = arena_printf(&search->arena, "%s\n%s", search->rule->name, path.data);
		void **said = table_slot(&search->arena, &search->said, str_of(key));
		const char *problem = *said ? NULL : complaint(search, test, path, supply.source == TEXT_CWD);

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
		for (search.kind = 0; search.kind < EVENT_COUNT; search.kind++)
			if (plan->rule->enabled && plan_enforces(plan, search.kind))
				each_test(plan->conditions[search.kind], check_test, &search);
	}
	arena_free(&search.arena);
}
