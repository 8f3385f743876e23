/* Processes and sockets outside the fence, all of them the test's own. The promise depends on Landlock's ABI.
 */
#include "kernel/fence_support.h"

#include <poll.h>
#include <signal.h>
#include <sys/un.h>

static struct child *start_outsider(void)
{
	struct child *outsider = START(.argv = ARGS("cat"));

	child_send(outsider, "started\n");
	child_await_line(outsider, "started");
	return outsider;
}

static void expect_alive(struct child *outsider)
{
	child_send(outsider, "alive\n");
	child_await_line(outsider, "alive");
}

static void expect_killed(struct shell_step step, const char *item)
{
	cr_expect_eq(step.status, 128 + SIGKILL, "`%s` ended with %d: %s", step.line, step.status, step.out);
	expect_alert(step, item, "killed");
}

/* Refused with `error` if the kernel can, and otherwise the caller is killed. */
static void expect_stopped(struct shell_step step, const char *item, int least_abi, int error)
{
	if (landlock_abi() >= least_abi)
		expect_refused(step, item, error);
	else
		expect_killed(step, item);
}

static void expect_named_at_start(const struct shell *shell, const char *item, bool weaker)
{
	cr_expect_eq(count_in(shell->picket->err, textf("picket: baseline: %s: ", item)), weaker, "%s",
		     shell->picket->err);
}

Test(fence_outside, signals)
{
	struct shell *shell = FENCED_SHELL("", .seconds = 0);
	struct child *outsider = start_outsider();
	const int pid = outsider->pid;
	const bool refuses = landlock_abi() >= LANDLOCK_ABI_SCOPES;
	const char *signal = refuses ? "SIGKILL" : "SIGCONT";
	const char *const acts[] = {
		textf("kill %d %s", pid, signal),
		textf("kill -%d %s", pid, signal),
		textf("tkill %d %s", pid, signal),
		textf("tgkill %d %d %s", pid, pid, signal),
		textf("pidfd_open %d 0 , pidfd_send_signal @1 %s 0 0", pid, signal),
		textf("open /proc/%d O_RDONLY , pidfd_send_signal @1 %s 0 0", pid, signal),
		textf("32:37 %d %s", pid, signal),
	};

	for (size_t i = 0; i < ARRAY_SIZE(acts); i++)
		expect_stopped(shell_do(shell, "call %s", acts[i]), "outside_signals", LANDLOCK_ABI_SCOPES,
			       EPERM);
	expect_alive(outsider);
	if (!refuses)
		expect_refused(shell_do(shell, "call kill -1 0"), "outside_signals", EPERM);
	assert_allowed(shell_do(shell, "call sleeper , kill @1 SIGKILL , kill @1 SIGKILL"), "@3=0");
	assert_allowed(shell_do(shell, "call kill 0 SIGCONT"), "@1=0");
	/* Its numbers mean other processes outside. */
	assert_allowed(shell_do(shell, "call unshare CLONE_NEWPID , child , sleeper , kill @3 SIGKILL"),
		       "@4=0");
	expect_named_at_start(shell, "outside_signals", !refuses);
	shell_finish(shell);

	shell = FENCED_SHELL("outside_signals", .seconds = 0);
	assert_allowed(shell_do(shell, "call kill %d SIGKILL", pid), "@1=0");
	cr_expect_eq(child_wait(outsider)->signal, SIGKILL);
	shell_finish(shell);
}

