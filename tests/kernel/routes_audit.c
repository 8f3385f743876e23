/* Audit mode lets an act go on to its later checks, which must not report it again. */
#include "support/shell.h"

#define LOADER "/lib64/ld-linux-x86-64.so.2"

static void assert_audited_once(struct shell_step step, const char *rule)
{
	const size_t alerts = json_array_size(step.alerts);

	cr_assert_eq(step.status, 0, "`%s` failed: %s", step.line, step.out);
	cr_assert_eq(alerts, 1, "`%s` raised %zu alerts", step.line, alerts);
	cr_assert_str_eq(alert_key(json_array_get(step.alerts, 0), "rule"), rule);
	assert_field(json_array_get(step.alerts, 0), "picket.outcome", "would_deny");
}

Test(routes_audit, an_act_that_passes_several_checks_alerts_once)
{
	const char *unlisted = ON_EXEC "not proc.name in (sh, dash, dirname, call, true, ld-linux-x86-64)";
	struct shell *shell = SHELL_START(.options = ARGS("--mode", "audit"),
					  .rules = JOIN(rule_text("Unlisted", unlisted, "deny"),
							rule_text("Unshared", "evt.type = unshare", "deny")));
	const struct shell_step loaded = shell_do(shell, LOADER " /usr/bin/echo " PLAIN);

	if (backend_has_hooks())
		assert_audited_once(loaded, "Unlisted");
	else
		assert_allowed(loaded, PLAIN);
	assert_allowed(shell_do(shell, LOADER " /usr/bin/true"), "");
	assert_audited_once(shell_do(shell, "call unshare CLONE_NEWNS+CLONE_NEWUTS"), "Unshared");
	assert_audited_once(shell_do(shell, "call unshare CLONE_NEWUSER+CLONE_NEWNS+CLONE_NEWUTS"),
			    "Unshared");
	shell_finish(shell);
}
