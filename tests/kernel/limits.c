/* The limits that need no cgroup controller, the private folder, and audit mode. */
#include "limits_support.h"
#include "sandbox/cgroup.h"
#include "sandbox/ledger.h"

#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

enum {
	NOBODY = 65534,
};

Test(limits, a_file_stops_at_its_size_and_root_cannot_raise_that)
{
	struct child *picket =
		LIMITED_RUN("file_size: 64K", .folder = test_folder(),
			    .argv = SHELL("ulimit -f unlimited || echo stays;"
					  "trap '' XFSZ;"
					  "head -c 70000 /dev/zero >a; head -c 70000 /dev/zero >b;"
					  "wc -c <a"));

	assert_status(picket, 0);
	cr_assert_str_eq(picket->out, "stays\n65536\n");
	assert_field(assert_limit_alert(picket, "file_size", "denied"), "picket.hint",
		     "limits: {file_size: 128K}");
}

Test(limits, all_that_fits_exactly_raises_nothing)
{
	struct child *picket =
		LIMITED_RUN("file_size: 64K, output: 8, time: 10m, tmp: 1M", .folder = test_folder(),
			    .argv = SHELL("head -c 65536 /dev/zero >$TMPDIR/a && echo out && echo err >&2"));

	assert_status(picket, 0);
	cr_assert_str_eq(picket->out, "out\n");
	assert_has(picket->err, "\nerr\n");
	assert_alert_count(picket, 0);
}

Test(limits, both_streams_count_as_output_and_the_sandbox_ends)
{
	struct child *picket =
		LIMITED_START("output: 100K", .argv = SHELL("echo 123456789 >&2; read go; yes"));

	child_await_error_line(picket, "123456789");
	child_send(picket, "go\n");
	assert_status(child_finish(picket), KILLED);
	cr_assert_eq(strlen(picket->out), (100 << 10) - 10);
	assert_limit_alert(picket, "output", "killed");
}

Test(limits, counted_output_reaches_a_slow_reader_whole_and_a_closed_pipe_ends_the_writer)
{
	const char *run = shell_line(picket_words(
		(struct invocation){ .profile = profile_limiting("output: 1G"), .argv = ARGS("seq") }, NULL));
	const char *expected = RUN(.argv = SHELL("seq 20000 | cksum"))->out;
	/* That is more than one pipe holds and less than two, so the rest waits in picket when seq has ended.
	 */
	struct child *slow =
		RUN(.argv = SHELL(textf("%s 20000 | { read -r a; sleep 1; echo $a; cat; } | cksum", run)));
	struct child *closed = RUN(.argv = SHELL(textf("{ %s inf; echo status $? >&2; } | head -1", run)));

	cr_assert_str_eq(slow->out, expected);
	cr_assert_str_eq(closed->out, "1\n");
	assert_has(closed->err, textf("status %d", 128 + SIGPIPE));
}

Test(limits, only_a_limit_on_output_takes_the_terminal)
{
	const char *const *probe = SHELL("for fd in 0 1 2; do test -t $fd && echo terminal $fd; done; true");
	struct child *counted = LIMITED_RUN("output: 1M", .terminal = true, .argv = probe);
	struct child *timed = LIMITED_RUN("time: 10m", .terminal = true, .argv = probe);

	assert_has(counted->out, "the command writes to a pipe");
	assert_has(counted->out, "terminal 0\n");
	assert_lacks(counted->out, "terminal 1");
	assert_has(timed->out, "terminal 0\nterminal 1\nterminal 2\n");
}

Test(limits, another_user_can_reopen_counted_output)
{
	struct child *picket = LIMITED_RUN("output: 1M", .options = ARGS("--user", "nobody"),
					   .folder = test_folder(), .argv = SHELL("id -u >/dev/stdout"));

	cr_assert_str_eq(picket->out, "65534\n", "%s", child_report(picket));
}

