/* Ordinary work under the baseline and the built-in rules meets no refusal, and raises no alert. */
#include "support/shell.h"

/* A tool may carry on after a refusal, and seccomp and Landlock raise no alert for one. */
static void assert_undisturbed(struct shell_step step, const char *printed)
{
	assert_allowed(step, printed);
	for (const char *const *error =
		     ARGS("not permitted", "denied", "Read-only", "cross-device", "Killed");
	     *error; error++)
		assert_lacks(step.out, *error);
}

Test(everyday, a_build_and_a_commit_pass_under_the_baseline)
{
	write_file("work/hello.c",
		   "int puts(const char *);\nint main(void) { return puts(\"hello\") < 0; }\n");
	write_file("work/Makefile", "check: hello\n\t./hello\nhello: hello.o\n");
	make_folder("home");
	assert_status(RUN(.argv = ARGS("unshare", "--user", "true")), 0);

	struct shell *shell = SHELL_START(.profile = "baseline", .options = ARGS("-r", "builtin"),
					  .env = ARGS(textf("HOME=%s", test_path("home")), "MAKEFLAGS="));

	assert_undisturbed(shell_do(shell, "cd work && make -j2"), "./hello\nhello\n");
	assert_undisturbed(shell_do(shell,
				    "git init -q && git add Makefile hello.c &&"
				    " git -c user.name=Ada -c user.email=a@example.org commit -m First"),
			   "2 files changed");
	assert_undisturbed(
		shell_do(shell, "mv hello.c ../moved.c && git checkout hello.c && cmp hello.c ../moved.c"),
		"Updated 1 path");

	/* The baseline was in force all along. */
	const struct shell_step step = shell_do(shell, "unshare --user true");

	cr_assert_neq(step.status, 0);
	assert_has(step.out, "Operation not permitted");
	shell_finish(shell);
}
