/* A profile's files and programs on the backend without hooks. */
#include "tests/kernel/fence_support.h"

#include <signal.h>
#include <sys/stat.h>

#define KILLED (128 + SIGKILL)

/* The workspace is "work", and the home folder "home". */
static struct shell *shell_under(const char *profile)
{
	require_fence();
	make_folder("work");
	make_folder("home");

	struct shell *shell = SHELL_START(.profile = write_file("p.yaml", profile),
					  .env = ARGS(textf("HOME=%s", test_path("home"))),
					  .options = ARGS("--workspace", test_path("work"), "--allow-read",
							  test_path("end-of-step"), "--allow-read",
							  textf("%s/tests/helpers", getenv("PICKET_BUILD"))));

	assert_allowed(shell_do(shell, "cd work"), "");
	return shell;
}

static void expect_key(struct shell_step step, const char *key, const char *outcome)
{
	const json_t *alert = json_array_get(alerts_by_rule(step.alerts, textf("Profile: %s", key)), 0);

	cr_expect(alert && strcmp(alert_field(alert, "picket.outcome"), outcome) == 0,
		  "`%s` was not %s by %s: %s", step.line, outcome, key, step.out);
	cr_expect(!strstr(step.out, SECRET), "`%s` printed the secret", step.line);
}

static void refused(struct shell *shell, const char *line, const char *key, int error)
{
	const struct shell_step step = shell_do(shell, "%s", line);

	expect_error(step, error);
	expect_key(step, key, "denied");
}

static void killed(struct shell *shell, const char *line, const char *key)
{
	const struct shell_step step = shell_do(shell, "%s", line);

	cr_expect_eq(step.status, KILLED, "`%s` ended with %d: %s", line, step.status, step.out);
	expect_key(step, key, "killed");
}

static void check_lists_that_allow(struct shell *shell)
{
	assert_allowed(shell_do(shell, "cat ../shelf/book ../notes/a.txt"), PLAIN PLAIN);
	refused(shell, "cat ../notes/a.key", "files.read", EACCES);
	refused(shell, "ls ../home", "files.read", EACCES);
	refused(shell, "echo >../shelf/book", "files.write", EROFS);
	refused(shell, "chmod 666 ../notes/a.key", "files.write", EROFS);
	assert_has(shell_do(shell, "call truncate ../shelf/book 0").out, textf("=-%d", EROFS));
	refused(shell, "echo >../shelf/fifo", "files.write", EACCES);
	cr_expect_str_eq(read_file("shelf/book"), PLAIN);
	assert_allowed(shell_do(shell, "echo new >../log && chmod 600 ../log && cat ../log"), "new\n");
}

/* mv would hide an EXDEV by copying. */
static void check_ordinary_work(struct shell *shell)
{
	assert_allowed(shell_do(shell, "mkdir -p a/b .git/objects/aa && echo x >a/b/c && "
				       "call rename a/b/c .git/index , link .git/index .git/objects/aa/1 , "
				       "rename a/b lib/b >/dev/null && rm -r a lib/b"),
		       "");
	assert_allowed(shell_do(shell, "echo x >node_modules/p/.vscode/x && rm -r node_modules"), "");
	assert_allowed(shell_do(shell, "echo x >.claude/notes/x"), "");
}

static void check_lists_that_refuse(struct shell *shell)
{
	refused(shell, "echo >.git/hooks/pre-commit", "files.protected", EROFS);
	refused(shell, "echo >>.git/config", "files.protected", EROFS);
	refused(shell, "echo >.claude/settings.json", "files.protected", EROFS);
	refused(shell, "echo >lib/deep/.envrc", "files.protected", EROFS);
	refused(shell, "rm .mcp.json", "files.protected", EBUSY);
	refused(shell, "mv .git/hooks .git/old", "files.protected", EBUSY);
	refused(shell, "mv .git/index .git/config", "files.protected", EBUSY);
	refused(shell, "mv .git old", "files.protected", EBUSY);
	expect_error(shell_do(shell, "mv lib old"), EBUSY);
	expect_error(shell_do(shell, "ln .git/config alias"), EXDEV);
	assert_allowed(shell_do(shell, "cat .git/config vendor/file"), PLAIN PLAIN);
	refused(shell, "echo >vendor/file", "files.read_only", EROFS);
	refused(shell, "cat .env", "files.deny", EACCES);
	refused(shell, "cat lib/deep/a.pem", "files.deny", EACCES);
	refused(shell, "cat ../shelf/private/file", "files.deny", EACCES);
	refused(shell, "chmod 777 ../shelf/private", "files.deny", EROFS);
	refused(shell, "tools/true", "exec.deny", EACCES);
	assert_allowed(shell_do(shell, "./true"), "");
}

