/* What a daemon tells its exporters. */
#include "kernel/daemon_stage.h"
#include "support/web.h"

#include <signal.h>

#define TO_FILE "cluster: east\nspool: {dir: spool}\nexporters: [{type: file, path: out}]\n"
#define BOXES "sandboxes:\n- {match: {cgroup: boxes/*}, profile: none, labels: {team: search}}\n"

static json_t *find_record(const char *rule, const char *part)
{
	const json_t *records = alerts_by_rule(read_alerts(test_path("out")), rule);

	for (size_t i = json_array_size(records); i-- > 0;) {
		json_t *record = json_array_get(records, i);
		AUTO(free_text)
		char *fields = json_dumps(json_object_get(record, "output_fields"), JSON_COMPACT);

		if (strstr(fields, part))
			return record;
	}
	return NULL;
}

/* The last of this rule whose output_fields hold `part`. */
static json_t *await_record(const char *rule, const char *part)
{
	EVENTUALLY(find_record(rule, part), "no record of '%s' has %s:\n%s", rule, part,
		   try_read_file("out"));
	return find_record(rule, part);
}

static void a_record_lets_an_analyst_start(const struct test_daemon *daemon, const char *policy)
{
	const char *script = "cat " DECOY " -- --password=made-up-42; cat " DECOY " second; true";

	DAEMON_RUN_IN(daemon, "boxes/a", .argv = SHELL(script));

	const json_t *second = await_record("Decoy", "second");
	const json_t *first = await_record("Decoy", "--password=");

	cr_assert_str_eq(alert_field(first, "picket.cluster"), "east");
	cr_assert_str_eq(alert_field(first, "picket.policy"), policy);
	cr_assert_str_eq(alert_field(first, "picket.label[team]"), "search");
	cr_assert_str_eq(alert_field(first, "picket.sandbox_id"),
			 alert_key(daemon_sandbox(daemon, "a"), "id"));
	assert_has(alert_field(first, "picket.ancestry"), "sh(");
	cr_assert_str_neq(alert_field(first, "picket.process_id"), alert_field(second, "picket.process_id"));
	cr_assert_str_eq(alert_field(second, "picket.id"),
			 alert_field(daemon_alert_in(daemon, "Decoy", "a"), "picket.id"));
	assert_status(RUN(.argv = ARGS("grep", "-r", "made-up-42", test_folder())), 1);
}

static void a_run_is_known_by_its_launcher_and_its_own_policy(const struct test_daemon *daemon,
							      const char *policy)
{
	struct invocation how = daemon_place(daemon, "callers", (struct invocation){ 0 });

	how.env = ARGS(daemon->env[0], "SUDO_UID=65534");
	how.argv = ARGS("cat", DECOY, "by-a-run");
	child_finish(picket_start(how));

	const json_t *record = await_record("Decoy", "by-a-run");

	cr_assert_str_eq(alert_field(record, "picket.launcher"), "nobody");
	cr_assert_str_neq(alert_field(record, "picket.policy"), policy);
}

static void levels_and_approvals_go_out(const struct test_daemon *daemon)
{
	ACT_IN(daemon, "boxes/raised", "open", "taint");
	cr_assert_str_eq(alert_field(await_record("Level changed", "raised"), "picket.cause"), "Taint");
	ACT_IN(daemon, "boxes/asking", "open", "asked");

	const char *request = alert_field(await_record("Ask", "asking"), "picket.request");

	assert_status(OPERATE(daemon, "approve", request), 0);
	cr_assert_str_eq(alert_field(await_record("Request approved", request), "picket.kind"), "notice");
}

static void the_trail_is_of_those_that_ask_and_beside_any_rule(const struct test_daemon *daemon,
							       const char *rules)
{
	const struct listener *listener = listener_open(AF_INET, SOCK_STREAM);
	const char *script =
		textf("echo a >written; mv written moved; rm moved; cat " TWIN "; %s tcp 127.0.0.1 %u",
		      helper_path("act"), listener->port);

	put_in_force(
		daemon,
		JOIN(rules, rule_with("Each mv", "evt.type = execve and proc.name = mv", "action: alert")),
		TO_FILE "priority: notice\nrules: [{disable: {rule: 'picket*'}}]\n" BOXES
			"- {match: {cgroup: trailed/*}, profile: none, audit_trail: true}\n");
	DAEMON_RUN_IN(daemon, "boxes/untrailed", .argv = SHELL(script));
	DAEMON_RUN_IN(daemon, "trailed/t", .argv = SHELL(script));
	await_record("picket trail: connect", textf("\"fd.sport\":%u", listener->port));
	await_record("picket trail: write", test_path("written"));
	await_record("picket trail: rename", test_path("moved"));
	await_record("picket trail: remove", test_path("moved"));
	await_record("Each mv", "\"picket.sandbox\":\"t\"");
	cr_assert_str_eq(alert_field(await_record("picket trail: exec", "mv written"), "picket.kind"),
			 "trail");
	cr_assert_eq(count_in(read_file("out"), "\"rule\":\"picket trail: exec\""), 5);
	cr_assert_eq(count_in(read_file("out"), "\"rule\":\"picket trail: write\""), 1);
	assert_lacks(read_file(daemon->alerts), "picket trail");
}

