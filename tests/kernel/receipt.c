/* The kernel's counts, in `picket ps` and at the end of a run. */
#include "kernel/toil_stage.h"
#include "kernel/warden_stage.h"
#include "support/daemon.h"
#include "support/listener.h"

#include <signal.h>

#define CHORES "wrote 3 files, deleted 2, ran 2 programs, made 2 connections, sent 1 datagram"

/* Beside each act that counts is one that looks like it. */
static void do_chores(struct child *toil, const struct listener *tcp, const struct listener *udp)
{
	make_folder("empty");
	TOIL_MUST(toil, "write a", "write b", "write c", "write /dev/null", "read a", "read empty", "point a",
		  "unlink a", "unlinkat b", "rmdir empty", textf("run %s", helper_path("idle")),
		  textf("tcp %s", tcp->port_text), textf("tcp %s", tcp->port_text),
		  textf("udp %s", udp->port_text));
	TOIL_CANNOT(toil, "read a", "write empty/a", "unlink a", "unlinkat .", "run a");
}

static void assert_counts(const json_t *row, json_int_t forks)
{
	json_t *wanted = json_pack("{si si si sI si si si}", "reads", 2, "writes", 3, "deletions", 2, "forks",
				   forks, "programs", 2, "connections", 2, "datagrams", 1);

	cr_assert(json_equal(json_object_get(row, "activity"), wanted), "%s", alert_key(row, "activity"));
	json_decref(wanted);
}

Test(receipt, it_counts_what_was_done_and_not_what_was_refused)
{
	const struct listener *tcp = listener_open(AF_INET, SOCK_STREAM);
	const struct listener *udp = listener_open(AF_INET, SOCK_DGRAM);
	const struct listener *barred = listener_open(AF_INET, SOCK_STREAM);
	const char *tool = copy_program("tool", helper_path("idle"));

	use_own_state();

	struct child *toil = PICKET_START(
		TOIL, .options = NAMED(),
		.rules = JOIN(deny_open_rule("Decoy", write_file("decoy", SECRET)),
			      rule_text("Port", textf(ON_CONNECT "fd.sport = %u", barred->port), "deny"),
			      rule_text("Tool", ON_EXEC "proc.name = tool", "deny"),
			      rule_text("Calls", "evt.type = chroot", "alert")));

	do_chores(toil, tcp, udp);
	TOIL_CANNOT(toil, "child read decoy", "child write decoy", textf("tcp %s", barred->port_text),
		    textf("udp %s", barred->port_text), textf("tcp %s", barred->port_text),
		    textf("run %s", tool));
	assert_counts(sandbox_row(), 5);
	assert_status(child_finish(toil), 0);
	assert_has(toil->err,
		   "picket: receipt: " CHORES "\n"
		   "picket: receipt: refused 6 acts: 3 by \"Port\", 2 by \"Decoy\", 1 by \"Tool\"\n"
		   "picket: receipt: lost no event\n");
}

Test(receipt, it_counts_what_no_rule_is_about)
{
	const struct listener *tcp = listener_open(AF_INET, SOCK_STREAM);
	const struct listener *udp = listener_open(AF_INET, SOCK_DGRAM);

	use_own_state();

	struct child *toil = PICKET_START(TOIL, .options = NAMED("--mode", "audit"),
					  .rules = rule_text("Idle", ON_EXEC "proc.name = idle", "deny"));

	do_chores(toil, tcp, udp);
	assert_counts(sandbox_row(), 2);
	assert_status(child_finish(toil), 0);
	assert_has(toil->err, "receipt: " CHORES "\n");
	assert_has(toil->err, "receipt: refused nothing, would have refused 1 act: 1 by \"Idle\"\n");
}

Test(receipt, it_has_the_refusals_of_a_profile_and_none_of_the_launchers_acts)
{
	const struct listener *barred = listener_open(AF_INET, SOCK_STREAM);
	const char *work = make_folder("work");

	use_own_state();

	struct child *toil =
		PICKET_START(.argv = ARGS(copy_program("work/toil", helper_path("toil"))), .folder = work,
			     .profile = "minimal", .options = NAMED("--allow-write", work));

	TOIL_MUST(toil, "write a");
	TOIL_CANNOT(toil, textf("read %s", write_file("beside/decoy", SECRET)),
		    textf("tcp %s", barred->port_text));
	/* The listing agrees, also where it is Landlock that refuses. */
	EVENTUALLY(json_integer_value(json_object_get(json_object_get(sandbox_row(), "counts"), "denied")) ==
			   2,
		   "%s", ORDER("ps", "--json"));
	assert_status(child_finish(toil), 0);
	assert_has(toil->err, "receipt: wrote 1 file, deleted 0, ran 1 program, made 0 connections\n");
	assert_has(toil->err,
		   "receipt: refused 2 acts: 1 by \"Profile: files.read\", 1 by \"Profile: network");
}

Test(receipt, it_owns_up_to_losses_and_can_be_left_out)
{
	const char *rules = rule_text("Steady", opens_of("steady"), "alert");
	struct child *toil = PICKET_START(TOIL, .rules = rules);

	write_file("steady", PLAIN);
	TOIL_MUST(toil, "read steady");
	cr_assert_eq(kill(toil->pid, SIGSTOP), 0);
	for (int i = 0; i < 1500; i++) /* more reports than the buffer holds */
		TOIL_MUST(toil, "read steady");
	cr_assert_eq(kill(toil->pid, SIGCONT), 0);
	assert_status(child_finish(toil), 0);
	assert_has(toil->err, textf("receipt: lost %zu events, so", 1501 - json_array_size(alerts_of(toil))));

	assert_lacks(PICKET_RUN(TOIL, .rules = rules, .options = ARGS("--no-receipt"))->err, "receipt:");
}

Test(receipt, the_daemon_counts_for_its_sandboxes_and_for_runs)
{
	const struct listener *tcp = listener_open(AF_INET, SOCK_STREAM);
	const struct listener *udp = listener_open(AF_INET, SOCK_DGRAM);
	struct test_daemon *daemon = DAEMON_START();
	struct child *toil = DAEMON_START_IN(daemon, "boxes/a", TOIL);

	do_chores(toil, tcp, udp);
	daemon_kill(daemon);
	assert_counts(daemon_sandbox(daemon_up(daemon), "a"), 2);

	struct child *run = DAEMON_START_RUN(daemon, TOIL, .rules = deny_open_rule("Decoy", "/decoy"));

	do_chores(run, tcp, udp);
	assert_status(child_finish(run), 0);
	assert_has(run->err, " of the daemon,");
	assert_has(run->err, "receipt: " CHORES "\n");
}
