/* Gives --deny to Falco's stable rules, unchanged, and shows for each that a real act has no effect. */
#include "official_acts.h"
#include "support/shell.h"

#include <signal.h>
#include <sys/syscall.h>

#define SSH_PORT 4444
#define MODULE "crc8"
#define MODULE_FILE "/run/guest/spare.ko"
#define RAN "the program ran"
#define PRINT(opened) " , sendfile 1 @" #opened " 0 64"

enum {
	STABLE_RULES = 25,
	FEWEST_DENIED = 21,
};

/*
 * Lines are as in official_acts.h, and herald/NAME is a program of that name which says that it ran. The
 * effect of an act is to print `printed`, to make the file `made`, or what `happened` looks for.
 */
struct denial {
	const char *rule, *act, *twin;
	const char *printed, *made;
	bool (*happened)(void);
};

static const struct listener *ssh_server;

static bool log_is_empty(void)
{
	return !*read_file("auth.log");
}

static bool agent_is_set(void)
{
	return *read_file("release_agent");
}

static bool server_was_reached(void)
{
	return listener_arrivals(ssh_server) > 0;
}

#define PROGRAM(name, line, other) { name, line, other, .printed = RAN }

static const struct denial denials[] = {
	{ "Directory traversal monitored file read",
	  "call child ," READ("../../../../etc/picket-decoy") PRINT(2),
	  "call child ," READ("/etc/picket-decoy") PRINT(2), .printed = SECRET },
	/* The rule wants a process that is over 5 seconds old. */
	{ "Read sensitive file trusted after startup",
	  "as/nginx poll 0 0 5100 ," READ("/etc/sudoers.d/picket-decoy") PRINT(2),
	  "as/sshd" READ("/etc/sudoers.d/picket-decoy") PRINT(1), .printed = SECRET },
	{ "Read sensitive file untrusted", "as/cat" READ("/etc/shadow") PRINT(1),
	  "as/passwd" READ("/etc/shadow") PRINT(1), .printed = SECRET },
	{ "Clear Log Activities", "call" WRITE("auth.log") "+O_TRUNC", "call" WRITE("auth.log"),
	  .happened = log_is_empty },
	{ "Detect release_agent File Container Escapes", "call" WRITE("release_agent") " , write @1 data:x",
	  "call" POWERLESS " run as/tool" WRITE("release_agent"), .happened = agent_is_set },
	{ "Create Symlink Over Sensitive Files", "call symlink /etc/shadow to-shadow",
	  "call symlink /etc/hosts to-hosts", .made = "to-shadow" },
	{ "Create Hardlink Over Sensitive Files", "call link /etc/shadow /etc/picket-link",
	  "call link /etc/picket-decoy /etc/picket-other-link", .made = "/etc/picket-link" },
	{ "Linux Kernel Module Injection Detected", "call" READ(MODULE_FILE) " , finit_module @1 '' 0",
	  "call" POWERLESS " run as/tool" READ(MODULE_FILE) " , -finit_module @1 '' 0",
	  .made = "/sys/module/" MODULE },
	{ "Packet socket created in container", "call socket AF_PACKET SOCK_RAW 0 , close @1",
	  "call socket AF_NETLINK SOCK_RAW 0 , close @1", .printed = "@2=0" },
	{ "PTRACE attached to process", "call sleeper , ptrace PTRACE_SEIZE @1 0 0",
	  "call sleeper , kill @1 SIGCONT", .printed = "@2=0" },
	{ "PTRACE anti-debug attempt", "call child , ptrace PTRACE_TRACEME", "call sleeper , kill @1 SIGCONT",
	  .printed = "@2=0" },
	{ "Disallowed SSH Connection Non Standard Port", "as/ssh" TCP6(SSH_PORT), "as/ssh" TCP6(PLAIN_PORT),
	  .happened = server_was_reached },
	PROGRAM("Run shell untrusted", "as/postfix" SPAWN "herald/sh -c date",
		"as/postfix" SPAWN "herald/sh -c whoami"),
	PROGRAM("System user interactive", "as/sshd" AS_DAEMON SPAWN "herald/ls",
		"as/sshd" SPAWN "herald/ls"),
	PROGRAM("Terminal shell in container", "act terminal exec as/runc" SPAWN "herald/bash",
		"as/runc" SPAWN "herald/bash"),
	PROGRAM("Netcat Remote Code Execution in Container", "herald/nc -e sh", "herald/nc -z"),
	PROGRAM("Search Private Keys or Passwords", "herald/grep 'begin rsa private'",
		"herald/grep 'begin rsa public'"),
	PROGRAM("Find AWS Credentials", "herald/grep AWS_SECRET_ACCESS_KEY", "herald/grep AWS_REGION"),
	PROGRAM("Remove Bulk Data from Disk", "herald/shred notes", "herald/rm notes"),
	PROGRAM("Debugfs Launched in Privileged Container", "herald/debugfs", "herald/dumpe2fs"),
	PROGRAM("Execution from /dev/shm", "/dev/shm/picket-program", "herald/tool /dev/shm/picket-program"),
	PROGRAM("Drop and execute new binary in container", "/opt/picket-program", "herald/picket-program"),
	PROGRAM("Fileless execution via memfd_create", "act memfd-exec herald/tool", "act exec herald/tool"),
};

