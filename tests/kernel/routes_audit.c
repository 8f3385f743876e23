/* Audit mode lets an act go on to its later checks, which must not report it again. */
#include "support/shell.h"

#define LOADER "/lib64/ld-linux-x86-64.so.2"

Test(routes_audit, an_act_that_passes_several_checks_alerts_once)
{
	const char *unlisted = ON_EXEC "not proc.name in (sh, dash, dirname, call, true, ld-linux-x86-64)";
	struct shell *shell = SHELL_START(.options = ARGS("--mode", "audit"),
					  .rules = JOIN(rule_text("Unlisted", unlisted, "deny"),
							rule_text("Unshared", "evt.type = unshare", "deny")));
	const struct shell_step loaded = shell_do(shell, LOADER " /usr/bin/echo " PLAIN);

	if (backend_has_hooks())
		assert_field(assert_alerted(loaded, "Unlisted"), "picket.outcome", "would_deny");
	else
		assert_allowed(loaded, PLAIN);
	assert_allowed(shell_do(shell, LOADER " /usr/bin/true"), "");
	assert_alerted(shell_do(shell, "call unshare CLONE_NEWNS+CLONE_NEWUTS"), "Unshared");
	assert_alerted(shell_do(shell, "call unshare CLONE_NEWUSER+CLONE_NEWNS+CLONE_NEWUTS"), "Unshared");
	shell_finish(shell);
}
