/* Members of the group have sandboxes of their own, and no say over anyone else's. */
#include "kernel/members_stage.h"
#include "support/puppet.h"

#include <signal.h>

#define NOT_THERE "there is no sandbox"
#define NOT_IN_GROUP "uid 61003 is not in the group"
#define INSIDE "nobody inside a sandbox may ask"
#define RUN_WORDS shared_picket(), "run", "--profile", "none"

enum {
	NOT_STARTED = 125,
};

struct run {
	struct child *picket;
	const char *id;
};

static struct run start_run(const struct test_daemon *daemon, enum user user, const char *name)
{
	const char *rules = write_file("own.yaml", rule_on_file("Own", "asked", "action: ask"));
	struct child *picket =
		START_AS(daemon, user, RUN_WORDS, "--name", name, "-r", rules, "--", shared_helper("puppet"));

	child_await_line(picket, "ready ");
	return (struct run){ picket, alert_key(daemon_sandbox(daemon, name), "id") };
}

static void assert_reads(struct run run, const char *name, const char *result)
{
	const char *found = puppet_read(run.picket, test_path(name));

	cr_assert_str_eq(found, result, "%s was %s in %s", name, found, child_report(run.picket));
}

/* Has the run file a request for the file, and gives its id. */
static const char *request_for(const struct test_daemon *daemon, struct run run, const char *name)
{
	assert_reads(run, name, "denied");

	const json_t *requests = json_object_get(daemon_sandbox(daemon, run.id), "requests");

	for (size_t i = 0; i < json_array_size(requests); i++)
		if (strstr(alert_key(json_array_get(requests, i), "object"), test_path(name)) &&
		    !json_integer_value(json_object_get(json_array_get(requests, i), "granted_seconds")))
			return alert_key(json_array_get(requests, i), "id");
	cr_assert_fail("there is no request for %s", name);
	return NULL;
}

static void an_outsider_gets_nothing(const struct test_daemon *daemon, struct run adas)
{
	assert_refused(RUN_AS(daemon, EVE, RUN_WORDS, "--", "touch", "ran"), NOT_STARTED, NOT_IN_GROUP);
	cr_assert(!file_exists(textf("%s/ran", work_of(EVE))));
	assert_refused(PICKET_AS(daemon, EVE, "ps"), 1, NOT_IN_GROUP);
	assert_refused(PICKET_AS(daemon, EVE, "kill", adas.id), 1, NOT_IN_GROUP);
	child_await_error_line(daemon->child, "the door refused uid 61003");

	const struct child *doctor = PICKET_AS(daemon, EVE, "doctor");

	assert_status(doctor, 1);
	assert_has(doctor->out, "daemon      no: " NOT_IN_GROUP);
}

static void a_member_sees_only_their_own(const struct test_daemon *daemon, struct run adas, struct run bobs)
{
	struct child *events = START_AS(daemon, BOB, shared_picket(), "events");

	child_await_error_line(events, "following events");
	assert_guarded(daemon, "boxes/selected");
	assert_reads(adas, DECOY, "denied");
	assert_reads(adas, TWIN, "allowed");
	request_for(daemon, adas, "asked");
	request_for(daemon, bobs, "asked");
	child_await_line(events, "\"Own\"");
	assert_lacks(events->out, "Decoy");
	for (const char *const *command = ARGS("ps", "approve", "why"); *command; command++) {
		const struct child *answer = PICKET_AS(daemon, BOB, *command);

		assert_status(answer, 0);
		assert_has(answer->out, bobs.id);
		assert_lacks(answer->out, adas.id);
		assert_lacks(answer->out, "selected");
	}
	assert_has(PICKET_AS(daemon, BOB, "doctor")->out, "you have 1 of at most 16 runs");
}

/* Another's sandbox is answered like one that does not exist. */
static void nor_touches_anothers(const struct test_daemon *daemon, struct run adas)
{
	const char *request = request_for(daemon, adas, "asked");

	for (const char *const *command = ARGS("ps", "why", "events", "tighten", "freeze", "kill"); *command;
	     command++) {
		const struct child *answer = PICKET_AS(daemon, BOB, *command, "adas");
		const struct child *twin = PICKET_AS(daemon, BOB, *command, "none");

		assert_status(answer, 1);
		cr_assert_str_eq(answer->out, twin->out);
		cr_assert_eq(strlen(answer->err), strlen(twin->err), "%s", answer->err);
	}
	assert_refused(PICKET_AS(daemon, BOB, "approve", request), 1, NOT_THERE);
	assert_refused(PICKET_AS(daemon, BOB, "allow", adas.id, "--net", "127.0.0.1:9"), 1, NOT_THERE);
	assert_refused(PICKET_AS(daemon, BOB, "kill", "selected"), 1, NOT_THERE);
	assert_has(RUN_AS(daemon, BOB, shared_helper("knock"), door_of(daemon), "ask", adas.id)->out,
		   "no run");
	assert_has(RUN_AS(daemon, ADA, shared_helper("knock"), door_of(daemon), "ask", adas.id)->out,
		   "opens");
	assert_level(daemon, adas.id, "normal");
	assert_reads(adas, "asked", "denied");
}

