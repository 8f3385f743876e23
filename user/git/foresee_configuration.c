/* The commands that write git's configuration, or make a repository. */
#include "compile/git_paths.h"
#include "git/forecast.h"

#include <ftw.h>
#include <stdio.h>

#define REMOTES "refs/remotes/"
#define HEADS "refs/heads/"

enum {
	OPEN_FOLDERS_MOST = 16,
};

static bool has_upstream(struct forecast *forecast, const char *branch)
{
	return branch && git_setting(forecast, "branch.%s.merge", branch);
}

const char *guess_remote_branch(struct forecast *forecast, const char *name)
{
	struct arena *arena = &forecast->arena;
	const git_words all = git_ask(
		forecast,
		WORDS("for-each-ref", "--format=%(refname)", arena_printf(arena, REMOTES "*/%s", name)),
		NULL);

	if (all.count < 2)
		return all.count ? all.items[0] : NULL;

	const char *preferred = git_setting(forecast, "checkout.defaultRemote");

	return preferred ? arena_printf(arena, REMOTES "%s/%s", preferred, name) : NULL;
}

static bool tracks_by_default(struct forecast *forecast, const char *name, const char *start)
{
	const char *habit = git_setting(forecast, "branch.autoSetupMerge") ?: "true";
	const char *ref =
		git_ask_line(forecast, WORDS("rev-parse", "-q", "--verify", "--symbolic-full-name", start))
			?: "";
	const bool is_remote = str_starts(str_of(ref), str_of(REMOTES));
	const bool is_local = str_starts(str_of(ref), str_of(HEADS));

	if (strcmp(habit, "always") == 0)
		return is_remote || is_local;
	if (strcmp(habit, "inherit") == 0)
		return is_local && has_upstream(forecast, ref + strlen(HEADS));
	if (strcmp(habit, "simple") == 0)
		return is_remote && *strchrnul(ref + strlen(REMOTES), '/') &&
		       strcmp(strchrnul(ref + strlen(REMOTES), '/') + 1, name) == 0;
	return is_remote && !git_is_false(habit);
}

void foresee_tracking(struct forecast *forecast, const char *name, const char *start)
{
	forecast->way_round = "a branch that is made with --no-track gets no upstream";
	if (git_option_find(&forecast->arguments, "track") ? is_on(forecast, "track")
							   : tracks_by_default(forecast, name, start))
		will_change_configuration(forecast);
}

static void foresee_branch(struct forecast *forecast)
{
	bool configures = is_on(forecast, "configure");

	if (is_on(forecast, "delete")) {
		VEC_EACH(name, &forecast->arguments.operands)
			configures = configures || has_upstream(forecast, *name);
	} else if (!configures && !is_on(forecast, "list") && operand(forecast, 0)) {
		foresee_tracking(forecast, operand(forecast, 0), operand(forecast, 1) ?: "HEAD");
	}
	if (configures || is_on(forecast, "set-upstream-to"))
		will_change_configuration(forecast);
}

/* Only a push that names no branch. */
static bool sets_up_remote(struct forecast *forecast)
{
	if (operand(forecast, 1) || is_on(forecast, "all"))
		return false;

	const char *automatic = git_setting(forecast, "push.autoSetupRemote");

	return automatic && !git_is_false(automatic) &&
	       !git_word_is_in(git_setting(forecast, "push.default"), "nothing matching") &&
	       !has_upstream(forecast, git_current_branch(forecast));
}

static void foresee_push(struct forecast *forecast)
{
	if (is_on(forecast, "dry-run"))
		return;
	forecast->way_round = "a push that names its remote and branch, without -u, sets no upstream";
	will_change_refs(forecast);
	if (is_on(forecast, "set-upstream") || sets_up_remote(forecast))
		will_change_configuration(forecast);
}

static void foresee_fetch(struct forecast *forecast)
{
	if (is_on(forecast, "set-upstream"))
		will_change_configuration(forecast);
}

