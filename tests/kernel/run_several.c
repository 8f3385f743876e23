/* Runs do not disturb each other, side by side or nested. */
#include "support/puppet.h"
#include "support/support.h"

#include <signal.h>

Test(run_several, side_by_side_each_has_its_own_rules)
{
	const struct decoy left_decoy = make_decoy("left");
	const struct decoy right_decoy = make_decoy("right");
	const char *const *puppet = ARGS(helper_path("puppet"));
	struct child *left = PICKET_START(.rules = left_decoy.rule, .argv = puppet);
	struct child *right = PICKET_START(.rules = right_decoy.rule, .argv = puppet);
	const struct footprint *left_run = puppet_await(left);
	const struct footprint *right_run = puppet_await(right);

	cr_assert_str_eq(puppet_read(left, left_decoy.path), "denied");
	cr_assert_str_eq(puppet_read(left, right_decoy.path), "allowed");
	cr_assert_str_eq(puppet_read(right, left_decoy.path), "allowed");
	cr_assert_str_not_empty(read_file(left_decoy.path));

	/* A run sweeps as it ends, and must leave the living one alone. */
	assert_status(child_finish(left), 0);
	assert_gone(left_run);
	cr_assert(file_exists(textf("%s/links/0", right_run->pins)));
	cr_assert_str_eq(puppet_read(right, right_decoy.path), "denied");
	assert_status(child_finish(right), 0);
	assert_gone(right_run);

	cr_assert_str_eq(alert_key(only_alert(left), "rule"), "left");
	cr_assert_str_eq(alert_key(only_alert(right), "rule"), "right");
}

/* The inner picket has a cgroup namespace but the mounts from outside it, which hide where it is. */
Test(run_several, nested_both_hold_and_the_outer_end_clears_the_inner)
{
	const struct decoy outer_decoy = make_decoy("outer");
	const struct decoy inner_decoy = make_decoy("inner");
	const struct invocation inner = { .rules = inner_decoy.rule, .argv = ARGS(helper_path("puppet")) };
	const char *script = textf("echo outer $$; unshare --cgroup %s; echo inner ended",
				   shell_line(picket_words(inner, NULL)));
	struct child *picket = PICKET_START(.rules = outer_decoy.rule, .argv = SHELL(script));
	const struct footprint *outer_run = footprint_of(number_in(child_await_line(picket, "outer ")));
	const struct footprint *inner_run = puppet_await(picket);

	assert_has(inner_run->cgroup, textf("%s/", outer_run->cgroup));
	cr_assert_str_eq(puppet_read(picket, outer_decoy.path), "denied");
	cr_assert_str_eq(puppet_read(picket, inner_decoy.path), "denied");
	cr_assert_str_eq(puppet_read(picket, write_file("notes", "plain\n")), "allowed");

	kill(outer_run->command, SIGKILL);
	assert_status(child_wait(picket), 128 + SIGKILL);
	assert_gone(inner_run);
	assert_gone(outer_run);
	assert_test_cgroup_empty();
}
