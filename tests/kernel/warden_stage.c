#include "kernel/warden_stage.h"

#include "sandbox/cgroup.h"

#include <sys/mount.h>

void use_own_state(void)
{
	cr_assert_eq(setenv("PICKET_STATE_DIR", test_path("state"), true), 0);
}

void mount_shelf(void)
{
	cr_assert_eq(mount("shelf", SHELF, "tmpfs", 0, "mode=755"), 0);
}

const char *keyed_rule(const char *name, const char *condition, const char *keys)
{
	return textf("- {rule: '%s', desc: A rule of a test, condition: '%s', output: Saw %%proc.cmdline,\n"
		     "   priority: WARNING, %s}\n",
		     name, condition, keys);
}

const char *opens_of(const char *start)
{
	return textf(ON_OPEN "fd.name startswith \"%s\"", test_path(start));
}

const char *output_of(const struct child *command)
{
	assert_status(command, 0);
	return command->out;
}

void assert_declined(const struct child *command, const char *why)
{
	cr_assert(command->status && strstr(command->err, why), "expected \"%s\" from %s", why,
		  child_report(command));
}

json_t *json_lines(const char *text)
{
	return read_alerts(write_file("lines.json", text));
}

json_t *sandbox_row(void)
{
	const json_t *rows = json_lines(ORDER("ps", "--json", SANDBOX));

	cr_assert_eq(json_array_size(rows), 1);
	return json_array_get(rows, 0);
}

void assert_box_is(const char *level)
{
	const char *shown = alert_key(sandbox_row(), "level");

	cr_assert_str_eq(shown, level, "the level is %s, not %s", shown, level);
}

json_int_t spent_in(const json_t *row, const char *rule)
{
	const json_t *budget = json_array_get(alerts_by_rule(json_object_get(row, "budgets"), rule), 0);

	return json_integer_value(json_object_get(budget, "spent"));
}

void await_frozen(bool frozen)
{
	AUTO(free_text) char *top = NULL;

	cr_assert_eq(cgroup_top_path(&top), 0);

	const char *events = textf("%s%s/cgroup.events", top, alert_key(sandbox_row(), "cgroup"));

	EVENTUALLY(strstr(read_file(events), frozen ? "frozen 1" : "frozen 0"), "%s stays %s", events,
		   frozen ? "thawed" : "frozen");
}

const char *told_in(const json_t *alerts)
{
	const char *told = "";

	for (size_t i = 0; i < json_array_size(alerts); i++)
		told = textf("%s%s%s=%s", told, i ? ", " : "", alert_key(json_array_get(alerts, i), "rule"),
			     alert_field(json_array_get(alerts, i), "picket.outcome"));
	return told;
}

void expect_told(struct shell_step step, const char *told)
{
	cr_expect_str_eq(told_in(step.alerts), told, "`%s` told \"%s\", not \"%s\", and printed: %s",
			 step.line, told_in(step.alerts), told, step.out);
}

void assert_failed(struct shell_step step)
{
	cr_assert(step.status && !strstr(step.out, SECRET), "`%s` went through: %s", step.line, step.out);
}

void assert_replays(const struct child *picket, const char *recording)
{
	const char *const *word = picket->how.argv;

	while (strcmp(*word, "-r") != 0)
		word++;
	ORDER("replay", recording, "-r", word[1], "--alerts", test_path("again"));

	const char *live = read_file(picket->alerts);
	const char *again = read_file("again");

	for (size_t len; *live || *again; live += len, again += len) {
		len = strcspn(live, "\n") + 1;
		cr_assert(strncmp(live, again, len) == 0, "the run told\n%.*s\nand the replay\n%.*s",
			  (int)len, live, (int)strcspn(again, "\n"), again);
	}
}
