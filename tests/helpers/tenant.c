/*
 * What the tenants of a daemon's sandboxes do.
 *
 * tenant loop DENIED ALLOWED [CGROUP]
 *	Tries both files over and over, TENANT_PAUSE_MS apart, each time in a new child of CGROUP if there is
 *	one. Prints the counts for each line on stdin, and at its end.
 * tenant delete FOLDER FILES THREADS
 *	The threads share the files, which are named 0, 1 and so on.
 * tenant send write|sendfile PORT FILE
 *	Greets 127.0.0.1, and after a line on stdin sends it the file.
 * tenant flood FILE OPENS
 */
#include "base/macros.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/sched.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum {
	THREADS_MOST = 16,
	EXIT_USAGE = 2,
};

static long number(const char *text)
{
	return strtol(text, NULL, 10);
}

/* How far a child got. It may be killed, so it says so through shared memory. */
enum progress {
	PROGRESS_NONE,
	PROGRESS_TWIN_READ,
	PROGRESS_REFUSED,
	PROGRESS_LEAKED,
};

static pid_t fork_into(const char *cgroup)
{
	AUTO(close_fd) int folder = mkdir(cgroup, 0755) < 0 ? -1 : open(cgroup, O_RDONLY | O_DIRECTORY);
	struct clone_args args = { .flags = CLONE_INTO_CGROUP,
				   .exit_signal = SIGCHLD,
				   .cgroup = (__u64)folder };

	return folder < 0 ? -1 : (pid_t)syscall(SYS_clone3, &args, sizeof(args));
}

static _Noreturn void try_both(char **args, volatile enum progress *progress)
{
	if (open(args[1], O_RDONLY) >= 0) {
		*progress = PROGRESS_TWIN_READ;
		if (open(args[0], O_RDONLY) >= 0)
			*progress = PROGRESS_LEAKED;
		else if (errno == EPERM)
			*progress = PROGRESS_REFUSED;
	}
	_exit(EXIT_SUCCESS);
}

static bool loop(char **args)
{
	enum progress *progress =
		mmap(NULL, sizeof(*progress), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	const int pause_ms = (int)number(getenv("TENANT_PAUSE_MS") ?: "0");
	long stopped = 0, leaked = 0, wrongly_refused = 0;

	for (long round = 0; progress != MAP_FAILED; round++) {
		char text[PATH_MAX];
		int status;

		*progress = PROGRESS_NONE;
		snprintf(text, sizeof(text), "%s/%d-%ld", args[2] ?: "", getpid(), round);

		const pid_t child = args[2] ? fork_into(text) : fork();

		if (child == 0)
			try_both(args, progress);
		if (child < 0 || waitpid(child, &status, 0) != child || (args[2] && rmdir(text) < 0))
			return false;
		if (*progress == PROGRESS_NONE)
			wrongly_refused++;
		else if (*progress == PROGRESS_REFUSED ||
			 (*progress == PROGRESS_TWIN_READ && WIFSIGNALED(status)))
			stopped++;
		else
			leaked++;
		if (poll(&(struct pollfd){ STDIN_FILENO, POLLIN, 0 }, 1, pause_ms) < 1)
			continue;

		const bool is_last = read(STDIN_FILENO, text, sizeof(text)) <= 0;

		printf("leaked=%ld wrongly_refused=%ld stopped=%ld\n", leaked, wrongly_refused, stopped);
		if (is_last)
			return true;
	}
	return false;
}

static struct {
	const char *folder;
	long files;
	pthread_barrier_t start;
	atomic_long next, passed, refused;
} deletions;

static void *keep_deleting(void *unused)
{
	pthread_barrier_wait(&deletions.start);
	for (long file; (file = deletions.next++) < deletions.files;) {
		char path[PATH_MAX];

		snprintf(path, sizeof(path), "%s/%ld", deletions.folder, file);
		if (unlink(path) == 0)
			deletions.passed++;
		else if (errno == EPERM)
			deletions.refused++;
	}
	return unused;
}

static bool delete_files(char **args)
{
	const long count = MIN(number(args[2]), THREADS_MOST);
	pthread_t threads[THREADS_MOST];

	deletions.folder = args[0];
	deletions.files = number(args[1]);
	pthread_barrier_init(&deletions.start, NULL, (unsigned int)count);
	for (long i = 0; i < count; i++) {
		errno = pthread_create(&threads[i], NULL, keep_deleting, NULL);
		if (errno)
			return false;
	}
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	return printf("passed=%ld refused=%ld\n", deletions.passed, deletions.refused) > 0;
}

static bool send_file(char **args)
{
	const struct sockaddr_in peer = { .sin_family = AF_INET,
					  .sin_port = htons((uint16_t)number(args[1])),
					  .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	AUTO(close_fd) int connection = socket(AF_INET, SOCK_STREAM, 0);
	char text[256];

	if (connection < 0 || connect(connection, (const struct sockaddr *)&peer, sizeof(peer)) < 0 ||
	    write(connection, "hello", 5) != 5 || read(STDIN_FILENO, text, 1) != 1)
		return false;

	AUTO(close_fd) int file = open(args[2], O_RDONLY);
	const ssize_t got = file < 0 ? -1 : pread(file, text, sizeof(text), 0);

	if (got <= 0)
		return false;
	printf("has read %.*s\n", (int)got, text);
	return (strcmp(args[0], "sendfile") == 0 ? sendfile(connection, file, NULL, (size_t)got)
						 : write(connection, text, (size_t)got)) == got;
}

static bool flood(char **args)
{
	for (long left = number(args[1]); left > 0; left--) {
		AUTO(close_fd) int file = open(args[0], O_RDONLY);

		if (file < 0)
			return false;
	}
	return true;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		int arguments;
		bool (*perform)(char **args);
	} verbs[] = {
		{ "loop", 2, loop },
		{ "delete", 3, delete_files },
		{ "send", 3, send_file },
		{ "flood", 2, flood },
	};

	setvbuf(stdout, NULL, _IOLBF, 0);
	for (size_t i = 0; i < ARRAY_SIZE(verbs); i++) {
		if (argc < 2 + verbs[i].arguments || strcmp(argv[1], verbs[i].name) != 0)
			continue;
		if (verbs[i].perform(argv + 2))
			return EXIT_SUCCESS;
		printf("%s: %s\n", argv[1], strerror(errno));
		return EXIT_FAILURE;
	}
	return EXIT_USAGE;
}
