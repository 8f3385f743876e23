/* The daemon's store starts small, and grows when something needs more of policy_memory. */
#include "bpf/image.h"
#include "kernel/daemon_stage.h"
#include "kernel/growth.h"
#include "sandbox/clock.h"
#include "support/puppet.h"

#include <bpf/bpf.h>

enum {
	SMALL = 4 << 20,
	WHOLE = 32 << 20,
	MANY_PROFILES = 16, /* more than fit in SMALL */
	HALFWAY_KILLS = 100,
};

static const char *pin_of(const struct test_daemon *daemon, const char *name)
{
	return textf("%s/v%d/%s", daemon->pins, PINS_VERSION, name);
}

static size_t store_bytes(const struct test_daemon *daemon)
{
	AUTO(close_fd) int map = bpf_obj_get(pin_of(daemon, STORE_PIN));
	struct bpf_map_info info = { 0 };

	cr_assert_eq(bpf_obj_get_info_by_fd(map, &info, &(uint32_t){ sizeof(info) }), 0);
	return info.value_size - ARENA_SLACK;
}

static const char *workspace(int number)
{
	const char *name = textf("work-%d", number);

	return file_exists(name) ? test_path(name) : make_folder(name);
}

/* The usual selector, and one of "agent-N" for each of so many workspaces. */
static const char *with_profiles(const struct test_daemon *daemon, int count)
{
	const char *text =
		textf("sandboxes:\n- {match: {cgroup: '%s/boxes/*'}, profile: none}\n", daemon->scope);

	for (int i = 0; i < count; i++)
		text = textf("%s- {match: {cgroup: agent-%d}, profile: agent, workspace: %s}\n", text, i,
			     workspace(i));
	return text;
}

static void assert_has_profile(const struct test_daemon *daemon, int number)
{
	const char *cgroup = textf("agent-%d", number);
	const char *own = write_file(textf("%s/notes", workspace(number)), PLAIN);

	assert_has(DAEMON_RUN_IN(daemon, cgroup, .argv = ARGS("cat", own))->out, PLAIN);
	assert_lacks(DAEMON_RUN_IN(daemon, cgroup, .argv = ARGS("cat", test_path(TWIN)))->out, PLAIN);
	daemon_alert_in(daemon, "Profile: files.read", cgroup);
}

static void assert_has_grown(const struct test_daemon *daemon)
{
	cr_assert_eq(store_bytes(daemon), WHOLE);
	cr_assert(!file_exists(pin_of(daemon, LARGER_STORE_PIN)));
	pinned_set(daemon);
	cr_assert_eq(daemon_get(daemon, "/healthz").status, 200);
}

static struct test_daemon *start_small(void)
{
	struct test_daemon *daemon = DAEMON_START(.rules = stage_decoy());

	cr_assert_eq(store_bytes(daemon), SMALL);
	cr_assert_eq(daemon_metric(daemon, "picket_policy_memory_limit_bytes", ""), WHOLE);
	return daemon;
}

/* The run's rule needs a program that the daemon's do not. */
Test(policy_memory, a_reload_makes_it_grow_beneath_a_run)
{
	struct test_daemon *daemon = start_small();
	struct child *run = DAEMON_START_RUN(
		daemon, .argv = ARGS(helper_path("puppet")),
		.rules = JOIN(rule_on_file("Own", "own", "action: deny"),
			      rule_with("Folder", "evt.type in (mkdir, mkdirat)", "action: alert")));

	child_await_line(run, "ready ");

	const struct footprint *old = footprint_of_pins(pinned_set(daemon));
	struct readers readers = readers_start(daemon);

	put_in_force(daemon, JOIN(rule_on_file("Added", "added", "action: deny"), stage_decoy()),
		     with_profiles(daemon, MANY_PROFILES));
	VEC_EACH(id, &old->ids[BPF_OBJECT_LINK])
		cr_assert_lt(bpf_link_get_fd_by_id(*id), 0, "an old program is still attached");
	readers_finish(&readers);
	assert_has_grown(daemon);
	assert_has_profile(daemon, MANY_PROFILES - 1);
	cr_assert_str_eq(puppet_read(run, test_path("added")), "denied");
	cr_assert_str_eq(puppet_read(run, test_path("own")), "denied");
	cr_assert_str_eq(puppet_read(run, test_path(TWIN)), "allowed");
	cr_assert_str_eq(alert_key(json_array_get(await_alerts(run, 2), 0), "rule"), "Added");
	cr_assert_eq(footprint_of_pins(pinned_set(daemon))->ids[BPF_OBJECT_LINK].count,
		     old->ids[BPF_OBJECT_LINK].count);
	child_send(run, "exit 0\n");
	assert_status(child_finish(run), 0);
	assert_bpf_objects_gone(old);

	const char *set = pinned_set(daemon);

	daemon_kill(daemon);
	cr_assert_str_eq(pinned_set(daemon_up(daemon)), set);
	assert_guarded(daemon, "boxes/a");
}

static struct child *start_agent(const struct test_daemon *daemon, int number, const char *mode)
{
	struct child *run =
		DAEMON_START_RUN(daemon, .profile = "agent", .folder = workspace(number),
				 .options = ARGS("--name", textf("run-%d", number), "--mode", mode),
				 .argv = SHELL("echo ready; read -r _; cat notes ../" DECOY));

