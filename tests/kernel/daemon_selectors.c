/* Which cgroups become sandboxes, what each is held to, and the ways out when a rule is wrong. */
#include "kernel/daemon_stage.h"
#include "support/puppet.h"

#include <signal.h>

#define BOXES "- {match: {cgroup: boxes/*}, profile: none}\n"

static struct child *start_puppet(const struct test_daemon *daemon, const char *cgroup, const char *name)
{
	struct child *puppet = DAEMON_START_IN(
		daemon, cgroup, .argv = ARGS(copy_program(name, helper_path("puppet")), "since", "before"));

	child_await_line(puppet, "ready ");
	return puppet;
}

/* Were its name unknown, the rule would refuse the bystander too. */
static void older_processes_are_picked_up(struct test_daemon *daemon)
{
	const char *path = write_file("for-others", SECRET);
	struct child *elder = start_puppet(daemon, "boxes/old/nested", "elder");
	struct child *bystander = start_puppet(daemon, "boxes/old", "bystander");

	daemon_write_rules(rule_with("Elder", textf(ON_OPEN "fd.name = %s and proc.pname = elder", path),
				     "action: deny"));
	cr_assert_str_eq(puppet_read(elder, path), "allowed");
	daemon_up(daemon);
	cr_assert_str_eq(puppet_read(elder, path), "denied");
	cr_assert_str_eq(puppet_read(bystander, path), "allowed");

	const json_t *alert = daemon_alert_in(daemon, "Elder", "old");

	cr_assert(!is_uncertain(alert));
	assert_field(alert, "proc.exepath", test_path("elder"));
	assert_field(alert, "proc.cmdline", "elder since before");
	cr_assert_str_eq(alert_key(daemon_sandbox(daemon, "old"), "processes"), "2");
}

static void a_reload_picks_and_drops_cgroups(const struct test_daemon *daemon)
{
	put_in_force(daemon, stage_decoy(), NULL);

	struct child *puppet = start_puppet(daemon, "later/picked", "waiting");

	cr_assert_str_eq(puppet_read(puppet, test_path(DECOY)), "allowed");
	put_in_force(daemon, stage_decoy(), "sandboxes: [{match: {cgroup: later/*}, profile: none}]\n");
	cr_assert_str_eq(puppet_read(puppet, test_path(DECOY)), "denied");
	cr_assert(can_read(daemon, "boxes/old", DECOY));
	assert_status(OPERATE(daemon, "freeze", "picked"), 0);
	EVENTUALLY(is_frozen(daemon, "later/picked"), "the freeze");
	put_in_force(daemon, stage_decoy(), NULL);
	cr_assert_str_eq(puppet_read(puppet, test_path(DECOY)), "allowed");
	assert_guarded(daemon, "boxes/old");
}

static void units_are_picked_by_name(const struct test_daemon *daemon)
{
	daemon_cgroup(daemon, "system.slice/web.service");
	put_in_force(daemon, stage_decoy(),
		     "sandboxes:\n"
		     "- {match: {unit: crawler@*.service}, profile: none}\n"
		     "- {match: {unit: web}, profile: none}\n"
		     "- {match: {unit: 'a\\x2db.scope'}, profile: none}\n");
	assert_guarded(daemon, "system.slice/web.service");
	assert_guarded(daemon, "system.slice/system-crawler.slice/crawler@7.service");
	assert_guarded(daemon, "user.slice/a\\x2db.scope");
	cr_assert(can_read(daemon, "system.slice/cobweb.service", DECOY));
	cr_assert(can_read(daemon, "system.slice/crawler@7.socket", DECOY));
	assert_field(daemon_alert_in(daemon, "Decoy", "crawler@7.service"), "picket.outcome",
		     denial_outcome());
}

static void the_host_only_alerts(const struct test_daemon *daemon)
{
	put_in_force(daemon,
		     JOIN(stage_decoy(), rule_on_file("Fatal", "fatal", "action: kill, escalate: killed")),
		     NULL);
	cr_assert(can_read(daemon, NULL, "fatal"), "outside the scope");
	cr_assert(can_read(daemon, "shell", "fatal"));
	cr_assert(can_read(daemon, "shell", "fatal"));
	assert_guarded(daemon, "boxes/host");

	/* A cgroup cannot pass for the host by its name. */
	cr_assert_str_neq(alert_field(daemon_alert_in(daemon, "Decoy", "/host"), "container.id"), "host");

	const json_t *alerts = daemon_alerts(daemon, "Fatal", 2);

	cr_assert_eq(json_array_size(alerts), 2);
	assert_field(json_array_get(alerts, 0), "container.id", "host");
	assert_field(json_array_get(alerts, 0), "picket.outcome", "allowed");
	assert_status(OPERATE(daemon, "freeze", "host"), 1);
}