Test(limits, time_runs_out_while_picket_is_stopped)
{
	struct child *picket = LIMITED_START("time: 2s", .argv = SHELL("sleep 1000 & echo child $!; wait"));
	const pid_t child = number_in(child_await_line(picket, "child "));

	stop_process(picket->pid);
	EVENTUALLY(!process_is_alive(child), "the guardian to end the sandbox");
	kill(picket->pid, SIGCONT);
	assert_status(child_finish(picket), KILLED);
	assert_limit_alert(picket, "time", "killed");
}

Test(limits, time_runs_out_while_nobody_reads_the_output)
{
	const char *alerts = test_path("alerts");
	const char *run = shell_line(
		picket_words((struct invocation){ .profile = profile_limiting("output: 1G, time: 1s"),
						  .argv = ARGS("yes") },
			     alerts));
	struct child *pipeline = START(.argv = SHELL(textf("{ %s; echo status $? >&2; } | sleep 1000", run)));

	cr_assert_eq(number_in(child_await_error_line(pipeline, "status ")), KILLED);
	cr_assert_eq(json_array_size(alerts_by_rule(read_alerts(alerts), "Limit: time")), 1);
}

Test(limits, audit_mode_limits_nothing_and_reports_what_it_sees)
{
	const char *glutton = helper_path("glutton");
	struct child *picket = LIMITED_START(
		"memory: 8M, cpus: 0.01, pids: 4, disk_write: 1M, file_size: 1K, output: 4, time: 1s, tmp: 64K",
		.options = ARGS("--mode", "audit"),
		.argv = SHELL(textf("head -c 100000 /dev/zero >$TMPDIR/a; wc -c <$TMPDIR/a;"
				    "%s megabytes 16 1000 & %s processes 8 1000 &"
				    "while :; do :; done & read go",
				    glutton, glutton)));

	await_alerts(picket, 6);
	child_send(picket, "go\n");
	assert_status(child_finish(picket), 0);
	assert_has(picket->out, "100000\n");
	assert_has(picket->err,
		   "audit mode sets no limits; nor can it tell who passes disk_write, file_size");
	for (const char *const *key = ARGS("memory", "cpus", "pids", "output", "time", "tmp"); *key; key++)
		assert_limit_alert(picket, *key, "would_deny");
}

/* The preflight's files would take some of the room. */
#define EMPTY_FOLDER "--env", "PICKET_GIT_PREFLIGHT=off"

Test(limits, the_private_folder_is_the_users_and_fills_up)
{
	struct child *picket = LIMITED_START(
		"tmp: 1M", .options = ARGS("--user", "nobody", EMPTY_FOLDER), .folder = test_folder(),
		.argv = SHELL("echo folder $TMPDIR; read go;"
			      "head -c 2000000 /dev/zero >$TMPDIR/a; wc -c <$TMPDIR/a"));
	const char *folder = child_await_line(picket, "folder ");
	struct statvfs mount;
	struct stat status;

	cr_assert_eq(stat(folder, &status) | statvfs(folder, &mount), 0);
	cr_assert_eq(status.st_mode, S_IFDIR | 0700);
	cr_assert_eq(status.st_uid, NOBODY);
	cr_assert_eq(mount.f_flag & (ST_NOSUID | ST_NODEV | ST_NOEXEC), ST_NOSUID | ST_NODEV);
	child_send(picket, "go\n");
	assert_status(child_finish(picket), 0);
	assert_has(picket->out, "\n1048576\n");
	assert_limit_alert(picket, "tmp", "denied");
	cr_assert(!file_exists(folder));
}

Test(limits, empty_files_fill_the_private_folder_too)
{
	struct child *picket =
		LIMITED_RUN("tmp: 1M", .options = ARGS(EMPTY_FOLDER),
			    .argv = SHELL("cd $TMPDIR; seq 2000 | xargs touch 2>/dev/null; ls | wc -l"));

	cr_assert_str_eq(picket->out, "1023\n");
	assert_limit_alert(picket, "tmp", "denied");
}

/* Any other run on the machine would sweep up the dead one that a test wants to look at. */
static void use_private_run_folders(void)
{
	cr_assert_eq(unshare(CLONE_NEWNS), 0);
	cr_assert_eq(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL), 0);
	for (const char *const *path = ARGS("/run/picket", "/run/picket-tmp"); *path; path++)
		cr_assert_eq(mount("tmpfs", make_folder(*path), "tmpfs", 0, "mode=755"), 0);
}