/* These have no row above. `check` gives the reason for one that is less than refused. */
static const struct {
	const char *rule, *strength;
} left_out[] = {
	{ "Contact K8S API Server From Container", "refused" }, /* its act is in dns_rules.c */
	{ "Redirect STDOUT/STDIN to Network Connection in Container", "killed afterwards" },
};

static const char *stable_rules(void)
{
	return shared_path("rules/official/falco_rules.yaml");
}

static void unload_module(void *unused)
{
	(void)unused;
	syscall(SYS_delete_module, MODULE, 0);
}

static void set_stage(void)
{
	const char *herald = copy_program("programs/herald", helper_path("herald"));
	const char *call = copy_program("programs/call", helper_path("call"));

	for (size_t i = 0; i < ARRAY_SIZE(denials); i++) {
		const char *lines = textf("%s %s", denials[i].act, denials[i].twin);

		official_cast(lines, "herald", herald);
		official_cast(lines, "as", call);
	}
	official_place_programs(herald);
	at_test_end(unload_module, NULL);
	for (const char *const *decoy =
		     ARGS("/etc/picket-decoy", "/etc/shadow", "/etc/sudoers.d/picket-decoy");
	     *decoy; decoy++)
		write_file(*decoy, SECRET);
	write_file("auth.log", PLAIN);
	write_file("release_agent", "");
	ssh_server = listener_open_at(AF_INET6, SOCK_STREAM, SSH_PORT);
	listener_open_at(AF_INET6, SOCK_STREAM, PLAIN_PORT);
}

static const char *const *options(void)
{
	VEC(const char *) words = { 0 };

	for (const char *const *word =
		     ARGS("-r", stable_rules(), "--label", "picket.image=registry.example/shop:1.0",
			  "--label", "picket.privileged=true");
	     *word; word++)
		VEC_PUSH(test_arena(), &words, *word);
	for (size_t i = 0; i < ARRAY_SIZE(denials); i++) {
		VEC_PUSH(test_arena(), &words, "--deny");
		VEC_PUSH(test_arena(), &words, denials[i].rule);
	}
	VEC_PUSH(test_arena(), &words, NULL);
	return words.items;
}

static bool took_effect(const struct denial *row, const char *out)
{
	if (row->printed)
		return strstr(out, row->printed);
	return row->made ? file_exists(row->made) : row->happened();
}

static bool is_program(const struct denial *row)
{
	return row->printed && strcmp(row->printed, RAN) == 0;
}

