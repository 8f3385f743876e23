#include "support/child.h"

#include "sandbox/cgroup.h"
#include "sandbox/clock.h"
#include "sandbox/pins.h"
#include "support/lane.h"
#include "support/scratch.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum {
	OUT,
	ERR,
	STREAM_COUNT,
};

enum {
	EXIT_NOT_STARTED = 99,
	MAX_REPORTED = 4000,
};

static void destroy_cgroup(void *cgroup)
{
	cgroup_destroy(cgroup);
	/* That killed the guardian of any picket that was still running. */
	pins_sweep();
}

static const struct cgroup *own_cgroup(void)
{
	static struct cgroup cgroup;

	if (!cgroup.path && geteuid() == 0 &&
	    cgroup_create(textf("test-%d-%lld", getpid(), (long long)monotonic_ms()), &cgroup) == 0)
		at_test_end(destroy_cgroup, &cgroup);
	return cgroup.path ? &cgroup : NULL;
}

/* While a run has borrowed controllers from a cgroup, only its annex takes processes. */
static pid_t fork_into(const struct cgroup *cgroup)
{
	const int64_t deadline = test_deadline();
	pid_t pid;

	while ((pid = cgroup_fork(cgroup)) == -EBUSY && ms_until(deadline)) {
		struct cgroup annex = CGROUP_NONE;

		if (cgroup_open(textf("%s/" CGROUP_ANNEX, cgroup->path), &annex) < 0)
			continue;
		pid = cgroup_fork(&annex);
		cgroup_close(&annex);
		if (pid >= 0)
			break;
	}
	return pid;
}

const char *test_cgroup(void)
{
	return own_cgroup() ? own_cgroup()->path : NULL;
}

static void release(void *argument)
{
	struct child *child = argument;

	if (child->pid_fd >= 0) {
		killpg(child->pid, SIGKILL);
		kill(child->pid, SIGKILL);
		waitpid(child->pid, NULL, 0);
	}
	close_fd(&child->pid_fd);
	close_fd(&child->input_fd);
	for (size_t i = 0; i < STREAM_COUNT; i++) {
		close_fd(&child->streams[i].fd);
		buf_free(&child->streams[i].text);
	}
}

static void connect_pipes(struct child *child, int streams[3])
{
	int in[2], out[2], err[2];

	cr_assert_eq(pipe2(in, O_CLOEXEC) | pipe2(out, O_CLOEXEC) | pipe2(err, O_CLOEXEC), 0);
	streams[STDIN_FILENO] = in[0];
	streams[STDOUT_FILENO] = out[1];
	streams[STDERR_FILENO] = err[1];
	child->input_fd = in[1];
	child->streams[OUT].fd = out[0];
	child->streams[ERR].fd = err[0];
}

static void connect_terminal(struct child *child, int streams[3])
{
	struct termios modes;
	int terminal;

	cr_assert_eq(openpty(&child->input_fd, &terminal, NULL, NULL, NULL), 0, "no pty: %s",
		     strerror(errno));
	cr_assert_eq(tcgetattr(terminal, &modes), 0);
	modes.c_lflag = (modes.c_lflag & ~(tcflag_t)ECHO) | NOFLSH;
	modes.c_oflag &= ~(tcflag_t)OPOST;
	cr_assert_eq(tcsetattr(terminal, TCSANOW, &modes), 0);
	fcntl(child->input_fd, F_SETFD, FD_CLOEXEC);
	child->streams[OUT].fd = fcntl(child->input_fd, F_DUPFD_CLOEXEC, 0);
	child->streams[ERR].fd = -1;
	streams[STDIN_FILENO] = terminal;
	streams[STDOUT_FILENO] = fcntl(terminal, F_DUPFD_CLOEXEC, 0);
	streams[STDERR_FILENO] = fcntl(terminal, F_DUPFD_CLOEXEC, 0);
}

