/* The user, the capabilities, the environment and the filters of a command. */
#include "support/shell.h"

#include <errno.h>
#include <sys/stat.h>

#define NOBODY "65534"
#define BY_SUDO "SUDO_UID=" NOBODY, "SUDO_GID=" NOBODY
#define NO_CAPABILITIES                                                                     \
	"CapInh:\t0000000000000000\nCapPrm:\t0000000000000000\nCapEff:\t0000000000000000\n" \
	"CapBnd:\t0000000000000000\nCapAmb:\t0000000000000000\nNoNewPrivs:\t1\n"
#define SHOW_CAPABILITIES "grep -E '^(Cap|NoNew)' /proc/self/status"

/* The system calls, by their numbers in each table. */
#define GETPGID "64:121 0"
#define GETPGID_32 "32:132 0"
#define GETPGID_X32 "64:1073741945 0"
#define GETSID "64:124 0"
#define SETFSGID32_32 "32:216 0"
#define SHMGET_32_VERSION_1 "32:117 65559"

static struct shell *agent_shell(const char *const *env, const char *const *options)
{
	const char *helpers = textf("%s/tests/helpers", getenv("PICKET_BUILD"));

	return SHELL_START(.profile = write_file("p.yaml",
						 textf("extends: agent\nfiles: {read: [%s]}\n", helpers)),
			   .env = env, .options = options);
}

static void assert_no_secret_in_proc(struct shell *shell)
{
	const struct shell_step step =
		shell_do(shell, "for pid in $$ $PPID $(cat /proc/$PPID/task/$PPID/children); do "
				"tr '\\0' ' ' </proc/$pid/environ; done");

	assert_has(step.out, "TMPDIR=");
	assert_lacks(step.out, SECRET);
}

static void assert_result(struct shell *shell, const char *call, int error)
{
	const char *out = shell_do(shell, "call %s", call).out;

	if (error)
		assert_has(out, textf("@1=-%d\n", error));
	else
		cr_assert(strstr(out, "@1=") && !strstr(out, "=-"), "%s gave %s", call, out);
}

Test(privileges, under_sudo_the_command_is_the_caller_with_only_the_listed_variables)
{
	copy_program("set-id", "/usr/bin/id");
	cr_assert_eq(chmod(test_path("set-id"), 04755), 0);

	struct shell *shell = agent_shell(ARGS(BY_SUDO, "TOKEN=" SECRET, "LC_PAPER=C", "WANTED=yes"),
					  ARGS("--env", "WANTED", "--env", "GIVEN=1"));

	assert_allowed(shell_do(shell, "id -u; id -ru; id -G"), NOBODY "\n" NOBODY "\n" NOBODY "\n");
	assert_allowed(shell_do(shell, SHOW_CAPABILITIES), NO_CAPABILITIES);
	assert_allowed(shell_do(shell, "./set-id -u"), NOBODY "\n");
	assert_allowed(shell_do(shell, "echo $USER $LOGNAME $HOME $LC_PAPER $WANTED $GIVEN $TOKEN$SUDO_UID"),
		       "nobody nobody /nonexistent C yes 1\n");
	assert_allowed(shell_do(shell, "echo kept >$TMPDIR/file; cat $TMPDIR/file"), "kept\n");
	assert_allowed(shell_do(shell, "echo again >/dev/stdout"), "again\n");
	assert_no_secret_in_proc(shell);
	shell_finish(shell);
}

Test(privileges, root_stays_root_without_capabilities)
{
	cr_assert_eq(chown(write_file("others", SECRET), 1, 1) || chmod(test_path("others"), 0600), 0);
	write_file("own", PLAIN);

	struct shell *shell = agent_shell(ARGS("TOKEN=" SECRET), NULL);

	assert_allowed(shell_do(shell, "id -u"), "0\n");
	assert_allowed(shell_do(shell, SHOW_CAPABILITIES), NO_CAPABILITIES);
	assert_allowed(shell_do(shell, "cat own"), PLAIN);
	assert_has(shell_do(shell, "cat others").out, strerror(EACCES));
	assert_no_secret_in_proc(shell);
	shell_finish(shell);
	assert_lacks(shell->picket->err, "lets root read");
}

Test(privileges, the_terminal_that_sudo_made_can_be_opened_again)
{
	const char *const *argv = SHELL("echo again >/dev/stdout");
	const struct child *caller = PICKET_RUN(.profile = "agent", .folder = test_folder(),
						.env = ARGS(BY_SUDO), .terminal = true, .argv = argv);
	const struct child *other =
		PICKET_RUN(.options = ARGS("--user", NOBODY), .terminal = true, .argv = argv);

	assert_status(caller, 0);
	assert_has(other->out, strerror(EACCES));
}

