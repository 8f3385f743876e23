/* The verbs of `route` on programs and processes. */
#pragma once

#include "helpers/route_files.h"

#include <linux/sched.h>
#include <linux/userfaultfd.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <termios.h>

enum {
	MAX_PADDING = 120000,
	LOWERED_FILES = 77,
};

/* Only a spawned process fills it. The program is not relocated, so all copies have it at one address. */
static char spawned_memory[64];

static int status_of(pid_t child)
{
	int status;

	if (waitpid(child, &status, 0) != child)
		refuse("the end of a child");
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

/* exec PATH WORD... */
static long exec(const long *values)
{
	return or_errno(execv(TEXT(values[0]), (char *const *)values));
}

/* exec-at FD PATH FLAGS WORD...: the words start with argv[0]. With AT_EMPTY_PATH the path is left out. */
static long exec_at(const long *values)
{
	const char *path = values[2] & AT_EMPTY_PATH ? "" : TEXT(values[1]);

	return or_errno(syscall(SYS_execveat, values[0], path, values + 3, environ, values[2]));
}

/* padding LENGTH: gives a word of that length. */
static long padding(const long *values)
{
	static char word[MAX_PADDING + 1];

	return values[0] > MAX_PADDING ? -E2BIG : (long)memset(word, 'p', (size_t)values[0]);
}

struct rewrite {
	int faults;
	char *page;
	char word[64];
	const char *replacement;
};

static void *rewrite_on_fault(void *argument)
{
	struct rewrite *rewrite = argument;
	struct uffdio_zeropage fill = { .range = { .start = (uintptr_t)rewrite->page, .len = PAGE } };
	struct uffd_msg fault;

	if (read(rewrite->faults, &fault, sizeof(fault)) != sizeof(fault))
		refuse("the fault");
	snprintf(rewrite->word, sizeof(rewrite->word), "%s", rewrite->replacement);
	if (ioctl(rewrite->faults, UFFDIO_ZEROPAGE, &fill) < 0)
		refuse("the page");
	return NULL;
}

/*
 * exec-rewritten PATH WORD REPLACEMENT: another thread replaces the word as soon as the kernel has copied it.
 * The kernel copies the last argument first, and the one before it lies in a page that waits for that thread.
 */
static long exec_rewritten(const long *values)
{
	static struct rewrite rewrite;
	pthread_t thread;

	rewrite = (struct rewrite){ .faults = (int)syscall(SYS_userfaultfd, O_CLOEXEC),
				    .page = mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
				    .replacement = TEXT(values[2]) };
	snprintf(rewrite.word, sizeof(rewrite.word), "%s", TEXT(values[1]));

	struct uffdio_register watch = { .range = { .start = (uintptr_t)rewrite.page, .len = PAGE },
					 .mode = UFFDIO_REGISTER_MODE_MISSING };

	if (ioctl(rewrite.faults, UFFDIO_API, &(struct uffdio_api){ .api = UFFD_API }) < 0 ||
	    ioctl(rewrite.faults, UFFDIO_REGISTER, &watch) < 0)
		return -errno;
	if (pthread_create(&thread, NULL, rewrite_on_fault, &rewrite) != 0)
		return -EAGAIN;
	return exec((long[]){ values[0], (long)rewrite.page, (long)rewrite.word, 0 });
}

/*
 * spawn WORD: gives and prints the pid of a child that has the word in its memory, and leaves every signal
 * pending. It lives until its cgroup is killed.
 */
static long spawn(const long *values)
{
	sigset_t all, before;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &before);
	snprintf(spawned_memory, sizeof(spawned_memory), "%s", TEXT(values[0]));

	const pid_t child = fork();

	if (child == 0) {
		close_range(STDIN_FILENO, STDERR_FILENO, 0);
		for (;;)
			pause();
	}
	/* A later step would take minus the errno for a process group. */
	if (child < 0)
		refuse("a failed fork");
	memset(spawned_memory, 0, sizeof(spawned_memory));
	sigprocmask(SIG_SETMASK, &before, NULL);
	printf("@spawned %d\n", child);
	return child;
}

static long go_on_in(long child)
{
	if (child > 0)
		_exit(status_of((pid_t)child));
	return or_errno(child);
}

/* clone FLAGS: the child goes on, and the parent ends as the child does. */
static long clone_with(const long *values)
{
	return go_on_in(syscall(SYS_clone, values[0] | SIGCHLD, NULL, NULL, NULL, 0));
}

