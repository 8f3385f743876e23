/* The bounds of a run's log, and of what its receipt repeats. */
#include "sandbox/run_log.h"
#include "base/log.h"
#include "cli/recap.h"
#include "support/support.h"

#include <fcntl.h>
#include <sys/stat.h>

static void use_own_state(void)
{
	cr_assert_eq(setenv("PICKET_STATE_DIR", test_path("state"), true), 0);
}

static const char *log_of(const char *id)
{
	return test_path(textf("state/logs/%u/%s.log", geteuid(), id));
}

static void run_once(const char *id, bool is_nested, time_t when)
{
	AUTO(run_log_close) struct run_log log = { 0 };

	cr_assert_eq(run_log_open(&log, geteuid(), id, is_nested), 0);
	run_log_add(&log, str_of("a line"));
	cr_assert_eq(futimens(log.fd, (struct timespec[]){ { .tv_sec = when }, { .tv_sec = when } }), 0);
}

Test(run_log, the_oldest_of_ended_runs_make_way, .init = use_own_state)
{
	AUTO(run_log_close) struct run_log living = { 0 };

	cr_assert_eq(run_log_open(&living, geteuid(), "living", false), 0);
	cr_assert_eq(futimens(living.fd, (struct timespec[]){ { .tv_sec = 1 }, { .tv_sec = 1 } }), 0);
	for (int i = 0; i < RUN_LOGS_KEPT + 2; i++) {
		run_once(textf("run%d", i), false, 10 + i);
		run_once(textf("nested%d", i), true, 100 + i);
	}
	for (int i = 0; i < RUN_LOGS_KEPT + 2; i++)
		cr_assert_eq(file_exists(log_of(textf("run%d", i))), i >= 2, "run%d", i);
	cr_assert(file_exists(log_of("living")));
	run_log_close(&living);
	cr_assert(!file_exists(log_of("living")), "it was empty");
}

Test(run_log, a_full_one_keeps_the_latest_lines, .init = use_own_state)
{
	AUTO(run_log_close) struct run_log log = { 0 };

	cr_assert_eq(run_log_open(&log, geteuid(), "a", false), 0);
	for (int i = 0; i < 3500; i++) {
		run_log_add(&log, str_of(textf("%1000d", i)));
		run_log_tend(&log);
	}

	const char *earlier = read_file(textf("%s.1", log_of("a")));

	cr_assert(log.has_wrapped && !log.has_lost);
	cr_assert_leq(strlen(earlier), RUN_LOG_BYTES_MOST + 1001);
	assert_has(earlier, " 3000\n");
	assert_lacks(earlier, " 2000\n");
	assert_has(read_file(log_of("a")), " 3499\n");
}

Test(run_log, no_link_is_followed, .init = use_own_state)
{
	AUTO(run_log_close) struct run_log log = { 0 };

	make_symlink(log_of("a"), write_file("victim", "intact"));
	cr_assert_lt(run_log_open(&log, geteuid(), "a", false), 0);
	make_symlink(textf("state/logs/%u-nested", geteuid()), make_folder("elsewhere"));
	cr_assert_lt(run_log_open(&log, geteuid(), "b", true), 0);
	cr_assert_str_eq(read_file("victim"), "intact");
}

static void collect(struct str message, void *lines)
{
	buf_printf(lines, "%.*s\n", (int)message.len, message.data);
}

Test(run_log, the_receipt_folds_and_counts_the_rest)
{
	AUTO(recap_free) struct recap recap = { 0 };
	AUTO(buf_free) struct buf lines = { 0 };

	for (int i = 0; i < 100; i++)
		recap_note_news(&recap, textf("news %d", i % 50));
	log_divert(collect, &lines);
	recap_tell(&recap);
	log_divert(NULL, NULL);
	cr_assert_eq(count_in(lines.data, ", 2 times\n"), RECAP_LINES_MOST);
	assert_has(lines.data, "receipt: and 80 other notices\n");
}
