/* Sandboxes, processes and daemons that end at the worst moment. */
#include "bpf/sandbox_abi.h"
#include "kernel/daemon_stage.h"
#include "kernel/holdings.h"
#include "support/brake.h"

#include <bpf/bpf.h>
#include <signal.h>
#include <sys/stat.h>

/* A search for containers would be a second walk. */
#define BOXES "containers: {enabled: false}\nsandboxes: [{match: {cgroup: boxes/*}, profile: none}]\n"

enum {
	WALK_OPENS = 2, /* of each cgroup: to list it, and to stage it */
	REPEATS = 7,
};

/* Without an exec, so the kernel's programs do not learn of it. */
static void stand_still(void)
{
	pause();
}

static struct child *stranger_start(const struct test_daemon *daemon)
{
	return DAEMON_START_IN(daemon, "strangers", .argv = ARGS("true"), .before_exec = stand_still);
}

static void assert_no_records(const struct test_daemon *daemon)
{
	const char *held = holdings(daemon);

	cr_assert(!figure_in(held, "processes ") && !figure_in(held, "programs "), "records are left:%s",
		  held);
}

static void a_process_ends_as_it_is_recorded(struct test_daemon *daemon)
{
	struct child *stranger = stranger_start(daemon);

	daemon->child = daemon_spawn(daemon);
	brake_apply(daemon->child);
	brake_after_open(daemon->child, textf("/proc/%d/cmdline", stranger->pid));
	kill(stranger->pid, SIGKILL);
	child_finish(stranger);
	brake_release(daemon->child);
	daemon->port =
		(uint16_t)number_in(child_await_error_line(daemon->child, "serving http://127.0.0.1:"));
	child_await_error_line(daemon->child, "picket: ready");
	assert_no_records(daemon);
}

static void a_sandbox_ends_under_a_reloads_walk(const struct test_daemon *daemon, int opens)
{
	const char *name = textf("brief-%d", opens);
	const char *cgroup = JOIN("boxes/", name);

	daemon_cgroup(daemon, cgroup);
	brake_apply(daemon->child);
	kill(daemon->child->pid, SIGHUP);
	for (int i = 0; i < opens; i++)
		brake_after_open(daemon->child, cgroup);
	assert_guarded(daemon, cgroup);
	daemon_remove_cgroup(daemon, cgroup);
	brake_release(daemon->child);
	assert_field(daemon_alert_in(daemon, "Decoy", name), "picket.outcome", denial_outcome());
}

static int table_of(const struct test_daemon *daemon)
{
	const int table = bpf_obj_get(textf("%s/v%d/sandboxes", daemon->pins, PINS_VERSION));

	cr_assert_geq(table, 0);
	return table;
}

static struct sandbox entry_of(const struct test_daemon *daemon, const char *cgroup)
{
	AUTO(close_fd) int table = table_of(daemon);
	struct sandbox box;
	struct stat status;

	cr_assert_eq(stat(daemon_cgroup(daemon, cgroup), &status), 0);
	cr_assert_eq(bpf_map_lookup_elem(table, &(uint64_t){ status.st_ino }, &box), 0);
	return box;
}

/* Its sockets outlive it, and go by its level. */
static void a_raised_sandbox_ends_ahead_of_the_walk(const struct test_daemon *daemon)
{
	AUTO(close_fd) int table = table_of(daemon);
	struct sandbox box = entry_of(daemon, "boxes/raised");

	assert_status(OPERATE(daemon, "freeze", "raised"), 0);
	brake_apply(daemon->child);

	struct child *reload = daemon_operate(daemon, ARGS("reload"));

	brake_after_open(daemon->child, "/boxes");
	daemon_remove_cgroup(daemon, "boxes/raised");
	brake_release(daemon->child);
	assert_status(child_finish(reload), 0);
	cr_assert_eq(bpf_map_lookup_elem(table, &box.id, &box), 0);
	cr_assert(box.terms[0].holds && box.terms[1].holds, "its level holds no longer");
}

/* No test can have the kernel run out of memory, so this writes the count. */
static void end_with_unjudged_events(const struct test_daemon *daemon, const char *cgroup, uint64_t count)
{
	AUTO(close_fd) int table = table_of(daemon);
	struct sandbox box = entry_of(daemon, cgroup);

	box.counters.unjudged = count;
	cr_assert_eq(bpf_map_update_elem(table, &box.id, &box, BPF_EXIST), 0);
	daemon_remove_cgroup(daemon, cgroup);
}

static void losses_outlast_their_sandboxes_until_their_turn(struct test_daemon *daemon)
{
	daemon_kill(daemon);
	end_with_unjudged_events(daemon, "boxes/first", 1);
	end_with_unjudged_events(daemon, "boxes/second", 2);
	end_with_unjudged_events(daemon, "boxes/third", 4);
	daemon_write_config(daemon, BOXES "syscall_event_drops: {rate: 1, max_burst: 1}\n");
	daemon_up(daemon);
	assert_field(daemon_alert_in(daemon, "Events lost", "first"), "picket.unjudged", "1");

	const json_t *rest = daemon_alert_in(daemon, "Events lost", "host");

	assert_field(rest, "picket.unjudged", "6");
	assert_has(alert_key(rest, "output"), "In sandboxes that have ended, ");
}

static void a_restart_leaves_a_newcomer_alone(struct test_daemon *daemon)
{
	daemon_kill(daemon);

	struct child *stranger = stranger_start(daemon);

	daemon_up(daemon);
	/* An emulated start can outlast its youth. */
	if (!in_guest())
		assert_no_records(daemon);
	kill(stranger->pid, SIGKILL);
	child_finish(stranger);
	assert_no_records(daemon);
}

/* A reload reads the ring, and then its files, with no tick of the clock between. */
static void repeats_that_wait_to_be_folded_are_counted(struct test_daemon *daemon)
{
	put_in_force(
		daemon, rule_on_file("Noise", "noise", "action: alert"),
		BOXES
		"spool: {dir: spool}\nexporters: [{type: file, path: out}]\nfold: {after: 2, per: 1h}\n");
	brake_apply(daemon->child);
	kill(daemon->child->pid, SIGHUP);
	assert_status(
		DAEMON_RUN_IN(daemon, "boxes/loud",
			      .argv = ARGS(helper_path("tenant"), "flood", "noise", textf("%d", REPEATS))),
		0);
	brake_after_open(daemon->child, DAEMON_RULES);
	daemon_kill(daemon);
	daemon_up(daemon);
	assert_field(json_array_get(daemon_alerts(daemon, "Records lost", 1), 0), "picket.records_lost",
		     textf("%d", REPEATS - 2));
	daemon_kill(daemon);
	daemon_up(daemon);
	cr_assert_eq(json_array_size(daemon_alerts(daemon, "Records lost", 1)), 1, "it is told twice");
}

Test(daemon_moments, nothing_is_lost_or_left_behind)
{
	struct test_daemon *daemon =
		daemon_new((struct daemon_setup){ .rules = stage_decoy(), .config = BOXES });

	a_process_ends_as_it_is_recorded(daemon);
	for (int opens = 1; opens <= WALK_OPENS; opens++)
		a_sandbox_ends_under_a_reloads_walk(daemon, opens);
	a_raised_sandbox_ends_ahead_of_the_walk(daemon);
	losses_outlast_their_sandboxes_until_their_turn(daemon);
	a_restart_leaves_a_newcomer_alone(daemon);
	repeats_that_wait_to_be_folded_are_counted(daemon);
}
