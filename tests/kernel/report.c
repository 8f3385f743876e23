#include "support/report_json.h"
#include "support/shell.h"

static const char *done_to(const json_t *report, const char *name)
{
	return report_part(report_row(report, "files", "path", test_path(name)), "own");
}

Test(report, it_tells_what_a_real_run_did)
{
	const struct listener *server = listener_open(AF_INET, SOCK_STREAM);
	const struct listener *other = listener_open(AF_INET, SOCK_STREAM);
	const char *recording = test_path("run.rec");
	const char *decoy = write_file("work/decoy", SECRET);
	const char *profile =
		write_file("profile.yaml", textf("extends: agent\nfiles: {deny: [%s]}\n", decoy));
	const char *rules =
		JOIN(rule_text("Seen", ON_OPEN "fd.filename = plain", "alert"),
		     rule_text("Last", ON_OPEN "fd.filename = last", "alert"), "  escalate: restricted\n");
	const char *script =
		textf("cat plain; sh -c 'cat decoy; :'; echo x >'<b>'; mv '<b>' new; rm new; rm -f absent;"
		      "echo >/dev/tcp/127.0.0.1/%s; echo >/dev/tcp/127.0.0.1/%s;"
		      "echo >/dev/tcp/127.0.0.2/1; cat last; :",
		      server->port_text, other->port_text);

	write_file("work/plain", PLAIN);
	write_file("work/last", PLAIN);

	struct child *live = PICKET_RUN(.rules = rules, .profile = profile,
					.argv = ARGS("bash", "-c", script), .folder = test_path("work"),
					.options = ARGS("--record", recording, "--allow-net",
							textf("127.0.0.1:%s", server->port_text)));
	struct child *told = RUN(.argv = ARGS(picket_path(), "report", recording, "--json"));

	assert_status(live, 0);
	assert_status(told, 0);

	const json_t *report = report_parse(told->out);
	const json_t *refusal = report_row(report, "alerts", "rule", "Profile: files.deny");
	const json_t *outside = report_row(report, "alerts", "rule", "Profile: network.allow");
	const json_t *chain = json_object_get(refusal, "chain");

	cr_assert_str_eq(done_to(report, "work/plain"), "{'read':1,'alerted':1}");
	cr_assert_str_eq(done_to(report, "work/decoy"), "{'alerted':1,'refused':1}");
	cr_assert_str_eq(done_to(report, "work/<b>"), "{'wrote':1,'moved':1}");
	cr_assert_str_eq(done_to(report, "work/new"), "{'wrote':1,'deleted':1}");
	cr_assert_str_eq(done_to(report, "work/absent"), "absent");
	cr_assert_eq(listener_arrivals(server), 1);
	cr_assert_str_eq(
		report_part(report_row(report, "destinations", "name", textf("127.0.0.1:%u", server->port)),
			    "own"),
		"{'contacted':1}");
	cr_assert_str_eq(
		report_part(report_row(report, "destinations", "name", textf("127.0.0.1:%u", other->port)),
			    "own"),
		"{'alerted':1,'refused':1}");
	cr_assert_str_eq(report_part(report_row(report, "destinations", "name", "127.0.0.2:1"), "own"),
			 "{'unreached':1}");
	cr_assert_eq(report_count(report, "totals", "contacted"), 1);
	cr_assert_eq(listener_arrivals(other), 0);
	cr_assert_eq(json_array_size(json_object_get(outside, "chain")), 1, "%s", told->out);
	cr_assert_eq(json_array_size(chain), 3, "%s", told->out);
	cr_assert_str_eq(report_part(json_array_get(chain, 1), "command"), "sh -c cat decoy; :");
	cr_assert_str_eq(
		report_part(refusal, "id"),
		alert_field(json_array_get(alerts_by_rule(alerts_of(live), "Profile: files.deny"), 0),
			    "picket.id"));
	cr_assert_str_eq(report_part(report_row(report, "levels", "to", "restricted"), "cause"), "Last");
	cr_assert_eq((size_t)report_count(report, "totals", "alerted") + 1, json_array_size(alerts_of(live)),
		     "all but the change of level: %s", told->out);
	cr_assert_str_eq(report_part(json_array_get(json_object_get(report, "processes"), 0), "arguments"),
			 textf("-c %s", script));
}