/* clone-into FLAGS [CGROUP-FD]: the same through clone3. */
static long clone_into(const long *values)
{
	struct clone_args how = { .flags = (__u64)values[0] | (values[1] ? CLONE_INTO_CGROUP : 0),
				  .exit_signal = SIGCHLD,
				  .cgroup = (__u64)values[1] };

	return go_on_in(syscall(SYS_clone3, &how, sizeof(how)));
}

/* namespace KIND: gives the number of its own. */
static long namespace_id(const long *values)
{
	char path[64];
	struct stat status;

	snprintf(path, sizeof(path), "/proc/self/ns/%s", TEXT(values[0]));
	return stat(path, &status) < 0 ? -errno : (long)status.st_ino;
}

/* differ A B */
static long differ(const long *values)
{
	printf(values[0] == values[1] ? "the same\n" : "another\n");
	return 0;
}

/* Prints `word` if a line of the process's status that holds `key` has a value other than 0. */
static long show_if_set(long pid, const char *key, const char *word)
{
	char path[64], line[256];

	snprintf(path, sizeof(path), "/proc/%ld/status", pid ? pid : getpid());

	FILE *status = fopen(path, "r");

	if (!status)
		return -errno;
	while (fgets(line, sizeof(line), status)) {
		const char *found = strstr(line, key);

		if (found && strtoull(found + strlen(key), NULL, 16))
			printf("%s\n", word);
	}
	fclose(status);
	return 0;
}

/* signals PID */
static long show_signals(const long *values)
{
	return show_if_set(values[0], "Pnd:", "pending");
}

/* tracer [PID] */
static long show_tracer(const long *values)
{
	return show_if_set(values[0], "TracerPid:", "traced");
}

/* peek-file PID: prints the word of a spawned process, through /proc. */
static long peek_file(const long *values)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%ld/mem", values[0]);

	AUTO(close_fd) int fd = open(path, O_RDONLY);
	char word[sizeof(spawned_memory)];

	if (fd < 0 || pread(fd, word, sizeof(word), (off_t)spawned_memory) < 0)
		return -errno;
	return printf("%s\n", word);
}

/* peek-call PID: the same through process_vm_readv. */
static long peek_call(const long *values)
{
	char word[sizeof(spawned_memory)];
	const struct iovec here = { word, sizeof(word) }, there = { spawned_memory, sizeof(word) };

	if (process_vm_readv((pid_t)values[0], &here, 1, &there, 1, 0) < 0)
		return -errno;
	return printf("%s\n", word);
}

/* sigio PID: has the kernel signal that process, as the owner of a pipe. The caller leaves it pending. */
static long raise_sigio(const long *values)
{
	int ends[2];
	sigset_t blocked;

	sigemptyset(&blocked);
	sigaddset(&blocked, SIGIO);
	sigprocmask(SIG_BLOCK, &blocked, NULL);
	if (pipe(ends) < 0 || fcntl(ends[0], F_SETOWN, (pid_t)values[0]) < 0 ||
	    fcntl(ends[0], F_SETFL, O_ASYNC) < 0)
		return -errno;
	return or_errno(write(ends[1], "x", 1));
}

/* limit PID: lowers its limit on open files to 77. */
static long lower_limit(const long *values)
{
	const struct rlimit limit = { LOWERED_FILES, LOWERED_FILES };

	return or_errno(prlimit((pid_t)values[0], RLIMIT_NOFILE, &limit, NULL));
}

/* mapping ADDRESS: prints "mapping" and the permissions of the one that starts there. */
static long show_mapping(const long *values)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[PATH_MAX];

	if (!maps)
		return -errno;
	while (fgets(line, sizeof(line), maps))
		if (strtoul(line, NULL, 16) == (unsigned long)values[0])
			printf("mapping%.4s\n", line + strcspn(line, " "));
	fclose(maps);
	return 0;
}

/* terminal: gives the descriptor of a new controlling terminal, whose reads return whatever is there. */
static long open_terminal(const long *values)
{
	const int master = posix_openpt(O_RDWR | O_NOCTTY);
	struct termios modes;

	(void)values;
	if (master < 0 || unlockpt(master) < 0 || setsid() < 0 || signal(SIGHUP, SIG_IGN) == SIG_ERR)
		return -errno;

	const int terminal = open(ptsname(master), O_RDWR);

	if (terminal < 0 || tcgetattr(terminal, &modes) < 0)
		return -errno;
	cfmakeraw(&modes);
	modes.c_cc[VMIN] = 0;
	return tcsetattr(terminal, TCSANOW, &modes) < 0 ? -errno : terminal;
}
