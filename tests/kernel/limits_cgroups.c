/* The limits that controllers hold: those of v2 in a guest, and on a hybrid host those of v1. All is small.
 */
#include "limits_support.h"
#include "sandbox/limits.h"

#include <sys/stat.h>
#include <sys/sysmacros.h>

Test(limits_cgroups, a_fork_loop_and_a_memory_hog_end_at_their_limits_and_their_twins_do_not)
{
	const char *glutton = helper_path("glutton");
	const char *script = "$0 processes 4; $0 megabytes 16; sleep 1.2; echo twins done; read go;"
			     "$0 processes 40; read go; $0 megabytes 64; read never";
	struct child *picket =
		LIMITED_START("memory: 32M, pids: 16", .argv = ARGS("sh", "-c", script, glutton));

	child_await_line(picket, "twins done");
	cr_assert_str_eq(picket->out, "got 4 processes\ngot 16 megabytes\ntwins done\n");
	assert_alert_count(picket, 0);

	child_send(picket, "go\n");

	/* The shell and the loop itself are two of them, and so is any orphan that init has yet to reap. */
	const int got = number_in(child_await_line(picket, "got "));

	cr_assert(got >= 10 && got <= 14, "got %d", got);
	await_alerts(picket, 1);
	assert_field(assert_limit_alert(picket, "pids", "denied"), "picket.hint", "limits: {pids: 32}");

	child_send(picket, "go\n");
	assert_status(child_wait(picket), KILLED);
	assert_lacks(picket->out, "got 64");
	assert_field(assert_limit_alert(picket, "memory", "killed"), "picket.hint", "limits: {memory: 64M}");
	assert_alert_count(picket, 2);
	assert_test_cgroup_empty();
}

Test(limits_cgroups, an_endless_loop_is_slowed_and_then_ended)
{
	struct child *picket =
		LIMITED_START("cpus: 0.1, time: 4s", .argv = SHELL("echo shell $$; while :; do :; done"));
	const char *cgroup = footprint_of(number_in(child_await_line(picket, "shell ")))->cgroup;

	await_alerts(picket, 1);
	cr_assert_lt(cgroup_count(cgroup, "cpu.stat", "usage_usec"), 500000);
	assert_status(child_wait(picket), KILLED);
	cr_assert_str_eq(alert_key(assert_limit_alert(picket, "cpus", "allowed"), "priority"), "Notice");
	assert_limit_alert(picket, "time", "killed");
}

Test(limits_cgroups, a_disk_is_read_and_written_no_faster_than_the_limit)
{
	struct stat folder;

	cr_assert_eq(stat(test_folder(), &folder), 0);
	if (!major(folder.st_dev))
		cr_skip_test("needs the test's folder on a disk");

	const char *copy = "dd if=/dev/zero of=a bs=64K count=40 oflag=direct 2>&1;"
			   "dd if=a of=/dev/null bs=64K iflag=direct 2>&1";
	struct child *slow =
		LIMITED_RUN("disk_read: 1M, disk_write: 1M", .folder = test_folder(), .argv = SHELL(copy));
	struct child *twin =
		LIMITED_RUN("disk_read: 1G, disk_write: 1G", .folder = test_folder(), .argv = SHELL(copy));

	assert_status(slow, 0);
	cr_assert_eq(count_in(slow->out, "copied, "), 2);
	for (const char *at = slow->out; (at = strstr(at, "copied, ")); at++)
		cr_assert_geq(number_in(at + strlen("copied, ")), 2, "%s", slow->out);
	assert_limit_alert(slow, "disk_read", "allowed");
	assert_limit_alert(slow, "disk_write", "allowed");
	assert_status(twin, 0);
	assert_alert_count(twin, 0);
}

static const char *given_by(const char *cgroup)
{
	return read_file(textf("%s/cgroup.subtree_control", cgroup));
}

static const char *cgroup_of(pid_t pid)
{
	return read_file(textf("/proc/%d/cgroup", pid));
}

