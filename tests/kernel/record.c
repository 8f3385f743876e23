#include "support/shell.h"

#include <signal.h>
#include <sys/stat.h>

static struct child *replay(const char *recording, const char *rules, const char *option)
{
	return RUN(.argv = ARGS(picket_path(), "replay", recording, "-r", write_file("replayed.yaml", rules),
				option),
		   .env = ARGS("TZ=WEST+7"));
}

static const char *alert_on(const char *name, const char *path)
{
	return rule_showing(name, textf(ON_OPEN "fd.name = \"%s\"", path), "alert",
			    "%fd.name %proc.aexepath[1]");
}

Test(record, replay_equals_live)
{
	static const char fields[] =
		"%evt.num %evt.type %evt.datetime %fd.name %evt.arg.flags %proc.cmdline %proc.pid "
		"%proc.aname[1] %user.name %thread.cap_effective %container.label[team] %fd.sip";
	const char *decoy = write_file("decoy", SECRET);
	const char *plain = write_file("plain", PLAIN);
	const char *quiet = write_file("quiet", PLAIN);
	const char *recording = test_path("run.rec");
	const char *rules =
		JOIN(rule_showing("Read", textf(ON_OPEN "fd.name in (\"%s\", \"%s\")", plain, decoy), "alert",
				  fields),
		     rule_showing("Decoy", textf(ON_OPEN "fd.name = \"%s\"", decoy), "deny", fields),
		     rule_showing("Decoy too", ON_OPEN "fd.filename = decoy", "deny", fields),
		     rule_showing("Far", ON_EXEC "proc.name = echo and proc.args contains far-flag", "kill",
				  fields),
		     rule_showing("Heir", ON_EXEC "proc.name = true and proc.pcmdline contains absent",
				  "kill", fields),
		     rule_showing("Call", "evt.type in (mkdir, mkdirat)", "alert", "%evt.args %evt.res"),
		     rule_showing("Ran", ON_EXEC "proc.name in (cat, echo)", "alert", fields));
	/* The last words of each long line lie beyond what a report holds. */
	const char *script = "mkdir new new; cat plain quiet; cat decoy; long=$(printf %06000d 0);"
			     "/bin/echo $long far-flag; /bin/echo $long other; sh -c '/bin/true; :' $long; :";
	struct child *live = PICKET_RUN(.rules = rules, .argv = SHELL(script), .folder = test_folder(),
					.env = ARGS("TZ=EAST-5:30"),
					.options = ARGS("--record", recording, "--label", "team=blue"));
	const json_t *alerts = alerts_of(live);
	struct stat status;

	assert_status(live, 0);
	cr_assert_eq(json_array_size(alerts_by_rule(alerts, "Read")), 1, "%s", child_report(live));
	cr_assert_eq(json_array_size(alerts_by_rule(alerts, "Decoy too")), 1, "%s", child_report(live));
	cr_assert_eq(json_array_size(alerts_by_rule(alerts, "Far")), 1, "%s", child_report(live));
	cr_assert_eq(json_array_size(alerts_by_rule(alerts, "Call")), 2, "%s", child_report(live));
	cr_assert(is_uncertain(json_array_get(alerts_by_rule(alerts, "Heir"), 0)), "%s", child_report(live));
	cr_assert_eq(stat(recording, &status), 0);
	cr_assert_eq(status.st_mode & 0777, 0600);

	const struct child *same = replay(recording, rules, "--json");

	assert_status(same, 0);
	cr_assert_str_eq(same->out, read_file(live->alerts));

	/* No rule of the run asked for this event, or for the parent's program. */
	const struct child *other = replay(recording, alert_on("Quiet", quiet), "--deny=Quiet");

	assert_status(other, 0);
	cr_assert_eq(count_in(other->out, "\n"), 1, "%s", child_report(other));
	assert_has(other->out, textf("Saw %s %s ", quiet, real_path("/bin/sh")));
	assert_has(other->out, "[would_deny: \"Quiet\"]");
}

Test(record, a_killed_picket_leaves_a_usable_file)
{
	const char *quiet = write_file("quiet", PLAIN);
	const char *recording = test_path("run.rec");
	const char *rules = alert_on("Quiet", quiet);
	struct child *live =
		PICKET_START(.rules = alert_on("Other", test_path("other")), .folder = test_folder(),
			     .argv = SHELL("cat quiet; echo; read line"),
			     .options = ARGS("--record", recording));

	child_await_line(live, PLAIN);
	EVENTUALLY(strstr(replay(recording, rules, NULL)->out, "Quiet"), "the open never reached the file");
	cr_assert_eq(kill(live->pid, SIGKILL), 0);
	child_wait(live);

	const struct child *cut = replay(recording, rules, NULL);

	assert_status(cut, 1);
	assert_has(cut->out, "[allowed: \"Quiet\"]");
	assert_has(cut->err, "is cut short at offset ");
}

Test(record, losses_are_marked)
{
	const char *recording = test_path("run.rec");
	const char *stats = test_path("stats");
	const char *rules = alert_on("Other", test_path("other"));
	struct child *live = PICKET_START(
			.rules = rules, .options = ARGS("--record", recording, "--stats", stats),
			.argv = SHELL(
				"echo ready; read line; i=0; while [ $i -lt 5000 ]; do : </dev/null; i=$((i+1)); done; echo done"));

	child_await_line(live, "ready");
	cr_assert_eq(kill(live->pid, SIGSTOP), 0);
	child_send(live, "go\n");
	child_await_line(live, "done");
	cr_assert_eq(kill(live->pid, SIGCONT), 0);
	assert_status(child_finish(live), 0);

	const struct child *replayed = replay(recording, rules, NULL);

	assert_status(replayed, 0);
	cr_assert_gt(stats_count(stats, "lost"), 0);
	assert_has(replayed->err, " events were lost to a full buffer");
	assert_has(replayed->err, textf("%lld events, 0 alerts", stats_count(stats, "reports")));
}

Test(record, a_full_disk_changes_no_verdict)
{
	const char *decoy = write_file("decoy", SECRET);
	const char *stats = test_path("stats");
	struct child *live = PICKET_RUN(.rules = deny_open_rule("Decoy", decoy), .argv = ARGS("cat", decoy),
					.options = ARGS("--record", "/dev/full", "--stats", stats));

	assert_lacks(live->out, SECRET);
	assert_field(only_alert(live), "picket.outcome", denial_outcome());
	cr_assert_eq(count_in(live->err, "cannot write the recording /dev/full: No space"), 1, "%s",
		     live->err);
	cr_assert_eq(stats_count(stats, "unrecorded"), stats_count(stats, "reports"));
}
