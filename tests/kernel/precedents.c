/* A thread that has done many harmless acts is stopped at the first that is not, whatever has changed. */
#include "kernel/daemon_stage.h"
#include "support/listener.h"

#include <fcntl.h>
#include <sys/stat.h>

/* On one CPU, since each has precedents of its own. */
#define ONE_CPU "taskset -c 0 "
#define ROUTE ONE_CPU "route "
#define READS(folder) "cat " folder "/a , cat " folder "/b , cat " folder "/a , "

static void assert_quiet(struct shell_step step)
{
	cr_assert(!step.status && !strstr(step.out, "@failed") && !json_array_size(step.alerts), "%s: %s",
		  step.line, step.out);
}

static void assert_refused(struct shell_step step, const char *rule)
{
	cr_assert(!strstr(step.out, SECRET) && !strstr(step.out, "@done"), "%s: %s", step.line, step.out);
	cr_assert_eq(json_array_size(step.alerts), 1, "%s", step.line);
	cr_assert_str_eq(alert_key(json_array_get(step.alerts, 0), "rule"), rule);
}

static const char *on_folder(const char *name, const char *folder, const char *more, const char *action)
{
	return rule_text(name, textf(ON_OPEN "fd.name startswith \"%s/\"%s", test_path(folder), more),
			 action);
}

static void lay_out(void)
{
	static const char *const folders[] = { "free", "other", "loose", "by-user", "by-name" };

	for (size_t i = 0; i < ARRAY_SIZE(folders); i++) {
		write_file(textf("%s/a", folders[i]), PLAIN);
		write_file(textf("%s/b", folders[i]), PLAIN);
	}
	write_file("free/key", SECRET);
	write_file("vault/a", SECRET);
}

static void reads_are_told_apart(struct shell *shell)
{
	assert_quiet(shell_do(shell, ROUTE READS("free") READS("other") "cat free/b"));
	assert_refused(shell_do(shell, ROUTE READS("free") "cat free/key"), "Key");
	assert_refused(shell_do(shell, ROUTE READS("other") "cat free/key"), "Key");
	assert_refused(shell_do(shell, ROUTE READS("other") "cat vault/a"), "Vault");
}

static void the_place_may_change(struct shell *shell)
{
	assert_quiet(shell_do(shell, ROUTE "chdir loose , " READS(".") "rename ../loose ../moved , cat a"));
	assert_alerted(shell_do(shell, ROUTE "chdir moved , " READS(".") "rename ../moved ../watch , cat a"),
		       "Watch");
	assert_quiet(shell_do(
		shell, "unshare --mount " ROUTE READS("free") "mount other free 0 MS_BIND , cat free/a"));
	assert_refused(shell_do(shell, "unshare --mount " ROUTE READS(
					       "free") "mount vault free 0 MS_BIND , cat free/a"),
		       "Vault");
}

static void the_caller_may_change(struct shell *shell)
{
	assert_quiet(shell_do(shell, ROUTE READS("by-user") "setuid 1 , cat by-user/a"));
	assert_alerted(shell_do(shell, ROUTE READS("by-user") "setuid 65534 , cat by-user/a"), "User");
	assert_quiet(shell_do(shell, ONE_CPU "sh -c 'read x <by-name/a; exec route cat by-name/a'"));
	assert_alerted(shell_do(shell, ONE_CPU "sh -c 'read x <by-name/a; exec act open by-name/a'"), "Name");
}

