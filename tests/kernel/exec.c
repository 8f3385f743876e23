/* A denied program does not run. Each would leave a file behind if it did. */
#include "support/shell.h"

enum {
	PADDING = 100000,
};

/* The words are followed by arguments that make `act` create a file. */
static json_t *assert_never_runs(struct shell *shell, const char *words, const char *rule,
				 const char *outcome)
{
	json_t *alert = assert_stopped(shell_do(shell, "%s create trace", words), rule, outcome);

	cr_assert(!file_exists("trace"), "%s ran", words);
	return alert;
}

static void assert_runs(struct shell *shell, const char *words)
{
	assert_allowed(shell_do(shell, "%s create trace", words), "");
	cr_assert_eq(unlink(test_path("trace")), 0, "%s did not run", words);
}

static const char *copy_of_act(const char *name)
{
	return copy_program(name, helper_path("act"));
}

Test(exec, a_denied_program_does_not_run)
{
	const char *by_path = copy_of_act("tools/hidden");
	const char *outcome = denial_outcome();

	copy_of_act("banned");
	copy_of_act("banned-not");
	copy_of_act("other/hidden");
	make_symlink("innocent", by_path);
	write_script("banned.sh", "#!/bin/sh\n: >$2\n");
	write_script("fine.sh", "#!/bin/sh\n: >$2\n");
	write_script("by-hidden", textf("#!%s say\n", by_path));
	write_script("by-other", textf("#!%s say\n", test_path("other/hidden")));

	struct shell *shell =
		SHELL_START(.rules = JOIN(
				    rule_text("Name", ON_EXEC "proc.name in (banned, banned.sh)", "deny"),
				    rule_showing("Path", textf(ON_EXEC "proc.exepath = \"%s\"", by_path),
						 "deny", "%proc.name %proc.exepath %proc.pname"),
				    rule_showing("Memory", ON_EXEC "proc.is_exe_from_memfd = true", "deny",
						 "%proc.exepath %evt.arg.flags")));

	assert_never_runs(shell, "./banned", "Name", outcome);
	assert_runs(shell, "./banned-not");
	assert_never_runs(shell, "./banned.sh", "Name", outcome);
	assert_runs(shell, "./fine.sh");
	assert_never_runs(shell, "act thread-exec ./banned", "Name", outcome);
	assert_runs(shell, "act thread-exec ./banned-not");

	assert_never_runs(shell, "tools/hidden", "Path", outcome);
	assert_runs(shell, "other/hidden");

	const json_t *alert = assert_never_runs(shell, "./innocent", "Path", outcome);

	assert_field(alert, "proc.name", "innocent");
	assert_field(alert, "proc.exepath", by_path);
	assert_field(alert, "proc.pname", "sh");
	assert_field(assert_never_runs(shell, "./by-hidden", "Path", outcome), "proc.name", "by-hidden");
	assert_runs(shell, "./by-other");

	alert = assert_never_runs(shell, "act memfd-exec banned-not", "Memory", outcome);
	assert_field(alert, "proc.exepath", "memfd:copy");
	assert_has(alert_field(alert, "evt.arg.flags"), "EXE_FROM_MEMFD");
	assert_runs(shell, "act exec ./banned-not");
	shell_finish(shell);
}

Test(exec, a_denied_argument_kills_before_the_start_however_deep_it_lies)
{
	struct shell *shell =
		SHELL_START(.rules = JOIN(
				    rule_text("Argument", ON_EXEC "proc.args contains --forbidden", "deny"),
				    rule_text("Variable", ON_EXEC "proc.env contains \"DECOY_MODE=on\"",
					      "deny")));

	assert_has(shell->picket->err, "killed before start");
	assert_field(assert_never_runs(shell, "act say --forbidden", "Argument", "killed"), "proc.cmdline",
		     "act say --forbidden create trace");
	assert_runs(shell, "act say --permitted");
	assert_never_runs(shell, "DECOY_MODE=on act", "Variable", "killed");
	assert_runs(shell, "DECOY_MODE=off act");

	assert_allowed(shell_do(shell, "pad=$(printf %%0%dd 0); echo ${#pad}", PADDING),
		       textf("%d", PADDING));
	cr_assert(!is_uncertain(
		assert_never_runs(shell, "act rename $pad say --forbidden", "Argument", "killed")));
	assert_runs(shell, "act rename $pad say --permitted");
	assert_never_runs(shell, "PAD=$pad env DECOY_MODE=on act", "Variable", "killed");
	assert_runs(shell, "PAD=$pad env DECOY_MODE=off act");
	shell_finish(shell);
}

Test(exec, a_program_in_the_upper_layer_is_told_from_the_image)
{
	require_guest("it writes to the root file system, which is an overlay there");

	const char *dropped = copy_of_act("/opt/picket-test-dropped");
	struct shell *shell =
		SHELL_START(.rules = rule_showing("Dropped", ON_EXEC "proc.is_exe_upper_layer = true", "deny",
						  "%proc.exepath %evt.arg.flags"));
	const json_t *alert = assert_never_runs(shell, dropped, "Dropped", denial_outcome());

	assert_field(alert, "proc.exepath", dropped);
	assert_has(alert_field(alert, "evt.arg.flags"), "EXE_UPPER_LAYER");
	assert_runs(shell, "touch");
	shell_finish(shell);
	unlink(dropped);
}