/* The test's cgroup stands for a login session: it holds processes, and gives its children no controller. */
Test(limits_cgroups, runs_share_borrowed_controllers_and_the_last_puts_the_tree_back)
{
	require_guest("it switches controllers on and off at the root of cgroup v2");

	const char *root = "/sys/fs/cgroup";
	const char *root_gave = given_by(root);
	const pid_t bystander = START(.argv = ARGS("sleep", "1000"))->pid;
	const char *home = cgroup_of(bystander);
	struct child *first = LIMITED_START("pids: 100, memory: 1G", .argv = SHELL("echo ready; read go"));

	child_await_line(first, "ready");
	assert_has(cgroup_of(bystander), "/" CGROUP_ANNEX);

	/* This one starts in the annex, and the kernel must still find its sandbox. */
	const char *script = textf("echo ready; read go; %s processes 40; exec id", helper_path("glutton"));
	struct child *second = PICKET_START(.profile = profile_limiting("pids: 8"), .argv = SHELL(script),
					    .rules = rule_text("Id", ON_EXEC "proc.name = id", "alert"));

	cr_assert(file_exists(textf("%s/%s", test_cgroup(), await_run_name(second))));
	child_await_line(second, "ready");
	child_send(first, "go\n");
	assert_status(child_finish(first), 0);
	cr_assert_str_eq(given_by(test_cgroup()), "pids\n");
	cr_assert_lt(cgroup_write(test_cgroup(), "cgroup.subtree_control", "-pids"), 0);

	child_send(second, "go\n");
	cr_assert_str_eq(child_await_line(second, "got "), "6 processes");
	child_finish(second);
	cr_assert_eq(json_array_size(alerts_by_rule(alerts_of(second), "Id")), 1, "%s", child_report(second));
	cr_assert_str_eq(cgroup_of(bystander), home);
	cr_assert_str_empty(given_by(test_cgroup()));
	cr_assert_str_eq(given_by(root), root_gave);
}

Test(limits_cgroups, the_callers_limit_still_holds_and_outlasts_a_killed_run)
{
	require_guest("it switches controllers on and off at the root of cgroup v2");

	const char *script =
		textf("echo ready; read go; %s processes 40; read never", helper_path("glutton"));
	struct child *picket = LIMITED_START("pids: 100", .argv = SHELL(script));

	child_await_line(picket, "ready");
	cr_assert_eq(cgroup_write(test_cgroup(), "pids.max", "12"), 0);
	child_send(picket, "go\n");
	cr_assert_lt(number_in(child_await_line(picket, "got ")), 12);
	kill(picket->pid, SIGKILL);
	assert_test_cgroup_empty();
	cr_assert_str_eq(read_file(textf("%s/pids.max", test_cgroup())), "12\n");
	assert_alert_count(picket, 0);
}

/* In the test's process, since the built-in profiles that have such a default take long to load in a guest.
 */
Test(limits_cgroups, a_default_holds_only_where_it_moves_nobody_else)
{
	require_guest("it switches controllers on and off at the root of cgroup v2");

	const struct profile profile = { .limits[LIMIT_PIDS] = { .origin.is_builtin = true, .amount = 100 } };
	const char *root_gave = given_by("/sys/fs/cgroup");
	struct child *shell = START(.argv = SHELL("sleep 1000 & echo ready; read go; kill $!; wait"));
	struct limits shared = LIMITS_NONE, alone = LIMITS_NONE;
	struct ledger ledger = LEDGER_NONE;
	struct cgroup cgroup = CGROUP_NONE;

	child_await_line(shell, "ready");
	cr_assert_eq(cgroup_write("/sys/fs/cgroup", "cgroup.subtree_control", "+pids"), 0);
	cr_assert_eq(cgroup_open(make_folder(textf("%s/sandbox", test_cgroup())), &cgroup), 0);
	cr_assert_eq(ledger_create("sandbox", &ledger), 0);
	cr_assert_eq(limits_set(&shared, &profile, true, &cgroup, &ledger), 0);
	cr_assert_eq(shared.active, 0);
	cr_assert_str_empty(given_by(test_cgroup()));
	assert_lacks(cgroup_of(shell->pid), CGROUP_ANNEX);

	child_finish(shell);
	cr_assert_eq(limits_set(&alone, &profile, true, &cgroup, &ledger), 0);
	cr_assert_eq(cgroup_count(cgroup.path, "pids.max", NULL), 100);
	ledger_settle(&ledger);
	cgroup_close(&cgroup);
	limits_free(&shared);
	limits_free(&alone);
	if (!strstr(root_gave, "pids"))
		cr_assert_eq(cgroup_write("/sys/fs/cgroup", "cgroup.subtree_control", "-pids"), 0);
}
