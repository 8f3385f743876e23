/* What the root supervisor does for a member reaches no further than the member could. */
#include "delegate/lock_watch.h"
#include "kernel/members_stage.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>

#define SAVED "/.picket/v1/allowed"

static const struct child *save_with_home(const struct test_daemon *daemon, const char *name,
					  const char *home)
{
	struct child *run =
		START_AS(daemon, ADA, "env", textf("HOME=%s", home), shared_picket(), "run", "--profile",
			 write_file("net.yaml", "extends: baseline\nnetwork: {allow: []}\n"), "--name", name,
			 "--", "sh", "-c", "echo ready; read -r _");

	child_await_line(run, "ready");

	const struct child *allow = PICKET_AS(daemon, ADA, "allow", name, "--net", "127.0.0.1:9", "--save");

	child_finish(run);
	return allow;
}

/* Anyone may write in the folder, but the only way to it is the working folder of a process of root's. */
Test(members_reach, entries_are_saved_only_where_the_member_can_write)
{
	const struct test_daemon *daemon = members_daemon(stage_decoy());
	const char *hidden = make_folder("roots/open");
	struct stat status;

	cr_assert(chmod(hidden, 0777) == 0 && chmod(test_path("roots"), 0700) == 0);

	struct child *roots =
		DAEMON_START_IN(daemon, "users", .argv = SHELL("echo pid $$; read -r _"), .folder = hidden);
	const char *way = textf("/proc/%d/cwd", (int)number_in(child_await_line(roots, "pid ")));
	const struct child *refused = save_with_home(daemon, "astray", way);

	cr_assert(!file_exists("roots/open/.picket"), "%s", child_report(refused));
	assert_has(textf("%s%s", refused->out, refused->err), "nothing was saved");
	child_finish(roots);

	assert_status(save_with_home(daemon, "home", work_of(ADA)), 0);
	cr_assert(stat(textf("%s" SAVED, work_of(ADA)), &status) == 0 && status.st_uid == ADA);
}

Test(members_reach, a_relay_is_no_way_out_of_a_selected_cgroup)
{
	const struct test_daemon *daemon = members_daemon(stage_decoy());
	const char *const *words = ARGS(shared_picket(), "run", "--profile", "none", "--proxy",
					"http://127.0.0.1:9", "--", "echo", "ran");

	assert_refused(child_finish(start_as(daemon, ADA, "boxes", words)), 125, "a selector picks");
	cr_assert_str_eq(child_finish(start_as(daemon, ADA, "users", words))->out, "ran\n");
}

Test(members_reach, a_name_is_no_path_and_a_profile_may_be_a_pipe)
{
	const struct test_daemon *daemon = members_daemon(stage_decoy());
	const struct child *piped = RUN_AS(
		daemon, ADA, "bash", "-c",
		textf("%s run --name a/b --profile <(echo '{extends: none, env: {set: {WORD: piped}}}') "
		      "-- printenv WORD",
		      shared_picket()));

	cr_expect_str_eq(piped->out, "piped\n", "%s", child_report(piped));
	assert_refused(PICKET_AS(daemon, ADA, "run", "--name", daemon_cgroup(daemon, "users"), "--", "true"),
		       125, "the path of a cgroup");
}

/* Two runs of 18,000 files each pass half of the table. Links are quicker to make, but a file has 8 names. */
Test(members_reach, members_leave_half_of_the_homes_to_root)
{
	const struct test_daemon *daemon = members_daemon(stage_decoy());
	const char *folder = make_folder("many");
	const char *profile =
		write_file("many.yaml", textf("extends: none\nfiles: {deny: ['%s/**']}\n", folder));

	for (int i = 0; i < 18000; i++)
		cr_assert_eq(i % 6 ? link(textf("%s/%d", folder, i - (i % 6)), textf("%s/%d", folder, i))
				   : mknod(textf("%s/%d", folder, i), S_IFREG | 0644, 0),
			     0);

	struct child *first = START_AS(daemon, ADA, shared_picket(), "run", "--profile", profile, "--", "sh",
				       "-c", "echo ready; read -r _");

	child_await_line(first, "ready");
	assert_has(PICKET_AS(daemon, ADA, "run", "--profile", profile, "--", "true")->err, "members' share");

	const struct child *roots = child_finish(DAEMON_START_IN(
		daemon, "users", .argv = ARGS(shared_picket(), "run", "--profile", profile, "--", "true")));

	assert_status(roots, 0);
	cr_assert_null(strstr(roots->err, "do not follow"), "%s", roots->err);
	cr_assert_null(strstr(child_finish(first)->err, "members' share"));
}

Test(members_reach, a_holder_that_hangs_loses_the_lock)
{
	const char *path = write_file("lock", "");
	AUTO(close_fd) int held = open(path, O_RDONLY | O_CLOEXEC);
	AUTO(close_fd) int wanted = open(path, O_RDONLY | O_CLOEXEC);
	int status = 0;

	cr_assert_eq(flock(held, LOCK_EX), 0);

	const pid_t holder = fork();

	cr_assert_geq(holder, 0);
	if (holder == 0)
		_exit(lock_watch_start(held, 50) < 0 ? EXIT_FAILURE : pause());
	EVENTUALLY(flock(wanted, LOCK_EX | LOCK_NB) == 0, "the lock is still held");
	cr_assert(waitpid(holder, &status, 0) == holder && WTERMSIG(status) == SIGKILL);
}

Test(members_reach, a_run_says_that_its_relay_hides_destinations_from_alerts)
{
	const struct test_daemon *daemon = members_daemon(
		"- {rule: Seen, desc: d, condition: evt.type = connect and fd.sport = 9, output: o, priority: NOTICE}\n");

	assert_has(PICKET_AS(daemon, ADA, "run", "--profile", "none", "--proxy", "http://127.0.0.1:9", "--",
			     "true")
			   ->err,
		   "raise no alert on a destination");
}

Test(members_reach, a_member_takes_no_name_from_root)
{
	const struct test_daemon *daemon = members_daemon(stage_decoy());
	const char *const *words = ARGS(shared_picket(), "run", "--profile", "none", "--name", "twin", "--",
					"sh", "-c", "echo ready; read -r _; echo alive");
	struct child *roots = DAEMON_START_IN(daemon, "users", .argv = words);
	struct child *adas = start_as(daemon, ADA, "users", words);

	child_await_line(roots, "ready");
	child_await_line(adas, "ready");
	assert_status(
		child_finish(DAEMON_START_IN(daemon, "users", .argv = ARGS(shared_picket(), "kill", "twin"))),
		0);
	cr_assert_null(strstr(child_finish(roots)->out, "alive"));
	assert_has(child_finish(adas)->out, "alive");
}
