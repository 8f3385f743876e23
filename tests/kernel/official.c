/* Falco's own rule files, unchanged. */
#include "support/shell.h"

#include <signal.h>

#define SENSITIVE "Read sensitive file untrusted"

static const char *official(const char *name)
{
	return shared_path(textf("rules/official/%s_rules.yaml", name));
}

static const char *const *with_all_three(const char *option, const char *value)
{
	const char *const words[] = {
		"-r", official("falco"),	 "-r",	 official("falco-incubating"),
		"-r", official("falco-sandbox"), option, value,
		NULL,
	};

	return arena_copy(test_arena(), (const void *)words, sizeof(words));
}

static void plant_shadow(void)
{
	require_guest("it puts a decoy at /etc/shadow");
	write_file("/etc/shadow", "root:" SECRET ":1::::::\n");
	write_file("/etc/hostname", "decoy-host\n");
}

Test(official, cat_of_shadow_is_stopped_with_one_alert)
{
	plant_shadow();

	const struct child *cat = PICKET_RUN(.options = ARGS("-r", official("falco"), "--deny", SENSITIVE),
					     .argv = ARGS("cat", "/etc/shadow"));
	const json_t *alert = only_alert(cat);

	assert_status(cat, backend_has_hooks() ? 1 : 128 + SIGKILL);
	if (backend_has_hooks())
		assert_has(cat->err, "cat: /etc/shadow: Operation not permitted");
	cr_assert_str_empty(cat->out);
	cr_assert_str_eq(alert_key(alert, "rule"), SENSITIVE);
	assert_field(alert, "picket.outcome", denial_outcome());
	assert_field(alert, "fd.name", "/etc/shadow");
	assert_field(alert, "proc.cmdline", "cat /etc/shadow");
}

Test(official, only_shadow_and_only_inside_the_sandbox)
{
	plant_shadow();

	struct shell *shell = SHELL_START(.options = ARGS("-r", official("falco"), "--deny", SENSITIVE));

	assert_allowed(shell_do(shell, "cat /etc/hostname"), "decoy-host");

	const struct child *outside = RUN(.argv = ARGS("cat", "/etc/shadow", "/etc/hostname"));

	assert_status(outside, 0);
	assert_has(outside->out, SECRET);
	assert_has(outside->out, "decoy-host");
	assert_denied(shell_do(shell, "cat /etc/shadow"), SENSITIVE);
	shell_finish(shell);
}

Test(official, the_three_files_load_together_and_their_rules_fire)
{
	const char *act = helper_path("act");

	write_file("auth.log", PLAIN);
	write_file("other.txt", PLAIN);
	copy_program("nmap", act);
	make_folder("empty");

	struct shell *shell = SHELL_START(.options = with_all_three("--deny", "Find AWS Credentials"));

	assert_alerted(shell_do(shell, "find empty -name id_rsa"), "Search Private Keys or Passwords");
	assert_stopped(shell_do(shell, "find empty -path .aws/credentials"), "Find AWS Credentials",
		       "killed");
	assert_allowed(shell_do(shell, "find empty -name notes"), "");
	assert_alerted(shell_do(shell, "cat /proc/self/environ >/dev/null"),
		       "Read environment variable from /proc files");
	assert_allowed(shell_do(shell, "cat /proc/self/comm"), "cat");
	assert_alerted(shell_do(shell, "./nmap"), "Launch Suspicious Network Tool in Container");
	assert_alerted(shell_do(shell, "act truncate auth.log"), "Clear Log Activities");
	assert_allowed(shell_do(shell, "act truncate other.txt"), "");
	assert_alerted(shell_do(shell, "act memfd-exec %s", act), "Fileless execution via memfd_create");
	shell_finish(shell);
}

Test(official, opens_that_match_nothing_stay_in_the_kernel)
{
	const char *stats = test_path("stats.json");
	const char *script =
		"i=0; while [ $i -lt 200 ]; do read -r line <notes; i=$((i + 1)); done; cat notes";

	write_file("notes", PLAIN "\n");

	const struct child *picket = PICKET_RUN(.options = with_all_three("--stats", stats),
						.argv = SHELL(script), .folder = test_folder());

	assert_status(picket, 0);
	assert_has(picket->out, PLAIN);
	cr_assert(strstr(read_file(stats), "\"reports\":0,"), "%s%s", read_file(stats), child_report(picket));
	cr_assert_eq(stats_count(stats, "lost"), 0);
}
