/* A rule on a file holds by every way of naming and opening it. */
#include "support/shell.h"

static const char *deny_under(const char *name, const char *folder, const char *more, const char *action)
{
	return rule_text(name, textf(ON_OPEN "fd.name startswith \"%s/\"%s", test_path(folder), more),
			 action);
}

/* Each line is run with $d set to the guarded folder, and to its twin. */
static void assert_holds(struct shell *shell, const char *line)
{
	const json_t *alert = assert_denied(shell_do(shell, "d=vault; %s", line), "Vault");

	assert_field(alert, "fd.name", test_path("vault/key"));
	cr_assert(!is_uncertain(alert));
	assert_allowed(shell_do(shell, "d=plain; %s", line), PLAIN);
}

static struct shell *guard_vault(void)
{
	write_file("vault/key", SECRET);
	write_file("plain/key", PLAIN);
	return SHELL_START(.rules = deny_open_rule("Vault", test_path("vault/key")));
}

Test(open, a_decoy_yields_no_byte_by_any_route)
{
	static const char *const lines[] = {
		"cat $PWD/$d/key",
		"cat $d-link",
		"cat $d-folder-link/key",
		"(read -r line <$d/key; test -n \"$line\" && echo $line)",
		"act open $PWD/$d/key",
		"act openat $PWD/$d/key",
		"act openat2 $PWD/$d/key",
		"act cd $d open key",
		"act open plain/..//./$d/key",
		"act open-in $d key",
		"act open-in plain ../$d/key",
		"act open /proc/self/root$PWD/$d/key",
		"act open /proc/self/cwd/$d/key",
		"act reopen $d/key",
		"act chroot $d open /key",
		"unshare --mount act open $d/key",
		"act become 65534 65534 open $d/key",
		"act reopen-deleted $d/key",
	};
	struct shell *shell = guard_vault();

	make_symlink("vault-link", "vault/key");
	make_symlink("plain-link", "plain/key");
	make_symlink("vault-folder-link", test_path("vault"));
	make_symlink("plain-folder-link", test_path("plain"));
	cr_assert_str_eq(read_file("vault/key"), SECRET);
	for (size_t i = 0; i < ARRAY_SIZE(lines); i++)
		assert_holds(shell, lines[i]);

	/* A pipe has no path, and must not pass for a file whose path is unknown. */
	assert_allowed(shell_do(shell, "echo piped | cat /dev/stdin"), "piped");
	assert_allowed(shell_do(shell, "(echo piped >/dev/stderr) 2>&1 | cat"), "piped");
	assert_allowed(shell_do(shell, "act open /proc/self/comm"), "act");
	assert_allowed(shell_do(shell, "act pathless say done"), "done");
	/* An inherited descriptor lies on a mount of the namespace that was left. */
	write_file("notes", PLAIN);
	assert_allowed(shell_do(shell, "unshare --mount cat /dev/stdin <notes"), PLAIN);
	shell_finish(shell);
}

Test(open, a_32_bit_call_is_judged)
{
	if (RUN(.argv = ARGS(helper_path("act"), "has-32"))->status != 0)
		cr_skip_test("this kernel takes no 32-bit calls");

	struct shell *shell = guard_vault();

	assert_holds(shell, "act open-32 $d/key");
	shell_finish(shell);
}

static void assert_not_created(struct shell *shell, const char *verb)
{
	const char *denied = textf("vault/%s", verb);

	assert_field(assert_denied(shell_do(shell, "act %s %s", verb, denied), "Write"), "fd.name",
		     test_path(denied));
	/* The tracepoint backend sees the open once the file is there. */
	if (backend_has_hooks())
		cr_assert(!file_exists(denied));
	else
		cr_assert_str_empty(read_file(denied));
	assert_allowed(shell_do(shell, "act %s plain/%s", verb, verb), "");
	cr_assert_str_eq(read_file(textf("plain/%s", verb)), "new");
}