static void each_selector_has_its_own_rules_and_mode(const struct test_daemon *daemon)
{
	write_file("strict.yaml", rule_on_file("Strict", "strict", "action: deny"));
	write_file("labelled", SECRET);
	put_in_force(
		daemon,
		JOIN(stage_decoy(), rule_with("Labelled",
					      textf(ON_OPEN "fd.name = %s and container.label[team] = red",
						    test_path("labelled")),
					      "action: deny")),
		"sandboxes:\n"
		"- {match: {cgroup: teams/strict*}, profile: none, rules_files: [strict.yaml]}\n"
		"- {match: {cgroup: teams/lax*}, profile: none, rules: [{disable: {rule: Decoy}}]}\n"
		"- {match: {cgroup: teams/trial*}, profile: none, mode: audit}\n"
		"- {match: {cgroup: teams/*}, profile: none, labels: {team: red}}\n");
	assert_guarded(daemon, "teams/strict");
	assert_guarded(daemon, "teams/other");
	cr_assert(!can_read(daemon, "teams/strict", "strict") && can_read(daemon, "teams/other", "strict"));
	cr_assert(can_read(daemon, "teams/strict", "labelled") &&
		  !can_read(daemon, "teams/other", "labelled"));
	cr_assert(can_read(daemon, "teams/lax", DECOY) && can_read(daemon, "teams/trial", DECOY));
	assert_field(daemon_alert_in(daemon, "Strict", "strict"), "picket.outcome", denial_outcome());
	assert_field(daemon_alert_in(daemon, "Decoy", "trial"), "picket.outcome", "would_deny");
	cr_assert_str_eq(alert_key(daemon_sandbox(daemon, "trial"), "mode"), "audit");
	cr_assert_eq(daemon_metric(daemon, "picket_sandbox_events_total", "sandbox=\"lax\""), 0);
}

static void past_the_limit_nothing_runs(const struct test_daemon *daemon)
{
	put_in_force(daemon, stage_decoy(),
		     "max_sandboxes: 2\nsandboxes: [{match: {cgroup: few/*}, profile: none}]\n");
	assert_guarded(daemon, "few/one");
	assert_guarded(daemon, "few/two");

	const struct child *third = DAEMON_RUN_IN(daemon, "few/three", .argv = ARGS(helper_path("herald")));

	cr_assert_neq(third->status, 0);
	cr_assert_str_empty(third->out);
	cr_assert_str_eq(alert_key(daemon_alert_in(daemon, "Sandbox turned away", "three"), "priority"),
			 "Critical");
	cr_assert_eq(daemon_metric(daemon, "picket_sandboxes_turned_away_total", ""), 1);

	const struct child *run = child_finish(DAEMON_START_RUN(daemon, .argv = ARGS(helper_path("herald"))));

	assert_status(run, 125);
	assert_has(run->err, "max_sandboxes");
	cr_assert_str_empty(run->out);

	/* One that was turned away takes no room, at a reload either. */
	daemon_reload_now(daemon);
	daemon_remove_cgroup(daemon, "few/one");
	assert_guarded(daemon, "few/four");
	daemon_remove_cgroup(daemon, "few/two");
	assert_status(child_finish(DAEMON_START_RUN(daemon, .argv = ARGS(helper_path("herald")))), 0);
	cr_assert_str_empty(DAEMON_RUN_IN(daemon, "few/three", .argv = ARGS(helper_path("herald")))->out);
}

/* The daemon proves itself in a cgroup of its scope, which needs no room. */
static void a_full_daemon_restarts(struct test_daemon *daemon)
{
	assert_guarded(daemon, "few/five");
	daemon_kill(daemon);
	cr_assert_str_empty(DAEMON_RUN_IN(daemon, "few/six", .argv = ARGS(helper_path("herald")))->out);
	daemon_up(daemon);
	assert_guarded(daemon, "few/five");
	assert_level(daemon, "six", "killed");
}

Test(daemon_selectors, each_cgroup_gets_the_terms_of_its_selector)
{
	struct test_daemon *daemon = daemon_new((struct daemon_setup){ 0 });

	older_processes_are_picked_up(daemon);
	a_reload_picks_and_drops_cgroups(daemon);
	units_are_picked_by_name(daemon);
	the_host_only_alerts(daemon);
	each_selector_has_its_own_rules_and_mode(daemon);
	past_the_limit_nothing_runs(daemon);
	a_full_daemon_restarts(daemon);
}

