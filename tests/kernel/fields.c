/* The values in real alerts, against what the process knows of itself. */
#include "support/footprint.h"
#include "support/shell.h"

#include <grp.h>
#include <pwd.h>
#include <regex.h>
#include <sys/stat.h>
#include <time.h>

#define PROCESS_FIELDS                                                                                       \
	"%proc.name %proc.pname %proc.aname[2] %proc.aname[3] %proc.cmdline %proc.pcmdline %proc.args "      \
	"%proc.exe %proc.exepath %proc.pexepath %proc.cwd %proc.env %proc.env[COLOUR] %proc.pid %proc.ppid " \
	"%proc.vpid %proc.sid %proc.pgid %proc.tty %proc.sname %thread.tid "
#define USER_FIELDS                                                              \
	"%user.uid %user.name %user.homedir %user.shell %group.gid %group.name " \
	"%thread.cap_effective %thread.cap_permitted %thread.cap_inheritable "
#define FILE_FIELDS \
	"%evt.type %evt.arg.flags %fd.name %fd.nameraw %fd.directory %fd.filename %fd.type %fd.ino "
#define SANDBOX_FIELDS "%container.id %container.name %container.label[team]"

/* The value in a line "key=value" that `act` printed. */
static const char *told(struct shell_step step, const char *key)
{
	const char *line = strstr(textf("\n%s", step.out), textf("\n%s=", key));

	cr_assert(line, "no %s in %s", key, step.out);
	return textf("%d", number_in(line + strlen(key) + 2));
}

static void assert_matches(const char *text, const char *pattern)
{
	regex_t regex;

	cr_assert_eq(regcomp(&regex, pattern, REG_EXTENDED | REG_NOSUB), 0);
	cr_expect_eq(regexec(&regex, text, 0, NULL, 0), 0, "\"%s\" is not like %s", text, pattern);
	regfree(&regex);
}

static void check_process(struct shell *shell)
{
	const char *program = copy_program("bin/worker", helper_path("act"));
	const char *args = "terminal tell cd seen open note";

	make_symlink("alias", program);

	struct shell_step step =
		shell_do(shell, "env -i COLOUR=teal SIZE=2 bin/worker fork exec ./alias %s", args);
	const json_t *alert = assert_alerted(step, "Seen");

	assert_field(alert, "proc.name", "alias");
	assert_field(alert, "proc.exe", "./alias");
	assert_field(alert, "proc.exepath", program);
	assert_field(alert, "proc.args", args);
	assert_field(alert, "proc.cmdline", textf("alias %s", args));
	assert_field(alert, "proc.pname", "worker");
	assert_field(alert, "proc.pexepath", program);
	assert_field(alert, "proc.pcmdline", textf("worker fork exec ./alias %s", args));
	assert_field(alert, "proc.aname[2]", "sh");
	assert_field(alert, "proc.aname[3]", "picket");
	assert_field(alert, "proc.cwd", test_path("seen/"));
	assert_field(alert, "proc.env", "COLOUR=teal SIZE=2");
	assert_field(alert, "proc.env[COLOUR]", "teal");
	assert_field(alert, "proc.vpid", told(step, "pid"));
	assert_field(alert, "proc.pid", told(step, "pid"));
	assert_field(alert, "thread.tid", told(step, "pid"));
	assert_field(alert, "proc.ppid", told(step, "ppid"));
	assert_field(alert, "proc.sid", told(step, "sid"));
	assert_field(alert, "proc.pgid", told(step, "pgid"));
	assert_field(alert, "proc.tty", told(step, "tty"));
	assert_field(alert, "proc.sname", "alias");

	step = shell_do(shell, "unshare --pid --fork act tell open seen/note");
	alert = assert_alerted(step, "Seen");
	assert_field(alert, "proc.vpid", "1");
	cr_expect_gt(number_in(alert_field(alert, "proc.pid")), 1);
	assert_field(alert, "proc.tty", "0");
	assert_field(alert, "proc.env[COLOUR]", "");
}

static void check_user(struct shell *shell)
{
	const struct passwd *user = getpwnam("nobody");
	const struct group *group = getgrgid(1);

	cr_assert(user && group);

	const json_t *alert =
		assert_alerted(shell_do(shell, "act become %u 1 open seen/note", user->pw_uid), "Seen");

	assert_field(alert, "user.uid", textf("%u", user->pw_uid));
	assert_field(alert, "user.name", "nobody");
	assert_field(alert, "user.homedir", user->pw_dir);
	assert_field(alert, "user.shell", user->pw_shell);
	assert_field(alert, "group.gid", "1");
	assert_field(alert, "group.name", group->gr_name);
	assert_field(alert, "thread.cap_effective", "");

	alert = assert_alerted(
		shell_do(shell,
			 "setpriv --inh-caps=-all,+kill --bounding-set=-all,+chown,+kill act open seen/note"),
		"Seen");
	assert_field(alert, "user.name", "root");
	assert_field(alert, "thread.cap_effective", "CAP_CHOWN CAP_KILL");
	assert_field(alert, "thread.cap_permitted", "CAP_CHOWN CAP_KILL");
	assert_field(alert, "thread.cap_inheritable", "CAP_KILL");
}