struct leftovers {
	struct child *picket;
	const struct footprint *run;
	const char *paths[3];
};

static struct leftovers start_with_leftovers(void)
{
	AUTO(free_text) char *v1 = NULL;
	struct child *picket = LIMITED_START("tmp: 1M, pids: 100",
					     .argv = SHELL("sleep 1000 >$TMPDIR/a & echo shell $$; wait"));
	const char *name = await_run_name(picket);
	const struct footprint *run = footprint_of(number_in(child_await_line(picket, "shell ")));
	const struct leftovers left = {
		picket,
		run,
		{ textf("/run/picket-tmp/%s", name + strlen("picket-")), textf(LEDGER_ROOT "/%s", name),
		  cgroup_own_v1_path("pids", &v1) == 0 ? textf("%s/%s", v1, name)
						       : textf("%s.hold", run->cgroup) },
	};

	for (size_t i = 0; i < ARRAY_SIZE(left.paths); i++)
		cr_assert(file_exists(left.paths[i]), "no %s", left.paths[i]);
	return left;
}

static void assert_nothing_left(const struct leftovers *left)
{
	for (size_t i = 0; i < ARRAY_SIZE(left->paths); i++)
		EVENTUALLY(!file_exists(left->paths[i]), "%s to go", left->paths[i]);
	assert_test_cgroup_empty();
}

Test(limits, the_guardian_removes_the_folder_and_the_cgroups)
{
	use_private_run_folders();

	const struct leftovers left = start_with_leftovers();

	kill(left.run->picket, SIGKILL);
	assert_nothing_left(&left);
}

Test(limits, the_next_run_removes_them_if_the_guardian_dies_too)
{
	use_private_run_folders();

	const struct leftovers left = start_with_leftovers();

	assert_status(PICKET_RUN(.rules = idle_rule(), .argv = ARGS("test", "-d", left.paths[0])), 0);
	stop_process(left.run->picket);
	kill(left.run->guardian, SIGKILL);
	EVENTUALLY(!process_is_alive(left.run->guardian), "the end of the guardian");
	kill(left.run->picket, SIGKILL);
	assert_status(child_wait(left.picket), KILLED);
	cr_assert(file_exists(left.paths[0]));
	assert_status(PICKET_RUN(.rules = idle_rule(), .argv = ARGS("true")), 0);
	assert_nothing_left(&left);
}

Test(limits, a_limit_that_cannot_be_set_stops_the_run_and_leaves_nothing)
{
	use_private_run_folders();
	cr_assert_eq(mount("tmpfs", "/sys/block", "tmpfs", 0, NULL), 0);

	struct child *picket = LIMITED_RUN("tmp: 1M, disk_read: 1M", .argv = ARGS("echo", "started"));

	assert_status(picket, 125);
	assert_has(picket->err, "cannot set the limit 'disk_read: 1M': /sys/block shows no disk");
	cr_assert_str_empty(picket->out);
	cr_assert_str_empty(RUN(.argv = ARGS("find", "/run/picket-tmp", LEDGER_ROOT, "-mindepth", "1"))->out);
	assert_test_cgroup_empty();
}

Test(limits, a_default_that_cannot_be_set_is_named)
{
	AUTO(free_text) char *v1 = NULL;

	if (cgroup_own_v1_path("pids", &v1) < 0)
		cr_skip_test(
			"needs the pids controller on cgroup v1, where a read-only mount takes it alone away");
	use_private_run_folders();
	cr_assert_eq(mount(v1, v1, NULL, MS_BIND, NULL), 0);
	cr_assert_eq(mount(NULL, v1, NULL, MS_REMOUNT | MS_BIND | MS_RDONLY, NULL), 0);

	struct child *picket = PICKET_RUN(.profile = "agent", .folder = test_folder(), .argv = ARGS("true"));

	assert_status(picket, 0);
	assert_has(picket->err, "the default limit 'pids: 4096' does not hold: cannot make");
}
