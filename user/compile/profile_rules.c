#include "compile/profile_rules.h"

#include "compile/git_paths.h"
#include "compile/path_entries.h"
#include "event/calls.h"
#include "lang/permits.h"

#include <errno.h>

#define OPENS "evt.type in (open, openat, openat2, open_by_handle_at, creat)"
#define EXECS "evt.type in (execve, execveat)"
#define OWNS "chmod, fchmod, fchmodat, fchmodat2, chown, lchown, fchown, fchownat"
#define CHANGES_BUT_RMDIR "unlink, mkdir, mkdirat, " OWNS
#define CHANGES "rmdir, unlinkat, " CHANGES_BUT_RMDIR
#define UNLINKS_FILE "evt.type = unlinkat and not evt.arg.flags contains AT_REMOVEDIR"
/* Hooks take these for writes. */
#define PLANTS "mknod, mknodat, truncate"
#define NAMES "rename, renameat, renameat2, link, linkat, symlink, symlinkat"

/*
 * In these, `FIELD = @` is the test of a path against the list. `@@` leaves out the entries that are only a
 * name: git tries to remove each folder above a file that it deletes, .git too, and only an empty one would
 * go.
 */
#define READ OPENS " and evt.is_open_read = true and fd.name = @"
#define WRITE OPENS " and evt.is_open_write = true and fd.name = @"
#define CHANGE                                                                               \
	"(evt.type in (" CHANGES_BUT_RMDIR ") or " UNLINKS_FILE ") and fs.path.name = @ or " \
	"evt.type in (rmdir, unlinkat) and fs.path.name = @@"
#define OWN "evt.type in (" OWNS ") and fs.path.name = @"
#define RUN EXECS " and proc.exepath = @"
#define PLANT                                                                  \
	"evt.type in (" PLANTS ") and fs.path.name = @ or evt.type in (" NAMES \
	") and fs.path.source = @ or "                                         \
	"evt.type in (rename, renameat, renameat2) and fs.path.target = @"
#define OR " or "

#define ANY_CHANGE { WRITE OR CHANGE, WRITE OR CHANGE OR PLANT, WRITE OR CHANGE OR PLANT }
#define ANY_USE OPENS " and fd.name = @" OR RUN OR CHANGE

/* From the most telling down, since only the first that matches alerts. */
static const struct guard_of_list {
	enum path_list_kind list;
	bool spares_git; /* it holds what the narrow permits took out of the list */
	const char *conditions[PROFILE_MEANS];
} guards[] = {
	{ PATHS_DENY, false, { ANY_USE, ANY_USE OR PLANT, ANY_USE OR PLANT } },
	{ PATHS_PROTECTED, false, ANY_CHANGE },
	{ PATHS_PROTECTED, true, ANY_CHANGE },
	{ PATHS_READ_ONLY, false, ANY_CHANGE },
	{ PATHS_WRITE, false, { WRITE OR CHANGE, WRITE OR CHANGE OR PLANT, OWN } },
	{ PATHS_EXEC_DENY, false, { RUN, RUN, RUN } },
	{ PATHS_EXEC_ALLOW, false, { RUN, RUN, RUN } }, /* Landlock lets a loader and a memfd run */
	{ PATHS_READ, false, { READ OR RUN, READ OR RUN, NULL } },
};

#define FENCE_REFUSALS                                                                            \
	"(" OPENS OR EXECS OR "evt.type in (" CHANGES ", " PLANTS ", " NAMES ")) and evt.res in " \
	"(EACCES, EPERM, EROFS, EBUSY, EXDEV)"

static bool is_in_force(const struct profile *profile, const struct guard_of_list *guard)
{
	const enum path_list_kind list = guard->list;

	if (guard->spares_git)
		return opens_only_to_git(profile);
	return path_list_allows(list) ? profile->paths[list].confines
				      : profile->paths[list].entries.count > 0;
}

/* The tests that together say whether a path is in some lists. They lack their left side. */
struct membership {
	struct test exact, below, patterns;
};

