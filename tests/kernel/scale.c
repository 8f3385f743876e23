/* Many sandboxes under one daemon, at once and over time. */
#include "kernel/holdings.h"
#include "sandbox/clock.h"
#include "support/daemon.h"
#include "support/shell.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/sched.h>
#include <netinet/in.h>
#include <poll.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum {
	PROFILES = 50,
	AT_ONCE = 1000,
	IN_ALL = 10000,
	VISITS_A_RUN = 100,
	HEAP_SLACK_KIB = 1024,	   /* the stack, and the pages on which malloc keeps spare chunks */
	RESIDENT_SLACK_KIB = 2048, /* and code that had not run before */
	KILLED = 128 + SIGKILL,
};

/* The profile of "pN-*" opens the folder "N", and no other of the test's. */
static struct test_daemon *start(const char *rules, size_t profiles)
{
	struct test_daemon *daemon = daemon_new((struct daemon_setup){ .rules = rules });
	const char *config = "sandboxes:\n";

	for (size_t i = 0; i < profiles; i++) {
		write_file(textf("%zu/file", i), PLAIN);
		write_file(textf("%zu.yaml", i),
			   textf("extends: none\nfiles: {read: ['%s', '%s', '%s']}\nnetwork: {allow: []}\n",
				 helper_path("act"), test_path("common"), test_path(textf("%zu", i))));
		config = textf("%s  - {match: {cgroup: 'p%zu-*'}, profile: %zu.yaml}\n", config, i, i);
	}
	daemon_write_config(daemon, config);
	return daemon_up(daemon);
}

static const char *name_of(size_t number, size_t profiles)
{
	return textf("p%zu-%zu", number % profiles, number);
}

