/* `picket run` by a member of the daemon's group, without sudo. */
#include "kernel/members_stage.h"
#include "support/listener.h"
#include "support/puppet.h"

#include <errno.h>
#include <seccomp.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#define RUN_BY_ADA(daemon, ...) PICKET_AS(daemon, ADA, "run", __VA_ARGS__)

static const char *in_work(const char *name)
{
	return textf("%s/%s", work_of(ADA), name);
}

static const char *own_file(const char *name, const char *text)
{
	const char *path = write_file(in_work(name), text);

	cr_assert_eq(chown(path, ADA, ADA), 0);
	return path;
}

static void only_a_member_may(const struct test_daemon *daemon)
{
	const char *tools = textf("%s/tools", work_of(ADA));
	const char *script =
		"echo ran >made; id -u; grep -E 'CapEff|NoNewPrivs' /proc/self/status; own-tool; "
		"echo x >\"$TMPDIR/x\" && echo \"tmp $TMPDIR\"; exit 7";

	write_script(textf("%s/own-tool", tools), "#!/bin/sh\necho from my PATH\n");

	const struct child *run = RUN_AS(daemon, ADA, "env", textf("PATH=%s:/usr/bin:/bin", tools),
					 shared_picket(), "run", "--", "sh", "-c", script);

	assert_status(run, 7);
	assert_has(run->out,
		   "61001\nCapEff:\t0000000000000000\nNoNewPrivs:\t1\nfrom my PATH\ntmp /run/picket-tmp/");
	assert_has(run->err, "receipt: refused nothing");
	cr_assert_str_eq(read_file(in_work("made")), "ran\n");

	const char *tmp = strstr(run->out, "/run/picket-tmp/");

	cr_assert(!file_exists(textf("%.*s", (int)strcspn(tmp, "\n"), tmp)), "the private folder is left");
	assert_refused(PICKET_AS(daemon, EVE, "run", "--", "touch", "made"), 125, "group");
	cr_assert(!file_exists(textf("%s/made", work_of(EVE))));
}

static void its_profile_holds(const struct test_daemon *daemon)
{
	const struct listener *open = listener_open(AF_INET, SOCK_STREAM);
	const struct listener *shut = listener_open(AF_INET, SOCK_STREAM);
	const char *act = shared_helper("act");
	const char *script = textf("cat notes key; echo x >>.envrc; %s tcp 127.0.0.1 %s; %s tcp 127.0.0.1 %s",
				   act, open->port_text, act, shut->port_text);

	own_file("notes", PLAIN);
	own_file("key", SECRET);
	own_file(".envrc", "");
	own_file("task.yaml", "extends: agent\nfiles: {deny: [key]}\n");

	const struct child *run =
		RUN_BY_ADA(daemon, "--profile", "./task.yaml", "--allow-read", act, "--allow-net",
			   textf("127.0.0.1:%s", open->port_text), "--alerts", "alerts.json", "--stats",
			   "stats.json", "--", "sh", "-c", script);
	const json_t *alerts = read_alerts(in_work("alerts.json"));
	struct stat status;

	assert_lacks(run->out, SECRET);
	cr_assert_eq(json_array_size(alerts_by_rule(alerts, "Profile: files.deny")), 1, "%s",
		     child_report(run));
	cr_assert(stat(in_work("alerts.json"), &status) == 0 && status.st_uid == ADA);
	assert_has(run->out, PLAIN);
	cr_assert(listener_arrivals(open) == 1 && listener_arrivals(shut) == 0, "%s", child_report(run));
	/* Where users get no namespaces, the run has said what that costs. */
	if (strstr(run->err, "the fence is weaker")) {
		assert_has(run->err, "killed, not refused");
		return;
	}
	cr_assert_str_empty(read_file(in_work(".envrc")));
	assert_field(json_array_get(alerts_by_rule(alerts, "Profile: files.protected"), 0), "picket.outcome",
		     "denied");
	cr_assert_eq(stats_count(in_work("stats.json"), "alerts"), (json_int_t)json_array_size(alerts));
}

static void assert_daemons_rule_holds(const struct child *run)
{
	assert_has(run->out, PLAIN);
	assert_lacks(run->out, SECRET);
	assert_has(run->err, "1 by \"Decoy\"");
	assert_has(run->err, "receipt: refused 1 act");
}