Test(fence_outside, ptrace)
{
	struct shell *shell = FENCED_SHELL("", .seconds = 0);
	const int pid = start_outsider()->pid;
	const char *attach = textf("call ptrace PTRACE_SEIZE %d 0 0", pid);
	const char *memory = textf("call open /proc/%d/mem O_RDWR", pid);
	const char *descriptor = textf("call pidfd_open %d 0 , pidfd_getfd @1 0 0", pid);
	const bool shows_environments = fence_hold_of(BASELINE_ALL, BASELINE_OUTSIDE_PTRACE).why;

	expect_refused(shell_do(shell, "%s", attach), "outside_ptrace", EPERM);
	expect_refused(shell_do(shell, "%s", descriptor), "outside_ptrace", EPERM);
	expect_refused(shell_do(shell, "%s", memory), "outside_ptrace", EACCES);
	assert_allowed(shell_do(shell, "call -open /proc/%d/environ O_RDONLY", pid),
		       shows_environments ? "@1=3" : textf("@1=%d", -EACCES));
	expect_refused(shell_do(shell, "call open /proc/%d/fd/0 O_RDONLY", pid), "outside_ptrace", EACCES);
	expect_refused(shell_do(shell, "call open /proc/%d/root/tmp O_RDONLY", pid), "outside_ptrace",
		       EACCES);
	assert_allowed(shell_do(shell, "call sleeper , ptrace PTRACE_SEIZE @1 0 0"), "@2=0");
	assert_allowed(
		shell_do(shell, "call open /proc/$$/mem O_RDONLY , open /proc/%d/status O_RDONLY", pid),
		"@2=");
	expect_named_at_start(shell, "outside_ptrace", shows_environments);
	assert_allowed(shell_do(shell, "ps aux"), " cat\n");
	shell_finish(shell);

	/* Before scopes, every domain refuses mounts. */
	shell = FENCED_SHELL("mounts", .seconds = 0);
	expect_stopped(shell_do(shell, "%s", attach), "outside_ptrace", LANDLOCK_ABI_SCOPES, EPERM);
	expect_stopped(shell_do(shell, "%s", descriptor), "outside_ptrace", LANDLOCK_ABI_SCOPES, EPERM);
	expect_stopped(shell_do(shell, "%s", memory), "outside_ptrace", LANDLOCK_ABI_SCOPES, EACCES);
	expect_named_at_start(shell, "outside_ptrace",
			      shows_environments || landlock_abi() < LANDLOCK_ABI_SCOPES);
	shell_finish(shell);

	/* Every domain refuses ptrace, so there is none. */
	shell = FENCED_SHELL("outside_ptrace", .seconds = 0);
	assert_allowed(shell_do(shell, "%s && %s && %s", attach, memory, descriptor), "@2=");
	expect_killed(shell_do(shell, "call kill %d SIGCONT", pid), "outside_signals");
	expect_named_at_start(shell, "outside_signals", true);
	shell_finish(shell);
}

/* `address` is a word of the helper: unix:PATH or abstract:NAME. The socket lasts as long as the test. */
static int serve(const char *address, int type)
{
	const bool abstract = *address == 'a';
	const int fd = socket(AF_UNIX, type | SOCK_CLOEXEC, 0);
	struct sockaddr_un name = { .sun_family = AF_UNIX };

	(void)snprintf(name.sun_path + abstract, sizeof(name.sun_path) - 1, "%s", strchr(address, ':') + 1);
	cr_assert(fd >= 0 && bind(fd, (struct sockaddr *)&name, sizeof(name)) == 0);
	cr_assert(type == SOCK_DGRAM || listen(fd, 8) == 0);
	return fd;
}

static bool was_reached(int fd)
{
	return poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, 0) == 1;
}

static const char *socket_file(const char *name)
{
	return textf("unix:%s", test_path(name));
}

#define CONNECT "call socket AF_UNIX SOCK_STREAM 0 , connect @1 %s"
#define SEND "call socket AF_UNIX SOCK_DGRAM 0 , sendto @1 data:x 0 %s"

