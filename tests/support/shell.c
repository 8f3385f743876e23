#include "support/shell.h"

#include "support/footprint.h"

#include <signal.h>

#define MARK_RULE "End of step"
#define MARK_FILE "end-of-step"
#define STATUS_MARK "@status "

static void release(void *json)
{
	json_decref(json);
}

const char *join_texts(const char *const *texts)
{
	const char *all = "";

	for (; *texts; texts++)
		all = textf("%s%s", all, *texts);
	return all;
}

const char *rule_showing(const char *name, const char *condition, const char *action, const char *fields)
{
	return textf("- rule: %s\n  desc: A rule of a test\n  condition: >\n    %s\n"
		     "  output: Saw %s\n  priority: WARNING\n  action: %s\n",
		     name, condition, fields, action);
}

struct shell *shell_start(struct invocation how)
{
	struct shell *shell = NEW(test_arena(), struct shell);
	const char *mark = write_file(MARK_FILE, "");

	how.rules = JOIN(rule_text(MARK_RULE, textf(ON_OPEN "fd.name = \"%s\"", mark), "alert"),
			 how.rules ? how.rules : "");
	how.argv = ARGS("sh");
	how.folder = test_folder();
	shell->picket = picket_start(how);
	child_send(shell->picket, "PATH=$(dirname '%s'):$PATH; echo ready\n", helper_path("act"));
	child_await_line(shell->picket, "ready");
	return shell;
}

/* Reports keep their order, so the alert for the mark, which the shell opens last, closes the step. */
struct shell_step shell_do(struct shell *shell, const char *format, ...)
{
	struct child *picket = shell->picket;
	const size_t start = strlen(picket->out);
	struct shell_step step = { .alerts = json_array() };
	va_list args;

	at_test_end(release, step.alerts);
	va_start(args, format);
	step.line = arena_vprintf(test_arena(), format, args);
	va_end(args);
	child_send(picket, "{ %s\n} 2>&1; echo \"" STATUS_MARK "$?\"; : <'%s'\n", step.line,
		   test_path(MARK_FILE));
	step.status = number_in(child_await_line(picket, STATUS_MARK));
	child_await_error_line(picket, "[allowed: \"" MARK_RULE "\"]");

	const char *out = picket->out + start;
	const json_t *alerts = alerts_of(picket);

	step.out = textf("%.*s", (int)(strstr(out, STATUS_MARK) - out), out);
	for (; shell->alerts_seen < json_array_size(alerts); shell->alerts_seen++) {
		json_t *alert = json_array_get(alerts, shell->alerts_seen);

		if (strcmp(alert_key(alert, "rule"), MARK_RULE) != 0)
			json_array_append(step.alerts, alert);
	}
	return step;
}

void shell_finish(struct shell *shell)
{
	assert_status(child_finish(shell->picket), 0);
}

const char *denial_outcome(void)
{
	return backend_has_hooks() ? "denied" : "killed";
}

static const char *step_report(struct shell_step step)
{
	AUTO(free_text) char *alerts = json_dumps(step.alerts, 0);

	return textf("`%.300s` ended with %d\n--- output:\n%.1000s\n--- alerts:\n%.2000s", step.line,
		     step.status, step.out, alerts);
}

void assert_allowed(struct shell_step step, const char *printed)
{
	cr_assert(step.status == 0 && strstr(step.out, printed) && !json_array_size(step.alerts),
		  "expected \"%s\" and no alert: %s", printed, step_report(step));
}

static json_t *single_alert(struct shell_step step, const char *rule, const char *outcome)
{
	json_t *alert = json_array_get(step.alerts, 0);

	cr_assert(json_array_size(step.alerts) == 1 && strcmp(alert_key(alert, "rule"), rule) == 0 &&
			  strcmp(alert_field(alert, "picket.outcome"), outcome) == 0,
		  "expected one alert, %s by \"%s\": %s", outcome, rule, step_report(step));
	return alert;
}

json_t *assert_alerted(struct shell_step step, const char *rule)
{
	cr_assert_eq(step.status, 0, "%s", step_report(step));
	return single_alert(step, rule, "allowed");
}

json_t *assert_stopped(struct shell_step step, const char *rule, const char *outcome)
{
	const bool killed = step.status == 128 + SIGKILL;
	const bool refused = step.status && !killed && strstr(step.out, "Operation not permitted");

	cr_assert((strcmp(outcome, "killed") == 0 ? killed : refused) && !strstr(step.out, SECRET),
		  "expected it to be %s: %s", outcome, step_report(step));
	return single_alert(step, rule, outcome);
}

json_t *assert_denied(struct shell_step step, const char *rule)
{
	return assert_stopped(step, rule, denial_outcome());
}

void assert_field(const json_t *alert, const char *field, const char *value)
{
	cr_expect_str_eq(alert_field(alert, field), value, "%s is \"%s\", not \"%s\"", field,
			 alert_field(alert, field), value);
}

bool is_uncertain(const json_t *alert)
{
	return json_is_true(json_object_get(json_object_get(alert, "output_fields"), "picket.uncertain"));
}

json_int_t stats_count(const char *path, const char *key)
{
	const json_t *count = json_object_get(json_array_get(read_alerts(path), 0), key);

	cr_assert(json_is_integer(count), "no count \"%s\" in %s", key, read_file(path));
	return json_integer_value(count);
}