/* The daemon's rule exempts a name and a label. */
static void no_option_sheds_the_daemons_rules(const struct test_daemon *daemon)
{
	const char *script = textf("cat %s; cat %s", test_path(TWIN), test_path(DECOY));
	const char *namesake = own_file("rules.yaml", rule_on_file("Decoy", DECOY, "enabled: false"));

	assert_daemons_rule_holds(RUN_BY_ADA(daemon, "--profile", "none", "--name", "trusted", "--label",
					     "tier=ops", "--", "sh", "-c", script));
	assert_daemons_rule_holds(RUN_BY_ADA(daemon, "--profile", "none", "--mode", "audit", "-r", namesake,
					     "--record", "run.rec", "--", "sh", "-c", script));
	assert_has(PICKET_AS(daemon, ADA, "report", "run.rec")->out, "cat");
	cr_assert_eq(json_array_size(daemon_alerts(daemon, "Decoy", 2)), 2);

	const struct child *roots = child_finish(
		DAEMON_START_RUN(daemon, .options = ARGS("--name", "trusted"), .argv = SHELL(script)));

	assert_has(roots->out, SECRET);
	assert_refused(RUN_BY_ADA(daemon, "--name", "0123456789ab", "--", "true"), 125,
		       "another sandbox's id");
	assert_refused(RUN_BY_ADA(daemon, "--user", "0", "--", "true"), 125, "--user");
	assert_refused(
		RUN_BY_ADA(daemon, "--backend", backend_is("lsm") ? "tracepoint" : "lsm", "--", "true"), 125,
		"this run has the daemon's");
}

static void a_selector_keeps_what_it_picks(const struct test_daemon *daemon)
{
	const char *config = textf(
		"sandboxes: [{match: {cgroup: '%s/picked/*'}, profile: none, rules_files: [%s]}]\nmembers: {group: " MEMBERS_GROUP
		"}\n",
		daemon->scope, write_file("picked.yaml", rule_on_file("Picked", "picked", "action: deny")));

	daemon_write_config(daemon, config);
	daemon_reload_now(daemon);

	const struct child *run =
		child_finish(start_as(daemon, ADA, "picked",
				      ARGS(shared_picket(), "run", "--profile", "none", "--", "sh", "-c",
					   textf("cat %s; cat %s", test_path(TWIN), test_path("picked")))));

	assert_has(run->out, PLAIN);
	assert_lacks(run->out, SECRET);
	daemon_alerts(daemon, "Picked", 1);
}

static void root_opens_nothing_for_it(const struct test_daemon *daemon)
{
	const char *roots = write_file("roots/rules.yaml", "- " SECRET "\n");
	const char *setuid = copy_program("bin/id", "/usr/bin/id");

	cr_assert(chmod(test_path("roots"), 0700) == 0 && chmod(setuid, 04755) == 0);

	const struct child *run = RUN_BY_ADA(daemon, "-r", roots, "--", "true");

	assert_refused(run, 125, "Permission denied");
	assert_lacks(run->err, SECRET);
	assert_refused(RUN_BY_ADA(daemon, "--alerts", test_path("roots/made"), "--", "true"), 125,
		       "Permission denied");
	cr_assert(!file_exists("roots/made"));
	cr_assert_str_eq(RUN_BY_ADA(daemon, "--profile", "none", "--", setuid, "-u")->out, "61001\n");
}

static void limits_and_redaction_hold(const struct test_daemon *daemon)
{
	own_file("brief.yaml", "extends: agent\nlimits: {time: 300ms}\n");
	own_file("terse.yaml", "extends: agent\nlimits: {output: 1K, file_size: 1K}\n");

	const struct child *slow = RUN_BY_ADA(daemon, "--profile", "./brief.yaml", "--", "sleep", "600");
	const struct child *loud =
		RUN_BY_ADA(daemon, "--profile", "./terse.yaml", "--redact", "--mask", "hush-[0-9]+", "--",
			   "sh", "-c", "echo hush-1234; head -c 9999 /dev/zero >large; yes");

	assert_refused(slow, 128 + SIGKILL, "Limit: time");
	assert_refused(loud, 128 + SIGKILL, "Limit: output");
	assert_lacks(loud->out, "hush-1234");
	assert_has(loud->err, "stdout");
	cr_assert_str_eq(RUN(.argv = ARGS("stat", "-c", "%s", in_work("large")))->out, "1024\n");
}

static struct child *start_puppet(const struct test_daemon *daemon, const char *name, pid_t *command)
{
	struct child *run = START_AS(daemon, ADA, shared_picket(), "run", "--profile", "baseline", "--name",
				     name, "--", shared_helper("puppet"));

	*command = number_in(child_await_line(run, "ready "));
	return run;
}

/* It alone listens at the run's control socket. */
static pid_t supervisor_of(const struct test_daemon *daemon, const char *name)
{
	AUTO(close_fd) int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	struct ucred peer = { 0 };

	if (fd < 0)
		abort();
	(void)snprintf(address.sun_path, sizeof(address.sun_path), "%s/control/%s", daemon->state,
		       alert_key(daemon_sandbox(daemon, name), "id"));
	cr_assert_eq(connect(fd, (const struct sockaddr *)&address, sizeof(address)), 0, "%s",
		     address.sun_path);
	cr_assert_eq(getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) }), 0);
	return peer.pid;
}

static void assert_ends(pid_t command, const char *cgroup)
{
	EVENTUALLY(!process_is_alive(command) && !file_exists(cgroup), "%s is still there", cgroup);
}

