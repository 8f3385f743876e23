/* Anomalies of real workloads, under a run and under the daemon. tests/unit/anomaly_detector.c has the edges.
 */
#include "kernel/toil_stage.h"
#include "kernel/warden_stage.h"
#include "sandbox/clock.h"
#include "support/daemon.h"
#include "support/listener.h"

enum {
	STEADY_READS = 100, /* a second */
	STEADY_SECONDS = 5,
	REACTION_MS = 5000,
	SWEPT_FOLDERS = 50,
	BUILDS = 10,
};

#define STEADY "pace 5"
#define THREEFOLD "pace 15"
#define TENFOLD "pace 50"
#define ARGUMENTS "%evt.arg.kind %evt.arg.signal %evt.arg.name %evt.arg.count %evt.arg.usual %proc.name"

static const char *anomaly_rules(void)
{
	return JOIN(rule_showing("Jump",
				 "evt.type = anomaly and evt.arg.kind = jump and evt.arg.name = reads",
				 "alert\n  escalate: restricted", ARGUMENTS),
		    rule_showing("Novelty",
				 "evt.type = anomaly and evt.arg.kind != jump and evt.rawarg.seconds >= 4",
				 "alert", ARGUMENTS));
}

static const char *make_maze(const char *name)
{
	for (int i = 0; i < SWEPT_FOLDERS; i++)
		make_folder(textf("%s/%d", name, i));
	return test_path(name);
}

/* "KIND NAME" for each alert about an anomaly of that sandbox, in order. */
static const char *anomalies_in(const char *alerts, const char *sandbox)
{
	const json_t *all = read_alerts(alerts);
	const char *text = "";

	for (size_t i = 0; i < json_array_size(all); i++) {
		const json_t *alert = json_array_get(all, i);

		if (json_object_get(json_object_get(alert, "output_fields"), "evt.arg.kind") &&
		    (!sandbox || strcmp(alert_field(alert, "container.name"), sandbox) == 0))
			text = textf("%s%s %s\n", text, alert_field(alert, "evt.arg.kind"),
				     alert_field(alert, "evt.arg.name"));
	}
	return text;
}

static json_int_t reads_of(const json_t *row)
{
	return json_integer_value(json_object_get(json_object_get(row, "activity"), "reads"));
}

static bool is_restricted(const json_t *row)
{
	return strcmp(alert_key(row, "level"), "restricted") == 0;
}

/* The three workloads share the seconds that a past takes. */
Test(anomalies, a_steady_workload_that_changes_is_reported_and_tightened_within_five_seconds)
{
	const struct listener *usual = listener_open(AF_INET, SOCK_STREAM);
	const struct listener *unusual = listener_open(AF_INET, SOCK_STREAM);
	const char *work = make_folder("work");
	const char *inside = make_maze("work/maze");
	const char *outside = make_maze("maze");
	const char *tool = copy_program("tool", helper_path("idle"));
	const char *recording = test_path("run.rec");
	const char *const *toil = ARGS(helper_path("toil"));
	struct test_daemon *daemon = DAEMON_START(
			.rules = anomaly_rules(),
			.config = textf(
				"anomalies: {count_syscalls: true}\n"
				"sandboxes: [{match: {cgroup: boxes/*}, profile: none, workspace: %s}]\n",
				work));

	write_file("work/steady", PLAIN);
	use_own_state();

	struct child *run = PICKET_START(.argv = toil, .folder = work, .rules = anomaly_rules(),
					 .options = NAMED("--count-syscalls", "--record", recording));

	TOIL_MUST(run, STEADY);

	struct child *const all[] = { run,
				      DAEMON_START_IN(daemon, "boxes/changed", .argv = toil, .folder = work),
				      DAEMON_START_IN(daemon, "boxes/twin", .argv = toil, .folder = work) };
	const char *const *habits = ARGS(textf("run %s", helper_path("idle")),
					 textf("tcp %s", usual->port_text), textf("list %s", inside));

	for (size_t i = 0; i < ARRAY_SIZE(all); i++) {
		toil_expect(all[i], true, habits);
		TOIL_MUST(all[i], STEADY);
	}
	EVENTUALLY(reads_of(daemon_sandbox(daemon, "twin")) >
			   SWEPT_FOLDERS + ((STEADY_SECONDS + 1) * STEADY_READS),
		   "the workload does not read");
	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		toil_expect(all[i], true, habits);
	for (size_t i = 0; i < 2; i++)
		TOIL_MUST(all[i], textf("run %s", tool), textf("tcp %s", unusual->port_text),
			  textf("list %s", outside), "sync", TENFOLD);
	TOIL_MUST(all[2], THREEFOLD);

	const int64_t changed = monotonic_ms();

	EVENTUALLY(is_restricted(sandbox_row()) && is_restricted(daemon_sandbox(daemon, "changed")),
		   "nothing was tightened: %s%s", read_file(run->alerts), read_file(daemon->alerts));
	cr_log_info("tightened after %lld ms", (long long)(monotonic_ms() - changed));
	cr_assert_lt(monotonic_ms() - changed, REACTION_MS);
	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		cr_assert_eq(toil_does(all[i], textf("tcp %s", usual->port_text)), i == 2);
	assert_status(child_finish(run), 0);

	const char *const seen[] = { anomalies_in(run->alerts, NULL),
				     anomalies_in(daemon->alerts, "changed") };

	for (size_t i = 0; i < ARRAY_SIZE(seen); i++) {
		assert_has(seen[i], textf("new_program %s\n", tool));
		assert_has(seen[i], textf("new_destination 127.0.0.1:%s\n", unusual->port_text));
		assert_has(seen[i], textf("sweep %s\n", outside));
		assert_has(seen[i], "new_syscall syncfs\n");
		assert_has(seen[i], "jump reads\n");
		cr_assert_eq(count_in(seen[i], "\n"), 5, "%s", seen[i]);
	}
	cr_assert_str_empty(anomalies_in(daemon->alerts, "twin"));
	assert_field(daemon_alert_in(daemon, "Jump", "changed"), "picket.escalated", "restricted");
	assert_field(json_array_get(alerts_by_rule(alerts_of(run), "Novelty"), 0), "proc.name", "tool");
	assert_has(run->err, " system calls\n");

	const char *replayed = ORDER("replay", recording, "-r", write_file("same.yaml", anomaly_rules()));

	cr_assert_eq(count_in(replayed, "Saw "), 5, "%s", replayed);
}