/* The kernel remembers a flow for this. */
static bool talks_to_itself(void)
{
	struct sockaddr_in self = { .sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	socklen_t size = sizeof(self);
	const int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	return fd >= 0 && bind(fd, (struct sockaddr *)&self, size) == 0 &&
	       getsockname(fd, (struct sockaddr *)&self, &size) == 0 &&
	       sendto(fd, "x", 1, 0, (struct sockaddr *)&self, size) == 1;
}

/* Runs a program in a cgroup, and gives its status. RUN() would keep each of the thousands to the test's end.
 */
static int visit(const char *cgroup, bool talks, const char *const *argv)
{
	AUTO(close_fd) int folder = open(cgroup, O_PATH | O_CLOEXEC);
	AUTO(close_fd) int null = open("/dev/null", O_WRONLY | O_CLOEXEC);
	AUTO(close_fd) int ended = -1;
	struct clone_args how = { .flags = CLONE_INTO_CGROUP | CLONE_PIDFD,
				  .pidfd = (uintptr_t)&ended,
				  .exit_signal = SIGCHLD,
				  .cgroup = (uint64_t)folder };
	const pid_t child = (pid_t)syscall(SYS_clone3, &how, sizeof(how));
	int status = 0;

	if (child == 0) {
		if (null >= 0 && dup2(null, STDOUT_FILENO) >= 0 && (!talks || talks_to_itself()))
			execv(argv[0], (char *const *)argv);
		_exit(127);
	}
	cr_assert_gt(child, 0, "cannot start a process in %s: %s", cgroup, strerror(errno));
	cr_assert_eq(poll(&(struct pollfd){ ended, POLLIN, 0 }, 1, ms_until(test_deadline())), 1,
		     "the process in %s does not end", cgroup);
	cr_assert_eq(waitpid(child, &status, 0), child);
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

static void assert_read(const char *cgroup, const char *file, bool is_allowed)
{
	const int refused = backend_has_hooks() ? EXIT_FAILURE : KILLED;
	const int status = visit(cgroup, false, ARGS(helper_path("act"), "open", test_path(file)));

	cr_assert_eq(status, is_allowed ? 0 : refused, "reading %s in %s ended with %d", file, cgroup,
		     status);
}

static const char *rule_on(const char *name, const char *response)
{
	return textf("- {rule: %s, desc: d, output: '%%proc.cmdline', priority: WARNING, %s,\n"
		     "   condition: '" ON_OPEN "fd.name = %s'}\n",
		     name, response, write_file(textf("common/%s", name), PLAIN));
}

static size_t count_at_level(const struct test_daemon *daemon, const char *level)
{
	const json_t *rows = read_alerts(write_file("ps.json", OPERATE(daemon, "ps", "--json")->out));
	size_t count = 0;

	for (size_t i = 0; i < json_array_size(rows); i++)
		count += strcmp(alert_key(json_array_get(rows, i), "level"), level) == 0;
	return count;
}

/* Over a thousand sandboxes, each profile meets the files of twenty others. */
static const char *foreign_file(size_t number)
{
	return textf("%zu/file", (number + 1 + (number / PROFILES)) % PROFILES);
}

Test(scale, each_of_many_sandboxes_gets_its_own_verdicts)
{
	const size_t count = MAX(counted(AT_ONCE), (size_t)PROFILES);
	const struct test_daemon *daemon = start(rule_on("taint", "escalate: restricted"), PROFILES);

	for (size_t i = 0; i < count; i++)
		daemon_cgroup(daemon, name_of(i, PROFILES));
	for (size_t i = 0; i < count; i++) {
		const char *cgroup = daemon_cgroup(daemon, name_of(i, PROFILES));

		assert_read(cgroup, textf("%zu/file", i % PROFILES), true);
		assert_read(cgroup, foreign_file(i), false);
		if (i % 2)
			assert_read(cgroup, "common/taint", true);
	}
	daemon_alerts(daemon, "Level changed", count / 2);

	const json_t *alerts = read_alerts(daemon->alerts);
	size_t refusals = 0;

	for (size_t i = 0; i < json_array_size(alerts); i++) {
		const json_t *alert = json_array_get(alerts, i);

		if (!strstr(alert_key(alert, "rule"), "files.read"))
			continue;
		assert_field(alert, "container.name", name_of(refusals, PROFILES));
		assert_field(alert, "fd.name", test_path(foreign_file(refusals++)));
	}
	cr_assert_eq(refusals, count, "%zu refusals were reported, not %zu", refusals, count);
	cr_assert_eq(count_at_level(daemon, "restricted"), count / 2);
	assert_status(OPERATE(daemon, "release", "--rule", "taint"), 0);
	cr_assert_eq(count_at_level(daemon, "normal"), count);
}

static void live(const struct test_daemon *daemon, size_t number)
{
	const char *cgroup = daemon_cgroup(daemon, name_of(number, 2));

	switch (number % 7) {
	case 0:
		break; /* Nothing ever runs in it. */
	case 1:
		assert_read(cgroup, "common/alert", true);
		break;
	case 2:
		assert_read(cgroup, "common/budget", true);
		break;
	case 3:
		assert_read(cgroup, "common/budget", true);
		assert_read(cgroup, "common/budget", false);
		break;
	case 4:
		assert_read(cgroup, "common/request", false);
		break;
	case 5:
		cr_assert_eq(visit(cgroup, true, ARGS(helper_path("act"))), 0);
		break;
	default:
		assert_read(cgroup, textf("%zu/file", number % 2), true);
	}
}

/* Its profile, rules and network are its own, so each leaves other things to be cleared. */
static void join_and_leave(const struct test_daemon *daemon, size_t number)
{
	const char *profile = write_file(
		"run.yaml",
		textf("extends: none\nfiles: {deny: ['%s']}\nnetwork: {allow: ['localhost:%zu']}\n",
		      write_file(textf("denied/%zu", number), SECRET), 1024 + number));
	struct child *run =
		DAEMON_START_RUN(daemon, .profile = profile,
				 .rules = deny_open_rule("Own", test_path(textf("own-%zu", number))),
				 .argv = ARGS(helper_path("act"), "open", test_path("common/budget"), "open",
					      test_path("common/alert")));

	assert_status(child_finish(run), 0);
}

Test(scale, sandboxes_that_have_gone_leave_nothing_behind)
{
	const size_t count = counted_here(IN_ALL);
	const struct test_daemon *daemon =
		start(JOIN(rule_on("alert", "action: alert"), rule_on("budget", "action: deny, after: 1"),
			   rule_on("request", "action: ask"), rule_on("taint", "escalate: restricted"),
			   rule_text("Named", ON_OPEN "fd.name = /none and fd.filename = val(container.name)",
				     "deny")),
		      2);
	/* "Named" gives each sandbox a binding of its own. */
	const char *before = holdings(daemon);
	const long heap = memory_kib(daemon, "RssAnon:");
	const long resident = memory_kib(daemon, "VmRSS:");

	for (size_t first = 0; first < count; first += AT_ONCE) {
		const size_t end = MIN(first + AT_ONCE, count);

		for (size_t i = first; i < end; i++) {
			live(daemon, i);
			if (i % VISITS_A_RUN == 0)
				join_and_leave(daemon, i);
		}

		const char *during = holdings(daemon);

		for (const char *const *name =
			     ARGS("sandboxes", "tallies", "requests", "net_flows", "policy_memory");
		     *name; name++)
			cr_assert_gt(figure_in(during, *name), figure_in(before, *name), "no %s was used",
				     *name);
		for (size_t i = first; i < end; i++)
			daemon_remove_cgroup(daemon, name_of(i, 2));
	}
	EVENTUALLY(strcmp(holdings(daemon), before) == 0, "before:%s\nafter:%s", before, holdings(daemon));
	EVENTUALLY(memory_kib(daemon, "RssAnon:") <= heap + HEAP_SLACK_KIB &&
			   memory_kib(daemon, "VmRSS:") <= resident + RESIDENT_SLACK_KIB,
		   "the heap went from %ld to %ld KiB, and all that is resident from %ld to %ld", heap,
		   memory_kib(daemon, "RssAnon:"), resident, memory_kib(daemon, "VmRSS:"));
	cr_log_info("after %zu sandboxes: heap %ld to %ld KiB, resident %ld to %ld KiB", count, heap,
		    memory_kib(daemon, "RssAnon:"), resident, memory_kib(daemon, "VmRSS:"));

	/* The sockets of one that was raised may outlive it, so it stays through the sweep that takes its
	 * twin. */
	assert_read(daemon_cgroup(daemon, "p0-raised"), "common/taint", true);
	assert_read(daemon_cgroup(daemon, "p0-twin"), "common/request", false);
	daemon_remove_cgroup(daemon, "p0-raised");
	daemon_remove_cgroup(daemon, "p0-twin");
	EVENTUALLY(!figure_in(holdings(daemon), "requests"), "a request outlasts its sandbox");
	cr_assert_eq(figure_in(holdings(daemon), "sandboxes"), figure_in(before, "sandboxes") + 1);
}