static void falcos_outputs_work_and_a_bad_exporter_leaves_the_last(const struct test_daemon *daemon,
								   const char *rules)
{
	struct web *web = WEB_START();

	put_in_force(daemon, rules,
		     textf(TO_FILE BOXES "json_output: true\nhttp_output: {enabled: true, url: '%s'}\n"
					 "program_output: {enabled: true, program: 'cat >>%s'}\n",
			   web->url, test_path("piped")));
	daemon_write_config(daemon, BOXES "exporters: [{type: http, url: 'gopher://127.0.0.1/'}]");
	assert_status(OPERATE(daemon, "reload"), 1);
	assert_has(alert_key(await_record("Reload failed", ""), "output"), "the exporter 'http'");
	cr_assert_not(can_read(daemon, "boxes/falco", DECOY));
	EVENTUALLY(web_count(web) &&
			   strstr(web_request_at(web, web_count(web) - 1)->body.data, "\"rule\":\"Decoy\""),
		   "nothing came by http_output");
	EVENTUALLY(strstr(try_read_file("piped") ?: "", "\"rule\":\"Decoy\""),
		   "nothing came by program_output");
}

static void a_loss_is_reported(const struct test_daemon *daemon, const char *rules)
{
	const char *flood = "i=0; while [ $i -lt 800 ]; do true <" TWIN "; i=$((i + 1)); done";

	put_in_force(daemon, JOIN(rules, rule_on_file("Noise", TWIN, "action: alert")),
		     textf("spool: {dir: spool, max: 1M}\nfold: {enabled: false}\nheartbeat: 1s\n" BOXES
			   "exporters:\n- {type: file, path: out, kinds: [loss, heartbeat]}\n"
			   "- {type: http, url: 'http://127.0.0.1:%u/'}\n",
			   reserve_port()));
	EVENTUALLY(DAEMON_RUN_IN(daemon, "boxes/flood", .argv = SHELL(flood)) &&
			   daemon_metric(daemon, "picket_exporter_lost_total", "\"http\"") > 0,
		   "the spool never fills");
	cr_assert_str_neq(alert_field(await_record("Records lost", "\"http\""), "picket.records_lost"), "0");
	EVENTUALLY(strcmp(alert_field(await_record("Heartbeat", ""), "picket.records_lost"), "0") != 0,
		   "no heartbeat has the loss");
	cr_assert_leq(daemon_metric(daemon, "picket_spool_used_bytes", ""), 1 << 20);
	cr_assert_eq(daemon_metric(daemon, "picket_exporter_up", "\"http\""), 0);
	cr_assert_eq(daemon_metric(daemon, "picket_exporter_up", "\"file\""), 1);
	child_await_error_line(daemon->child, "the exporter 'http' fails");
}

Test(feed, a_daemon_tells_its_exporters_all_that_happens)
{
	const char *rules = JOIN(stage_decoy(), rule_on_file("Taint", "taint", "escalate: restricted"),
				 rule_on_file("Ask", "asked", "action: ask"));
	const struct test_daemon *daemon = DAEMON_START(.rules = rules, .config = TO_FILE BOXES);
	const json_t *heartbeat = await_record("Heartbeat", "");
	const char *policy = alert_field(heartbeat, "picket.policy");

	cr_assert_str_eq(alert_field(heartbeat, "picket.backend"), test_backend());
	cr_assert_str_eq(alert_field(heartbeat, "picket.mode"), "enforce");
	cr_assert_eq(strlen(alert_field(heartbeat, "picket.id")), strlen("host-0123456789ab-d1"));
	a_record_lets_an_analyst_start(daemon, policy);
	a_run_is_known_by_its_launcher_and_its_own_policy(daemon, policy);
	levels_and_approvals_go_out(daemon);

	put_in_force(daemon, rules, TO_FILE BOXES "heartbeat: 1h");
	cr_assert_str_eq(alert_field(await_record("Policy reloaded", ""), "picket.policy"), policy);
	the_trail_is_of_those_that_ask_and_beside_any_rule(daemon, rules);
	cr_assert_str_neq(alert_field(await_record("Policy reloaded", ""), "picket.policy"), policy);
	falcos_outputs_work_and_a_bad_exporter_leaves_the_last(daemon, rules);
	a_loss_is_reported(daemon, rules);
	assert_status(RUN(.argv = ARGS(picket_path(), "verify", test_path("out"))), 0);
	assert_status(RUN(.argv = ARGS(picket_path(), "verify", daemon->alerts)), 0);
}

static size_t loss_reports(void)
{
	return json_array_size(alerts_by_rule(read_alerts(test_path("out")), "Records lost"));
}

Test(feed, each_rejection_is_reported_but_that_of_a_report)
{
	const char *picky = "spool: {dir: spool}\n" BOXES "exporters:\n- {type: file, path: out}\n"
			    "- {type: program, command: 'exit 65', kinds: [alert, loss]}\n";
	const struct test_daemon *daemon = DAEMON_START(.rules = stage_decoy(), .config = picky);

	cr_assert_not(can_read(daemon, "boxes/a", DECOY));
	EVENTUALLY(daemon_metric(daemon, "picket_exporter_rejected_total", "\"program\"") == 2,
		   "the alert and its report are not both rejected");
	assert_status(OPERATE(daemon, "reload"), 0);
	await_record("Policy reloaded", "");
	cr_assert_eq(loss_reports(), 1);

	/* The second comes sooner after the first than reports may. */
	cr_assert_not(can_read(daemon, "boxes/b", DECOY));
	EVENTUALLY(daemon_metric(daemon, "picket_exporter_rejected_total", "\"program\"") == 4,
		   "the next alert and its report are not both rejected");
	cr_assert_not(can_read(daemon, "boxes/c", DECOY));
	EVENTUALLY(daemon_metric(daemon, "picket_exporter_rejected_total", "\"program\"") == 5,
		   "the last alert is not rejected");
	kill(daemon->child->pid, SIGTERM);
	assert_status(child_finish(daemon->child), 0);
	cr_assert_eq(loss_reports(), 3);
}