static struct constant constant_of(const char *text, const struct pattern *pattern)
{
	return (struct constant){ .value = { .presence = VALUE_PRESENT, .text = str_of(text) },
				  .regex = pattern };
}

static int compare_constants(const void *a, const void *b)
{
	return strcmp(((const struct constant *)a)->value.text.data,
		      ((const struct constant *)b)->value.text.data);
}

/*
 * A list that refuses is written with plain operators where it can be, so that its files are followed to
 * links that exist already. One that allows may be long, and gets one pattern an entry, sorted so that
 * neighbours share states.
 */
static void add_list(struct arena *arena, struct membership *membership, const struct path_list *list,
		     bool refuses)
{
	VEC_EACH(entry, &list->entries) {
		if (!refuses || entry->is_glob) {
			VEC_PUSH(arena, &membership->patterns.constants,
				 constant_of(arena_printf(arena, "%s%s", entry->path,
							  entry->is_file   ? ""
							  : entry->is_glob ? "/"
									   : "//"),
					     path_entry_pattern(entry, arena)));
			continue;
		}
		VEC_PUSH(arena, &membership->exact.constants, constant_of(entry->path, NULL));
		VEC_PUSH(arena, &membership->below.constants,
			 constant_of(arena_printf(arena, "%s%s", entry->path, entry->path[1] ? "/" : ""),
				     NULL));
	}
	if (membership->patterns.constants.count > 1)
		qsort(membership->patterns.constants.items, membership->patterns.constants.count,
		      sizeof(struct constant), compare_constants);
}

static void add_test(struct arena *arena, struct expr *any, struct test test, enum op op,
		     const struct operand *path)
{
	test.left = path;
	test.op = op;
	if (test.constants.count)
		VEC_PUSH(arena, &any->children,
			 arena_copy(arena, &(struct expr){ .kind = EXPR_TEST, .test = test },
				    sizeof(struct expr)));
}

static const struct expr *is_member(struct arena *arena, const struct membership *membership,
				    const struct operand *path)
{
	struct expr *any = NEW(arena, struct expr);

	any->kind = EXPR_OR;
	add_test(arena, any, membership->exact, OP_IN, path);
	add_test(arena, any, membership->below, OP_STARTSWITH, path);
	add_test(arena, any, membership->patterns, OP_REGEX, path);
	return any;
}

/* The paths that a rule refuses: those in one set, but not in another. */
struct scope {
	struct membership refused, spared;
	struct membership trees;	 /* `refused`, less the entries that are only a name */
	struct membership holes, mended; /* the first is spared too, except where the second has the path */
	bool refuses_pathless;
};

static const struct path_list *without(struct arena *arena, const struct path_list *list,
				       bool (*is_left_out)(const struct path_entry *))
{
	struct path_list *rest = NEW(arena, struct path_list);

	VEC_EACH(entry, &list->entries)
		if (!is_left_out(entry))
			VEC_PUSH(arena, &rest->entries, *entry);
	return rest;
}

static bool is_only_name(const struct path_entry *entry)
{
	return entry->is_file;
}

static bool is_whole_exception(const struct path_entry *entry)
{
	return !exception_omits_git(entry);
}

static void add_exceptions(struct arena *arena, struct scope *scope, const struct path_list *exceptions)
{
	struct path_list git = { 0 };

	VEC_PUSH(arena, &git.entries, git_folders);
	add_list(arena, &scope->mended, &git, false);
	add_list(arena, &scope->spared, without(arena, exceptions, exception_omits_git), false);
	add_list(arena, &scope->holes, without(arena, exceptions, is_whole_exception), false);
}

static bool has_holes(const struct path_entry *entry)
{
	return entry->holes.count;
}

/* An entry's hole is none in the other entries. */
static void add_holes(struct arena *arena, struct scope *scope, const struct path_list *denied)
{
	struct path_list holes = { 0 };

	VEC_EACH(entry, &denied->entries)
		VEC_EACH(hole, &entry->holes)
			VEC_PUSH(arena, &holes.entries, (struct path_entry){ .path = *hole });
	add_list(arena, &scope->holes, &holes, false);
	if (holes.entries.count)
		add_list(arena, &scope->mended, without(arena, denied, has_holes), true);
}