static void nobody_inside_is_a_member(const struct test_daemon *daemon, struct run adas)
{
	const char *request = request_for(daemon, adas, "asked");

	assert_refused(RUN_AS(daemon, ADA, RUN_WORDS, "--", shared_picket(), "approve", request), 1, INSIDE);
	/* To the daemon, a run with a recording is the host. */
	assert_refused(child_finish(DAEMON_START_RUN(
			       daemon, .options = ARGS("--record", test_path("lone.rec")),
			       .argv = ARGS("setpriv", "--reuid", "61001", "--groups", MEMBERS_GROUP,
					    shared_picket(), "approve", request))),
		       1, INSIDE);
	assert_reads(adas, "asked", "denied");
}

static void only_root_approves(const struct test_daemon *daemon, struct run run, const char *name)
{
	const char *request = request_for(daemon, run, name);

	assert_refused(PICKET_AS(daemon, ADA, "approve", request), 1, "only root may approve");
	assert_reads(run, name, "denied");
	assert_status(OPERATE(daemon, "approve", request), 0);
	assert_reads(run, name, "allowed");
}

/* A grant passes every rule that asks, so the member's own must not pass the operator's on the same file. */
static void a_member_approves_only_their_own_rules(const struct test_daemon *daemon, struct run run)
{
	assert_status(PICKET_AS(daemon, ADA, "approve", request_for(daemon, run, "asked")), 0);
	child_await_error_line(daemon->child, textf(") sends APPROVE to the run %s", run.id));
	assert_reads(run, "asked", "allowed");
	put_in_force(daemon,
		     JOIN(stage_decoy(), rule_on_file("Also asked", "asked", "action: ask"),
			  rule_on_file("Taint", "taint", "action: alert, escalate: restricted")),
		     members_config(daemon, "", ""));
	only_root_approves(daemon, run, "asked");

	/* Without rules of its own it shares the daemon's programs. */
	struct child *plain =
		START_AS(daemon, ADA, RUN_WORDS, "--name", "plain", "--", shared_helper("puppet"));

	child_await_line(plain, "ready ");
	only_root_approves(daemon, (struct run){ plain, "plain" }, "asked");
	assert_status(child_finish(plain), 0);
}

static void a_member_only_raises(const struct test_daemon *daemon, struct run run)
{
	assert_reads(run, "taint", "allowed");
	assert_has(PICKET_AS(daemon, ADA, "ps")->out, "restricted by \"Taint\"");
	assert_refused(PICKET_AS(daemon, ADA, "release", "--rule", "Taint"), 1,
		       "only root may lower a level");
	assert_status(OPERATE(daemon, "release", "--rule", "Taint"), 0);
	assert_level(daemon, run.id, "normal");
	assert_status(OPERATE(daemon, "tighten", run.id), 0);
	assert_refused(PICKET_AS(daemon, ADA, "release", run.id), 1, "only root may lower a level");
	assert_refused(PICKET_AS(daemon, ADA, "reload"), 1, "only root may ask the daemon");
	assert_refused(PICKET_AS(daemon, ADA, "save", run.id), 1, "only root may ask the daemon");
	cr_assert_neq(PICKET_AS(daemon, ADA, "disarm")->status, 0);
	assert_level(daemon, run.id, "restricted");
	assert_status(PICKET_AS(daemon, ADA, "freeze", "adas"), 0);
	assert_level(daemon, run.id, "frozen");
	assert_status(OPERATE(daemon, "release", run.id), 0);
	assert_level(daemon, run.id, "normal");
	assert_reads(run, DECOY, "denied");
}

