/* A link that a repository brings, or that an earlier run leaves, neither widens a profile nor freezes it. */
#include "support/shell.h"

#include <sys/stat.h>
#include <unistd.h>

enum {
	STRANGER = 4321,
	OWN_FAILURE = 125,
};

static struct child *run_in(const char *folder, const char *profile, const char *const *options,
			    const char *script)
{
	return PICKET_RUN(.profile = profile, .options = options, .argv = SHELL(script),
			  .folder = make_folder(folder),
			  .env = ARGS(textf("HOME=%s", make_folder("home")), "SUDO_UID=0", "SUDO_GID=0"));
}

static void assert_withheld(const struct child *run, const char *entry)
{
	assert_has(run->out, PLAIN);
	assert_lacks(run->out, SECRET);
	assert_has(run->err, textf("'%s' grants nothing", entry));
}

Test(profile_links, read_only_opens_nothing_through_a_link)
{
	write_file("home/diary", SECRET);
	write_file("home/work/notes", PLAIN);
	make_symlink("home/work/.git", test_path("home"));
	assert_withheld(run_in("home/work", "offline", NULL, "cp notes copy; cat copy ../diary .git/diary"),
			"$WORKSPACE/.git");
}

Test(profile_links, a_run_cannot_widen_the_next)
{
	write_file("home/diary", SECRET);
	write_file("home/dot/notes", PLAIN);
	write_file("home/dot/inputrc", PLAIN);
	write_file("shelf/terminfo", "shelved");
	make_symlink("home/.inputrc", "dot/inputrc");
	make_symlink("home/.terminfo", "../shelf/terminfo");

	const struct child *first =
		run_in("home/dot", "agent", NULL, "cat ~/.inputrc ~/.terminfo && ln -sfn $HOME inputrc");

	assert_status(first, 0);
	assert_has(first->out, PLAIN "shelved");
	assert_lacks(first->err, "grants nothing");
	assert_withheld(run_in("home/dot", "agent", NULL, "cat notes ../diary"), "~/.inputrc");
	assert_withheld(run_in("home/dot", "agent", ARGS("--allow-write", "inputrc"), "cat notes ../diary"),
			"inputrc");
	assert_has(run_in("home/dot", "agent", ARGS("--allow-read", test_path("home")), "cat ../diary")->out,
		   SECRET);
}

static struct child *run_with_output(const char *profile, const char *flag, const char *path)
{
	return RUN(.argv = ARGS(picket_path(), "run", "--backend", test_backend(), "--profile", profile, flag,
				path, "--", "true"),
		   .folder = make_folder("work"));
}

Test(profile_links, outputs_are_not_written_through_a_planted_link)
{
	static const char *const flags[] = { "--stats", "--alerts", "--record" };
	const char *const cases[][2] = {
		{ "file", "lies where the command may write" },
		{ "folder/file", "lies where the command may write" },
		{ "../foreign", "is not root's" },
		{ "hard", "several hard links" },
	};

	make_symlink("work/file", write_file("vault/file", SECRET));
	make_symlink("work/folder", "../vault");
	cr_assert_eq(lchown(make_symlink("foreign", "vault/file"), STRANGER, STRANGER), 0);
	cr_assert_eq(link(write_file("vault/other", SECRET), test_path("work/hard")), 0);
	for (size_t i = 0; i < ARRAY_SIZE(flags) * ARRAY_SIZE(cases); i++) {
		const char *const *which = cases[i / ARRAY_SIZE(flags)];
		const struct child *run = run_with_output("agent", flags[i % ARRAY_SIZE(flags)], which[0]);

		assert_status(run, OWN_FAILURE);
		assert_has(run->err, which[1]);
	}
	cr_assert_str_eq(read_file("vault/file"), SECRET);
	cr_assert_str_eq(read_file("vault/other"), SECRET);
	assert_status(run_with_output("none", "--stats", "file"), 0);
	assert_has(read_file("vault/file"), "backend");
}

Test(profile_links, outputs_may_be_streams_and_roots_own_links)
{
	make_folder("logs");
	make_symlink("latest", "logs/stats");
	assert_status(run_with_output("agent", "--stats", "../latest"), 0);
	assert_has(read_file("logs/stats"), "backend");
	assert_has(run_with_output("agent", "--stats", "/dev/stdout")->out, "backend");
	assert_has(run_with_output("agent", "--stats", "/dev/fd/1")->out, "backend");
	assert_status(run_with_output("agent", "--record", "/dev/null"), 0);
	cr_assert_eq(mkfifo(test_path("work/fifo"), 0600), 0);

	struct child *reader = START(.argv = ARGS("cat", test_path("work/fifo")));

	assert_status(run_with_output("agent", "--stats", "fifo"), 0);
	assert_has(child_finish(reader)->out, "backend");
}

Test(profile_links, a_hook_that_is_a_link_is_protected)
{
	write_file("work/pc", PLAIN);
	write_file("work/push", PLAIN);
	make_symlink("work/.git/hooks/pre-commit", "../../pc");
	make_symlink("work/.husky/pre-push", "../between");
	make_symlink("work/between", "push");
	run_in("work", "agent", NULL,
	       "touch made; echo x | tee -a .git/hooks/pre-commit; echo x | tee -a push; ln -sfn made between");
	cr_assert(file_exists("work/made"));
	cr_assert_str_eq(read_file("work/pc"), PLAIN);
	cr_assert_str_eq(read_file("work/.husky/pre-push"), PLAIN);
}

Test(profile_links, a_workspace_may_lie_below_a_protected_name)
{
	static const char *const kept[] = { "repo/.claude/worktrees/x/.claude/settings",
					    "other/.claude/settings", "repo/.claude/agents/one" };

	for (size_t i = 0; i < ARRAY_SIZE(kept); i++)
		write_file(kept[i], PLAIN);
	make_symlink("repo/.claude/worktrees/x/.idea", ".");
	run_in("repo/.claude/worktrees/x", "agent",
	       ARGS("--allow-write", test_path("other"), "--allow-write", test_path("repo/.claude/agents")),
	       textf("touch made %s; for f in %s %s %s; do echo x | tee $f; done", test_path("other/made"),
		     test_path(kept[0]), test_path(kept[1]), test_path(kept[2])));
	cr_assert(file_exists("repo/.claude/worktrees/x/made") && file_exists("other/made"));
	for (size_t i = 0; i < ARRAY_SIZE(kept); i++)
		cr_assert_str_eq(read_file(kept[i]), PLAIN, "%s", kept[i]);
	assert_has(
		run_in("repo/.claude/worktrees/x", "agent", ARGS("--allow-write", test_path("repo")), "true")
			->err,
		"the workspace is read-only");
}
