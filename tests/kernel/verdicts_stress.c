/* Verdicts hold when many threads are preempted in the hooks. */
#include "support/shell.h"

enum {
	TRIES = 100000,
	TRIES_A_SECOND = 10, /* far fewer than even an emulated machine makes */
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