static void try_sockets(const char *permits, int abi)
{
	const char *early = socket_file(textf("early%s", permits));
	const char *early_datagrams = socket_file(textf("early-datagrams%s", permits));
	const int early_fds[] = { serve(early, SOCK_STREAM), serve(early_datagrams, SOCK_DGRAM) };
	struct shell *shell = FENCED_SHELL(permits, .seconds = 0);
	const bool files = abi >= LANDLOCK_ABI_SOCKET_FILES;

	expect_refused(shell_do(shell, CONNECT, early), "outside_sockets", files ? EACCES : EPERM);
	expect_refused(shell_do(shell, SEND, early_datagrams), "outside_sockets", files ? EACCES : EPERM);
	cr_expect(!was_reached(early_fds[0]) && !was_reached(early_fds[1]));

	for (int abstract = 0; abstract < 2; abstract++) {
		const char *stream =
			textf("%s:%s", abstract ? "abstract" : "unix", test_path(textf("late%s", permits)));
		const char *datagrams = textf("%s-datagrams", stream);
		const int fds[] = { serve(stream, SOCK_STREAM), serve(datagrams, SOCK_DGRAM) };
		const bool refuses = abstract ? abi >= LANDLOCK_ABI_SCOPES : files;
		const int least = refuses ? 0 : INT32_MAX;
		const int error = abstract ? EPERM : EACCES;

		expect_stopped(shell_do(shell, CONNECT, stream), "outside_sockets", least, error);
		expect_stopped(shell_do(shell, "call socket AF_UNIX SOCK_DGRAM 0 , connect @1 %s", datagrams),
			       "outside_sockets", least, error);
		if (refuses)
			expect_refused(shell_do(shell, SEND, datagrams), "outside_sockets", error);
		else
			assert_allowed(shell_do(shell, SEND, datagrams), "@2=1");
		cr_expect(was_reached(fds[0]) != refuses && was_reached(fds[1]) != refuses);

		assert_allowed(
			shell_do(shell,
				 "call socket AF_UNIX SOCK_STREAM 0 , bind @1 %s-in , listen @1 1 , child , "
				 "socket AF_UNIX SOCK_STREAM 0 , connect @5 %s-in",
				 stream, stream),
			"@6=0");
		assert_allowed(shell_do(shell,
					"call socket AF_UNIX SOCK_DGRAM 0 , bind @1 %s-in , "
					"socket AF_UNIX SOCK_DGRAM 0 , connect @3 %s-in",
					datagrams, datagrams),
			       "@4=0");
	}
	/* A server that has left its socket to a child. */
	assert_allowed(shell_do(shell,
				"call socket AF_UNIX SOCK_STREAM 0 , bind @1 unix:daemon%s , listen @1 1 , "
				"run /bin/sh -c 'sleep 1000 &' && " CONNECT,
				permits, textf("unix:daemon%s", permits)),
		       "@2=0");
	expect_named_at_start(shell, "outside_sockets", !files);
	shell_finish(shell);
}

Test(fence_outside, sockets)
{
	try_sockets("", landlock_abi());
	try_sockets("outside_ptrace", 0);

	const int fd = serve(socket_file("permitted"), SOCK_STREAM);
	struct shell *shell = FENCED_SHELL("outside_sockets", .seconds = 0);

	assert_allowed(shell_do(shell, CONNECT, socket_file("permitted")), "@2=0");
	cr_expect(was_reached(fd));
	shell_finish(shell);
}

Test(fence_outside, audit_mode_reports_and_kills_nobody)
{
	struct shell *shell = FENCED_SHELL("", .options = ARGS("--mode", "audit"));
	const int pid = start_outsider()->pid;
	const int fd = serve(socket_file("server"), SOCK_STREAM);
	const char *const acts[][2] = {
		{ "outside_signals", textf("call kill %d SIGCONT", pid) },
		{ "outside_ptrace", textf("call open /proc/%d/mem O_RDONLY", pid) },
		{ "outside_sockets", textf(CONNECT, socket_file("server")) },
	};

	for (size_t i = 0; i < ARRAY_SIZE(acts); i++) {
		const struct shell_step step = shell_do(shell, "%s", acts[i][1]);

		cr_expect_eq(step.status, 0, "%s", step.out);
		expect_alert(step, acts[i][0], "would_deny");
	}
	cr_expect(was_reached(fd));
	shell_finish(shell);
}
