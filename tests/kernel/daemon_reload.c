/* Files that change under a running daemon, and a flood of its ring. */
#include "kernel/daemon_stage.h"

#include <signal.h>
#include <sys/stat.h>

enum {
	ADDED_FILES = 4,
	EMPTY_SANDBOXES = 4000, /* more than the ring holds of reports */
	FLOOD_OPENS = 20000,	/* several times what the ring holds */
};

#define BOXES "- {match: {cgroup: boxes/*}, profile: none}\n"

static void rename_file(const char *from, const char *to)
{
	cr_assert_eq(rename(test_path(from), test_path(to)), 0);
}

static int64_t failures_of(const struct test_daemon *daemon)
{
	return daemon_metric(daemon, "picket_reload_failures_total", "");
}

static void await_rule(const struct test_daemon *daemon, const char *cgroup, const char *file)
{
	EVENTUALLY(!can_read(daemon, cgroup, file), "a rule on %s", file);
}

static void four_files_load_with_no_gap(const struct test_daemon *daemon)
{
	struct readers readers = readers_start(daemon);
	const char *rules[ADDED_FILES];

	for (int i = 0; i < ADDED_FILES; i++) {
		rules[i] = rule_on_file(textf("Added %d", i), textf("added-%d", i), "action: deny");
		cr_assert(can_read(daemon, "boxes/a", textf("added-%d", i)));
	}
	for (int i = 1; i < ADDED_FILES; i++)
		write_file(textf("rules.d/%d.yaml", i), rules[i]);
	rename_file(write_file("elsewhere", rules[0]), "rules.d/0.yaml");
	for (int i = 0; i < ADDED_FILES; i++)
		await_rule(daemon, "boxes/a", textf("added-%d", i));
	readers_finish(&readers);

	cr_assert_eq(unlink(test_path("rules.d/0.yaml")), 0);
	EVENTUALLY(can_read(daemon, "boxes/a", "added-0"), "the end of a rule whose file has gone");
	cr_assert_eq(truncate(daemon->alerts, 0), 0);
}

/* As the kubelet does it: the file's own link never changes. */
static void project_config_map(const char *version, const char *rules)
{
	write_file(textf("map/%s/rules.yaml", version), rules);
	rename_file(make_symlink("map/..data_tmp", version), "map/..data");
}

static void a_config_map_is_followed(const struct test_daemon *daemon)
{
	const char *rules = rule_on_file("Second", "second", "action: deny");

	cr_assert(!can_read(daemon, "boxes/a", "first") && can_read(daemon, "boxes/a", "second"));
	project_config_map("..2", rules);
	assert_status(RUN(.argv = ARGS("rm", "-r", test_path("map/..1"))), 0);
	await_rule(daemon, "boxes/a", "second");
	cr_assert(can_read(daemon, "boxes/a", "first"));
}

static void a_bad_file_leaves_the_last_good_policy(const struct test_daemon *daemon)
{
	const int64_t failures = failures_of(daemon);
	const char *wanted = rule_on_file("Wanted", "wanted", "action: deny");

	cr_assert_eq(daemon_metric(daemon, "picket_last_reload_failed", ""), 0);
	rename_file(write_file("elsewhere", JOIN("- required_engine_version: 99.0.0\n", wanted)),
		    "rules.d/newer.yaml");

	const json_t *alert = json_array_get(daemon_alerts(daemon, "Reload failed", 1), 0);

	assert_has(alert_key(alert, "output"), "rules.d/newer.yaml:1");
	cr_assert_str_eq(alert_key(alert, "priority"), "Error");
	cr_assert_eq(failures_of(daemon), failures + 1);
	cr_assert_eq(daemon_metric(daemon, "picket_last_reload_failed", ""), 1);
	cr_assert_eq(daemon_get(daemon, "/healthz").status, 200);
	assert_guarded(daemon, "boxes/a");
	assert_guarded(daemon, "boxes/after-the-failure");
	cr_assert(can_read(daemon, "boxes/a", "wanted"));

	const struct child *reload = OPERATE(daemon, "reload");

	assert_status(reload, 1);
	assert_has(JOIN(reload->out, reload->err), "newer.yaml:1:");

	rename_file(write_file("elsewhere", wanted), "rules.d/newer.yaml");
	await_rule(daemon, "boxes/a", "wanted");
	cr_assert_eq(daemon_metric(daemon, "picket_last_reload_failed", ""), 0);
	cr_assert_eq(failures_of(daemon), failures + 2);
}

static void a_bad_file_at_a_restart_leaves_it_too(struct test_daemon *daemon)
{
	daemon_kill(daemon);
	write_file("rules.d/broken.yaml", "- rule: [\n");

	const struct child *refused = child_finish(daemon_spawn(daemon));

	assert_status(refused, 1);
	assert_has(refused->err, "broken.yaml:");
	assert_has(refused->err, "the last daemon's policy stays in force");
	assert_guarded(daemon, "boxes/after-the-failed-start");
	cr_assert_eq(unlink(test_path("rules.d/broken.yaml")), 0);
	daemon_up(daemon);
}