static const char *make_project(const char *name)
{
	write_file(textf("%s/Makefile", name), "app: main.o words.o\n\t$(CC) -o $@ $^\n\t./$@\n");
	write_file(
		textf("%s/main.c", name),
		"#include <stdio.h>\nconst char *words(void);\nint main(void) { return puts(words()) < 0; }\n");
	write_file(textf("%s/words.c", name),
		   "#include <string.h>\nconst char *words(void) { return strdup(\"built\"); }\n");
	return test_path(name);
}

static struct child *build(const char *name, const char *option, const char *recording)
{
	struct child *make =
		PICKET_RUN(.argv = ARGS("make", "-j2", "CC=gcc"), .folder = make_project(name),
			   .profile = "agent", .options = ARGS("--count-syscalls", option, recording),
			   .env = ARGS("MAKEFLAGS="));

	assert_status(make, 0);
	assert_has(make->out, "built\n");
	return make;
}

Test(anomalies, an_ordinary_build_is_like_its_own_recording)
{
	const char *recording = test_path("build.rec");

	build("first", "--record", recording);
	for (size_t i = 0; i < counted_here(BUILDS); i++) {
		const struct child *again = build(textf("again-%zu", i), "--compare", recording);

		cr_assert_eq(json_array_size(alerts_of(again)), 0, "%s", child_report(again));
		assert_lacks(again->err, recording);
	}
}

Test(anomalies, a_recording_counts_from_the_first_moment)
{
	const char *recording = test_path("toil.rec");
	const char *usual = textf("run %s\nread steady\n", helper_path("idle"));
	const char *tool = copy_program("tool\033[2J", helper_path("idle"));
	const char *unusual = textf("%srun %s\nsync\nlist %s\n", usual, tool, make_maze("maze"));
	const char *const *toil = ARGS(helper_path("toil"));
	const char *work = make_folder("work");

	write_file("work/steady", PLAIN);
	PICKET_RUN(.argv = toil, .folder = work, .input = usual,
		   .options = ARGS("--count-syscalls", "--record", recording));

	const struct child *run = PICKET_RUN(.argv = toil, .folder = work, .input = unusual,
					     .options = ARGS("--count-syscalls", "--compare", recording));

	cr_assert_str_eq(
		anomalies_in(run->alerts, NULL),
		textf("new_program %s\nsweep %s\njump reads\nnew_syscall syncfs\n", tool, test_path("maze")));
	assert_has(run->err, "The sandbox calls syncfs, which the recording lacks");
	assert_lacks(run->err, "\033");

	struct test_daemon *daemon = DAEMON_START(
			.config = textf(
				"sandboxes: [{match: {cgroup: boxes/*}, profile: none, workspace: %s, compare: %s}]\n",
				work, recording));

	DAEMON_RUN_IN(daemon, "boxes/usual", .argv = toil, .folder = work, .input = usual);
	DAEMON_RUN_IN(daemon, "boxes/unusual", .argv = toil, .folder = work, .input = unusual);
	assert_field(daemon_alert_in(daemon, "Anomaly: new_program", "unusual"), "evt.arg.name", tool);
	cr_assert_str_empty(anomalies_in(daemon->alerts, "usual"));

	const struct child *wrong =
		PICKET_RUN(.argv = toil,
			   .options = ARGS("--compare", write_file("text.rec", "no recording at all")));

	assert_status(wrong, 125);
	assert_has(wrong->err, "text.rec: it is not a recording");
}

Test(anomalies, a_rule_sees_the_ancestors_and_the_environment)
{
	const char *recording = test_path("idle.rec");
	const char *tool = copy_program("tool", helper_path("idle"));
	const char *on_tool = textf("evt.type = anomaly and evt.arg.name = %s and ", tool);
	const char *const *toil = ARGS(helper_path("toil"));
	const char *rules = JOIN(
		rule_showing("Kin", JOIN(on_tool, "proc.aexepath[2] endswith /toil and proc.env[MARK] = set"),
			     "alert\n  escalate: restricted", "%proc.aexepath[2]"),
		rule_text("Twin", JOIN(on_tool, "proc.env[MARK] = other"), "alert"),
		rule_text("Calls", "evt.type = anomaly and evt.arg.kind = new_syscall", "alert"));

	PICKET_RUN(.argv = toil, .options = ARGS("--record", recording));

	const struct child *run =
		PICKET_RUN(.argv = ARGS("env", "-i", "MARK=set", *toil), .rules = rules,
			   .input = textf("child run %s\n", tool), .options = ARGS("--compare", recording));
	const json_t *kin = alerts_by_rule(alerts_of(run), "Kin");

	cr_assert_eq(json_array_size(kin), 1, "%s", child_report(run));
	assert_field(json_array_get(kin, 0), "picket.escalated", "restricted");
	cr_assert_eq(json_array_size(alerts_by_rule(alerts_of(run), "Twin")), 0);
	assert_has(run->err, "anomalies.count_syscalls (\"Calls\")");
}
