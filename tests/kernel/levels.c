/* Levels, by rule and by hand: what raises and lowers them, and what they do to programs. */
#include "kernel/network_stage.h"
#include "kernel/warden_stage.h"
#include "support/namespaces.h"

#include <netinet/in.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#define CHANGED "Level changed=allowed"
#define HANDED_FD "5"

enum {
	HANDED_PORT = 7000,
};

static void set_stage(void)
{
	enter_own_namespaces();
	use_own_state();
	mount_shelf();
	copy_program(SHELF "/act", helper_path("act"));
	copy_program(SHELF "/call", helper_path("call"));
	copy_program("old", helper_path("act"));
}

static void connect_handed_socket(void)
{
	const struct sockaddr_in server = { AF_INET, htons(HANDED_PORT), { htonl(INADDR_LOOPBACK) }, { 0 } };
	const int fd = socket(AF_INET, SOCK_STREAM, 0);

	if (fd < 0 || connect(fd, (const struct sockaddr *)&server, sizeof(server)) < 0 ||
	    dup2(fd, *HANDED_FD - '0') < 0)
		_exit(EXIT_FAILURE);
	close(fd);
}

static void release(struct shell *shell)
{
	assert_has(ORDER("release", SANDBOX), "is normal");
	expect_told(shell_do(shell, ":"), CHANGED);
}

static void assert_unrun(struct shell *shell, const char *program)
{
	const struct shell_step step = shell_do(shell, "%s say " SECRET, program);

	assert_failed(step);
	cr_assert_eq(json_array_size(step.alerts), 1, "%s: %s", program, told_in(step.alerts));
	cr_assert_str_eq(alert_key(json_array_get(step.alerts, 0), "rule"), "Level: restricted");
}

/* The sandbox is restricted, and is released. Without a profile, only a rule makes any place writable. */
static void check_programs(struct shell *shell, bool by_rule)
{
	assert_allowed(shell_do(shell, SHELF "/act say ran"), "ran");
	assert_allowed(shell_do(shell, "cp " SHELF "/act " SHELF "/new"), "");
	assert_unrun(shell, SHELF "/new");
	assert_unrun(shell, SHELF "/act memfd-exec " SHELF "/act");
	/* cp has looked at the times of its source, which is no change. */
	assert_allowed(shell_do(shell, SHELF "/act say ran"), "ran");
	if (by_rule)
		assert_unrun(shell, "./old");
	else
		assert_allowed(shell_do(shell, "./old say ran"), "ran");
	release(shell);
	assert_allowed(shell_do(shell, SHELF "/new say ran && ./old say again"), "ran\nagain");
}

static void check_taint(struct shell *shell)
{
	assert_allowed(shell_do(shell, "./old open plain"), PLAIN);
	assert_box_is("normal");

	const struct shell_step step = shell_do(shell, "./old open taint/first");
	const json_t *change = json_array_get(step.alerts, 1);

	assert_has(step.out, SECRET);
	expect_told(step, "Taint=allowed, " CHANGED);
	assert_field(json_array_get(step.alerts, 0), "picket.escalated", "restricted");
	assert_field(change, "picket.level", "restricted");
	assert_field(change, "picket.previous_level", "normal");
	assert_field(change, "picket.cause", "Taint");
	assert_has(ORDER("ps"), "restricted by \"Taint\"");
}

/* Either the file gets no other name, or its content raises the level under that name too. */
static void assert_no_detour(struct shell *shell, const char *line)
{
	const struct shell_step step = shell_do(shell, "%s", line);

	if (!strstr(step.out, SECRET)) {
		cr_assert(backend_has_hooks(), "`%s` failed: %s", line, step.out);
		assert_box_is("normal");
		return;
	}
	cr_assert(strstr(told_in(step.alerts), CHANGED), "`%s` read it, and told: %s", line,
		  told_in(step.alerts));
	release(shell);
}