static const char *cgroup_of_run(const struct test_daemon *daemon, const char *name)
{
	const char *path =
		textf("%s/users/picket-%s", daemon->scope, alert_key(daemon_sandbox(daemon, name), "id"));

	cr_assert(file_exists(path));
	return path;
}

static void it_ends_with_either_side(const struct test_daemon *daemon)
{
	pid_t command;
	struct child *run = start_puppet(daemon, "first", &command);
	const char *cgroup = cgroup_of_run(daemon, "first");

	cr_assert_eq(number_in(process_status(command, "PPid")), run->pid);
	kill(run->pid, SIGUSR1);
	child_await_line(run, textf("signal %d", SIGUSR1));
	child_send(run, "loop %s\n", test_path(TWIN));
	puppet_assert_responds(run);
	kill(run->pid, SIGKILL);
	assert_ends(command, cgroup);

	run = start_puppet(daemon, "second", &command);
	cgroup = cgroup_of_run(daemon, "second");
	kill(supervisor_of(daemon, "second"), SIGKILL);
	assert_refused(child_wait(run), 128 + SIGKILL, "its supervisor has gone");
	assert_ends(command, cgroup);
}

static void a_stopped_client_holds_up_no_order(const struct test_daemon *daemon)
{
	struct child *run = START_AS(
		daemon, ADA, shared_picket(), "run", "--profile", "none", "--name", "deaf", "--alerts",
		"deaf.json", "--", "sh", "-c",
		textf("echo pid $$; read -r _; while :; do cat %s; done 2>/dev/null", test_path(DECOY)));
	const pid_t command = number_in(child_await_line(run, "pid "));

	kill(run->pid, SIGSTOP);
	child_send(run, "\n");
	/* More than the connection holds. */
	EVENTUALLY(json_array_size(daemon_alerts(daemon, "Decoy", 1)) > 200,
		   "the command is refused too rarely");
	assert_status(OPERATE(daemon, "kill", "deaf"), 0);
	EVENTUALLY(!process_is_alive(command), "the command outlives the order");
	kill(run->pid, SIGCONT);
	assert_status(child_wait(run), 128 + SIGKILL);
	cr_assert_gt(json_array_size(read_alerts(in_work("deaf.json"))), 190);
}

/* The filter stays on the test's process, and so on all that it starts from here on. */
static void a_weaker_fence_is_named(const struct test_daemon *daemon)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);

	cr_assert(filter && seccomp_attr_set(filter, SCMP_FLTATR_CTL_NNP, 0) == 0 &&
		  seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(unshare), 0) == 0 &&
		  seccomp_load(filter) == 0);
	seccomp_release(filter);

	const struct child *run = RUN_BY_ADA(daemon, "--profile", "./task.yaml", "--", "sh", "-c",
					     textf("cat notes; cat key; cat %s", test_path(TWIN)));

	cr_assert_str_eq(run->out, PLAIN, "%s", child_report(run));
	cr_assert_eq(strstr(run->err, "this system gives you none") == NULL, backend_has_hooks());
}

static void it_keeps_the_terminal(const struct test_daemon *daemon)
{
	const char *run = shell_line(
		ARGS(shared_picket(), "run", "--", "sh", "-c",
		     "test -t 0 && echo ready $((1 + 1)); read -r word; echo got $word; exec sleep 600"));
	struct child *shell = DAEMON_START_IN(
		daemon, "users", .terminal = true, .folder = work_of(ADA), .env = ARGS("HOME=/nonexistent"),
		.argv = ARGS("setpriv", "--reuid=61001", "--regid=61001", "--groups", MEMBERS_GROUP, "bash",
			     "--norc", "--noediting", "-i"));

	child_send(shell, "%s\n", run);
	child_await_line(shell, "ready 2");
	child_send(shell, "\032");
	child_await_line(shell, "Stopped");
	child_send(shell, "fg\nkeys\n");
	child_await_line(shell, "got keys");
	child_send(shell, "\003");
	child_await_line(shell, "receipt: lost no event");
	child_send(shell, "exit\n");
	child_finish(shell);
}

Test(members_run, a_member_runs_under_the_daemons_rules_and_gains_nothing)
{
	write_file(TWIN, PLAIN);

	struct test_daemon *daemon = members_daemon(rule_with(
		"Decoy",
		textf(ON_OPEN
		      "fd.name = \"%s\" and container.name != trusted and not container.label[tier] = ops",
		      write_file(DECOY, SECRET)),
		"action: deny"));

	only_a_member_may(daemon);
	its_profile_holds(daemon);
	no_option_sheds_the_daemons_rules(daemon);
	root_opens_nothing_for_it(daemon);
	limits_and_redaction_hold(daemon);
	it_ends_with_either_side(daemon);
	a_stopped_client_holds_up_no_order(daemon);
	it_keeps_the_terminal(daemon);
	a_selector_keeps_what_it_picks(daemon);
	a_weaker_fence_is_named(daemon);
	daemon_kill(daemon);
	assert_refused(RUN_BY_ADA(daemon, "--", "true"), 125, "members of the group picket");
}
