/* What the tests of limits share. */
#pragma once

#include "support/footprint.h"
#include "support/shell.h"

#include <signal.h>

enum {
	KILLED = 128 + SIGKILL,
};

/* LIMITED_START("pids: 8", .argv = ...) runs under those limits, and under nothing else. */
#define LIMITED_START(limits, ...) \
	PICKET_START(.profile = profile_limiting(limits), .rules = idle_rule(), __VA_ARGS__)
#define LIMITED_RUN(...) child_finish(LIMITED_START(__VA_ARGS__))

static inline const char *profile_limiting(const char *limits)
{
	static unsigned int made;

	return write_file(textf("limits-%u.yaml", ++made), textf("extends: none\nlimits: {%s}\n", limits));
}

/* It stands in for the built-in rules, which take long to load in a guest. */
static inline const char *idle_rule(void)
{
	return rule_text("Idle", ON_EXEC "proc.name = nothing", "alert");
}

/* There is exactly one alert on this limit. */
static inline json_t *assert_limit_alert(const struct child *picket, const char *key, const char *outcome)
{
	const json_t *alerts = alerts_by_rule(alerts_of(picket), textf("Limit: %s", key));

	cr_assert_eq(json_array_size(alerts), 1, "%zu alerts on %s\n%s", json_array_size(alerts), key,
		     child_report(picket));
	assert_field(json_array_get(alerts, 0), "picket.outcome", outcome);
	return json_array_get(alerts, 0);
}

static inline void assert_alert_count(const struct child *picket, size_t count)
{
	cr_assert_eq(json_array_size(alerts_of(picket)), count, "%s", child_report(picket));
}

/* "picket-ID", from the line that a run starts with. */
static inline const char *await_run_name(struct child *picket)
{
	return textf("picket-%.12s", child_await_error_line(picket, "sandbox picket-"));
}

static inline void stop_process(pid_t pid)
{
	kill(pid, SIGSTOP);
	EVENTUALLY(process_is_stopped(pid), "%d to stop", pid);
}