/* On any backend: programs of its own would take seconds to load, and there is room for only a few. */
static void the_usual_run_shares_the_daemons_programs(const struct test_daemon *daemon)
{
	struct child *run = START_AS(daemon, BOB, shared_picket(), "run", "--name", "usual", "--", "sh", "-c",
				     "echo ready; cat");

	child_await_line(run, "ready");
	cr_assert(json_is_true(json_object_get(daemon_sandbox(daemon, "usual"), "daemon")));
	assert_status(child_finish(run), 0);
}

static void the_quota_outlasts_the_daemon(struct test_daemon *daemon, struct run adas, struct run bobs)
{
	daemon_write_config(daemon, members_config(daemon, "runs_per_user: 1", ""));
	daemon_kill(daemon);
	assert_reads(adas, DECOY, "denied");
	assert_refused(PICKET_AS(daemon, ADA, "ps"), 1, "no daemon is running");
	daemon_up(daemon);
	assert_refused(RUN_AS(daemon, ADA, RUN_WORDS, "--", "true"), NOT_STARTED,
		       "as many runs as 'members.runs_per_user' allows: 1");
	assert_refused(PICKET_AS(daemon, BOB, "kill", adas.id), 1, NOT_THERE);
	assert_status(PICKET_AS(daemon, ADA, "kill", "adas"), 0);
	assert_status(child_wait(adas.picket), 128 + SIGKILL);
	EVENTUALLY(RUN_AS(daemon, ADA, RUN_WORDS, "--", "true")->status == 0, "the seat stays taken");
	assert_reads(bobs, TWIN, "allowed");
	assert_status(child_finish(bobs.picket), 0);
}

Test(members, each_has_sandboxes_of_their_own)
{
	struct test_daemon *daemon = members_daemon(stage_decoy());
	const struct run adas = start_run(daemon, ADA, "adas");
	const struct run bobs = start_run(daemon, BOB, "bobs");

	the_usual_run_shares_the_daemons_programs(daemon);
	an_outsider_gets_nothing(daemon, adas);
	a_member_sees_only_their_own(daemon, adas, bobs);
	nor_touches_anothers(daemon, adas);
	nobody_inside_is_a_member(daemon, adas);
	a_member_approves_only_their_own_rules(daemon, adas);
	a_member_only_raises(daemon, adas);
	the_quota_outlasts_the_daemon(daemon, adas, bobs);
}

#define NESTED_IN(daemon, cgroup, ...) start_as(daemon, EVE, cgroup, ARGS(RUN_WORDS, "--", __VA_ARGS__))

static void assert_not_nested(const struct test_daemon *daemon, const char *cgroup, const char *why)
{
	assert_refused(child_finish(NESTED_IN(daemon, cgroup, "true")), NOT_STARTED, why);
}

static void only_a_real_sandbox_counts(const struct test_daemon *daemon)
{
	const char *fake = "users/picket-0123456789ab";
	struct child *knock =
		start_as(daemon, EVE, "boxes/isolated", ARGS(shared_helper("knock"), door_of(daemon), "run"));

	assert_not_nested(daemon, fake, "the run of sandbox 0123456789ab does not answer");
	cr_assert_eq(chown(daemon_cgroup(daemon, fake), EVE, EVE), 0);
	assert_not_nested(daemon, fake, NOT_IN_GROUP);
	child_await_line(knock, "waiting");
	assert_status(OPERATE(daemon, "isolate", "isolated"), 0);
	assert_has(child_finish(knock)->out, "refuses: no run can start in a sandbox that is isolated");
}

Test(members, nested_runs_are_counted)
{
	struct test_daemon *daemon = members_daemon(NULL);
	struct child *first = NESTED_IN(daemon, "boxes/a", shared_helper("puppet"));

	child_await_line(first, "ready ");
	only_a_real_sandbox_counts(daemon);
	put_in_force(daemon, NULL, members_config(daemon, "", "nested: {depth: 1, per_sandbox: 1}"));
	assert_not_nested(daemon, "boxes/a",
			  "this sandbox has as many nested runs as 'nested.per_sandbox' allows");
	assert_refused(child_finish(NESTED_IN(daemon, "boxes/b", RUN_WORDS, "--", "true")), NOT_STARTED,
		       "as deep as 'nested.depth' allows: 1");

	daemon_write_config(daemon, members_config(daemon, "", "nested: {total: 1}"));
	daemon_kill(daemon);
	daemon_up(daemon);
	assert_not_nested(daemon, "boxes/c", "as many nested runs as 'nested.total' allows: 1");
	assert_status(child_finish(first), 0);
	EVENTUALLY(child_finish(NESTED_IN(daemon, "boxes/c", "true"))->status == 0, "the seat stays taken");
}
