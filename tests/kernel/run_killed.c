/* The command never runs on unguarded, whichever of picket's processes is killed. */
#include "support/puppet.h"
#include "support/support.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/stat.h>

enum {
	READS_WATCHED = 10,
};

/* Any other run on the machine would sweep up the dead one that a test wants to look at. */
static void use_private_pins(unsigned long flags)
{
	make_folder("/run/picket");
	cr_assert_eq(unshare(CLONE_NEWNS), 0);
	cr_assert_eq(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL), 0);
	cr_assert_eq(mount("tmpfs", "/run/picket", "tmpfs", flags, "mode=755"), 0);
}

static void stop(pid_t pid)
{
	kill(pid, SIGSTOP);
	EVENTUALLY(process_is_stopped(pid), "%d to stop", pid);
}

static void watch_reads_being_denied(struct child *picket)
{
	child_skip_output(picket);
	for (int i = 0; i < READS_WATCHED; i++)
		cr_assert_str_eq(child_await_line(picket, "read "), "denied");
}

static const struct footprint *start_reading_loop(struct child *picket, const char *path)
{
	const struct footprint *run = puppet_await(picket);

	child_send(picket, "loop %s\n", path);
	watch_reads_being_denied(picket);
	return run;
}

static void assert_never_read(struct child *picket)
{
	child_await_output_closed(picket);
	assert_lacks(picket->out, "read allowed");
}

/* Without pins, only the guardian holds the links. */
Test(run_killed, the_guardian_ends_the_sandbox_even_after_it_was_replaced)
{
	use_private_pins(MS_RDONLY);

	const struct decoy decoy = make_decoy("decoy");
	struct child *picket = PICKET_START(.rules = decoy.rule, .argv = ARGS(helper_path("puppet")));
	const struct footprint *first = start_reading_loop(picket, decoy.path);

	kill(first->guardian, SIGKILL);
	EVENTUALLY(!process_is_alive(first->guardian), "the end of the guardian");

	const struct footprint *run = footprint_of(first->command);

	/* picket relays nothing until the new guardian is briefed. */
	cr_assert_eq(puppet_caught(picket, run->picket, SIGHUP), 0);
	/* A guardian that is slow to act, with picket stopped so that it cannot wake it. */
	stop(run->picket);
	stop(run->guardian);
	killpg(run->picket, SIGKILL);
	assert_status(child_wait(picket), 128 + SIGKILL);
	watch_reads_being_denied(picket);
	cr_assert(links_are_attached(run));
	cr_assert_eq(count_in(picket->err, "cannot pin"), 1, "%s", child_report(picket));
	kill(run->guardian, SIGCONT);
	assert_gone(run);
	assert_never_read(picket);
	assert_test_cgroup_empty();
}

Test(run_killed, the_guardian_removes_the_pins)
{
	use_private_pins(0);

	const struct decoy decoy = make_decoy("decoy");
	struct child *picket = PICKET_START(.rules = decoy.rule, .argv = ARGS(helper_path("puppet")));
	const struct footprint *run = start_reading_loop(picket, decoy.path);

	kill(run->picket, SIGKILL);
	assert_gone(run);
	assert_never_read(picket);
	assert_test_cgroup_empty();
}

Test(run_killed, the_rules_outlast_picket_and_guardian_until_the_next_run_sweeps)
{
	use_private_pins(0);

	const struct decoy decoy = make_decoy("decoy");
	struct child *picket = PICKET_START(.rules = decoy.rule, .argv = ARGS(helper_path("puppet")));
	const struct footprint *run = start_reading_loop(picket, decoy.path);

	/* Stopped, picket cannot replace the guardian. */
	stop(run->picket);
	kill(run->guardian, SIGKILL);
	EVENTUALLY(!process_is_alive(run->guardian), "the end of the guardian");
	kill(run->picket, SIGKILL);
	EVENTUALLY(!process_is_alive(run->command), "the command to die with picket");
	watch_reads_being_denied(picket);
	cr_assert(links_are_attached(run));

	/* What a picket leaves that is killed while it loads. */
	make_folder(textf("%s/picket-0123456789ab", test_cgroup()));
	assert_status(PICKET_RUN(.rules = decoy.rule, .argv = ARGS("true")), 0);
	assert_gone(run);
	assert_never_read(picket);
	assert_test_cgroup_empty();
}

Test(run_killed, a_process_that_left_the_cgroup_ends_too)
{
	use_private_pins(0);

	struct child *picket = PICKET_START(.rules = make_decoy("decoy").rule,
					    .argv = SHELL("sleep 1000 & echo stray $!; wait"));
	const char *stray = child_await_line(picket, "stray ");
	const pid_t pid = (pid_t)strtol(stray, NULL, 10);

	write_file(textf("%s/cgroup.procs", test_cgroup()), stray);
	cr_assert(process_is_alive(pid));
	kill(picket->pid, SIGKILL);
	EVENTUALLY(!process_is_alive(pid), "the guardian to kill the stray");
}

Test(run_killed, a_rule_file_that_never_answers_can_be_interrupted)
{
	cr_assert_eq(mkfifo(test_path("rules"), 0600), 0);

	struct child *picket = START(.argv = ARGS(picket_path(), "run", "--profile", "none", "-r",
						  test_path("rules"), "--", "true"));
	AUTO(close_fd) int writer = open(test_path("rules"), O_WRONLY | O_CLOEXEC);

	cr_assert_geq(writer, 0);
	kill(picket->pid, SIGTERM);
	assert_status(child_wait(picket), 128 + SIGTERM);
}