static struct scope scope_of(const struct profile *profile, const struct guard_of_list *guard,
			     enum profile_means means, struct arena *arena)
{
	const enum path_list_kind list = guard->list;
	struct scope scope = { .refuses_pathless = list == PATHS_EXEC_ALLOW };

	if (!path_list_allows(list)) {
		const struct path_list *held = guard->spares_git ? &profile->opened : &profile->paths[list];

		if (means != PROFILE_BY_HOOKS)
			held = without(arena, held, is_git_lock_entry);
		add_list(arena, &scope.refused, held, true);
		add_list(arena, &scope.trees, without(arena, held, is_only_name), true);
		if (list == PATHS_DENY)
			add_holes(arena, &scope, held);
		if (list == PATHS_PROTECTED)
			add_exceptions(arena, &scope, &profile->paths[PATHS_UNPROTECTED]);
		return scope;
	}
	/* A pipe or a memfd has no path, and no list could name it. */
	VEC_PUSH(arena, &scope.refused.below.constants, constant_of(scope.refuses_pathless ? "" : "/", NULL));
	scope.trees = scope.refused;
	add_list(arena, &scope.spared, &profile->paths[list], false);
	if (list == PATHS_READ) {
		add_list(arena, &scope.spared, &profile->paths[PATHS_WRITE], false);
		add_list(arena, &scope.spared, &profile->paths[PATHS_READ_ONLY], false);
	}
	return scope;
}

static const struct expr *is_no_member(struct arena *arena, const struct membership *membership,
				       const struct operand *path)
{
	struct expr *negation = NEW(arena, struct expr);

	negation->kind = EXPR_NOT;
	VEC_PUSH(arena, &negation->children, is_member(arena, membership, path));
	return negation;
}

static const struct expr *with_scope(struct arena *arena, const struct expr *expr, const struct scope *scope)
{
	struct expr *copy = NEW(arena, struct expr);

	if (expr->kind != EXPR_TEST) {
		copy->kind = expr->kind;
		VEC_EACH(child, &expr->children)
			VEC_PUSH(arena, &copy->children, with_scope(arena, *child, scope));
		return copy;
	}
	if (expr->test.constants.count != 1 ||
	    !str_starts(expr->test.constants.items[0].value.text, str_of("@")))
		return expr;

	const struct membership *refused =
		str_is(expr->test.constants.items[0].value.text, "@@") ? &scope->trees : &scope->refused;

	copy->kind = EXPR_AND;
	VEC_PUSH(arena, &copy->children, is_member(arena, refused, expr->test.left));
	VEC_PUSH(arena, &copy->children, is_no_member(arena, &scope->spared, expr->test.left));
	if (scope->holes.patterns.constants.count) {
		struct expr *either = NEW(arena, struct expr);

		either->kind = EXPR_OR;
		VEC_PUSH(arena, &either->children, is_no_member(arena, &scope->holes, expr->test.left));
		VEC_PUSH(arena, &either->children, is_member(arena, &scope->mended, expr->test.left));
		VEC_PUSH(arena, &copy->children, either);
	}
	return copy;
}

static void add_rule(struct buf *text, const char *name, const char *action, const char *condition)
{
	buf_printf(text,
		   "- {rule: %s, desc: d, output: o, priority: WARNING, action: %s, condition: \"%s\"}\n",
		   name, action, condition);
}

static void add_rule_sparing_git(struct buf *text, const char *condition)
{
	static const char *const programs[] = { GIT_PROGRAMS };
	AUTO(buf_free) struct buf narrowed = { 0 };

	buf_printf(&narrowed, "(%s) and not proc.exepath in ", condition);
	for (size_t i = 0; i < ARRAY_SIZE(programs); i++)
		buf_printf(&narrowed, "%s%s", i ? ", " : "(", programs[i]);
	buf_add_char(&narrowed, ')');
	add_rule(text, "files.protected but for git", "deny", buf_str(&narrowed).data);
}

