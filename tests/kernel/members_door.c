/* The daemon's door under bad requests and crowds. */
#include "door/door.h"
#include "kernel/members_stage.h"

#include <signal.h>

#define MALFORMED "refuses: the request is malformed"
#define KNOCK(daemon, user, ...) START_AS(daemon, user, shared_helper("knock"), door_of(daemon), __VA_ARGS__)

static void assert_answer(struct child *knock, const char *answer)
{
	assert_has(child_finish(knock)->out, answer);
}

static void bad_requests_are_refused(const struct test_daemon *daemon)
{
	static const char *const answers[][2] = {
		{ "plain", "opens: " },
		{ "short", MALFORMED },
		{ "long", MALFORMED },
		{ "version", MALFORMED },
		{ "challenge", MALFORMED },
		{ "name", MALFORMED },
		{ "garbage", MALFORMED },
		{ "forged", MALFORMED },
		{ "verb", "refuses: this picket does not know the request" },
		{ "oversized", "refuses: a request has at most 8216 bytes" },
		{ "handed", "refuses: the request comes from another process" },
		{ "ask", "no run: " },
	};

	for (size_t i = 0; i < ARRAY_SIZE(answers); i++)
		assert_answer(KNOCK(daemon, ADA, answers[i][0], "0123456789ab"), answers[i][1]);
	assert_answer(KNOCK(daemon, ADA, "ask", "daemon"), "no run: ");
	assert_answer(KNOCK(daemon, ADA, "ask", "../daemon"), "no run: ");
}

static void the_caller_is_what_the_kernel_says(const struct test_daemon *daemon)
{
	const char *const *plain = ARGS(shared_helper("knock"), door_of(daemon), "plain");
	const char *other = daemon_cgroup(daemon, "users/other");

	assert_answer(KNOCK(daemon, EVE, "plain"), "refuses: uid 61003 is not in the group '61000'");
	assert_answer(DAEMON_START_IN(daemon, "users", .argv = plain), "refuses: root needs no door");
	assert_answer(start_as(daemon, ADA, NULL, plain),
		      "refuses: the caller is outside the daemon's scope");
	assert_answer(start_as(daemon, ADA, "boxes/a", plain), "refuses: nobody inside a sandbox may ask");
	assert_answer(START_AS(daemon, ADA, "unshare", "--user", plain[0], plain[1], plain[2]),
		      "refuses: the caller has other namespaces");
	assert_answer(DAEMON_START_IN(daemon, "users",
				      .argv = ARGS("setpriv", "--ruid", "61003", "--euid", "61001",
						   "--groups", MEMBERS_GROUP, plain[0], plain[1], plain[2])),
		      "refuses: the caller has changed its user");

	cr_assert_eq(chown(textf("%s/cgroup.procs", other), ADA, ADA) |
			     chown(textf("%s/../cgroup.procs", other), ADA, ADA),
		     0);
	assert_answer(KNOCK(daemon, ADA, "moved", other), "refuses: the socket was made in another cgroup");
	assert_answer(DAEMON_START_IN(daemon, "boxes/a",
				      .argv = ARGS(helper_path("act"), "join", other, "exec",
						   "/usr/bin/setpriv", "--reuid", "61001", "--groups",
						   MEMBERS_GROUP, plain[0], plain[1], plain[2])),
		      "refuses: the caller has left a sandbox");
}

static void a_container_gets_no_run(const struct test_daemon *daemon)
{
	const char *const *run = ARGS(shared_helper("knock"), door_of(daemon), "run");
	const char *refusal = "refuses: no run can start in a container";

	assert_answer(DAEMON_START_IN(daemon, textf("docker-%064d.scope", 7), .argv = run), refusal);
	assert_answer(DAEMON_START_IN(daemon, "boxes/a",
				      .argv = ARGS("unshare", "--pid", "--fork", run[0], run[1], run[2])),
		      refusal);
}

static void a_crowd_keeps_out_only_its_own(const struct test_daemon *daemon)
{
	struct child *crowd = KNOCK(daemon, ADA, "crowd", "20");
	const long greeted = number_in(child_await_line(crowd, "greeted "));

	cr_assert(greeted >= 1 && greeted <= DOOR_USHERS_A_PARTY, "%s", crowd->out);
	assert_has(crowd->out, textf("busy %ld", 20 - greeted));
	assert_status(PICKET_AS(daemon, BOB, "ps"), 0);
	child_finish(crowd);
	assert_status(PICKET_AS(daemon, ADA, "ps"), 0);
}

static void floods_keep_out_nobody(const struct test_daemon *daemon)
{
	struct child *floods[] = { KNOCK(daemon, EVE, "flood"), KNOCK(daemon, ADA, "flood") };

	for (size_t i = 0; i < ARRAY_SIZE(floods); i++)
		child_await_line(floods[i], "flooding");
	assert_status(PICKET_AS(daemon, BOB, "ps"), 0);
	assert_status(OPERATE(daemon, "ps"), 0);
	assert_guarded(daemon, "boxes/flooded");
	daemon_alert_in(daemon, "Decoy", "flooded");
	child_await_error_line(daemon->child, " more");
	for (size_t i = 0; i < ARRAY_SIZE(floods); i++) {
		kill(floods[i]->pid, SIGKILL);
		child_finish(floods[i]);
	}
}

static void it_can_be_shut(const struct test_daemon *daemon)
{
	const char *const *plain = ARGS(shared_helper("knock"), door_of(daemon), "plain");

	put_in_force(daemon, NULL, members_config(daemon, "enabled: false", "nested: {enabled: false}"));
	assert_refused(PICKET_AS(daemon, BOB, "ps"), 1, "'members.enabled' is off");
	assert_answer(start_as(daemon, BOB, "boxes/a", plain), "'nested.enabled' is off");
	assert_disarms(daemon);
	cr_assert(!file_exists(door_of(daemon)));
	assert_refused(PICKET_AS(daemon, BOB, "ps"), 1, "no daemon is running");
}

Test(members, the_door_withstands_bad_requests_and_crowds)
{
	const struct test_daemon *daemon = members_daemon(stage_decoy());
	struct child *silent = KNOCK(daemon, BOB, "silent");

	bad_requests_are_refused(daemon);
	the_caller_is_what_the_kernel_says(daemon);
	a_container_gets_no_run(daemon);
	a_crowd_keeps_out_only_its_own(daemon);
	floods_keep_out_nobody(daemon);
	assert_answer(silent, "refuses: no request came in 5 seconds");
	it_can_be_shut(daemon);
}