static void foresee_remote(struct forecast *forecast)
{
	if (git_word_is_in(operand(forecast, 0), "add rename remove rm set-url set-branches"))
		will_change_configuration(forecast);
}

static void foresee_sparse_checkout(struct forecast *forecast)
{
	if (git_word_is_in(operand(forecast, 0), "init set disable"))
		will_change_configuration(forecast);
}

/* An update writes core.worktree into the configuration of each submodule that it enters. */
static void foresee_submodule(struct forecast *forecast)
{
	const char *top = forecast->repository.top;

	if (git_word_is_in(operand(forecast, 0), "add") ||
	    (git_word_is_in(operand(forecast, 0), "init deinit update sync absorbgitdirs set-url") && top &&
	     access(arena_printf(&forecast->arena, "%s/.gitmodules", top), F_OK) == 0))
		will_change_configuration(forecast);
}

static void will_make_repository(struct forecast *forecast, const char *folder)
{
	const char *separate = git_option_value(&forecast->arguments, "separate-git-dir");
	const char *template =
		git_option_value(&forecast->arguments, "template") ?: getenv("GIT_TEMPLATE_DIR");
	const char *own =
		is_on(forecast, "bare") ? folder : arena_printf(&forecast->arena, "%s/.git", folder);

	if (separate) {
		will_change(forecast, folder, ".git");
		own = forecast_path(forecast, separate);
	}
	will_change(forecast, own, "config");
	if (template && *template &&
	    access(arena_printf(&forecast->arena, "%s/hooks", forecast_path(forecast, template)), F_OK) == 0)
		will_change(forecast, own, "hooks");
}

static void foresee_init(struct forecast *forecast)
{
	if (forecast->repository.own)
		will_change(forecast, forecast->repository.own, "config");
	else
		will_make_repository(forecast, forecast_path(forecast, operand(forecast, 0) ?: "."));
}

static const char *folder_for_clone(struct forecast *forecast, const char *source)
{
	struct str name = str_of(source);

	for (const char *const *end = WORDS("/", ".git", ".bundle", "/"); *end; end++)
		if (name.len > strlen(*end) &&
		    str_is(str_slice(name, name.len - strlen(*end), name.len), *end))
			name.len -= strlen(*end);

	size_t start = name.len;

	while (start && !strchr("/:", name.data[start - 1]))
		start--;
	return arena_printf(&forecast->arena, "%.*s%s", (int)(name.len - start), name.data + start,
			    is_on(forecast, "bare") ? ".git" : "");
}

static int remove_one(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status;
	(void)type;
	(void)place;
	(void)remove(path);
	return 0;
}

/* From a clone of one commit without its files, in the private folder. */
static git_words names_in_remote(struct forecast *forecast, const char *source)
{
	struct arena *arena = &forecast->arena;
	char *scratch = arena_printf(arena, "%s/.clone-XXXXXX", forecast->tmp);
	git_words more = { 0 };

	if (!mkdtemp(scratch))
		return more;
	VEC_EACH(option, &forecast->arguments.options)
		if (option->value &&
		    git_word_is_in(option->name, "branch config upload-pack server-option revision"))
			VEC_PUSH(arena, &more, arena_printf(arena, "--%s=%s", option->name, option->value));
	VEC_PUSH(arena, &more, "--");
	VEC_PUSH(arena, &more, source);
	VEC_PUSH(arena, &more, scratch);
	git_ask(forecast,
		WORDS("clone", "-q", "--bare", "--shared", "--template=", "--depth=1", "--filter=blob:none"),
		&more);

	const git_words names = git_ask(
		forecast, WORDS("--git-dir", scratch, "ls-tree", "-r", "-z", "--name-only", "HEAD"), NULL);

	nftw(scratch, remove_one, OPEN_FOLDERS_MOST, FTW_DEPTH | FTW_PHYS);
	return names;
}