/* seccomp refuses them, so this only reports. */
static void add_denied_calls(struct buf *text, const named_entries *calls)
{
	AUTO(buf_free) struct buf condition = { 0 };
	enum event_kind kind;

	VEC_EACH(call, calls)
		if (call_kind(call->name, &kind))
			buf_printf(&condition, "%sevt.type = %s", condition.len ? OR : "", call->name);
	if (condition.len)
		add_rule(text, "syscalls.deny", "alert", buf_str(&condition).data);
}

/* Where no list says what may be written, these are the places that anyone may. */
static struct scope writable_places(const struct profile *profile, struct arena *arena)
{
	const char *const usual[] = { "/tmp", "/var/tmp", "/dev/shm", profile->workspace };
	struct path_list places = { 0 };
	struct scope scope = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(usual); i++)
		if (usual[i] && strcmp(usual[i], "/") != 0)
			VEC_PUSH(arena, &places.entries, (struct path_entry){ .path = usual[i] });
	add_list(arena, &scope.refused,
		 profile->paths[PATHS_WRITE].confines ? &profile->paths[PATHS_WRITE] : &places, false);
	return scope;
}

int profile_rules_compile(struct profile_rules *rules, const struct profile *profile,
			  enum profile_means means, struct diagnostics *diagnostics)
{
	AUTO(diagnostics_free) struct diagnostics own = { 0 };
	AUTO(buf_free) struct buf text = { 0 };
	const struct guard_of_list *held[ARRAY_SIZE(guards)];
	size_t count = 0;
	bool has_lists = false;

	rules->means = means;
	for (const struct guard_of_list *guard = guards; guard < guards + ARRAY_SIZE(guards); guard++) {
		has_lists |= is_in_force(profile, guard);
		if (!is_in_force(profile, guard) || !guard->conditions[means])
			continue;
		held[count] = guard;
		rules->lists[count++] = guard->list;
		if (guard->spares_git)
			add_rule_sparing_git(&text, guard->conditions[means]);
		else
			add_rule(&text, path_list_key(guard->list), "deny", guard->conditions[means]);
	}

	const bool has_level_rule = rules->holds_levels || profile->paths[PATHS_WRITE].confines;

	if (has_level_rule)
		add_rule(&text, LEVEL_RULE, "deny", RUN);
	if (has_lists && means == PROFILE_BY_FENCE)
		add_rule(&text, "fence", "alert", FENCE_REFUSALS);
	add_denied_calls(&text, &profile->privileges.denied_calls);
	if (!text.len)
		return 0;
	if (ruleset_add_text(&rules->set, "profile", buf_str(&text), &own) == 0 &&
	    ruleset_finish(&rules->set, &own) == 0) {
		for (size_t i = 0; i < count; i++) {
			struct rule *rule = &rules->set.rules.items[i];
			const struct scope scope = scope_of(profile, held[i], means, &rules->set.arena);

			rule->condition = with_scope(&rules->set.arena, rule->condition, &scope);
		}
		if (has_level_rule) {
			struct rule *rule = &rules->set.rules.items[count];
			const struct scope scope = writable_places(profile, &rules->set.arena);

			rule->condition = with_scope(&rules->set.arena, rule->condition, &scope);
			rule->response.least_level = LEVEL_RESTRICTED;
		}
		rules->policy.shares_paths = true;
		policy_compile(&rules->policy, &rules->set, &own);
	}
	VEC_EACH(diagnostic, &own.list)
		if (diagnostic->severity == SEVERITY_ERROR)
			diagnose(diagnostics, CODE_ERR_LIMIT,
				 &(struct location){ .file = profile->files.count ? profile->files.items[0]
										  : NULL },
				 "cannot compile the profile's paths: %s", diagnostic->message);
	return own.errors ? -EINVAL : 0;
}

void profile_rules_free(struct profile_rules *rules)
{
	policy_free(&rules->policy);
	ruleset_free(&rules->set);
}
