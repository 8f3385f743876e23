/* On a terminal, keys and job control act as without picket. */
#include "support/puppet.h"
#include "support/support.h"

#include <signal.h>
#include <sys/ioctl.h>

#define CTRL_C "\003"
#define CTRL_Z "\032"
#define INTERACTIVE_SHELL ARGS("bash", "--norc", "--noprofile", "--noediting", "+o", "history", "-i")

static struct child *start_shell(void)
{
	return START(.argv = INTERACTIVE_SHELL, .terminal = true, .env = ARGS("PS1=", "TERM=dumb"));
}

static const char *picket_line(const char *rules, const char *const *argv)
{
	return shell_line(picket_words(
		(struct invocation){ .rules = rules, .argv = argv, .options = ARGS("--show-alerts") }, NULL));
}

static void await_foreground(const struct child *terminal, pid_t group)
{
	EVENTUALLY(tcgetpgrp(terminal->input_fd) == group, "group %d to get the terminal of %s", group,
		   child_report(terminal));
}

static int last_status(struct child *shell)
{
	child_send(shell, "echo last=$?\n");
	return number_in(child_await_line(shell, "last="));
}

static void suspend(struct child *shell, pid_t picket, pid_t reader)
{
	child_send(shell, CTRL_Z);
	child_await_line(shell, "Stopped");
	cr_assert(process_is_stopped(picket));
	/* Until then it could take the line that is meant for the shell. */
	EVENTUALLY(process_is_stopped(reader), "the terminal's reader to stop");
	cr_assert_eq(last_status(shell), 128 + SIGTSTP);
}

static void resume(struct child *shell, const struct footprint *run, pid_t group)
{
	child_send(shell, "fg\n");
	await_foreground(shell, group);
	EVENTUALLY(!process_is_stopped(run->picket) && !process_is_stopped(run->command), "both to continue");
}

Test(run_terminal, keys_reach_the_command_once_and_the_job_can_be_suspended)
{
	const struct decoy decoy = make_decoy("decoy");
	struct child *shell = start_shell();

	child_send(shell, "set -b; %s\n", picket_line(decoy.rule, ARGS(helper_path("puppet"))));

	const struct footprint *run = puppet_await(shell);

	child_send(shell, CTRL_C);
	child_await_line(shell, textf("signal %02d", SIGINT));
	cr_assert_eq(puppet_caught(shell, run->picket, SIGINT), 1);
	cr_assert_eq(ioctl(shell->input_fd, TIOCSWINSZ, &(struct winsize){ .ws_row = 50, .ws_col = 132 }), 0);
	cr_assert_eq(puppet_caught(shell, run->picket, SIGWINCH), 1);

	suspend(shell, run->picket, run->command);
	/* In the background it reads the terminal, which stops it again. */
	child_send(shell, "bg; wait %%1\n");
	cr_assert_eq(last_status(shell), 128 + SIGTTIN);
	resume(shell, run, run->picket);
	puppet_assert_responds(shell);

	kill(run->picket, SIGTSTP);
	child_await_line(shell, "Stopped");
	cr_assert(process_is_stopped(run->command));
	resume(shell, run, run->picket);
	child_send(shell, "exit 4\n");
	await_foreground(shell, shell->pid);
	cr_assert_eq(last_status(shell), 4);
	assert_gone(run);
}

Test(run_terminal, an_interactive_shell_controls_its_own_jobs)
{
	const struct decoy decoy = make_decoy("decoy");
	struct child *shell = start_shell();

	child_send(shell, "stty tostop; %s\necho inner=$$\n", picket_line(decoy.rule, INTERACTIVE_SHELL));

	const struct footprint *run = footprint_of(number_in(child_await_line(shell, "inner=")));

	cr_assert_eq(tcgetpgrp(shell->input_fd), run->command);
	child_send(shell, "%s\n", helper_path("puppet"));

	const pid_t puppet = number_in(child_await_line(shell, "ready "));

	/* picket is in the background now, where `tostop` would stop a process for writing. */
	child_send(shell, "read %s\n", decoy.path);
	child_await_line(shell, textf("file=%s", decoy.path));
	child_send(shell, CTRL_Z);
	child_await_line(shell, "Stopped");
	cr_assert(process_is_stopped(puppet));
	cr_assert(!process_is_stopped(run->picket));

	child_send(shell, "kill -KILL %%1; wait; suspend\n");
	await_foreground(shell, shell->pid);
	cr_assert(process_is_stopped(run->picket));
	resume(shell, run, run->command);
	child_send(shell, "echo inner=$$; exit 5\n");
	cr_assert_eq(number_in(child_await_line(shell, "inner=")), run->command);
	await_foreground(shell, shell->pid);
	cr_assert_eq(last_status(shell), 5);
	assert_gone(run);
}

Test(run_terminal, a_command_that_makes_its_own_group_keeps_the_terminal)
{
	struct child *shell = start_shell();

	child_send(shell, "%s\n",
		   picket_line(make_decoy("decoy").rule, ARGS("timeout", "1000", helper_path("puppet"))));

	const pid_t puppet = number_in(child_await_line(shell, "ready "));
	const struct footprint *run = footprint_of(number_in(process_status(puppet, "PPid")));

	puppet_assert_responds(shell);
	suspend(shell, run->picket, puppet);
	resume(shell, run, run->command);
	puppet_assert_responds(shell);
	child_send(shell, "exit 6\n");
	await_foreground(shell, shell->pid);
	cr_assert_eq(last_status(shell), 6);
}

Test(run_terminal, ctrl_c_stops_a_calling_script)
{
	const char *line = picket_line(make_decoy("decoy").rule, SHELL("echo started $$; exec sleep 1000"));
	struct child *script =
		START(.argv = ARGS("bash", "-c", textf("%s; echo went on", line)), .terminal = true);
	const pid_t command = number_in(child_await_line(script, "started "));

	/* sh catches SIGINT until its exec. */
	EVENTUALLY(strcmp(process_status(command, "Name"), "sleep") == 0, "sleep to start");
	child_send(script, CTRL_C);
	cr_assert_eq(child_wait(script)->signal, SIGINT, "not interrupted: %s", child_report(script));
	assert_lacks(script->out, "went on");
	assert_test_cgroup_empty();
}

/* As under `ssh -t` or `docker run -t`. */
Test(run_terminal, as_session_leader_it_ignores_ctrl_z_and_passes_on_a_hangup)
{
	const char *script = textf("trap 'exit 7' HUP; %s; sleep 1000 & wait", helper_path("puppet"));
	struct child *picket =
		PICKET_START(.rules = make_decoy("decoy").rule, .argv = SHELL(script), .terminal = true);

	child_await_line(picket, "ready ");
	child_send(picket, CTRL_Z);
	puppet_assert_responds(picket);
	child_hang_up(picket);
	assert_status(child_wait(picket), 7);
	assert_test_cgroup_empty();
}
