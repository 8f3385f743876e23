/* `picket run` beside a daemon. */
#include "kernel/daemon_stage.h"
#include "support/puppet.h"

#include <signal.h>

static struct child *start_run(const struct test_daemon *daemon, const char *name, const char *rules)
{
	struct child *run = DAEMON_START_RUN(daemon, .rules = rules, .options = ARGS("--name", name),
					     .argv = ARGS(helper_path("puppet")));

	child_await_line(run, "ready ");
	assert_has(child_await_error_line(run, textf("sandbox %s", name)), " of the daemon");
	return run;
}

static void assert_reads(struct child *run, const char *name, const char *result)
{
	const char *found = puppet_read(run, test_path(name));

	cr_assert_str_eq(found, result, "%s was %s in %s", name, found, child_report(run));
}

static void it_loads_no_program(const struct test_daemon *daemon, const struct footprint *before,
				const struct child *run)
{
	const struct footprint *held = footprint_of_descriptors(run->pid);

	cr_assert_gt(held->ids[BPF_OBJECT_PROGRAM].count, 0);
	VEC_EACH(id, &held->ids[BPF_OBJECT_PROGRAM])
		cr_assert(footprint_has(before, BPF_OBJECT_PROGRAM, *id), "the program %u is new", *id);
	cr_assert_eq(footprint_of_pins(daemon->pins)->ids[BPF_OBJECT_PROGRAM].count,
		     before->ids[BPF_OBJECT_PROGRAM].count);
}

static void the_usual_profile_needs_none_either(const struct test_daemon *daemon,
						const struct footprint *before)
{
	struct child *run = DAEMON_START_RUN(daemon, .profile = "agent", .folder = make_folder("work"),
					     .argv = SHELL("echo ready; read -r _; cat ../" TWIN));

	child_await_line(run, "ready");
	it_loads_no_program(daemon, before, run);
	assert_lacks(child_finish(run)->out, PLAIN);
	cr_assert_gt(json_array_size(alerts_by_rule(alerts_of(run), "Profile: files.read")), 0);
}

static void each_has_its_own_rules_and_the_daemons(const struct test_daemon *daemon, struct child *first,
						   struct child *second)
{
	assert_reads(first, "own", "denied");
	assert_reads(first, DECOY, "denied");
	assert_reads(first, TWIN, "allowed");
	assert_reads(second, "own", "allowed");
	assert_reads(second, DECOY, "denied");
	cr_assert(can_read(daemon, "boxes/a", "own"));

	const json_t *alerts = await_alerts(first, 2);

	cr_assert_str_eq(alert_key(json_array_get(alerts, 0), "rule"), "Own");
	cr_assert_str_eq(alert_key(json_array_get(alerts, 1), "rule"), "Decoy");
	assert_field(json_array_get(await_alerts(second, 1), 0), "container.name", "second");
	assert_field(daemon_alert_in(daemon, "Own", "first"), "picket.outcome", denial_outcome());
	assert_field(daemon_alert_in(daemon, "Decoy", "second"), "picket.outcome", denial_outcome());
	cr_assert_eq(json_array_size(alerts_of(first)), 2);
	cr_assert_str_eq(alert_key(daemon_sandbox(daemon, "first"), "kind"), "run");
}

static void a_reload_reaches_it(const struct test_daemon *daemon, struct child *run)
{
	put_in_force(daemon, JOIN(rule_on_file("Added", "added", "action: deny"), stage_decoy()), NULL);
	assert_reads(run, "added", "denied");
	assert_reads(run, "own", "denied");
	cr_assert_str_eq(alert_key(json_array_get(await_alerts(run, 4), 2), "rule"), "Added");
}

static void it_outlives_the_daemon(struct test_daemon *daemon, struct child *run, struct child *other)
{
	daemon_kill(daemon);
	assert_reads(run, "own", "denied");
	assert_reads(run, DECOY, "denied");
	assert_reads(run, TWIN, "allowed");
	cr_assert_eq(json_array_size(await_alerts(run, 6)), 6);
	assert_level(daemon, "first", "normal");
	child_send(other, "exit 7\n");
	assert_status(child_finish(other), 7);

	daemon_up(daemon);
	assert_reads(run, "own", "denied");
	assert_reads(run, TWIN, "allowed");
	cr_assert_eq(json_array_size(daemon_alerts(daemon, "Own", 4)), 4);
	assert_status(OPERATE(daemon, "ps", "second"), 1);
}

/* Nothing would guard it any more. */
static void disarming_ends_it(const struct test_daemon *daemon, struct child *run)
{
	const json_t *answer = assert_disarms(daemon);

	cr_assert_str_eq(alert_key(answer, "killed"), "1");
	assert_status(child_wait(run), 128 + SIGKILL);
}

Test(daemon_runs, a_run_uses_the_daemons_programs_and_outlives_it)
{
	struct test_daemon *daemon = DAEMON_START(.rules = stage_decoy());
	const struct footprint *before = footprint_of_pins(daemon->pins);
	struct child *first = start_run(daemon, "first", rule_on_file("Own", "own", "action: deny"));
	struct child *second = start_run(daemon, "second", rule_on_file("Other", "other", "action: deny"));

	it_loads_no_program(daemon, before, first);
	the_usual_profile_needs_none_either(daemon, before);
	each_has_its_own_rules_and_the_daemons(daemon, first, second);
	a_reload_reaches_it(daemon, first);
	it_outlives_the_daemon(daemon, first, second);
	disarming_ends_it(daemon, first);
}
