/* Secrets in recordings and in the command's output. All of them are made up. */
#include "kernel/warden_stage.h"
#include "record/blocks.h"
#include "support/daemon.h"

#include <fcntl.h>
#include <sys/ioctl.h>

#define ON_SECRET "evt.type = wrote_secret"
#define TOKEN_BODY "s3cr3tMade0Up0Made0Up0Made0Up0"

static const char *text_in_recording(const char *path)
{
	AUTO(close_fd) int fd = open(path, O_RDONLY | O_CLOEXEC);
	AUTO(block_reader_free) struct block_reader reader = { .fd = fd };
	AUTO(buf_free) struct buf text = { 0 };

	while (block_read(&reader) > 0)
		for (size_t i = 0; i < reader.bytes.len; i++)
			buf_add_char(&text, (char)(reader.bytes.data[i] ?: ' '));
	return textf("%s", buf_str(&text).data);
}

static const char *exec_rule(const char *name, const char *test, const char *action)
{
	return rule_showing(name, textf(ON_EXEC "proc.name = true and %s", test), action,
			    "%proc.cmdline %proc.env[DB_PASSWORD]");
}

Test(secrets, a_recording_holds_none_and_its_replay_names_what_is_undecided)
{
	const char *recording = test_path("run.rec");
	const char *script =
		"DB_PASSWORD=" SECRET " /bin/true --token=" SECRET "-live ACME-1234;"
		"/bin/true --token=" SECRET "-other; /bin/true plain; : >ghp_" TOKEN_BODY ";"
		"/bin/echo $(printf %04070d 0) https://bob:" SECRET "-is-cut-short@host >/dev/null";
	struct child *live = PICKET_RUN(.rules = exec_rule("Live", "proc.args contains -live", "alert"),
					.argv = SHELL(script), .folder = test_folder(),
					.options = ARGS("--record", recording, "--mask", "ACME-([0-9]+)",
							"--label", textf("api_key=%s", SECRET)));
	const char *stored = text_in_recording(recording);

	assert_status(live, 0);
	cr_assert_str_eq(alert_key(only_alert(live), "rule"), "Live");
	assert_field(only_alert(live), "proc.env[DB_PASSWORD]", "[masked]");
	assert_lacks(JOIN(live->err, read_file(live->alerts)), SECRET);
	assert_lacks(JOIN(live->err, read_file(live->alerts)), "ACME-1234");
	assert_lacks(stored, SECRET);
	assert_lacks(stored, "ACME-1234");
	assert_has(stored, "--token=[masked] ACME-[masked]");
	assert_has(stored, "https://bob:[masked]");

	const struct child *same =
		COMMAND("replay", recording, "-r",
			write_file("same.yaml", exec_rule("Live", "proc.args contains -live", "alert")));

	cr_assert_eq(count_in(same->out, "--token=[masked] ACME-[masked]"), 1, "%s", child_report(same));
	cr_assert_eq(count_in(same->out, "\n"), 1, "%s", child_report(same));
	assert_lacks(same->err, "undecided");

	const struct child *other = COMMAND(
		"replay", recording, "-r",
		write_file("other.yaml", JOIN(exec_rule("Hidden", "proc.args contains -other", "alert"),
					      exec_rule("Denied", "proc.args endswith -other", "deny"),
					      exec_rule("Never", "proc.args startswith --user", "alert"),
					      exec_rule("Seen", "proc.args contains --token", "alert"))));

	assert_status(other, 0);
	cr_assert_eq(count_in(other->out, "\n"), 2, "%s", child_report(other));
	assert_has(other->err, "rule \"Hidden\" is undecided on 2 events");
	assert_has(other->err, "rule \"Denied\" is undecided on 2 events");
	cr_assert_eq(count_in(other->err, "undecided"), 2, "%s", child_report(other));
}

Test(secrets, redact_masks_both_streams_across_writes)
{
	const char *script =
		"printf 'Name: '; read -r _; echo; printf 'a ghp_s3c'; echo half >&2; read -r _;"
		"echo 'r3tMade0Up0Made0Up0Made0Up0 b'; echo ACME-12 >/dev/stderr; printf sk-end; exit 3";
	struct child *run =
		PICKET_START(.argv = SHELL(script), .options = ARGS("--redact", "--mask", "ACME-[0-9]+"));

	child_send(run, "\n");
	child_await_error_line(run, "half");
	child_send(run, "\n");
	assert_status(child_finish(run), 3);
	cr_assert_str_eq(run->out, "Name: \na ghp_[masked] b\nsk-end");
	assert_has(run->err, "\n[masked]\n");

	const json_t *alerts = alerts_by_rule(alerts_of(run), "Secret in output");

	cr_assert_eq(json_array_size(alerts), 2, "%s", child_report(run));
	assert_has(read_file(run->alerts), "(github_token) to stdout");
	assert_has(read_file(run->alerts), "(pattern) to stderr");
	assert_lacks(read_file(run->alerts), "Made0Up0");

	const struct child *twin = PICKET_RUN(.rules = keyed_rule("Leak", ON_SECRET, "escalate: killed"),
					      .argv = ARGS("echo", "ghp_" TOKEN_BODY));

	cr_assert_str_eq(twin->out, "ghp_" TOKEN_BODY "\n");
	assert_has(twin->err, "only to the rules of 'picket run --redact' (\"Leak\")");
}