static void foresee_clone(struct forecast *forecast)
{
	const char *source = operand(forecast, 0);

	if (!source)
		return;

	const char *folder =
		forecast_path(forecast, operand(forecast, 1) ?: folder_for_clone(forecast, source));

	will_make_repository(forecast, folder);
	if (is_worth_fetching(forecast) && !is_on(forecast, "bare") && !is_on(forecast, "n") &&
	    !git_option_is_off(&forecast->arguments, "checkout") && !is_excepted(&forecast->profile, folder))
		will_change_each(forecast, folder, names_in_remote(forecast, source));
}

static void foresee_new_worktree(struct forecast *forecast, const char *folder)
{
	const char *start = operand(forecast, 2);

	if (start)
		start = git_commit(forecast, start) ?: guess_remote_branch(forecast, start);
	else if (!is_on(forecast, "b") && !is_on(forecast, "detach"))
		start = git_commit(forecast, arena_printf(&forecast->arena, HEADS "%s", basename(folder)));
	if (!git_option_is_off(&forecast->arguments, "checkout") && !is_on(forecast, "orphan"))
		will_change_each(
			forecast, folder,
			git_ask(forecast,
				WORDS("ls-tree", "-r", "-z", "--name-only", "--full-tree", start ?: "HEAD"),
				NULL));
}

static bool has_stale_worktree(struct forecast *forecast)
{
	const git_words lines = git_ask(forecast, WORDS("worktree", "list", "--porcelain"), NULL);

	VEC_EACH(line, &lines)
		if (str_starts(str_of(*line), str_of("prunable")))
			return true;
	return false;
}

static void foresee_worktree(struct forecast *forecast)
{
	const char *verb = operand(forecast, 0);

	if (git_word_is_in(verb, "prune") && !is_on(forecast, "dry-run") && has_stale_worktree(forecast))
		will_change(forecast, forecast->repository.common, "worktrees/*/commondir");
	if (!git_word_is_in(verb, "add move remove") || !operand(forecast, 1))
		return;

	const char *folder = forecast_path(forecast, operand(forecast, 1));

	will_change(forecast, folder, ".git");
	if (!git_word_is_in(verb, "move"))
		will_change(forecast, forecast->repository.common,
			    arena_printf(&forecast->arena, "worktrees/%s/commondir", basename(folder)));
	if (git_word_is_in(verb, "add"))
		foresee_new_worktree(forecast, folder);
	if (git_word_is_in(verb, "remove") &&
	    !list_refuses(&forecast->profile, PATHS_READ, DEED_READ, folder))
		will_change_each(forecast, folder,
				 git_ask(forecast, WORDS("-C", folder, "ls-files", "-z", "-co"), NULL));
}

const struct git_command configuring_commands[] = {
	{ "init", "bare template= separate-git-dir= b|initial-branch= object-format= ref-format=",
	  foresee_init, true },
	{ "clone",
	  "bare|mirror n checkout template= separate-git-dir= branch|b= config|c= upload-pack|u= server-option= "
	  "revision= o|origin|j|jobs|depth|reference|reference-if-able|shallow-since|shallow-exclude|filter|"
	  "bundle-uri|ref-format=",
	  foresee_clone, true },
	{ "worktree", "b|B= detach|d checkout orphan reason|expire= dry-run|n", foresee_worktree, false },
	{ "branch",
	  "track|t? delete|d|D configure|m|M|move|c|C|copy|unset-upstream|edit-description set-upstream-to|u= "
	  "list|l|a|all|r|remotes|contains|merged|points-at|show-current sort|format=",
	  foresee_branch, false },
	{ "push",
	  "set-upstream|u dry-run|n all|branches|mirror|tags o|push-option|repo|receive-pack|exec|recurse-submodules=",
	  foresee_push, false },
	{ "fetch", "set-upstream", foresee_fetch, false },
	{ "remote", "", foresee_remote, false },
	{ "sparse-checkout", "", foresee_sparse_checkout, false },
	{ "submodule", "", foresee_submodule, false },
	{ 0 },
};
