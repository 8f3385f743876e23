/* Verdicts hold when many threads are preempted in the hooks, and when reports cannot be sent. */
#include "support/footprint.h"
#include "support/shell.h"

#include <signal.h>

enum {
	TRIES = 100000,
	TRIES_A_SECOND = 10, /* far fewer than even an emulated machine makes */
	FLOOD = 10000,	     /* more reports than the ring holds */
	REPEATS = 4,
};

Test(verdicts_stress, no_denied_read_succeeds_and_no_allowed_one_fails)
{
	const size_t tries = in_guest() ? MAX(counted(TRIES / 50), (size_t)500) : counted(TRIES);
	const char *decoy = write_file("decoy", SECRET);
	const char *stats = test_path("stats.json");
	const struct child *picket =
		PICKET_RUN(.rules = deny_open_rule("Decoy", decoy), .options = ARGS("--stats", stats),
			   .argv = ARGS(helper_path("crowd"), textf("%zu", tries), decoy,
					write_file("notes", PLAIN)),
			   .seconds = (int)(120 + tries / TRIES_A_SECOND));

	assert_status(picket, 0);
	cr_assert(strstr(picket->out, textf("stopped=%zu leaked=0 wrongly_refused=0 ", tries)), "%s%s",
		  picket->out, read_file(stats));
	for (const char *const *key = ARGS("unjudged", "untracked", "skipped"); *key; key++)
		cr_assert_eq(stats_count(stats, *key), 0, "%s", read_file(stats));
	/* A full ring may lose a report, but never without counting it. */
	cr_assert_eq(stats_count(stats, "alerts") + stats_count(stats, "lost"), (json_int_t)tries, "%s",
		     read_file(stats));
}

static void assert_all_stopped(struct child *picket, const char *act)
{
	child_send(picket, "for i in $(seq %d); do %s; echo status $?; done; echo over\n", REPEATS, act);

	for (int i = 0; i < REPEATS; i++)
		cr_assert_str_eq(child_await_line(picket, "status "), backend_has_hooks() ? "1" : "137", "%s",
				 act);
	child_await_line(picket, "over");
}

Test(verdicts_stress, a_full_ring_loses_reports_counts_them_and_changes_no_verdict)
{
	const char *stats = test_path("stats.json");
	const char *rules = JOIN(
		deny_open_rule("Key", write_file("key", SECRET)),
		rule_text("Kept", "evt.type in (unlink, unlinkat) and fs.path.name endswith /kept", "deny"),
		rule_text("Noise", ON_OPEN "fd.name = /dev/zero", "alert"));
	struct child *picket = PICKET_START(.rules = rules, .options = ARGS("--stats", stats),
					    .argv = ARGS("sh"), .folder = test_folder());

	write_file("notes", PLAIN);
	write_file("litter", PLAIN);
	write_file("kept", PLAIN);
	child_send(picket, "PATH=$(dirname '%s'):$PATH; echo ready\n", helper_path("act"));
	child_await_line(picket, "ready");
	cr_assert_eq(kill(picket->pid, SIGSTOP), 0);
	EVENTUALLY(process_is_stopped(picket->pid), "picket to stop");
	child_send(picket, "for i in $(seq %d); do : </dev/zero; done\n", FLOOD);

	assert_all_stopped(picket, "act open key");
	/* tracepoint kills once the file has gone. */
	assert_all_stopped(picket, "test -e kept || echo >kept; call unlink kept");
	cr_assert_eq(file_exists("kept"), backend_has_hooks());
	child_send(picket, "call unlink litter && act open notes\n");
	child_await_line(picket, PLAIN);
	cr_assert_eq(kill(picket->pid, SIGCONT), 0);
	assert_status(child_finish(picket), 0);

	const char *alerts = read_file(picket->alerts);

	assert_lacks(picket->out, SECRET);
	assert_has(picket->err, "lost");
	/* What room the flood left may have taken a shorter report. */
	cr_assert_lt(count_in(alerts, "\"rule\":\"Key\""), REPEATS);
	cr_assert_lt(count_in(alerts, "\"rule\":\"Kept\""), REPEATS);
	cr_assert_eq(stats_count(stats, "alerts") + stats_count(stats, "lost"), FLOOD + 2 * REPEATS, "%s",
		     read_file(stats));
}
