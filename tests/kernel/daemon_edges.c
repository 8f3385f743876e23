/* What happens at the edges of a sandbox's life: it is left, changed under a reload, let go or disarmed. */
#include "kernel/daemon_stage.h"
#include "sandbox/cgroup.h"
#include "support/internet.h"

#include <fcntl.h>
#include <signal.h>

enum {
	TOO_DEEP = 64,
};

#define CGROUP_ROOT "/sys/fs/cgroup"
#define SELECTORS \
	"sandboxes:\n- {match: {cgroup: boxes/*}, profile: none}\n- {match: {unit: deep}, profile: none}\n"

static void a_process_that_left_ends_with_its_sandbox(const struct test_daemon *daemon)
{
	const char *outside = daemon_cgroup(daemon, "outside");
	const char *script = textf("echo $$ >%s/cgroup.procs; echo left; read -r go; cat " DECOY, outside);
	struct child *stray = DAEMON_START_IN(daemon, "boxes/left", .argv = SHELL(script));
	struct child *moved =
		DAEMON_START_IN(daemon, "boxes/moved", .argv = SHELL("echo in; read -r go; cat " DECOY));

	child_await_line(stray, "left");
	child_await_line(moved, "in");
	cr_assert_eq(cgroup_write(outside, "cgroup.procs", textf("%d", moved->pid)), 0);
	daemon_remove_cgroup(daemon, "boxes/left");
	daemon_remove_cgroup(daemon, "boxes/moved");
	assert_status(child_finish(stray), 128 + SIGKILL);
	assert_lacks(stray->out, SECRET);
	assert_has(child_finish(moved)->out, SECRET);
}

static void a_cgroup_that_is_too_deep_harms_no_other(const struct test_daemon *daemon)
{
	const char *path = "";

	for (int depth = 0; depth < TOO_DEEP; depth++)
		path = textf("%s/d", path);
	for (const char *const *tree = ARGS("one", "two"); *tree; tree++)
		assert_status(ACT_IN(daemon, textf("%s%s/deep.service", *tree, path), "open", TWIN),
			      128 + SIGKILL);
	cr_assert(can_read(daemon, "one/beside", DECOY));
	daemon_reload_now(daemon);
	assert_status(ACT_IN(daemon, textf("one%s/deep.service", path), "open", TWIN), 128 + SIGKILL);
	assert_guarded(daemon, "one/deep.service");
	cr_assert_eq(daemon_get(daemon, "/healthz").status, 200);
}

static void a_budget_refills_after_its_period_is_changed(const struct test_daemon *daemon)
{
	const char *decoy = stage_decoy();

	put_in_force(daemon, JOIN(decoy, rule_on_file("Few", "few", "action: deny, after: 1, per: 100ms")),
		     SELECTORS);
	for (int period = 0; period < 3; period++)
		EVENTUALLY(can_read(daemon, "boxes/budget", "few"), "a new period");
	put_in_force(daemon, JOIN(decoy, rule_on_file("Few", "few", "action: deny, after: 1, per: 1h")),
		     SELECTORS);
	cr_assert(can_read(daemon, "boxes/budget", "few"));
	cr_assert_not(can_read(daemon, "boxes/budget", "few"));
}

static void a_run_that_a_selector_picks_keeps_its_own_name(const struct test_daemon *daemon)
{
	put_in_force(daemon, stage_decoy(), SELECTORS "- {match: {cgroup: callers/*}, profile: none}\n");
	child_finish(DAEMON_START_RUN(daemon, .options = ARGS("--name", "own-name"),
				      .argv = ARGS("cat", test_path(DECOY))));
	assert_field(daemon_alert_in(daemon, "Decoy", "own-name"), "picket.outcome", denial_outcome());
}

static void a_freeze_of_anothers_outlasts_a_tightening(const struct test_daemon *daemon)
{
	const char *cgroup = daemon_cgroup(daemon, "boxes/paused");

	cr_assert_eq(cgroup_write(cgroup, "cgroup.freeze", "1"), 0);
	assert_status(OPERATE(daemon, "isolate", "paused"), 0);
	cr_assert(is_frozen(daemon, "boxes/paused"));
}