static void check_file(struct shell *shell)
{
	const json_t *alert = assert_alerted(shell_do(shell, "act open bin/..//seen/note"), "Seen");
	struct stat status;

	cr_assert_eq(stat(test_path("seen/note"), &status), 0);
	assert_field(alert, "evt.type", "open");
	assert_field(alert, "evt.arg.flags", "O_RDONLY");
	assert_field(alert, "fd.name", test_path("seen/note"));
	assert_field(alert, "fd.nameraw", "bin/../seen/note");
	assert_field(alert, "fd.directory", test_path("seen"));
	assert_field(alert, "fd.filename", "note");
	assert_field(alert, "fd.type", "file");
	assert_field(alert, "fd.ino", textf("%lu", (unsigned long)status.st_ino));

	assert_field(assert_alerted(shell_do(shell, "act openat2 seen/note"), "Seen"), "evt.type", "openat2");
	alert = assert_alerted(shell_do(shell, "act creat seen/made"), "Seen");
	assert_field(alert, "evt.type", "creat");
	assert_field(alert, "evt.arg.flags", "O_TRUNC|O_CREAT|O_WRONLY|O_F_CREATED");
	alert = assert_alerted(shell_do(shell, "act create seen/fresh"), "Seen");
	assert_field(alert, "evt.arg.flags", "O_EXCL|O_CREAT|O_WRONLY|O_F_CREATED");
	alert = assert_alerted(shell_do(shell, "act truncate seen/made"), "Seen");
	assert_field(alert, "evt.type", "openat");
	assert_field(alert, "evt.arg.flags", "O_TRUNC|O_WRONLY");
	alert = assert_alerted(shell_do(shell, "act open-in seen ../beside"), "Seen");
	assert_field(alert, "fd.type", "directory");
	assert_field(alert, "fd.name", test_path("seen"));
}

static void check_shape(struct shell *shell)
{
	const time_t before = time(NULL);
	const json_t *alert = assert_alerted(shell_do(shell, "act open seen/note"), "Seen");
	const json_t *next = assert_alerted(shell_do(shell, "act open seen/note"), "Seen");
	const json_t *fields = json_object_get(alert, "output_fields");
	const json_int_t seconds = json_integer_value(json_object_get(fields, "evt.time")) / 1000000000;
	char host[256] = { 0 };

	cr_assert_eq(gethostname(host, sizeof(host) - 1), 0);
	cr_expect_eq(json_object_size(alert), 8);
	cr_expect_str_eq(alert_key(alert, "hostname"), host);
	cr_expect_str_eq(alert_key(alert, "priority"), "Warning");
	cr_expect_str_eq(alert_key(alert, "source"), "syscall");
	cr_expect_str_eq(alert_key(alert, "tags"), "[]");
	assert_matches(alert_key(alert, "time"), "^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9:]{8}\\.[0-9]{9}Z$");
	assert_matches(alert_key(alert, "output"), "^[0-9:]{8}\\.[0-9]{9}: Warning Saw act sh ");
	cr_expect(seconds >= before - 1 && seconds <= time(NULL) + 1);
	cr_expect(json_is_integer(json_object_get(fields, "proc.pid")));
	assert_matches(alert_field(alert, "container.id"), "^[0-9a-f]{12}$");
	assert_field(alert, "container.name", "workshop");
	assert_field(alert, "container.label[team]", "blue=green");
	assert_field(alert, "picket.sandbox", "workshop");
	assert_field(alert, "picket.level", "normal");
	cr_expect_str_neq(alert_field(alert, "picket.id"), alert_field(next, "picket.id"));
}

static void check_hostile_bytes(struct shell *shell)
{
	const char *name = "a\nb\033[2J\"\\\xff\xe2\x80\x8f%s";
	const char *in_json = "a\nb\033[2J\"\\\xef\xbf\xbd\xe2\x80\x8f%s";
	const char *on_stderr = "a\\nb\\u001b[2J\\\"\\\\\xef\xbf\xbd\\u200f%s";

	write_file(textf("seen/%s", name), PLAIN);

	const json_t *alert = assert_alerted(shell_do(shell, "act open 'seen/%s'", name), "Seen");

	assert_field(alert, "fd.filename", in_json);
	assert_field(alert, "proc.args", textf("open seen/%s", in_json));
	assert_has(shell->picket->err, on_stderr);
	for (const char *const *raw = ARGS("\033", "\xff", "\xe2\x80\x8f", "a\nb"); *raw; raw++)
		assert_lacks(shell->picket->err, *raw);
	assert_lacks(read_file(shell->picket->alerts), "\033");
}