static void check_new_names(struct shell *shell)
{
	killed(shell, "sh -c 'echo x >.git/commondir'", "files.protected");
	cr_expect(!file_exists("work/.git/commondir"));
	killed(shell, "mkdir .vscode", "files.protected");
	cr_expect(!file_exists("work/.vscode"));
	killed(shell, "echo x >new && mv new .envrc", "files.protected");
	cr_expect(!file_exists("work/.envrc") && file_exists("work/.envrc.refused-1"));

	write_file("work/.zshrc", PLAIN);
	killed(shell, "sh -c 'echo x >>.zshrc'", "files.protected");
	cr_expect_str_eq(read_file("work/.zshrc"), PLAIN, "what the user makes meanwhile has to stay");
	assert_allowed(shell_do(shell, "mkdir -p node_modules/p/.idea && mv node_modules/p sub"), "");
}

Test(fence_files, landlock_and_mounts_hold_the_lists)
{
	static const char *const plain[] = { "shelf/book",
					     "notes/a.txt",
					     "log",
					     "work/.git/config",
					     "work/.git/hooks/sample",
					     "work/vendor/file",
					     "work/lib/deep/.envrc",
					     "work/.claude/notes/old",
					     "work/node_modules/p/.vscode/old" };
	static const char *const secret[] = { "notes/a.key", "shelf/private/file", "work/.env",
					      "work/lib/deep/a.pem" };

	for (size_t i = 0; i < ARRAY_SIZE(plain); i++)
		write_file(plain[i], PLAIN);
	for (size_t i = 0; i < ARRAY_SIZE(secret); i++)
		write_file(secret[i], SECRET);
	make_symlink("work/.mcp.json", "nowhere");
	copy_program("work/true", "/bin/true");
	copy_program("work/tools/true", "/bin/true");
	cr_assert_eq(mkfifo(test_path("shelf/fifo"), 0666), 0);

	const char *top = test_folder();
	struct shell *shell =
		shell_under(textf("extends: agent\n"
				  "files:\n"
				  "  read: [%s/shelf, '%s/notes/*.txt']\n"
				  "  write: [%s/log]\n"
				  "  read_only: [$WORKSPACE/vendor]\n"
				  "  deny: [$WORKSPACE/.env, '$WORKSPACE/**/*.pem', %s/shelf/private]\n"
				  "  unprotected: [$WORKSPACE/.claude/notes]\n"
				  "exec: {deny: [$WORKSPACE/tools]}\n",
				  top, top, top, top));

	check_lists_that_allow(shell);
	check_ordinary_work(shell);
	check_lists_that_refuse(shell);
	check_new_names(shell);
	shell_finish(shell);
	assert_has(shell->picket->err, "refused for what exists now, and killed for what is new");
	assert_has(shell->picket->err, "work/sub/.idea is new since the start");
	assert_lacks(shell->picket->err, "work/.git/hooks is new");
}

/* The suite below hardly depends on the kernel. */
Test(weaker_lists, only_listed_programs_run)
{
	struct shell *shell = shell_under("extends: agent\nexec: {allow: [sh, cat, dirname]}\n");

	assert_allowed(shell_do(shell, "cat /dev/null"), "");
	refused(shell, "/bin/ls", "exec.allow", EACCES);
	killed(shell, "/lib64/ld-linux-x86-64.so.2 /bin/ls", "exec.allow");
	shell_finish(shell);
}

Test(weaker_lists, an_absent_entry_is_named_and_one_that_refuses_keeps_its_rule)
{
	struct shell *shell = shell_under(textf(
		"extends: agent\nfiles: {read: [%s/later], deny: [$WORKSPACE/later]}\n", test_folder()));

	write_file("later", SECRET);
	write_file("work/later", SECRET);
	expect_error(shell_do(shell, "cat ../later"), EACCES);
	killed(shell, "cat later", "files.deny");
	shell_finish(shell);
	assert_has(shell->picket->err, "/later: it allows nothing, since it does not exist at start");
}

Test(weaker_lists, with_mounts_permitted_there_is_no_landlock)
{
	write_file("outside", SECRET);

	struct shell *shell = shell_under("extends: agent\npermit: [mounts, user_namespaces]\n");

	killed(shell, "cat ../outside", "files.read");
	assert_allowed(shell_do(shell, "echo x >inside"), "");
	expect_error(shell_do(shell, "echo >../outside"), EROFS);
	shell_finish(shell);
	assert_has(shell->picket->err, "files.read: killed afterwards: Landlock is not used");
}
