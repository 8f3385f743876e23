#include "sandbox/inherit.h"

#include "sandbox/folder.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

/* -1 at the end. */
static int next_fd(DIR *list)
{
	for (const char *name; (name = folder_next(list, DT_LNK));) {
		const int fd = (int)strtol(name, NULL, 10);

		if (fd != dirfd(list))
			return fd;
	}
	return -1;
}

static DIR *list_fds(void)
{
	return folder_list(AT_FDCWD, "/proc/self/fd");
}

/* Fills the number with something harmless that an exec closes. */
static void plug(int fd)
{
	int filler = open("/dev/null", O_RDWR | O_CLOEXEC);

	if (filler < 0)
		filler = open("/", O_PATH | O_CLOEXEC);
	if (filler >= 0 && filler != fd) {
		dup3(filler, fd, O_CLOEXEC);
		close(filler);
	}
}

static bool is_pipe(int fd)
{
	struct stat status;

	return fstat(fd, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
}

static void take_signals(struct inheritance *inheritance)
{
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &inheritance->blocked);
	sigemptyset(&inheritance->ignored);
	for (int number = 1; number < NSIG; number++) {
		struct sigaction action;

		if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
			sigaddset(&inheritance->ignored, number);
	}
	/* While this is ignored, the kernel discards the status of children. */
	(void)signal(SIGCHLD, SIG_DFL);
}

void inheritance_take(struct inheritance *inheritance)
{
	*inheritance =
		(struct inheritance){ .in_pipeline = is_pipe(STDOUT_FILENO) || is_pipe(STDERR_FILENO) };
	take_signals(inheritance);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
		if (fcntl(fd, F_GETFD) < 0)
			plug(fd);
	}

	AUTO(folder_close) DIR *list = list_fds();

	for (int fd; (fd = next_fd(list)) >= 0;) {
		if (fcntl(fd, F_GETFD) == 0)
			VEC_PUSH(&inheritance->arena, &inheritance->fds, fd);
	}
}

static void seal_each(void)
{
	AUTO(folder_close) DIR *list = list_fds();

	for (int fd; (fd = next_fd(list)) >= 0;)
		fcntl(fd, F_SETFD, FD_CLOEXEC);
}

void inheritance_seal(const struct inheritance *inheritance)
{
	/* An enclosing seccomp filter may refuse it. */
	if (close_range(0, UINT_MAX, CLOSE_RANGE_CLOEXEC) < 0)
		seal_each();
	for (size_t i = 0; i < inheritance->fds.count; i++)
		fcntl(inheritance->fds.items[i], F_SETFD, 0);
}

void inheritance_restore_signals(const struct inheritance *inheritance)
{
	for (int number = 1; number < NSIG; number++) {
		const __sighandler_t wanted = sigismember(&inheritance->ignored, number) ? SIG_IGN : SIG_DFL;
		struct sigaction action;

		/* Setting a disposition can discard a pending signal, even when it changes nothing. */
		if (sigaction(number, NULL, &action) == 0 && action.sa_handler != wanted)
			(void)signal(number, wanted);
	}
	sigprocmask(SIG_SETMASK, &inheritance->blocked, NULL);
}

void inheritance_release(struct inheritance *inheritance)
{
	VEC_EACH(fd, &inheritance->fds) {
		if (*fd > STDERR_FILENO)
			close(*fd);
		else if (*fd != STDERR_FILENO)
			plug(*fd);
	}
	arena_free(&inheritance->arena);
	memset(&inheritance->fds, 0, sizeof(inheritance->fds));
}

void keep_only_fd(int kept)
{
	AUTO(folder_close) DIR *list = list_fds();

	for (int fd; (fd = next_fd(list)) >= 0;) {
		if (fd > STDERR_FILENO && fd != kept)
			close(fd);
	}
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		plug(fd);
}