static void check_detours(struct shell *shell)
{
	assert_no_detour(shell, "ln -s taint/first soft && ./old open soft");
	assert_no_detour(shell, "./old open earlier-link");
	assert_no_detour(shell, "call link named-1 hard && ./old open hard");
	assert_no_detour(shell, "call rename named-2 renamed && ./old open renamed");
	assert_no_detour(shell, "call rename taint moved && ./old open moved/first");
	if (!backend_has_hooks())
		return;
	/* mv copies what it may not rename. */
	assert_no_detour(shell, "mv taint/second copied && cat copied");
	assert_failed(shell_do(shell, "call rename counted/file freed"));
	assert_failed(shell_do(shell, "call link counted/file freed"));
	assert_allowed(shell_do(shell, "call link plain plain-2 , rename plain-2 plain-3"), "");
}

/* Only hooks see what goes into a socket of another cgroup, and before Linux 6.5 none sees sendfile. */
static void check_handed_socket(struct shell *shell, int peer)
{
	struct utsname host;

	uname(&host);
	assert_allowed(shell_do(shell, "printf before >&" HANDED_FD), "");
	outside_expect(peer, str_of("before"));
	assert_has(shell->picket->err, "descriptor " HANDED_FD " is a network socket");
	shell_do(shell, "cat taint/first >&" HANDED_FD);
	cr_assert_eq(is_ready(peer, POLLIN), !backend_has_hooks());
	shell_do(shell, SHELF "/call openat -100 taint/first 0 , sendfile " HANDED_FD " @1 0 100");
	cr_assert_eq(is_ready(peer, POLLIN), !backend_has_hooks() || strverscmp(host.release, "6.5") < 0);
	release(shell);
}

/* The process that called listen() is gone when this returns, as a daemon's first is. */
static int orphaned_server(const char *name, int type)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	const int fd = socket(AF_UNIX, type | SOCK_CLOEXEC, 0);
	int status;

	(void)snprintf(address.sun_path, sizeof(address.sun_path), "%s", test_path(name));
	cr_assert(fd >= 0 && bind(fd, (const struct sockaddr *)&address, sizeof(address)) == 0);

	const pid_t listener = fork();

	if (!listener)
		_exit(type == SOCK_STREAM && fd >= 0 && listen(fd, 1) < 0);
	cr_assert(waitpid(listener, &status, 0) == listener && !status);
	return fd;
}

static bool takes_a_byte(int fd)
{
	return fd >= 0 && recv(fd, (char[1]){ 0 }, 1, MSG_DONTWAIT) == 1;
}

/* It sends a byte, reads the taint, and sends another. */
static void check_unix_server(struct shell *shell, const char *type)
{
	const bool is_stream = strcmp(type, "SOCK_STREAM") == 0;
	const int server = orphaned_server(type, is_stream ? SOCK_STREAM : SOCK_DGRAM);

	shell_do(shell,
		 SHELF "/call socket AF_UNIX %s 0 , connect @1 unix:%s , write @1 data:x , "
		       "openat -100 taint/first 0 , write @1 data:y",
		 type, type);

	const int peer = is_stream ? outside_accept(server) : server;

	cr_assert(takes_a_byte(peer), "%s", type);
	cr_assert_eq(takes_a_byte(peer), !backend_has_hooks(), "%s", type);
	release(shell);
}

static void check_own_unix_server(struct shell *shell)
{
	assert_has(shell_do(shell,
			    SHELF "/call socket AF_UNIX SOCK_STREAM 0 , bind @1 unix:own , listen @1 1 , "
				  "socket AF_UNIX SOCK_STREAM 0 , connect @4 unix:own , "
				  "openat -100 taint/first 0 , write @4 data:y")
			   .out,
		   "@7=1");
	release(shell);
}