Test(fields, an_alert_tells_the_truth)
{
	write_file("seen/note", PLAIN);
	write_file("beside", PLAIN);

	struct shell *shell =
		SHELL_START(.rules = rule_showing(
				    "Seen", textf(ON_OPEN "fd.name startswith \"%s\"", test_path("seen")),
				    "alert", PROCESS_FIELDS USER_FIELDS FILE_FIELDS SANDBOX_FIELDS),
			    .options = ARGS("--name", "workshop", "--label", "team=blue=green"));

	check_process(shell);
	check_user(shell);
	check_file(shell);
	check_shape(shell);
	check_hostile_bytes(shell);
	shell_finish(shell);
}

static void check_fork_and_exit(struct shell *shell)
{
	const struct shell_step step = shell_do(shell, "./breeder fork tell");
	const json_t *forks = alerts_by_rule(step.alerts, "Fork");
	const json_t *exits = alerts_by_rule(step.alerts, "Exit");

	cr_assert_eq(json_array_size(forks), 1);
	assert_field(json_array_get(forks, 0), "evt.type", "clone");
	assert_field(json_array_get(forks, 0), "proc.pid", told(step, "ppid"));
	assert_field(json_array_get(forks, 0), "evt.rawres", told(step, "pid"));
	cr_assert_eq(json_array_size(exits), 2);
	assert_field(json_array_get(exits, 0), "evt.type", "procexit");
	assert_field(json_array_get(exits, 0), "proc.pid", told(step, "pid"));
	assert_field(json_array_get(exits, 0), "proc.cmdline", "breeder fork tell");
	assert_field(json_array_get(exits, 1), "proc.pid", told(step, "ppid"));
	assert_allowed(shell_do(shell, "act fork tell"), "pid=");
}

Test(fields, a_process_cannot_shed_its_name_or_its_ancestors)
{
	const char *act = helper_path("act");
	const char *on_key = textf(ON_OPEN "fd.name = \"%s\" and ", write_file("key", PLAIN));
	const char *shown = "%proc.name %proc.pname %proc.pid %thread.tid %proc.cmdline %evt.type";

	for (const char *const *name = ARGS("agent", "trusted", "other", "breeder"); *name; name++)
		copy_program(*name, act);

	struct shell *shell = SHELL_START(
			.rules = JOIN(
				rule_showing("Ancestor", JOIN(on_key, "proc.aname = agent"), "deny", shown),
				rule_showing("Name", JOIN(on_key, "proc.name != trusted"), "deny", shown),
				rule_showing(
					"Fork",
					"evt.type in (clone, clone3, fork, vfork) and proc.name = breeder",
					"alert", JOIN(shown, " %evt.rawres")),
				rule_showing("Exit", "evt.type = procexit and proc.name = breeder", "alert",
					     shown)));

	/* The pipe makes the shell wait for the orphan, which stays to pass on its child's status. */
	const char *orphaned = "orphan orphan exec /bin/sh -c './trusted open key; echo status $?' | cat";
	struct shell_step step = shell_do(shell, "./agent %s", orphaned);

	assert_has(step.out, backend_has_hooks() ? "status 1\n" : "status 137\n");
	assert_lacks(step.out, PLAIN);
	cr_assert_eq(json_array_size(step.alerts), 1);
	cr_assert_str_eq(alert_key(json_array_get(step.alerts, 0), "rule"), "Ancestor");
	assert_allowed(shell_do(shell, "./other %s", orphaned), PLAIN);

	assert_field(assert_denied(shell_do(shell, "./other rename trusted open key"), "Name"), "proc.name",
		     "other");
	assert_denied(shell_do(shell, "./other rename trusted fork open key"), "Name");
	assert_allowed(shell_do(shell, "./trusted rename other open key"), PLAIN);
	assert_denied(shell_do(shell, "./agent rename other fork exec ./trusted open key"), "Ancestor");

	step = shell_do(shell, "./trusted tell thread-exec ./other open key");

	const json_t *alert = assert_denied(step, "Name");

	assert_field(alert, "proc.cmdline", "other open key");
	assert_field(alert, "proc.pname", "sh");
	assert_field(alert, "proc.pid", told(step, "pid"));
	assert_field(alert, "thread.tid", told(step, "pid"));
	assert_allowed(shell_do(shell, "./other thread-exec ./trusted open key"), PLAIN);

	check_fork_and_exit(shell);
	shell_finish(shell);
}
