/* The commands that rewrite files of the working tree. */
#include "git/forecast.h"

#define DIFF "-c", "diff.relative=false", "diff", "-z", "--name-only", "--no-renames", "--ignore-submodules"
#define LOG                                                                                             \
	"-c", "diff.relative=false", "log", "-z", "--name-only", "--no-renames", "--no-show-signature", \
		"--format="
#define TREE "ls-tree", "-r", "-z", "--name-only", "--full-tree"
#define FILES "ls-files", "-z", "--full-name"

static git_words operands_from(const struct forecast *forecast, size_t first)
{
	const git_words *all = &forecast->arguments.operands;

	return first < all->count ? (git_words){ all->items + first, all->count - first, 0 }
				  : (git_words){ 0 };
}

static void will_rewrite(struct forecast *forecast, const char *const *question, git_words more)
{
	will_change_refs(forecast);
	will_change_each(forecast, forecast->repository.top, git_ask(forecast, question, &more));
}

static void will_move_to(struct forecast *forecast, const char *target, bool drops_changes)
{
	const git_words none = { 0 };

	if (drops_changes)
		will_rewrite(forecast, WORDS(DIFF, target, "--"), none);
	else if (git_commit(forecast, "HEAD"))
		will_rewrite(forecast, WORDS(DIFF, "HEAD", target, "--"), none);
	else
		will_rewrite(forecast, WORDS(TREE, target), none);
}

/* What the other side has changed, unless this side has the same already. */
static void will_merge(struct forecast *forecast, const char *other)
{
	struct arena *arena = &forecast->arena;
	const char *base = git_ask_line(forecast, WORDS("merge-base", "HEAD", other));
	struct table differing = { 0 };
	git_words both = { 0 };

	if (!base) {
		will_rewrite(forecast, WORDS(TREE, other), both);
		return;
	}

	const git_words from_ours = git_ask(forecast, WORDS(DIFF, "HEAD", other, "--"), NULL);
	const git_words theirs = git_ask(forecast, WORDS(DIFF, base, other, "--"), NULL);

	VEC_EACH(name, &from_ours)
		*table_slot(arena, &differing, str_of(*name)) = forecast;
	VEC_EACH(name, &theirs)
		if (table_get(&differing, str_of(*name)))
			VEC_PUSH(arena, &both, *name);
	will_change_refs(forecast);
	will_change_each(forecast, forecast->repository.top, both);
}

/* It goes to `onto`, and then makes each commit again. */
static void will_rebase(struct forecast *forecast, const char *upstream, const char *onto, const char *tip)
{
	if (strcmp(upstream, onto) == 0 && !is_on(forecast, "again") &&
	    git_ask_line(forecast, WORDS("merge-base", "--is-ancestor", onto, tip))) {
		will_move_to(forecast, tip, false);
		return;
	}
	will_move_to(forecast, onto, false);
	will_rewrite(forecast, WORDS(LOG, arena_printf(&forecast->arena, "%s..%s", upstream, tip), "--"),
		     (git_words){ 0 });
}

static bool may_guess(struct forecast *forecast)
{
	return git_option_find(&forecast->arguments, "guess")
		       ? is_on(forecast, "guess")
		       : !git_is_false(git_setting(forecast, "checkout.guess"));
}

/* False if the operand names neither a commit nor a remote's branch. */
static bool foresee_branch_change(struct forecast *forecast)
{
	const char *name = git_option_value(&forecast->arguments, "create");
	const char *start = operand(forecast, 0) ?: "HEAD";
	const char *target = git_commit(forecast, start);

	if (!target && !name && operand(forecast, 0) && may_guess(forecast)) {
		name = start;
		start = guess_remote_branch(forecast, name);
		target = start ? git_commit(forecast, start) : NULL;
	}
	if (!target)
		return false;
	if (name || is_on(forecast, "track"))
		foresee_tracking(forecast, name ?: "", start);
	will_move_to(forecast, target, is_on(forecast, "force"));
	return true;
}

static void foresee_switch(struct forecast *forecast)
{
	if (is_on(forecast, "orphan"))
		will_rewrite(forecast, WORDS(TREE, "HEAD"), (git_words){ 0 });
	else
		foresee_branch_change(forecast);
}