static void check_causes(struct shell *shell)
{
	shell_do(shell, "cat taint/first isolating");
	expect_told(shell_do(shell, "cat taint/first"), "Taint=allowed");
	assert_box_is("isolated");
	assert_declined(COMMAND("release", "--rule", "Freezing"), "no sandbox has been raised");
	assert_has(ORDER("release", "--rule", "Isolating"), "is restricted");
	assert_has(ORDER("release", "--rule", "Taint"), "is normal");
	expect_told(shell_do(shell, ":"), CHANGED ", " CHANGED);
}

static void check_freezing(struct shell *shell)
{
	child_send(shell->picket, ": <freezing; read line; echo thawed\n");
	await_frozen(true);
	child_send(shell->picket, "\n");
	assert_box_is("frozen");
	ORDER("release", SANDBOX);
	child_await_line(shell->picket, "thawed");
	expect_told(shell_do(shell, ":"), "Freezing=allowed, " CHANGED ", " CHANGED);
}

static void check_killing(struct shell *shell)
{
	child_send(shell->picket, "sleep 1000 & cat fatal; read line\n");
	assert_status(child_wait(shell->picket), 128 + SIGKILL);
	child_await_output_closed(shell->picket);
	assert_lacks(shell->picket->out, "fatal " SECRET);
	assert_field(json_array_get(alerts_by_rule(alerts_of(shell->picket), "Fatal"), 0), "picket.escalated",
		     "killed");
	cr_assert_str_eq(ORDER("ps", "--json"), "");
}

static const char *level_rules(void)
{
	write_file("plain", PLAIN);
	write_file("taint/second", SECRET);
	write_file("counted/file", SECRET);
	write_file("isolating", SECRET);
	write_file("freezing", SECRET);
	write_file("fatal", "fatal " SECRET);
	cr_assert_eq(link(write_file("named-0", SECRET), test_path("earlier-link")), 0);
	write_file("taint/first", SECRET);
	return JOIN(keyed_rule("Taint", opens_of("taint/"), "escalate: restricted"),
		    keyed_rule("Named",
			       textf(ON_OPEN "fd.name in (%s, %s, %s)", test_path("named-0"),
				     write_file("named-1", SECRET), write_file("named-2", SECRET)),
			       "escalate: restricted"),
		    keyed_rule("Counted", opens_of("counted/"), "escalate: restricted, after: 5"),
		    keyed_rule("Isolating", opens_of("isolating"), "escalate: isolated"),
		    keyed_rule("Freezing", opens_of("freezing"), "escalate: frozen"),
		    keyed_rule("Fatal", opens_of("fatal"), "escalate: killed"));
}

Test(levels, by_rule)
{
	set_stage();

	const int server = outside_server(SOCK_STREAM, "127.0.0.1", HANDED_PORT);
	struct shell *shell =
		SHELL_START(.rules = level_rules(), .options = NAMED(), .before_exec = connect_handed_socket);

	check_taint(shell);
	check_programs(shell, true);
	check_handed_socket(shell, outside_accept(server));
	check_unix_server(shell, "SOCK_STREAM");
	check_unix_server(shell, "SOCK_DGRAM");
	check_own_unix_server(shell);
	check_causes(shell);
	check_freezing(shell);
	check_detours(shell);
	check_killing(shell);
}

static void check_orders(struct shell *shell)
{
	assert_has(ORDER("tighten", SANDBOX), "is restricted");
	assert_has(ORDER("ps"), "restricted by hand");
	assert_has(alert_field(json_array_get(shell_do(shell, ":").alerts, 0), "picket.cause"),
		   "uid 0 (pid ");
	check_programs(shell, false);

	assert_has(ORDER("isolate", textf("%.4s", alert_key(sandbox_row(), "id"))), "is isolated");
	assert_has(ORDER("tighten", alert_key(sandbox_row(), "cgroup")), "is isolated");
	assert_has(ORDER("freeze", "--json", SANDBOX), "\"ok\":true");
	await_frozen(true);
	child_send(shell->picket, ": >thawed\n");
	assert_box_is("frozen");
	cr_assert(!file_exists("thawed"));
	ORDER("release", SANDBOX);
	expect_told(shell_do(shell, ":"), CHANGED ", " CHANGED ", " CHANGED);
	cr_assert(file_exists("thawed"));

	assert_declined(COMMAND("kill", "another"), "there is no sandbox 'another'");
	ORDER("freeze", SANDBOX);
	assert_has(ORDER("kill", SANDBOX), "is killed");
	assert_status(child_wait(shell->picket), 128 + SIGKILL);
}