static const char *harsh_rules(void)
{
	return JOIN(stage_decoy(), rule_on_file("Harsh", "harsh", "action: kill, escalate: killed"),
		    rule_on_file("Wrong", "wrong", "escalate: frozen"),
		    rule_on_file("Right", "right", "escalate: restricted"));
}

static void assert_only_reported(const struct test_daemon *daemon, const char *parent, const char *sandbox)
{
	cr_assert(can_read(daemon, textf("%s/%s", parent, sandbox), "harsh"));

	const json_t *alert = daemon_alert_in(daemon, "Harsh", sandbox);

	assert_field(alert, "picket.outcome", "would_deny");
	assert_field(alert, "picket.would_escalate", "killed");
	assert_level(daemon, sandbox, "normal");
}

/* The setting is made by a reload. One sandbox is made while the daemon is dead, and one after its restart.
 */
static void audit_lasts(struct test_daemon *daemon, const char *name, const char *config)
{
	put_in_force(daemon, harsh_rules(), config);
	assert_only_reported(daemon, "boxes", name);
	daemon_kill(daemon);
	cr_assert(can_read(daemon, textf("boxes/%s-meanwhile", name), "harsh"));
	daemon_up(daemon);
	assert_level(daemon, textf("%s-meanwhile", name), "normal");
	cr_assert(can_read(daemon, textf("boxes/%s", name), "harsh"));
	assert_only_reported(daemon, "boxes", textf("%s-afterwards", name));
}

static void a_rule_a_selector_or_everything_is_audited(struct test_daemon *daemon)
{
	audit_lasts(daemon, "rule", "rules: [{audit: {rule: Harsh}}]\nsandboxes:\n" BOXES);
	assert_guarded(daemon, "boxes/rule");

	audit_lasts(daemon, "selector",
		    "sandboxes:\n"
		    "- {match: {cgroup: boxes/*}, profile: none, mode: audit}\n"
		    "- {match: {cgroup: others/*}, profile: none}\n");
	cr_assert(can_read(daemon, "boxes/selector", DECOY));
	assert_guarded(daemon, "others/enforced");

	audit_lasts(daemon, "all",
		    "mode: audit\nsandboxes:\n" BOXES
		    "- {match: {cgroup: others/*}, profile: agent, mode: enforce}\n");
	cr_assert(can_read(daemon, "others/enforced", DECOY));
	assert_only_reported(daemon, "others", "enforced");

	put_in_force(daemon, harsh_rules(), NULL);
	assert_status(ACT_IN(daemon, "boxes/all", "open", "harsh"), 128 + SIGKILL);
	assert_level(daemon, "all", "killed");
}

static struct child *freeze_by_rule(const struct test_daemon *daemon, const char *cgroup, const char *first)
{
	struct child *puppet = start_puppet(daemon, cgroup, textf("in-%s", basename(cgroup)));

	cr_assert_str_eq(puppet_read(puppet, test_path(first)), "allowed");
	child_send(puppet, "read %s\n", test_path("wrong"));
	EVENTUALLY(is_frozen(daemon, cgroup), "the freeze of %s", cgroup);
	return puppet;
}

static void a_rule_is_released_in_every_sandbox(struct test_daemon *daemon)
{
	cr_assert(can_read(daemon, "boxes/rightly", "right"));

	struct child *puppets[] = { freeze_by_rule(daemon, "boxes/first", TWIN),
				    freeze_by_rule(daemon, "boxes/second", TWIN),
				    freeze_by_rule(daemon, "boxes/both", "right") };

	assert_status(OPERATE(daemon, "freeze", "rule"), 0);
	daemon_kill(daemon);
	daemon_up(daemon);
	assert_status(OPERATE(daemon, "release", "--rule", "Wrong"), 0);
	for (size_t i = 0; i < ARRAY_SIZE(puppets); i++) {
		cr_assert_str_eq(child_await_line(puppets[i], "read "), "allowed");
		cr_assert_str_eq(puppet_read(puppets[i], test_path(TWIN)), "allowed");
	}
	assert_level(daemon, "first", "normal");
	assert_level(daemon, "second", "normal");
	assert_level(daemon, "both", "restricted");
	assert_level(daemon, "rightly", "restricted");
	assert_level(daemon, "rule", "frozen");
}

Test(daemon_audit, a_wrong_rule_can_be_audited_and_undone)
{
	struct test_daemon *daemon = DAEMON_START(.rules = harsh_rules());

	a_rule_a_selector_or_everything_is_audited(daemon);
	a_rule_is_released_in_every_sandbox(daemon);
}