	write_file(textf("%s/notes", workspace(number)), PLAIN);
	assert_has(child_await_error_line(run, "sandbox run-"), " of the daemon");
	child_await_line(run, "ready");
	return run;
}

Test(policy_memory, runs_make_it_grow)
{
	struct test_daemon *daemon = start_small();
	struct child *runs[MANY_PROFILES];
	int count = 0;

	for (; count < MANY_PROFILES && store_bytes(daemon) == SMALL; count++)
		runs[count] = start_agent(daemon, count, "enforce");
	cr_assert_gt(count, 2);
	assert_has_grown(daemon);
	while (count--) {
		assert_has(child_finish(runs[count])->out, PLAIN);
		assert_lacks(runs[count]->out, SECRET);
	}
	assert_guarded(daemon, "boxes/a");
}

/* Each byte of a path takes a row of an automaton. Without hooks only an audit can be widened. */
Test(policy_memory, a_widening_makes_it_grow)
{
	struct test_daemon *daemon = start_small();
	struct child *run = start_agent(daemon, 0, "audit");

	for (int round = 0; round < MANY_PROFILES && store_bytes(daemon) == SMALL; round++) {
		const char *path = test_path(textf("%d", round));

		while (strlen(path) < 3500)
			path = textf("%s/%0200d", path, round);
		assert_status(OPERATE(daemon, "allow", "run-0", "--read", path), 0);
	}
	assert_has_grown(daemon);
	assert_status(OPERATE(daemon, "allow", "run-0", "--read", test_path(DECOY)), 0);
	child_finish(run);
	cr_assert_eq(json_array_size(alerts_by_rule(alerts_of(run), "Decoy")), 1);
	cr_assert_eq(json_array_size(alerts_by_rule(alerts_of(run), "Profile: files.read")), 0);
}

Test(policy_memory, a_restart_makes_it_grow_in_the_same_scope_or_another)
{
	struct test_daemon *daemon = start_small();
	const char *scope = daemon->scope;
	struct readers readers = readers_start(daemon);

	daemon_kill(daemon);
	daemon_write_config(daemon, with_profiles(daemon, MANY_PROFILES));
	daemon_up(daemon);
	readers_finish(&readers);
	assert_has_grown(daemon);
	assert_has_profile(daemon, MANY_PROFILES - 1);
	assert_disarms(daemon);

	daemon_write_config(daemon, NULL);
	daemon_kill(daemon_up(daemon));
	cr_assert_eq(store_bytes(daemon), SMALL);
	daemon->scope = daemon_cgroup(daemon, "inner");
	daemon_write_config(daemon, with_profiles(daemon, MANY_PROFILES));
	assert_has_grown(daemon_up(daemon));
	assert_has_profile(daemon, 0);
	assert_guarded(daemon, "boxes/a");
	daemon->scope = scope;
}

/* Pinning, attaching and proving follow within milliseconds of the new map, so each round stops at another
 * step. */
Test(policy_memory, growing_can_be_killed_halfway)
{
	struct test_daemon *daemon = daemon_new((struct daemon_setup){ .rules = stage_decoy() });

	for (size_t round = 0; round < counted(HALFWAY_KILLS); round++) {
		daemon_write_config(daemon, NULL);

		struct readers readers = readers_start(daemon_up(daemon));
		const int64_t deadline = test_deadline();

		daemon_write_config(daemon, with_profiles(daemon, MANY_PROFILES));

		struct child *reload = daemon_operate(daemon, ARGS("reload"));

		while (!file_exists(pin_of(daemon, LARGER_STORE_PIN)) && store_bytes(daemon) == SMALL) {
			cr_assert(ms_until(deadline), "no larger map was pinned");
			usleep(200);
		}
		usleep((useconds_t)(round * 37 % 100 * 4000));
		daemon_kill(daemon);
		child_finish(reload);
		readers_check(&readers, "half a move");
		daemon_up(daemon);
		readers_finish(&readers);
		assert_has_grown(daemon);
		assert_guarded(daemon, textf("boxes/round-%zu", round));
		assert_disarms(daemon);
	}
}

Test(policy_memory, one_that_is_given_is_all_there_is)
{
	struct test_daemon *daemon = daemon_new((struct daemon_setup){ .rules = stage_decoy() });

	daemon_write_config(daemon, JOIN("policy_memory: 2M\n", with_profiles(daemon, 1)));
	cr_assert_eq(store_bytes(daemon_up(daemon)), 2 << 20);
	daemon_write_config(daemon, JOIN("policy_memory: 2M\n", with_profiles(daemon, MANY_PROFILES)));
	assert_has(OPERATE(daemon, "reload")->err, "do not fit in the 2048 KiB of policy_memory");
	assert_has_profile(daemon, 0);
	assert_disarms(daemon);
	daemon_write_config(daemon, JOIN("policy_memory: 32M\n", with_profiles(daemon, 1)));
	cr_assert_eq(store_bytes(daemon_up(daemon)), WHOLE);
}
