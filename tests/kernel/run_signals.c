/* Signals sent to picket act on the command, once each. */
#include "sandbox/folder.h"
#include "support/puppet.h"
#include "support/support.h"

#include <fcntl.h>
#include <signal.h>

static void check_each_arrives_once(struct child *picket, const struct footprint *run)
{
	kill(run->picket, SIGUSR1);
	cr_assert_eq(puppet_caught(picket, run->picket, SIGUSR1), 1);
	killpg(run->picket, SIGUSR1);
	cr_assert_eq(puppet_caught(picket, run->picket, SIGUSR1), 2);
	kill(run->picket, SIGUSR1);
	cr_assert_eq(puppet_caught(picket, run->picket, SIGUSR1), 3);

	/* Real-time signals queue, so a double one cannot hide by merging with the first. */
	const size_t rounds = counted_here(1000);

	for (size_t round = 1; round <= rounds; round++) {
		killpg(run->picket, SIGRTMIN);
		kill(run->picket, SIGRTMIN);
		cr_assert_eq(puppet_caught(picket, run->picket, SIGRTMIN), 2 * round);
	}

	/* As `kill $(pidof picket)` does. */
	kill(run->witness, SIGUSR2);
	kill(run->guardian, SIGUSR2);
	kill(run->picket, SIGUSR2);
	cr_assert_eq(puppet_caught(picket, run->picket, SIGUSR2), 1);
}

static void stop_and_continue(struct child *picket, const struct footprint *run, pid_t stopped,
			      pid_t continued)
{
	kill(stopped, SIGSTOP);
	EVENTUALLY(process_is_stopped(run->picket) && process_is_stopped(run->command), "both to stop");
	kill(continued, SIGCONT);
	puppet_assert_responds(picket);
	cr_assert_eq(puppet_caught(picket, run->picket, SIGHUP), 0);
}

Test(run_signals, each_arrives_once_and_picket_stops_and_dies_with_the_command)
{
	struct child *picket =
		PICKET_START(.rules = make_decoy("decoy").rule, .argv = ARGS(helper_path("puppet")));
	struct footprint *run = puppet_await(picket);

	kill(run->witness, SIGKILL);
	EVENTUALLY(!process_is_alive(run->witness), "the end of the witness");
	run->witness = await_child_named(run->picket, "picket-witness");
	check_each_arrives_once(picket, run);

	stop_and_continue(picket, run, run->command, run->picket);
	stop_and_continue(picket, run, run->command, run->command);
	stop_and_continue(picket, run, -run->picket, -run->picket);
	stop_and_continue(picket, run, -run->picket, run->picket);

	kill(run->picket, SIGTERM);
	assert_status(child_wait(picket), 128 + SIGTERM);
	cr_assert_eq(picket->signal, SIGTERM);
	assert_gone(run);
}

/* picket announces its backend before it starts the command, and so waits until the test reads. */
static void fill_stderr(void)
{
	static const char filler[] = "filler.\n";

	fcntl(STDERR_FILENO, F_SETFL, O_NONBLOCK);
	while (write(STDERR_FILENO, filler, strlen(filler)) > 0)
		continue;
	fcntl(STDERR_FILENO, F_SETFL, 0);
}

static bool has_made_a_cgroup(void)
{
	AUTO(folder_close) DIR *list = folder_list(AT_FDCWD, test_cgroup());

	return folder_next(list, DT_DIR);
}

Test(run_signals, one_that_comes_while_picket_loads_keeps_the_command_from_starting)
{
	const char *started = test_path("started");
	struct child *picket = PICKET_START(.rules = make_decoy("decoy").rule, .argv = ARGS("touch", started),
					    .before_exec = fill_stderr);

	EVENTUALLY(has_made_a_cgroup(), "picket to make a cgroup");
	kill(picket->pid, SIGTERM);
	assert_status(child_finish(picket), 128 + SIGTERM);
	cr_assert(!file_exists(started));
	assert_test_cgroup_empty();
}
