/* For the tests of the baseline on the backend without hooks. */
#pragma once

#include "sandbox/fence.h"
#include "support/shell.h"

#include <errno.h>

/* A shell under the baseline. `permits` is the inside of a YAML list, and may be empty. */
#define FENCED_SHELL(permits, ...) fenced_shell(permits, (struct invocation){ __VA_ARGS__ })

static inline void require_fence(void)
{
	if (backend_has_hooks())
		cr_skip_test("only the tracepoint backend has a fence");
}

static inline const char *profile_permitting(const char *permits)
{
	static unsigned int made;

	return write_file(textf("profile-%u.yaml", ++made), textf("permit: [%s]\n", permits));
}

static inline struct shell *fenced_shell(const char *permits, struct invocation how)
{
	require_fence();
	how.profile = profile_permitting(permits);
	return shell_start(how);
}

static inline void expect_alert(struct shell_step step, const char *item, const char *outcome)
{
	const json_t *alert = json_array_get(step.alerts, 0);

	cr_assert_eq(json_array_size(step.alerts), 1, "`%s` raised %zu alerts: %s", step.line,
		     json_array_size(step.alerts), step.out);
	cr_expect_str_eq(alert_key(alert, "rule"), textf("Baseline: %s", item), "`%s` raised %s", step.line,
			 alert_key(alert, "rule"));
	cr_expect_str_eq(alert_field(alert, "picket.outcome"), outcome, "`%s` was %s", step.line,
			 alert_field(alert, "picket.outcome"));
}

static inline void expect_error(struct shell_step step, int error)
{
	cr_expect(step.status && strstr(step.out, strerror(error)), "`%s` did not fail with \"%s\": %d, %s",
		  step.line, strerror(error), step.status, step.out);
}

static inline void expect_refused(struct shell_step step, const char *item, int error)
{
	expect_error(step, error);
	expect_alert(step, item, "denied");
}

/* It may have failed for reasons of its own. */
static inline void expect_unhindered(struct shell_step step)
{
	cr_expect(step.status <= 1 && !strstr(step.out, strerror(EPERM)) && !json_array_size(step.alerts),
		  "`%s` ended with %d and %zu alerts: %s", step.line, step.status,
		  json_array_size(step.alerts), step.out);
}