/* These selectors are found to be too intricate only once the new daemon has taken the old one's place. */
static void a_start_that_fails_leaves_the_last_scope_guarded(struct test_daemon *daemon)
{
	const char *scope = daemon->scope, *selectors = "sandboxes:\n";

	for (int letter = 'a'; letter <= 'z'; letter++)
		selectors = textf("%s- {match: {cgroup: '*%c*%c*%c*'}, profile: none}\n", selectors, letter,
				  letter, letter);
	daemon_kill(daemon);
	daemon_write_config(daemon, selectors);
	daemon->scope = daemon_cgroup(daemon, "elsewhere");

	const struct child *failed = child_finish(daemon_spawn(daemon));

	cr_assert_neq(failed->status, 0);
	assert_has(failed->err, "too intricate");
	daemon->scope = scope;
	assert_guarded(daemon, "boxes/after-failure");
	daemon_write_config(daemon, SELECTORS);
	daemon_up(daemon);
}

static void what_disarm_thaws_goes_on(const struct test_daemon *daemon)
{
	struct child *busy =
		DAEMON_START_IN(daemon, "boxes/thawed",
				.argv = SHELL("echo up; while [ ! -e stop ]; do read -r line <" TWIN
					      "; done 2>/dev/null; cat " DECOY));

	child_await_line(busy, "up");
	assert_status(OPERATE(daemon, "freeze", "thawed"), 0);
	EVENTUALLY(is_frozen(daemon, "boxes/thawed"), "the freeze");
	write_file("stop", "");
	cr_assert_eq(json_integer_value(json_object_get(assert_disarms(daemon), "thawed")), 1);
	assert_status(child_finish(busy), 0);
	assert_has(busy->out, SECRET);
}

Test(daemon_edges, a_sandbox_is_left_changed_and_disarmed)
{
	struct test_daemon *daemon = DAEMON_START(.rules = stage_decoy(), .config = SELECTORS);

	a_process_that_left_ends_with_its_sandbox(daemon);
	a_cgroup_that_is_too_deep_harms_no_other(daemon);
	a_budget_refills_after_its_period_is_changed(daemon);
	a_run_that_a_selector_picks_keeps_its_own_name(daemon);
	a_freeze_of_anothers_outlasts_a_tightening(daemon);
	a_start_that_fails_leaves_the_last_scope_guarded(daemon);
	what_disarm_thaws_goes_on(daemon);
}

/* Right below the root, since a cgroup with processes, as the test's is, can hand on no controller. */
static void limits_are_taken_back(const struct test_daemon *daemon)
{
	const bool gave_pids = strstr(read_file(CGROUP_ROOT "/cgroup.subtree_control"), "pids");
	const char *cgroup = make_folder(CGROUP_ROOT "/limited");
	const char *file = textf("%s/pids.max", cgroup);

	cr_assert_eq(cgroup_write(CGROUP_ROOT, "cgroup.subtree_control", "+pids"), 0);
	write_file("limited.yaml", "extends: none\nlimits: {pids: 77}\n");
	for (const char *const *mode = ARGS("enforce", "audit", "enforce"); *mode; mode++) {
		put_in_force(
			daemon, "[]",
			textf("sandboxes:\n- {match: {cgroup: limited}, profile: limited.yaml, mode: %s}\n",
			      *mode));
		cr_assert_str_eq(read_file(file), strcmp(*mode, "audit") == 0 ? "max\n" : "77\n");
	}
	put_in_force(daemon, "[]", "sandboxes: []\n");
	cr_assert_str_eq(read_file(file), "max\n");
	cr_assert_eq(rmdir(cgroup), 0);
	if (!gave_pids)
		cr_assert_eq(cgroup_write(CGROUP_ROOT, "cgroup.subtree_control", "-pids"), 0);
}