static void names_are_made_and_removed(struct shell *shell)
{
	const char *puts = "put free/x data:x , put free/y data:x , put free/z data:x , ";
	const char *unlinks = "unlink $PWD/free/x , unlink $PWD/free/y , ";

	assert_quiet(shell_do(shell, ROUTE "%s%sunlink $PWD/free/z", puts, unlinks));
	assert_refused(shell_do(shell, ROUTE "%sput free/new.sh data:x", puts), "Script");
	cr_assert(!backend_has_hooks() || !file_exists("free/new.sh"));
	assert_alerted(shell_do(shell, ROUTE "%sunlink $PWD/free/../watch/a", unlinks), "Unwatch");
	assert_alerted(shell_do(shell, ROUTE "%sput free/log data:x , %sunlink $PWD/free/log", puts, unlinks),
		       "Log");
	assert_alerted(shell_do(shell,
				ROUTE "%sput free/log data:x , chdir free , unlink x , unlink y , unlink log",
				puts),
		       "Log");
	write_file("free/kept", PLAIN);
	assert_refused(shell_do(shell, ROUTE "%s%sunlink $PWD/free/kept", puts, unlinks), "Kept");
	cr_assert(!backend_has_hooks() || file_exists("free/kept"));
}

static void peers_are_told_apart(struct shell *shell, const struct listener *allowed,
				 const struct listener *denied)
{
	const char *connects =
		textf("socket AF_INET SOCK_STREAM , connect @1 v4:%u , socket AF_INET SOCK_STREAM , "
		      "connect @3 v4:%u , socket AF_INET SOCK_STREAM , connect @5 v4:",
		      allowed->port, allowed->port);

	assert_quiet(shell_do(shell, ROUTE "%s%u", connects, allowed->port));
	assert_refused(shell_do(shell, ROUTE "%s%u", connects, denied->port), "Port");
	cr_assert_eq(listener_arrivals(allowed), 5);
	cr_assert_eq(listener_arrivals(denied), 0);
}

Test(precedents, the_first_harmful_act_of_a_thread_is_judged)
{
	const struct listener *allowed = listener_open(AF_INET, SOCK_STREAM);
	const struct listener *denied = listener_open(AF_INET, SOCK_STREAM);

	lay_out();

	struct shell *shell = SHELL_START(
			.rules = JOIN(
				rule_text("Key", ON_OPEN "fd.filename = key", "deny"),
				on_folder("Vault", "vault", "", "deny"),
				on_folder("Watch", "watch", "", "alert"),
				on_folder("User", "by-user", " and user.uid = 65534", "alert"),
				on_folder("Name", "by-name", " and proc.name = act", "alert"),
				on_folder("Script", "free",
					  " and evt.is_open_write = true and fd.name endswith .sh", "deny"),
				rule_text("Log", "evt.type = unlink and fs.path.name endswith /log", "alert"),
				rule_text("Unwatch",
					  textf("evt.type = unlink and fs.path.name startswith %s/",
						test_path("watch")),
					  "alert"),
				rule_text("Kept", "evt.type = unlink and fs.path.name endswith /kept",
					  "deny"),
				rule_text("Port", textf(ON_CONNECT "fd.sport = %u", denied->port), "deny")));

	reads_are_told_apart(shell);
	the_place_may_change(shell);
	the_caller_may_change(shell);
	names_are_made_and_removed(shell);
	peers_are_told_apart(shell, allowed, denied);
	shell_finish(shell);
}

/* The script waits at a named pipe, between two reads of one file. */
static const char *read_across_reload(const struct test_daemon *daemon, const char *rules)
{
	struct child *reader = DAEMON_START_IN(daemon, "boxes/a",
					       .argv = ARGS("taskset", "-c", "0", helper_path("route"), "cat",
							    TWIN, ",", "cat", "pipe", ",", "cat", "notes"));
	int pipe = -1;

	EVENTUALLY((pipe = open(test_path("pipe"), O_WRONLY | O_NONBLOCK | O_CLOEXEC)) >= 0, "the reader");
	daemon_write_rules(rules);
	daemon_reload_now(daemon);
	close(pipe);
	return child_finish(reader)->out;
}

Test(precedents, a_reload_ends_them)
{
	const char *decoy = stage_decoy();
	const char *more = JOIN(decoy, deny_open_rule("Notes", write_file("notes", SECRET)));
	const struct test_daemon *daemon = DAEMON_START(.rules = decoy);

	cr_assert_eq(mkfifo(test_path("pipe"), 0600), 0);
	assert_has(read_across_reload(daemon, decoy), SECRET);
	assert_lacks(read_across_reload(daemon, more), SECRET);
}
