#include "support/daemon.h"
#include "support/shell.h"

Test(daemon, a_cgroup_made_later_is_guarded)
{
	const char *decoy = write_file("decoy", SECRET);
	struct test_daemon *daemon = DAEMON_START(.rules = deny_open_rule("Decoy", decoy));

	assert_lacks(DAEMON_RUN_IN(daemon, "boxes/a", .argv = ARGS("cat", decoy))->out, SECRET);
	assert_field(daemon_alert_in(daemon, "Decoy", "a"), "picket.outcome", denial_outcome());
	cr_assert_str_eq(alert_key(daemon_sandbox(daemon, "a"), "level"), "normal");
	cr_assert_eq(daemon_metric(daemon, "picket_healthy", ""), 1);
	daemon_kill(daemon);
	daemon_reload_now(daemon_up(daemon));
}