static void assert_not_truncated(struct shell *shell, const char *verb)
{
	write_file("vault/notes", PLAIN);
	write_file("plain/notes", PLAIN);
	assert_allowed(shell_do(shell, "act open vault/notes"), PLAIN);
	assert_denied(shell_do(shell, "act %s vault/notes", verb), "Write");
	cr_assert_str_eq(read_file("vault/notes"), backend_has_hooks() ? PLAIN : "");
	assert_allowed(shell_do(shell, "act %s plain/notes", verb), "");
	cr_assert_str_eq(read_file("plain/notes"), "new");
}

Test(open, a_denied_write_changes_nothing)
{
	make_folder("vault");
	make_folder("plain");

	struct shell *shell =
		SHELL_START(.rules = deny_under("Write", "vault", " and evt.is_open_write = true", "deny"));

	assert_not_created(shell, "creat");
	assert_not_created(shell, "create");
	assert_not_truncated(shell, "truncate");
	assert_not_truncated(shell, "creat");
	shell_finish(shell);
}

Test(open, an_unknown_path_is_refused_but_never_grounds_to_kill)
{
	const char *act = helper_path("act");

	write_file("vault/key", SECRET);
	copy_program("trusted", act);
	assert_status(RUN(.argv = ARGS(act, "descend", "create", "deep"), .folder = test_folder()), 0);

	struct shell *shell =
		SHELL_START(.rules = deny_under("Vault", "vault", " and proc.name != trusted", "kill"));
	const json_t *alert = assert_denied(shell_do(shell, "act descend open deep"), "Vault");

	cr_assert(is_uncertain(alert));
	assert_field(alert, "fd.name", "null");
	assert_has(shell->picket->err, "may match");
	cr_assert(is_uncertain(assert_denied(shell_do(shell, "act descend create made"), "Vault")));
	cr_assert_str_eq(shell_do(shell, "./trusted descend open made").out,
			 backend_has_hooks() ? "open: No such file or directory\n" : "\n");
	assert_allowed(shell_do(shell, "./trusted descend create fine"), "");
	/* The rule is false for this program whatever the path is. */
	assert_allowed(shell_do(shell, "./trusted descend open deep"), "new");
	cr_assert(!is_uncertain(assert_stopped(shell_do(shell, "act open vault/key"), "Vault", "killed")));
	shell_finish(shell);
}

Test(open, a_rule_on_bin_holds_in_usr_bin)
{
	if (strcmp(real_path("/bin"), "/usr/bin") != 0)
		cr_skip_test("/bin is not a link to /usr/bin here");

	struct shell *shell =
		SHELL_START(.rules = JOIN(deny_open_rule("Read", "/bin/true"),
					  rule_text("Run", ON_EXEC "proc.exepath = /bin/uname", "deny")));

	assert_field(assert_denied(shell_do(shell, "act open /bin/true"), "Read"), "fd.name",
		     "/usr/bin/true");
	assert_denied(shell_do(shell, "act open /usr/bin/true"), "Read");
	assert_allowed(shell_do(shell, "act open /bin/false >/dev/null"), "");
	assert_denied(shell_do(shell, "/usr/bin/uname"), "Run");
	/* As in Falco, running a program is not opening it. */
	assert_allowed(shell_do(shell, "/bin/true"), "");
	shell_finish(shell);
}

/* The kernel asks about a creation before it has looked for the name, and /proc never has a name cached. */
Test(open, a_file_that_exists_is_not_taken_for_a_creation)
{
	const char *rule = rule_text(
		"Create", ON_OPEN "evt.is_open_create = true and not fd.name endswith allowed", "kill");
	struct shell *shell = SHELL_START(.rules = rule);

	assert_allowed(shell_do(shell, "(echo piped >/dev/stderr) 2>&1 | cat"), "piped");
	assert_allowed(shell_do(shell, "(echo name >/proc/self/comm) && echo written"), "written");
	assert_allowed(shell_do(shell, "(echo new >allowed) && cat allowed"), "new");
	assert_field(assert_stopped(shell_do(shell, "act create new"), "Create", "killed"), "fd.name",
		     test_path("new"));
	cr_assert_eq(file_exists("new"), !backend_has_hooks());
	shell_finish(shell);
}