static void foresee_checkout(struct forecast *forecast)
{
	const struct git_arguments *arguments = &forecast->arguments;

	if (is_on(forecast, "patch") || is_on(forecast, "pathspec-from-file") ||
	    (arguments->operands.count <= MIN(arguments->before_dashes, 1) &&
	     foresee_branch_change(forecast)) ||
	    !arguments->operands.count)
		return;

	const char *source = arguments->before_dashes ? git_tree(forecast, operand(forecast, 0)) : NULL;

	if (source)
		will_rewrite(forecast, WORDS(DIFF, "--diff-filter=a", source, "--"),
			     operands_from(forecast, 1));
	else
		will_rewrite(forecast, WORDS(DIFF, "--"), arguments->operands);
}

static void foresee_restore(struct forecast *forecast)
{
	const git_words paths = forecast->arguments.operands;
	const char *source = git_option_value(&forecast->arguments, "source")
				     ?: is_on(forecast, "staged") ? "HEAD"
								  : NULL;

	if (!paths.count || is_on(forecast, "patch") ||
	    (is_on(forecast, "staged") && !is_on(forecast, "worktree")))
		return;

	const char *tree = source ? git_tree(forecast, source) : NULL;

	if (!source)
		will_rewrite(forecast, WORDS(DIFF, "--"), paths);
	else if (tree)
		will_rewrite(forecast, WORDS(DIFF, tree, "--"), paths);
}

static void foresee_reset(struct forecast *forecast)
{
	const bool rewrites = is_on(forecast, "hard") || is_on(forecast, "keep") || is_on(forecast, "merge");
	const char *target = rewrites ? git_commit(forecast, operand(forecast, 0) ?: "HEAD") : NULL;

	if (target && is_on(forecast, "merge"))
		will_rewrite(forecast, WORDS(DIFF, "--cached", target, "--"), (git_words){ 0 });
	else if (target)
		will_move_to(forecast, target, is_on(forecast, "hard"));
}

static void foresee_merge(struct forecast *forecast)
{
	if (is_on(forecast, "continue") ||
	    git_word_is_in(git_option_value(&forecast->arguments, "strategy"), "ours"))
		return;
	for (size_t i = 0; !i || operand(forecast, i); i++) {
		const char *other = git_commit(forecast, operand(forecast, i) ?: "@{upstream}");

		if (other)
			will_merge(forecast, other);
	}
}

static void foresee_rebase(struct forecast *forecast)
{
	if (is_on(forecast, "continue") || is_on(forecast, "root"))
		return;

	const char *named = git_option_value(&forecast->arguments, "onto");
	const char *upstream = git_commit(forecast, operand(forecast, 0) ?: "@{upstream}");
	const char *onto = named ? git_commit(forecast, named) : upstream;
	const char *tip = git_commit(forecast, operand(forecast, 1) ?: "HEAD");

	if (upstream && onto && tip)
		will_rebase(forecast, upstream, onto, tip);
}

static bool pulls_by_rebase(struct forecast *forecast, const char *branch)
{
	const struct git_option *option = git_option_find(&forecast->arguments, "rebase");

	if (option)
		return !option->is_negated && !git_is_false(option->value);

	const char *setting =
		git_setting(forecast, "branch.%s.rebase", branch) ?: git_setting(forecast, "pull.rebase");

	return setting && !git_is_false(setting);
}

/* With an empty map, a fetch brings the objects and moves no ref. */
static void foresee_pull(struct forecast *forecast)
{
	if (is_on(forecast, "set-upstream"))
		will_change_configuration(forecast);
	will_change_refs(forecast);
	if (!is_worth_fetching(forecast) || is_on(forecast, "dry-run"))
		return;

	const char *branch = git_current_branch(forecast) ?: "HEAD";
	const char *remote = operand(forecast, 0) ?: git_setting(forecast, "branch.%s.remote", branch);
	const char *wanted = operand(forecast, 1) ?: git_setting(forecast, "branch.%s.merge", branch);

	/* A shallow pull must not bring the whole history first. */
	if (!remote || !wanted || is_on(forecast, "depth") ||
	    !git_ask_line(forecast, WORDS("fetch", "-q", "--refmap=", "--no-tags", "--no-prune",
					  "--no-recurse-submodules", "--no-auto-gc", "--", remote,
					  arena_copy(&forecast->arena, wanted, strcspn(wanted, ":")))))
		return;

	const char *fetched = git_commit(forecast, "FETCH_HEAD");

	if (fetched && pulls_by_rebase(forecast, branch))
		will_rebase(forecast, fetched, fetched, "HEAD");
	else if (fetched)
		will_merge(forecast, fetched);
}

