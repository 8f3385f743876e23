/* Protected configuration as git meets it, and what picket does and says around a refusal. */
#include "tests/kernel/fence_support.h"

#include <signal.h>
#include <sys/stat.h>

#define GIT "git -c user.name=a -c user.email=a@example.org "

enum {
	OTHER_UID = 54321,
};

static void prepare(const char *script)
{
	assert_status(child_finish(child_start(
			      (struct invocation){ .argv = ARGS("sh", "-ec", script),
						   .folder = make_folder("work"),
						   .env = ARGS(textf("HOME=%s", make_folder("home"))) })),
		      0);
}

static struct shell *shell_with(const char *files)
{
	make_folder("work");

	struct shell *shell =
		SHELL_START(.profile = write_file("p.yaml", textf("extends: agent\nfiles: {%s}\n", files)),
			    .env = ARGS(textf("HOME=%s", make_folder("home"))),
			    .options = ARGS("--workspace", test_path("work"), "--allow-read",
					    test_path("end-of-step")));

	assert_allowed(shell_do(shell, "cd work"), "");
	return shell;
}

static json_t *assert_told(struct shell_step step, const char *key, const char *outcome, const char *target)
{
	json_t *alert = json_array_get(alerts_by_rule(step.alerts, textf("Profile: %s", key)), 0);

	cr_assert(alert, "`%s` raised no alert of %s: %s", step.line, key, step.out);
	assert_field(alert, "picket.outcome", outcome);
	assert_field(alert, "picket.target", test_path(target));
	assert_lacks(step.out, SECRET);
	return alert;
}

static void check_packages(struct shell *shell)
{
	assert_told(shell_do(shell, "/usr/bin/git init -q node_modules/x"), "files.protected",
		    denial_outcome(), "work/node_modules/x/.git");
	cr_assert(!file_exists("work/node_modules/x/.git"));
	assert_told(shell_do(shell, "sh -c 'echo gitdir: .. >node_modules/x/.git'"), "files.protected",
		    denial_outcome(), "work/node_modules/x/.git");
	assert_told(shell_do(shell, "echo >>node_modules/old/.git/config"), "files.protected", "denied",
		    "work/node_modules/old/.git/config");
	assert_told(shell_do(shell, "echo >>.git/modules/node_modules/config"), "files.protected", "denied",
		    "work/.git/modules/node_modules/config");
	assert_allowed(shell_do(shell, "echo >node_modules/old/.envrc && mkdir node_modules/x/.vscode && "
				       "mv node_modules/x node_modules/y && rm -r node_modules/y"),
		       "");
	assert_allowed(
		shell_do(shell, "git init -q $TMPDIR/node_modules/x && git init -q node_modules/mine/x"), "");
}

static void check_branches(struct shell *shell)
{
	const char *before = read_file("work/.git/config");
	const struct shell_step step = shell_do(shell, "git config core.pager cat");

	expect_error(step, backend_has_hooks() ? EPERM : EBUSY);
	assert_told(step, "files.protected", "denied",
		    backend_has_hooks() ? "work/.git/config.lock" : "work/.git/config");
	cr_assert_eq(shell_do(shell, "git branch -d gone").status, 0);
	cr_assert_neq(shell_do(shell, "/usr/bin/git branch -m old new").status, 128 + SIGKILL);
	assert_allowed(shell_do(shell, "echo $(git branch --format='%%(refname:short)')"), "main new\n");
	cr_assert_str_eq(read_file("work/.git/config"), before);
	cr_assert(!file_exists("work/.git/config.lock"));
}

Test(profile_git, configuration_stays_and_git_ends_by_itself)
{
	prepare("git init -q -b main; " GIT "commit -q --allow-empty -m a; git branch gone; git branch old; "
		"git init -q node_modules/old; touch node_modules/old/.envrc; "
		"mkdir -p .git/modules/node_modules; touch .git/modules/node_modules/config");

	struct shell *shell = shell_with("unprotected: [$WORKSPACE/node_modules/mine]");

	check_packages(shell);
	check_branches(shell);
	assert_allowed(shell_do(shell, "mkdir objects refs && cp .git/HEAD ."), "");
	shell_finish(shell);
	assert_has(shell->picket->err, "now looks like a bare repository");
}

Test(profile_git, only_what_the_command_made_is_taken_back)
{
	require_fence();
	write_file("work/older", "");

	struct shell *shell = shell_with("");

	assert_told(shell_do(shell, "mv older .envrc"), "files.protected", "killed", "work/.envrc");
	cr_assert(file_exists("work/.envrc"));
	cr_assert_eq(chown(write_file("work/theirs", ""), OTHER_UID, OTHER_UID), 0);
	assert_told(shell_do(shell, "mv theirs .zshrc"), "files.protected", "killed", "work/.zshrc");
	cr_assert(file_exists("work/.zshrc"));
	assert_told(shell_do(shell, "touch mine && mv mine .bashrc"), "files.protected", "killed",
		    "work/.bashrc");
	cr_assert(!file_exists("work/.bashrc"));
	shell_finish(shell);
	assert_has(shell->picket->err, "work/.envrc is left in place");
	assert_lacks(shell->picket->err, "bare repository");
}

Test(profile_git, denied_files_in_listed_folders_are_refused_and_hints_are_whole)
{
	write_file("data/deep/k.pem", SECRET);
	write_file("data/notes", PLAIN);
	write_file("one.pem", SECRET);
	write_file("home/.aws/credentials", SECRET);
	write_file("home/.ssh/id_ed25519", SECRET);

	struct shell *shell =
		shell_with("read: [$WORKSPACE/../data, $WORKSPACE/../one.pem, ~/.ssh], deny: ['/**/*.pem']");

	assert_allowed(shell_do(shell, "cat ../data/notes"), PLAIN);
	assert_told(shell_do(shell, "cat ../data/deep/k.pem"), "files.deny", "denied", "data/deep/k.pem");
	assert_told(shell_do(shell, "cat ../one.pem"), "files.deny", "denied", "one.pem");
	assert_field(assert_told(shell_do(shell, "cat ~/.aws/credentials"), "files.deny", "denied",
				 "home/.aws/credentials"),
		     "picket.hint",
		     textf("permit: [secrets] and --allow-read %s", test_path("home/.aws/credentials")));
	assert_field(assert_told(shell_do(shell, "cat ~/.ssh/id_ed25519"), "files.deny", "denied",
				 "home/.ssh/id_ed25519"),
		     "picket.hint", "permit: [secrets]");
	shell_finish(shell);
	if (!backend_has_hooks())
		assert_has(shell->picket->err, "a match elsewhere, as in /usr or /etc, is killed afterwards");
}