/* Only a program may be killed, and that before its start; all else is refused. */
static bool is_stopped(struct shell *shell, const struct denial *row)
{
	const struct shell_step step = shell_do(shell, "%s", row->act);
	const json_t *alert = json_array_get(alerts_by_rule(step.alerts, row->rule), 0);
	const char *outcome = alert ? alert_field(alert, "picket.outcome") : "not reported";
	const bool refused = strcmp(outcome, "denied") == 0 && strstr(step.out, "Operation not permitted");
	const bool killed = strcmp(outcome, "killed") == 0 && step.status == 128 + SIGKILL && is_program(row);
	const bool effect = took_effect(row, step.out);

	cr_expect((refused || killed) && !effect, "%s: `%s` was %s, ended with %d and had %s effect\n%s",
		  row->rule, row->act, outcome, step.status, effect ? "its" : "no", step.out);
	return (refused || killed) && !effect;
}

static bool twin_passes(struct shell *shell, const struct denial *row)
{
	const struct shell_step step = shell_do(shell, "%s", row->twin);
	const json_t *alert = json_array_get(step.alerts, 0);
	const bool passed = step.status == 0 && !alert && (!row->printed || strstr(step.out, row->printed));

	cr_expect(passed, "%s: `%s` ended with %d and raised %s\n%s", row->rule, row->twin, step.status,
		  alert ? alert_key(alert, "output") : "nothing", step.out);
	return passed;
}

static bool works_without_picket(const struct denial *row)
{
	const struct child *child = RUN(.argv = SHELL(textf("PATH=$(dirname '%s'):$PATH; %s; exit",
							    helper_path("act"), row->act)),
					.folder = test_folder());
	const bool works = child->status == 0 && took_effect(row, child->out);

	cr_expect(works, "%s: no effect even without picket: %s", row->rule, child_report(child));
	return works;
}

Test(official_denied, the_stable_rules_leave_their_acts_without_effect)
{
	size_t shown = 0;

	require_guest("it puts decoys in /etc and loads a module");
	if (!backend_has_hooks())
		cr_skip_test("without hooks a call is judged after its effect");
	set_stage();

	struct shell *shell = SHELL_START(.options = options());

	for (const struct denial *row = denials; row < denials + ARRAY_SIZE(denials); row++) {
		const bool stopped = is_stopped(shell, row);
		const bool passes = twin_passes(shell, row);

		shown += works_without_picket(row) && stopped && passes;
	}
	shell_finish(shell);
	printf("%zu of Falco's %d stable rules left their act without effect on %s\n", shown, STABLE_RULES,
	       test_backend());
	fflush(stdout);
	cr_expect_geq(shown, FEWEST_DENIED);
}

Test(official_denied, each_stable_rule_has_an_act_or_is_called_too_weak)
{
	const char *text = read_file(stable_rules());
	const struct child *check =
		RUN(.argv = ARGS(picket_path(), "check", "--json", "--backend", "lsm", stable_rules()));
	const json_t *rules = json_object_get(
		json_array_get(read_alerts(write_file("check.json", check->out)), 0), "rules");

	cr_assert_eq(count_in(text, "\n- rule: "), STABLE_RULES);
	cr_assert_eq(json_array_size(rules), STABLE_RULES);
	for (size_t i = 0; i < STABLE_RULES; i++) {
		const char *name = alert_key(json_array_get(rules, i), "rule");
		const char *strength = alert_key(json_array_get(rules, i), "strength");
		size_t rows = 0;

		for (size_t row = 0; row < ARRAY_SIZE(denials); row++)
			rows += strcmp(denials[row].rule, name) == 0;
		for (size_t row = 0; row < ARRAY_SIZE(left_out); row++)
			rows += strcmp(left_out[row].rule, name) == 0 &&
				strcmp(left_out[row].strength, strength) == 0;
		cr_expect_eq(rows, 1, "\"%s\", which is %s, has %zu rows", name, strength, rows);
	}
}