Test(privileges, the_command_is_found_in_its_own_path_and_has_no_filter)
{
	write_script("bin/own", "#!/bin/sh\n/bin/grep Seccomp_filters /proc/self/status\n");

	const struct child *plain = RUN(.argv = ARGS(test_path("bin/own")));
	const struct child *own =
		PICKET_RUN(.options = ARGS("--user", NOBODY, "--env", textf("PATH=%s", test_path("bin"))),
			   .argv = ARGS("own"));

	assert_status(own, 0);
	cr_assert_str_eq(own->out, plain->out);
}

Test(privileges, a_closed_folder_in_the_path_does_not_hide_that_a_command_is_absent)
{
	const char *const *options =
		ARGS("--user", NOBODY, "--env", textf("PATH=%s:%s", make_folder("closed"), test_folder()));

	cr_assert_eq(chmod(test_path("closed"), 0700), 0);
	write_file("plain", "");
	assert_status(PICKET_RUN(.options = options, .argv = ARGS("absent")), 127);
	assert_status(PICKET_RUN(.options = options, .argv = ARGS("plain")), 126);
}

Test(privileges, the_signal_for_pickets_death_outlasts_the_change_of_user)
{
	const struct child *command =
		PICKET_RUN(.options = ARGS("--user", NOBODY), .argv = ARGS("setpriv", "--dump"));

	assert_has(command->out, "Parent death signal: KILL");
	assert_has(command->out, "noroot,noroot_locked");
}

Test(privileges, a_denied_call_fails_through_every_table)
{
	struct shell *shell =
		SHELL_START(.profile = write_file(
				    "p.yaml",
				    "extends: none\nsyscalls: {deny: [getpgid, setfsgid, shmget]}\n"));
	const struct shell_step step = shell_do(shell, "call " GETPGID);

	assert_has(step.out, strerror(EPERM));
	/* A refused call never reaches the stub that a hook backend puts on it. */
	if (!backend_has_hooks())
		assert_stopped(step, "Profile: syscalls.deny", "denied");
	assert_result(shell, GETSID, 0);
	assert_result(shell, GETPGID_X32, EPERM);
	if (RUN(.argv = ARGS(helper_path("act"), "has-32"))->status == 0) {
		assert_result(shell, GETPGID_32, EPERM);
		assert_result(shell, SETFSGID32_32, EPERM);
		assert_result(shell, SHMGET_32_VERSION_1, EPERM);
		assert_result(shell, "32:20", 0);
	}
	shell_finish(shell);
}

static const char *profile_with_filter(const char *json)
{
	write_file("filter.json", json);
	return write_file("p.yaml", "extends: none\nsyscalls: {deny: [getpgid], profile: filter.json}\n");
}

#define NO_SESSION_OF_INIT                                                                              \
	"{\"defaultAction\": \"SCMP_ACT_ALLOW\", \"syscalls\": [{\"names\": [\"getsid\"], \"action\": " \
	"\"SCMP_ACT_ERRNO\", \"errnoRet\": 18, \"args\": [{\"index\": 0, \"value\": 1, \"op\": \"SCMP_CMP_EQ\"}]}]}"

Test(privileges, a_seccomp_file_holds_beside_the_list)
{
	struct shell *shell = SHELL_START(.profile = profile_with_filter(NO_SESSION_OF_INIT));

	assert_result(shell, "64:124 1", EXDEV);
	assert_result(shell, GETSID, 0);
	assert_result(shell, GETPGID, EPERM);
	shell_finish(shell);
}

Test(privileges, an_audit_changes_the_user_and_refuses_no_call)
{
	struct shell *shell = SHELL_START(.profile = profile_with_filter(NO_SESSION_OF_INIT),
					  .options = ARGS("--mode", "audit", "--user", NOBODY));

	assert_allowed(shell_do(shell, "id -u"), NOBODY "\n");
	assert_result(shell, "64:124 1", 0);
	assert_result(shell, GETPGID, 0);
	assert_field(json_array_get(alerts_by_rule(alerts_of(shell->picket), "Profile: syscalls.deny"), 0),
		     "picket.outcome", "would_deny");
	shell_finish(shell);
}

Test(privileges, a_bad_seccomp_file_stops_run_and_check)
{
	const char *profile = profile_with_filter("{\"defaultAction\": \"SCMP_ACT_ALOW\"}");
	const struct child *run = PICKET_RUN(.profile = profile, .argv = ARGS("echo", "started"));
	const struct child *check = RUN(.argv = ARGS(picket_path(), "check", "--profile", profile));

	assert_status(run, 125);
	assert_lacks(run->out, "started");
	assert_status(check, 1);
	assert_has(check->err,
		   "filter.json: error: defaultAction: unknown value 'SCMP_ACT_ALOW'; did you mean");
}