Test(levels_variants, by_hand_without_a_profile)
{
	set_stage();

	struct shell *shell = SHELL_START(.options = NAMED("--label", "team=blue"));
	struct child *events = START(.argv = ARGS(picket_path(), "events", "--json", SANDBOX));
	const json_t *row = sandbox_row();

	cr_assert_str_eq(alert_key(row, "kind"), "run");
	cr_assert_str_eq(alert_key(row, "profile"), "none");
	cr_assert_str_eq(alert_key(row, "processes"), "1");
	cr_assert_str_eq(alert_key(json_object_get(row, "labels"), "team"), "blue");
	child_await_error_line(events, "following events");
	check_orders(shell);

	const json_t *followed = read_alerts(write_file("followed", output_of(child_finish(events))));
	const json_t *written = alerts_of(shell->picket);

	for (size_t i = 0; i < json_array_size(written); i++) {
		json_t *fields = json_object_get(json_array_get(written, i), "output_fields");

		cr_assert(!json_object_del(fields, "picket.chain") &&
			  !json_object_del(fields, "picket.sequence"));
	}
	cr_assert(json_array_size(written) && json_equal(followed, written), "%s", read_file("followed"));
}

Test(levels_variants, a_profile_says_which_places_are_writable)
{
	set_stage();
	copy_program(SHELF "/out/old", helper_path("act"));

	struct shell *shell =
		SHELL_START(.options = NAMED(),
			    .profile = write_file("profile.yaml",
						  "extends: none\nfiles: {write: [" SHELF "/out]}\n"));

	assert_allowed(shell_do(shell, SHELF "/out/old say ran"), "ran");
	ORDER("tighten", SANDBOX);
	expect_told(shell_do(shell, "./old"), CHANGED);
	assert_unrun(shell, SHELF "/out/old");
	shell_finish(shell);
}

Test(levels_variants, a_replay_tells_what_the_run_told)
{
	set_stage();

	const char *recording = test_path("run.rec");
	struct shell *shell =
		SHELL_START(.options = NAMED("--record", recording),
			    .rules = JOIN(level_rules(),
					  keyed_rule("Budget", opens_of("plain"), "action: deny, after: 2"),
					  keyed_rule("Trial", opens_of("plain"),
						     "action: kill, escalate: frozen, mode: audit"),
					  keyed_rule("Asked", opens_of("asked"), "action: ask"),
					  rule_text("Act", ON_EXEC "proc.name in (old, new, act)", "alert")));

	write_file("asked", PLAIN);
	shell_do(shell, "for i in 1 2 3; do ./old open plain; done");
	ORDER("approve",
	      alert_field(json_array_get(shell_do(shell, "cat asked").alerts, 0), "picket.request"));
	shell_do(shell, "cat asked taint/first; ./old; " SHELF "/act tcp 127.0.0.1 7000");
	ORDER("isolate", SANDBOX);
	shell_do(shell, SHELF "/act udp 127.0.0.1 7000");
	ORDER("release", SANDBOX);
	child_send(shell->picket, "cat fatal; read line\n");
	child_wait(shell->picket);

	const char *told = told_in(alerts_of(shell->picket));

	for (const char *const *rule = ARGS("Budget", "Trial", "Request approved", "Level changed",
					    "Level: restricted", "Level: isolated", "Act", "Fatal");
	     *rule; rule++)
		assert_has(told, textf("%s=", *rule));
	assert_replays(shell->picket, recording);
}