/* Whatever the rule does beside refusing, a mount of the sandbox's own allows nothing. */
static void a_weighed_allow_list_holds_through_a_mount(const struct test_daemon *daemon)
{
	const char *condition =
		textf(ON_OPEN "evt.is_open_write = true and proc.name = tee and not fd.name startswith %s/",
		      make_folder("work"));
	const char *script = "mount --bind vault work/door && echo changed | tee work/door/key work/own";

	make_folder("work/door");
	write_file("vault/key", SECRET);
	put_in_force(daemon, rule_with("Only work", condition, "action: deny, escalate: restricted"), NULL);
	DAEMON_RUN_IN(daemon, "boxes/mounter", .argv = ARGS("unshare", "-m", "sh", "-c", script));
	cr_assert_str_eq(read_file("vault/key"), SECRET);
	cr_assert_str_eq(read_file("work/own"), "changed\n");
	assert_level(daemon, "mounter", "restricted");
}

#define ASKER_CALLS(daemon, ...) \
	DAEMON_RUN_IN(daemon, "boxes/asker", .argv = ARGS(helper_path("call"), __VA_ARGS__))

static void a_grant_for_one_name_opens_no_other(const struct test_daemon *daemon)
{
	const char *condition =
		textf(ON_OPEN "evt.is_open_write = true and fd.name startswith %s/", make_folder("asked"));
	const char *granted = write_file("asked/granted", PLAIN), *other = write_file("asked/other", SECRET);
	const char *swap = textf("%d", RENAME_EXCHANGE), *here = textf("%d", AT_FDCWD);

	put_in_force(daemon, rule_with("Asked", condition, "action: ask"), NULL);
	cr_assert_neq(ASKER_CALLS(daemon, "openat", here, granted, "1", "0")->status, 0);
	assert_status(OPERATE(daemon, "approve",
			      alert_field(daemon_alert_in(daemon, "Asked", "asker"), "picket.request")),
		      0);
	assert_status(ASKER_CALLS(daemon, "openat", here, granted, "1", "0"), 0);
	ASKER_CALLS(daemon, "renameat2", here, other, here, granted, swap);
	cr_assert_str_eq(read_file(other), SECRET);
	ASKER_CALLS(daemon, "renameat2", here, granted, here, other, swap);
	cr_assert_str_eq(read_file(other), SECRET);
	assert_status(ASKER_CALLS(daemon, "renameat2", here, write_file("free-1", PLAIN), here,
				  write_file("free-2", SECRET), swap),
		      0);
	cr_assert_str_eq(read_file("free-1"), SECRET);
}

Test(daemon_mounts, limits_and_other_names_follow_the_policy)
{
	const struct test_daemon *daemon = DAEMON_START(.is_host_wide = true);

	limits_are_taken_back(daemon);
	if (backend_has_hooks()) {
		a_weighed_allow_list_holds_through_a_mount(daemon);
		a_grant_for_one_name_opens_no_other(daemon);
	}
}

Test(daemon_names, a_rule_on_a_name_that_comes_by_a_reload_holds_in_a_run)
{
	const char *script = "echo up; read -r _; getent hosts pool.example shop.example;"
			     "for last in 1 2; do"
			     "  bash -c \"exec 3</dev/tcp/198.51.100.$last/8001 && echo reached $last\";"
			     "done";

	internet_start("198.51.100.1 pool.example\n198.51.100.2 shop.example\n", ARGS("8001"), NULL);

	const struct test_daemon *daemon = DAEMON_START(.rules = stage_decoy());
	struct child *run = DAEMON_START_RUN(daemon, .argv = SHELL(script));

	child_await_line(run, "up");
	put_in_force(daemon, rule_with("Pool", ON_CONNECT "fd.sip.name = pool.example", "action: deny"),
		     NULL);
	assert_has(child_finish(run)->out, "reached 2");
	assert_lacks(run->out, "reached 1");
	assert_field(json_array_get(daemon_alerts(daemon, "Pool", 1), 0), "picket.outcome", "denied");
}
