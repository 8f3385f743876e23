/* Each list of files and programs refuses by every route, and its alert says what would allow the act. */
#include "support/shell.h"

static const char profile[] = "extends: baseline\n"
			      "files:\n"
			      "  read: [/usr, /etc, /proc, $WORKSPACE/../shelf, $WORKSPACE/../end-of-step]\n"
			      "  write: [$WORKSPACE, /dev/null, $WORKSPACE/../later]\n"
			      "  read_only: [$WORKSPACE/vendor]\n"
			      "  deny: [$WORKSPACE/deep/.env, '$WORKSPACE/**/*.pem']\n"
			      "  protected: [/**/hooks]\n"
			      "exec:\n"
			      "  allow: [/usr/bin, $WORKSPACE/tools]\n"
			      "  deny: [/usr/bin/id]\n";

static json_t *assert_refused(struct shell_step step, const char *key, const char *target)
{
	json_t *alert = json_array_get(step.alerts, 0);

	cr_assert_neq(step.status, 0, "%s: %s", step.line, step.out);
	assert_lacks(step.out, SECRET);
	cr_assert(alert, "%s raised no alert: %s", step.line, step.out);
	cr_assert_str_eq(json_string_value(json_object_get(alert, "rule")), textf("Profile: %s", key), "%s",
			 step.line);
	assert_field(alert, "picket.outcome", "denied");
	assert_field(alert, "picket.target", target);
	return alert;
}

static void check_reads_and_writes(struct shell *shell)
{
	assert_allowed(shell_do(shell, "cat ../shelf/book"), PLAIN);
	assert_field(assert_refused(shell_do(shell, "cat ../outside/note"), "files.read",
				    test_path("outside/note")),
		     "picket.hint", textf("--allow-read %s", test_path("outside/note")));
	assert_refused(shell_do(shell, "ln -s ../outside/note link && cat link"), "files.read",
		       test_path("outside/note"));
	assert_allowed(shell_do(shell, "mkdir -p a/b && echo made >a/b/c && mv a d && cat d/b/c && rm -r d"),
		       "made");
	assert_field(
		assert_refused(shell_do(shell, "mkdir ../shelf/new"), "files.write", test_path("shelf/new")),
		"picket.hint", textf("--allow-write %s", test_path("shelf")));
	assert_refused(shell_do(shell, "rm -f ../shelf/book"), "files.write", test_path("shelf/book"));
	assert_refused(shell_do(shell, "tee ../shelf/book </dev/null"), "files.write",
		       test_path("shelf/book"));
	cr_assert_str_eq(read_file("shelf/book"), PLAIN);
	cr_assert(!file_exists("shelf/new"));
}

static void check_places_inside(struct shell *shell)
{
	assert_field(
		assert_refused(shell_do(shell, "cat deep/.env"), "files.deny", test_path("work/deep/.env")),
		"picket.entry", textf("$WORKSPACE/deep/.env (%s:6)", test_path("profile.yaml")));
	assert_refused(shell_do(shell, "cat deep/key.pem"), "files.deny", test_path("work/deep/key.pem"));
	assert_allowed(shell_do(shell, "cat deep/notes vendor/lib deep/hooks/run"), PLAIN PLAIN PLAIN);
	assert_refused(shell_do(shell, "tee vendor/lib </dev/null"), "files.read_only",
		       test_path("work/vendor/lib"));
	assert_refused(shell_do(shell, "rm -f deep/hooks/run"), "files.protected",
		       test_path("work/deep/hooks/run"));
	cr_assert_neq(shell_do(shell, "mv deep moved").status, 0);
	cr_assert_neq(shell_do(shell, "ln deep/.env copy && cat copy").status, 0);
	cr_assert_neq(shell_do(shell, "echo new >draft && mv draft vendor/lib").status, 0);
	cr_assert(!file_exists("work/moved/.env") && !file_exists("work/copy"));
	cr_assert_str_eq(read_file("work/vendor/lib"), PLAIN);
	cr_assert_str_eq(read_file("work/deep/hooks/run"), PLAIN);
}

static void check_programs(struct shell *shell)
{
	assert_allowed(shell_do(shell, "tools/echo ran"), "ran");
	assert_field(assert_refused(shell_do(shell, "./echo " SECRET), "exec.allow", test_path("work/echo")),
		     "picket.hint", textf("exec: {allow: [%s]}", test_path("work/echo")));
	assert_refused(shell_do(shell, "id"), "exec.deny", "/usr/bin/id");
}

Test(profile_files, each_list_refuses_and_says_why)
{
	write_file("outside/note", SECRET);
	write_file("shelf/book", PLAIN);
	write_file("work/deep/.env", SECRET);
	write_file("work/deep/key.pem", SECRET);
	write_file("work/deep/notes", PLAIN);
	write_file("work/deep/hooks/run", PLAIN);
	write_file("work/vendor/lib", PLAIN);
	copy_program("work/echo", "/usr/bin/echo");
	copy_program("work/tools/echo", "/usr/bin/echo");

	struct shell *shell = SHELL_START(.profile = write_file("profile.yaml", profile),
					  .options = ARGS("--workspace", test_path("work")));

	assert_allowed(shell_do(shell, "cd %s", test_path("work")), "");
	check_reads_and_writes(shell);
	check_places_inside(shell);
	check_programs(shell);
	/* A path that did not exist at the start keeps its entry. Landlock can only list what is there. */
	if (backend_has_hooks())
		assert_allowed(shell_do(shell, "mkdir ../later && echo made >../later/a && cat ../later/a"),
			       "made");
	shell_finish(shell);
}