static char **environment_with(const char *const *more)
{
	VEC(const char *) all = { 0 };
	const char *const *const sources[] = { more, ARGS("LC_ALL=C"), (const char *const *)environ };

	for (size_t i = 0; i < ARRAY_SIZE(sources); i++) {
		for (const char *const *entry = sources[i]; entry && *entry; entry++) {
			/* Criterion's own variables would turn a test program into one of its workers. */
			bool wanted = strncmp(*entry, "BXFI_", strlen("BXFI_")) != 0;

			VEC_EACH(earlier, &all)
				wanted &= strncmp(*earlier, *entry, strcspn(*entry, "=") + 1) != 0;
			if (wanted)
				VEC_PUSH(test_arena(), &all, *entry);
		}
	}
	VEC_PUSH(test_arena(), &all, NULL);
	return (char **)all.items;
}

static _Noreturn void become(const struct invocation *how, const int streams[3], char **environment)
{
	sigset_t none;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	setsid();
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		dup2(streams[fd], fd);
	closefrom(STDERR_FILENO + 1);
	for (int number = 1; number < NSIG; number++)
		(void)signal(number, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	if ((!how->terminal || ioctl(STDIN_FILENO, TIOCSCTTY, 0) == 0) &&
	    (!how->folder || chdir(how->folder) == 0)) {
		if (how->before_exec)
			how->before_exec();
		execvpe(how->argv[0], (char *const *)how->argv, environment);
	}
	write_all(STDERR_FILENO, str_of("the test could not start this command\n"));
	_exit(EXIT_NOT_STARTED);
}

struct child *child_start(struct invocation how)
{
	cr_assert(how.argv && !how.rules && !how.options,
		  "this needs .argv; .rules and .options are for picket_start()");

	struct child *child = NEW(test_arena(), struct child);
	AUTO(cgroup_close) struct cgroup named = CGROUP_NONE;
	const struct cgroup *cgroup = how.cgroup ? &named : own_cgroup();
	char **environment = environment_with(how.env);
	int streams[3];

	*child = (struct child){
		.out = "", .err = "", .status = -1, .how = how, .name = textf("%s", how.argv[0])
	};
	cr_assert(!how.cgroup || cgroup_open(how.cgroup, &named) == 0, "there is no cgroup %s", how.cgroup);
	if (how.folder)
		how.folder = test_path(how.folder);
	(how.terminal ? connect_terminal : connect_pipes)(child, streams);
	/* A child that ends without reading its input must not take the test with it. */
	(void)signal(SIGPIPE, SIG_IGN);
	child->pid = cgroup ? fork_into(cgroup) : fork();
	if (child->pid == 0)
		become(&how, streams, environment);
	cr_assert_gt(child->pid, 0, "cannot fork");
	child->pid_fd = (int)syscall(SYS_pidfd_open, child->pid, 0);
	at_test_end(release, child);
	cr_assert_geq(child->pid_fd, 0, "pidfd_open: %s", strerror(errno));
	for (size_t i = 0; i < ARRAY_SIZE(streams); i++)
		close(streams[i]);
	if (how.input)
		write_all(child->input_fd, str_of(how.input));
	return child;
}

static const char *ending_of(const char *text)
{
	const size_t len = strlen(text);

	return len > MAX_REPORTED ? text + len - MAX_REPORTED : text;
}

const char *child_report(const struct child *child)
{
	return textf("%s\n--- stdout:\n%s\n--- stderr:\n%s", child->name, ending_of(child->out),
		     ending_of(child->err));
}

static void take_output(struct child_stream *stream)
{
	char chunk[65536];
	const ssize_t got = read(stream->fd, chunk, sizeof(chunk));

	if (got > 0)
		buf_add(&stream->text, chunk, (size_t)got);
	else
		close_fd(&stream->fd);
}

static void take_status(struct child *child)
{
	int status;

	cr_assert_eq(waitpid(child->pid, &status, 0), child->pid);
	close_fd(&child->pid_fd);
	child->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
	child->status = child->signal ? 128 + child->signal : WEXITSTATUS(status);
}

/* False when nothing happened in that time. */
static bool pump(struct child *child, int timeout_ms)
{
	struct pollfd waits[] = {
		[OUT] = { .fd = child->streams[OUT].fd, .events = POLLIN },
		[ERR] = { .fd = child->streams[ERR].fd, .events = POLLIN },
		[STREAM_COUNT] = { .fd = child->pid_fd, .events = POLLIN },
	};

	if (TEMP_FAILURE_RETRY(poll(waits, ARRAY_SIZE(waits), timeout_ms)) <= 0)
		return false;
	for (size_t i = 0; i < STREAM_COUNT; i++) {
		if (waits[i].revents)
			take_output(&child->streams[i]);
	}
	child->out = buf_str(&child->streams[OUT].text).data;
	child->err = buf_str(&child->streams[ERR].text).data;
	if (waits[STREAM_COUNT].revents)
		take_status(child);
	return true;
}

static int64_t deadline_of(const struct child *child)
{
	return child->how.seconds ? monotonic_ms() + ((int64_t)child->how.seconds * 1000) : test_deadline();
}

static void pump_before(struct child *child, int64_t deadline, const char *awaited)
{
	if (!ms_until(deadline) || !pump(child, ms_until(deadline)))
		cr_assert_fail("waited in vain for %s of %s", awaited, child_report(child));
}

static void pump_what_is_there(struct child *child)
{
	for (const int64_t deadline = deadline_of(child); pump(child, 0) && ms_until(deadline);)
		continue;
}

struct child *child_wait(struct child *child)
{
	for (const int64_t deadline = deadline_of(child); child->pid_fd >= 0;)
		pump_before(child, deadline, "the end");
	pump_what_is_there(child);
	return child;
}

struct child *child_finish(struct child *child)
{
	if (!child->how.terminal)
		close_fd(&child->input_fd);
	return child_wait(child);
}

void assert_status(const struct child *child, int status)
{
	cr_assert_eq(child->status, status, "status %d, not %d, from %s", child->status, status,
		     child_report(child));
}

void child_send(struct child *child, const char *format, ...)
{
	va_list args;

	va_start(args, format);

	const char *text = arena_vprintf(test_arena(), format, args);

	va_end(args);
	cr_assert_eq(write_all(child->input_fd, str_of(text)), 0, "cannot write to %s", child_report(child));
}

static const char *await_line(struct child *child, struct child_stream *stream, const char *part)
{
	const char *awaited = textf("a line with \"%s\"", part);

	for (const int64_t deadline = deadline_of(child);; pump_before(child, deadline, awaited)) {
		const char *text = buf_str(&stream->text).data;
		const char *found = strstr(text + stream->seen, part);
		const char *rest = found ? found + strlen(part) : NULL;
		const char *end = rest ? strchr(rest, '\n') : NULL;

		if (end) {
			stream->seen = (size_t)(end - text) + 1;
			return textf("%.*s", (int)(end - rest), rest);
		}
		if (stream->fd < 0) {
			pump_what_is_there(child);
			cr_assert_fail("output ended without %s from %s", awaited, child_report(child));
		}
	}
}

const char *child_await_line(struct child *child, const char *part)
{
	return await_line(child, &child->streams[OUT], part);
}

const char *child_await_error_line(struct child *child, const char *part)
{
	return await_line(child, &child->streams[ERR], part);
}

void child_skip_output(struct child *child)
{
	pump_what_is_there(child);
	for (size_t i = 0; i < STREAM_COUNT; i++)
		child->streams[i].seen = child->streams[i].text.len;
}

void child_await_output_closed(struct child *child)
{
	for (const int64_t deadline = deadline_of(child); child->streams[OUT].fd >= 0;)
		pump_before(child, deadline, "the end of the output");
}

void child_break_stderr(struct child *child)
{
	close_fd(&child->streams[ERR].fd);
}

void child_hang_up(struct child *child)
{
	close_fd(&child->input_fd);
	close_fd(&child->streams[OUT].fd);
}