static void foresee_pick(struct forecast *forecast)
{
	if (operand(forecast, 0))
		will_rewrite(forecast, WORDS(LOG, "--no-walk", "-m", "--first-parent"),
			     forecast->arguments.operands);
}

static void foresee_unstash(struct forecast *forecast, const char *named)
{
	struct arena *arena = &forecast->arena;
	const char *stash = git_commit(forecast, !named ? "refs/stash"
						 : named[strspn(named, "0123456789")]
							 ? named
							 : arena_printf(arena, "stash@{%s}", named));

	if (!stash)
		return;
	will_rewrite(forecast, WORDS(DIFF, arena_printf(arena, "%s^", stash), stash, "--"), (git_words){ 0 });
	will_rewrite(forecast, WORDS(TREE, arena_printf(arena, "%s^3", stash)), (git_words){ 0 });
}

static void foresee_stash(struct forecast *forecast)
{
	const bool has_verb = forecast->arguments.before_dashes;
	const char *verb = has_verb ? operand(forecast, 0) : "push";
	const git_words paths =
		git_word_is_in(verb, "push") ? operands_from(forecast, has_verb) : (git_words){ 0 };

	if (git_word_is_in(verb, "pop apply"))
		foresee_unstash(forecast, operand(forecast, 1));
	if (!git_word_is_in(verb, "push save") || is_on(forecast, "patch") ||
	    is_on(forecast, "pathspec-from-file"))
		return;
	will_rewrite(forecast,
		     is_on(forecast, "staged") ? WORDS(DIFF, "--cached", "--") : WORDS(DIFF, "HEAD", "--"),
		     paths);
	if (is_on(forecast, "all") || is_on(forecast, "include-untracked"))
		will_rewrite(forecast,
			     is_on(forecast, "all") ? WORDS(FILES, "-o", "--")
						    : WORDS(FILES, "-o", "--exclude-standard", "--"),
			     paths.count ? paths : git_words_of(":/", &forecast->arena));
}

static void foresee_rm(struct forecast *forecast)
{
	if (operand(forecast, 0) && !is_on(forecast, "cached"))
		will_rewrite(forecast, WORDS(FILES, "--"), forecast->arguments.operands);
}

#define STRATEGY "strategy|s= X|strategy-option= S|gpg-sign? "
#define PATHS "patch|p pathspec-from-file= conflict= "

const struct git_command checking_out_commands[] = {
	{ "checkout", PATHS "create|b|B= orphan= track|t? guess force|f", foresee_checkout, false },
	{ "switch", "force|f|discard-changes create|c|C|force-create= orphan= track|t? guess conflict=",
	  foresee_switch, false },
	{ "restore", PATHS "source|s= staged|S worktree|W", foresee_restore, false },
	{ "reset", "hard keep merge", foresee_reset, false },
	{ "merge", STRATEGY "m|message|F|file|into-name|cleanup= continue|abort|quit", foresee_merge, false },
	{ "rebase",
	  STRATEGY
	  "onto= root again|i|interactive|f|force-rebase|signoff x|exec|C|empty|whitespace= r|rebase-merges? "
	  "continue|abort|quit|skip|edit-todo|show-current-patch",
	  foresee_rebase, false },
	{ "pull",
	  STRATEGY
	  "rebase|r? set-upstream dry-run depth|deepen|shallow-since|shallow-exclude= o|server-option|upload-pack|cleanup|refmap=",
	  foresee_pull, false },
	{ "cherry-pick", "m|mainline|strategy|X|strategy-option|cleanup= S|gpg-sign?", foresee_pick, false },
	{ "revert", "m|mainline|strategy|X|strategy-option|cleanup= S|gpg-sign?", foresee_pick, false },
	{ "stash", PATHS "m|message= staged|S include-untracked|u all|a", foresee_stash, false },
	{ "rm", "cached|n|dry-run", foresee_rm, false },
	{ 0 },
};