Test(secrets, the_output_limit_leaves_no_start_of_one)
{
	const struct child *run =
		PICKET_RUN(.profile = write_file("small.yaml", "extends: none\nlimits: {output: 10}\n"),
			   .argv = ARGS("echo", "ghp_" TOKEN_BODY), .options = ARGS("--redact"));

	cr_assert_str_eq(run->out, "ghp_[masked]", "%s", child_report(run));
}

static struct child *start_echo(const char *keys, const char *const *options)
{
	use_own_state();
	return PICKET_START(.rules = keyed_rule("Leak", ON_SECRET " and evt.arg.kind = github_token", keys),
			    .argv = ARGS("cat"), .options = options);
}

static void echo(struct child *run, const char *start)
{
	child_send(run, "%s" TOKEN_BODY "\n", start);
	child_await_line(run, textf("%s[masked]", start));
}

Test(secrets, a_rule_raises_the_level_once_its_budget_is_spent)
{
	const char *recording = test_path("run.rec");
	struct child *run =
		start_echo("escalate: frozen, after: 1", NAMED("--redact", "--record", recording));

	echo(run, "password=");
	echo(run, "ghp_");
	assert_box_is("normal");
	cr_assert_eq(spent_in(sandbox_row(), "Leak"), 1);
	echo(run, "ghp_");
	await_frozen(true);
	assert_box_is("frozen");
	ORDER("release", "--rule", "Leak");
	await_frozen(false);
	assert_status(child_finish(run), 0);

	const json_t *alerts = alerts_of(run);

	cr_assert_eq(json_array_size(alerts_by_rule(alerts, "Leak")), 1);
	assert_field(json_array_get(alerts_by_rule(alerts, "Leak"), 0), "picket.escalated", "frozen");
	assert_field(json_array_get(alerts_by_rule(alerts, "Level changed"), 0), "picket.cause", "Leak");
	assert_replays(run, recording);
}

Test(secrets, audit_mode_masks_and_only_reports_the_level)
{
	struct child *run = start_echo("escalate: killed", NAMED("--redact", "--mode", "audit"));

	echo(run, "ghp_");
	assert_box_is("normal");
	assert_status(child_finish(run), 0);
	assert_field(json_array_get(alerts_by_rule(alerts_of(run), "Leak"), 0), "picket.would_escalate",
		     "killed");

	run = start_echo("escalate: killed", NAMED("--redact"));
	echo(run, "ghp_");
	assert_status(child_wait(run), 137);
}

Test(secrets, a_rule_cannot_deny_output_or_test_its_writer)
{
	const struct child *denies =
		PICKET_RUN(.rules = keyed_rule("Leak", ON_SECRET, "action: deny"), .argv = ARGS("true"));
	const struct child *tests =
		PICKET_RUN(.rules = keyed_rule("Leak", ON_SECRET " and proc.name = cat", "escalate: frozen"),
			   .argv = ARGS("true"));

	assert_declined(denies, "output has no process to refuse");
	assert_declined(tests, "lacks a field that the rule needs");
}

Test(secrets, on_a_terminal_the_command_keeps_one)
{
	const char *script =
		"test -t 0 -a -t 1 -a -t 2 && echo all terminals;"
		"trap 'echo size $(stty size)' WINCH; trap 'echo interrupted; exit 5' INT;"
		"printf 'Name: '; read -r name; echo \"got ghp_$name\" >/dev/tty; while :; do read -r _; done";
	struct child *run =
		PICKET_START(.argv = SHELL(script), .terminal = true, .options = ARGS("--redact"));

	child_await_line(run, "all terminals");
	child_send(run, TOKEN_BODY "\r");
	child_await_line(run, "got ghp_[masked]");
	cr_assert_eq(ioctl(run->input_fd, TIOCSWINSZ, &(struct winsize){ .ws_row = 31, .ws_col = 97 }), 0);
	child_await_line(run, "size 31 97");
	child_send(run, "\003");
	child_await_line(run, "interrupted");
	assert_status(child_finish(run), 5);
	assert_lacks(run->out, SECRET);
}

Test(secrets, the_callers_terminal_gets_its_modes_back)
{
	const char *line = shell_line(picket_words(
		(struct invocation){ .argv = ARGS("stty", "-icanon", "echo"), .options = ARGS("--redact") },
		NULL));
	const struct child *run =
		RUN(.argv = SHELL(textf("before=$(stty -g); %s && test $before = $(stty -g)", line)),
		    .terminal = true);

	assert_status(run, 0);
}

Test(secrets, the_daemon_masks_by_its_patterns)
{
	const struct test_daemon *daemon = DAEMON_START(
			.rules = exec_rule("Live", "proc.args contains ACME-1234", "alert"),
			.config =
				"mask: {patterns: ['ACME-([0-9]+)']}\nsandboxes: [{match: {cgroup: boxes/*}, profile: none}]\n");

	DAEMON_RUN_IN(daemon, "boxes/a",
		      .argv = ARGS("/bin/true", "ACME-1234", "--password", SECRET, "plain"));
	assert_field(json_array_get(daemon_alerts(daemon, "Live", 1), 0), "proc.cmdline",
		     "true ACME-[masked] --password [masked] plain");
	assert_lacks(read_file(daemon->alerts), SECRET);
}
