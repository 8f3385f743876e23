/* What the root supervisor does for a member reaches no further than the member could. */
#include "kernel/members_stage.h"

#include <sys/stat.h>

#define SAVED "/.picket/v1/allowed"

static const struct child *save_with_home(const struct test_daemon *daemon, const char *name, const char *home)
{
	struct child *run = START_AS(daemon, ADA, "env", textf("HOME=%s", home), shared_picket(), "run",
				     "--profile", write_file("net.yaml", "extends: none\nnetwork: {allow: []}\n"),
				     "--name", name, "--", "sh", "-c", "echo ready; read -r _");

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
	const struct child *piped =
		RUN_AS(daemon, ADA, "bash", "-c",
		       textf("%s run --name a/b --profile <(echo '{extends: none, env: {set: {WORD: piped}}}') "
			     "-- printenv WORD",
			     shared_picket()));

	cr_expect_str_eq(piped->out, "piped\n", "%s", child_report(piped));
	assert_refused(PICKET_AS(daemon, ADA, "run", "--name", daemon_cgroup(daemon, "users"), "--", "true"), 125,
		       "the path of a cgroup");
}