static void write_profile(const char *denied)
{
	rename_file(write_file("elsewhere", textf("extends: none\nfiles: {deny: [%s, %s]}\n",
						  test_path("absent/too"), test_path(denied))),
		    "profile.yaml");
}

static void a_profile_holds_in_spite_of_an_absent_path(const struct test_daemon *daemon)
{
	cr_assert(!can_read(daemon, "listed/a", "listed") && can_read(daemon, "listed/a", TWIN));
	cr_assert(!can_read(daemon, "listed/a", write_file("absent/too", SECRET)));
	cr_assert(can_read(daemon, "listed/a", write_file("listed-later", SECRET)));
	write_profile("listed-later");
	await_rule(daemon, "listed/a", "listed-later");
	cr_assert(can_read(daemon, "listed/a", "listed"));
}

Test(daemon_reload, changed_files_come_into_force_unless_one_is_bad)
{
	make_folder("rules.d");
	write_file("listed", SECRET);
	write_profile("listed");
	project_config_map("..1", rule_on_file("First", "first", "action: deny"));

	struct test_daemon *daemon =
		DAEMON_START(.watches_files = true,
			     .options = ARGS("-r", write_file("decoy.yaml", stage_decoy()), "-r",
					     test_path("rules.d"), "-r",
					     make_symlink("map/rules.yaml", "..data/rules.yaml")),
			     .config = "sandboxes:\n" BOXES
				       "- {match: {cgroup: listed/*}, profile: profile.yaml}\n");

	a_profile_holds_in_spite_of_an_absent_path(daemon);
	a_bad_file_leaves_the_last_good_policy(daemon);
	a_config_map_is_followed(daemon);
	a_bad_file_at_a_restart_leaves_it_too(daemon);
	four_files_load_with_no_gap(daemon);
}

static int64_t count_of(const struct test_daemon *daemon, const char *metric, const char *sandbox)
{
	return daemon_metric(daemon, metric, textf("sandbox=\"%s\"", sandbox));
}

/* Each new cgroup puts a small notice in the ring, and a start sweeps away the sandboxes that have ended. */
static void a_report_outlasts_its_sandbox_behind_many_notices(struct test_daemon *daemon)
{
	const char *empty = textf("%s/empty", daemon_cgroup(daemon, "boxes"));

	daemon_kill(daemon);
	for (int i = 0; i < EMPTY_SANDBOXES; i++)
		cr_assert(mkdir(empty, 0755) == 0 && rmdir(empty) == 0);
	assert_guarded(daemon, "boxes/brief");
	daemon_remove_cgroup(daemon, "boxes/brief");
	daemon_up(daemon);
	assert_field(daemon_alert_in(daemon, "Decoy", "brief"), "picket.outcome", denial_outcome());
}

Test(daemon_drops, a_flood_blinds_no_other_sandbox)
{
	struct test_daemon *daemon =
		DAEMON_START(.rules = JOIN(stage_decoy(), rule_on_file("Noise", "noise", "action: alert"),
					   rule_on_file("Murmur", "murmur", "action: alert")));

	/* No reader keeps up with every flood, and one that stands still keeps up with none. */
	kill(daemon->child->pid, SIGSTOP);
	assert_status(DAEMON_RUN_IN(daemon, "boxes/loud",
				    .argv = ARGS(helper_path("tenant"), "flood", "noise",
						 textf("%d", FLOOD_OPENS))),
		      0);
	assert_guarded(daemon, "boxes/loud");
	assert_guarded(daemon, "boxes/quiet");
	cr_assert(can_read(daemon, "boxes/quiet", "murmur"));
	kill(daemon->child->pid, SIGCONT);

	const int64_t lost = count_of(daemon, "picket_sandbox_events_lost_total", "loud");

	cr_assert_gt(lost, 0);
	cr_assert_eq(lost + count_of(daemon, "picket_sandbox_events_total", "loud"), FLOOD_OPENS + 1);
	cr_assert_eq(count_of(daemon, "picket_sandbox_events_lost_total", "quiet"), 0);
	assert_field(daemon_alert_in(daemon, "Murmur", "quiet"), "picket.outcome", "allowed");
	assert_field(daemon_alert_in(daemon, "Decoy", "quiet"), "picket.outcome", denial_outcome());
	assert_field(daemon_alert_in(daemon, "Decoy", "loud"), "picket.outcome", denial_outcome());
	assert_field(daemon_alert_in(daemon, "Events lost", "loud"), "picket.lost",
		     textf("%lld", (long long)lost));
	cr_assert_eq((int64_t)json_array_size(daemon_alerts(daemon, "Noise", 1)), FLOOD_OPENS - lost);
	a_report_outlasts_its_sandbox_behind_many_notices(daemon);
}
