/*
 * Usage: act [VERB [ARGUMENT]...]...
 * Performs the acts in order. At the first failure it prints "VERB: error" and exits with 1. It is static, so
 * it opens nothing that it was not asked to.
 */
#include "base/macros.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <linux/openat2.h>
#include <mqueue.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum {
	OPEN_32 = 5,
	GETPID_32 = 20,
	DEEP_LEVELS = 20, /* of NAME_MAX bytes each: more than PATH_MAX */
};

static long number(const char *text)
{
	return strtol(text, NULL, 10);
}

static bool print_file(long fd)
{
	char text[256];
	const ssize_t got = fd < 0 ? -1 : read((int)fd, text, sizeof(text));

	return got >= 0 && printf("%.*s\n", (int)got, text) > 0;
}

static bool fill_file(long fd)
{
	return fd >= 0 && write((int)fd, "new", 3) == 3 && close((int)fd) == 0;
}

static bool do_open(char **args)
{
	return print_file(syscall(SYS_open, args[0], O_RDONLY));
}

static bool do_openat(char **args)
{
	return print_file(syscall(SYS_openat, AT_FDCWD, args[0], O_RDONLY));
}

static bool do_openat2(char **args)
{
	const struct open_how how = { .flags = O_RDONLY };

	return print_file(syscall(SYS_openat2, AT_FDCWD, args[0], &how, sizeof(how)));
}

static int call_32(long call, const void *first)
{
	__asm__ volatile("int $0x80"
			 : "+a"(call)
			 : "b"(first), "c"(0), "d"(0)
			 : "memory", "r8", "r9", "r10", "r11");
	return (int)call;
}

static bool do_has_32(char **args)
{
	(void)args;
	return call_32(GETPID_32, NULL) == getpid();
}

/* A static program's data lies in the low 4 GB, where a 32-bit call can point. */
static bool do_open_32(char **args)
{
	static char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s", args[0]);

	const int fd = call_32(OPEN_32, path);

	errno = -fd;
	return print_file(fd);
}

static bool do_open_in(char **args)
{
	const int folder = open(args[0], O_RDONLY | O_DIRECTORY);

	return folder >= 0 && print_file(openat(folder, args[1], O_RDONLY));
}

static bool reopen(const char *path, bool deleted)
{
	const int handle = open(path, O_PATH);
	char link[32];

	snprintf(link, sizeof(link), "/proc/self/fd/%d", handle);
	return handle >= 0 && (!deleted || unlink(path) == 0) && print_file(open(link, O_RDONLY));
}

static bool do_reopen(char **args)
{
	return reopen(args[0], false);
}

static bool do_reopen_deleted(char **args)
{
	return reopen(args[0], true);
}

static bool do_creat(char **args)
{
	return fill_file(syscall(SYS_creat, args[0], 0644));
}

static bool do_create(char **args)
{
	return fill_file(open(args[0], O_WRONLY | O_CREAT | O_EXCL, 0644));
}

static bool do_truncate(char **args)
{
	return fill_file(open(args[0], O_WRONLY | O_TRUNC));
}

static bool do_cd(char **args)
{
	return chdir(args[0]) == 0;
}

static bool do_descend(char **args)
{
	char name[NAME_MAX + 1] = { 0 };

	(void)args;
	memset(name, 'd', NAME_MAX);
	for (int level = 0; level < DEEP_LEVELS; level++)
		if ((mkdir(name, 0755) < 0 && errno != EEXIST) || chdir(name) < 0)
			return false;
	return true;
}

static bool do_chroot(char **args)
{
	return chroot(args[0]) == 0 && chdir("/") == 0;
}

static bool do_rename(char **args)
{
	return prctl(PR_SET_NAME, args[0]) == 0;
}

static bool do_become(char **args)
{
	return setgroups(0, NULL) == 0 && setgid((gid_t)number(args[1])) == 0 &&
	       setuid((uid_t)number(args[0])) == 0;
}

static bool do_join(char **args)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/cgroup.procs", args[0]);

	AUTO(close_fd) int fd = open(path, O_WRONLY);

	return fd >= 0 && write(fd, "0", 1) == 1;
}

/* Starts a session on a new terminal, and prints the terminal's device number. */
/* Calls in which the kernel opens a file of its own. */
static bool do_pathless(char **args)
{
	char name[32];

	(void)args;
	(void)snprintf(name, sizeof(name), "/picket-test-%d", getpid());
	return syscall(SYS_pidfd_open, getpid(), 0) >= 0 &&
	       (mq_open(name, O_CREAT | O_RDWR, 0600, NULL) >= 0 ? mq_unlink(name) == 0 : errno == ENOSYS);
}

static bool do_terminal(char **args)
{
	const int master = posix_openpt(O_RDWR | O_NOCTTY);
	struct stat status;

	(void)args;
	/* Its end hangs the terminal up. */
	if (signal(SIGHUP, SIG_IGN) == SIG_ERR || master < 0 || unlockpt(master) < 0 || setsid() < 0)
		return false;

	const int terminal = open(ptsname(master), O_RDWR);

	return terminal >= 0 && fstat(terminal, &status) == 0 &&
	       printf("tty=%lu\n", (unsigned long)status.st_rdev) > 0;
}

static bool do_tell(char **args)
{
	(void)args;
	return printf("pid=%d\nppid=%d\nsid=%d\npgid=%d\n", getpid(), getppid(), getsid(0), getpgrp()) > 0;
}

static bool do_say(char **args)
{
	return puts(args[0]) >= 0;
}

static bool do_pause(char **args)
{
	(void)args;
	return pause() == 0;
}

/* The child goes on with the acts, and the parent ends as the child does. */
static bool do_fork(char **args)
{
	const pid_t child = fork();
	int status;

	(void)args;
	if (child > 0 && waitpid(child, &status, 0) == child)
		_exit(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
	return child == 0;
}

/* The child goes on with the acts once its parent has gone. */
static bool do_orphan(char **args)
{
	const pid_t parent = getpid();
	const pid_t child = fork();

	(void)args;
	if (child > 0)
		_exit(EXIT_SUCCESS);
	while (child == 0 && getppid() == parent)
		sched_yield();
	return child == 0;
}

static bool do_exec(char **args)
{
	return execv(args[0], args) == 0;
}

static void *exec_in_thread(void *args)
{
	do_exec(args);
	return (void *)(intptr_t)errno;
}

static bool do_thread_exec(char **args)
{
	pthread_t thread;
	void *error;

	errno = pthread_create(&thread, NULL, exec_in_thread, (void *)args);
	if (!errno && pthread_join(thread, &error) == 0)
		errno = (int)(intptr_t)error;
	return false;
}

static bool do_memfd_exec(char **args)
{
	const int program = open(args[0], O_RDONLY);
	const int copy = memfd_create("copy", MFD_CLOEXEC);

	return program >= 0 && copy >= 0 && sendfile(copy, program, NULL, INT_MAX) > 0 &&
	       fexecve(copy, args, environ) == 0;
}

/* Sends one byte to HOST PORT. */
static bool reach(char **args, int type, bool fast_open)
{
	const uint16_t port = htons((uint16_t)number(args[1]));
	struct sockaddr_in ipv4 = { .sin_family = AF_INET, .sin_port = port };
	struct sockaddr_in6 ipv6 = { .sin6_family = AF_INET6, .sin6_port = port };
	const bool is_ipv4 = inet_pton(AF_INET, args[0], &ipv4.sin_addr) == 1;
	const struct sockaddr *peer = is_ipv4 ? (struct sockaddr *)&ipv4 : (struct sockaddr *)&ipv6;
	const socklen_t size = is_ipv4 ? sizeof(ipv4) : sizeof(ipv6);

	errno = EINVAL;
	if (!is_ipv4 && inet_pton(AF_INET6, args[0], &ipv6.sin6_addr) != 1)
		return false;

	AUTO(close_fd) int fd = socket(peer->sa_family, type, 0);

	if (fd < 0)
		return false;
	if (fast_open)
		return sendto(fd, "x", 1, MSG_FASTOPEN, peer, size) == 1;
	return connect(fd, peer, size) == 0 && send(fd, "x", 1, 0) == 1;
}

static bool do_tcp(char **args)
{
	return reach(args, SOCK_STREAM, false);
}

static bool do_udp(char **args)
{
	return reach(args, SOCK_DGRAM, false);
}

static bool do_fast_open(char **args)
{
	return reach(args, SOCK_STREAM, true);
}

/* The three that exec take all remaining words. */
static const struct verb {
	const char *name;
	int arguments;
	bool (*perform)(char **args);
} verbs[] = {
	{ "open", 1, do_open },
	{ "openat", 1, do_openat },
	{ "openat2", 1, do_openat2 },
	{ "has-32", 0, do_has_32 },
	{ "open-32", 1, do_open_32 },
	{ "open-in", 2, do_open_in },
	{ "reopen", 1, do_reopen },
	{ "reopen-deleted", 1, do_reopen_deleted },
	{ "creat", 1, do_creat },
	{ "create", 1, do_create },
	{ "truncate", 1, do_truncate },
	{ "cd", 1, do_cd },
	{ "descend", 0, do_descend },
	{ "chroot", 1, do_chroot },
	{ "rename", 1, do_rename },
	{ "become", 2, do_become },
	{ "join", 1, do_join },
	{ "pathless", 0, do_pathless },
	{ "terminal", 0, do_terminal },
	{ "tell", 0, do_tell },
	{ "say", 1, do_say },
	{ "pause", 0, do_pause },
	{ "fork", 0, do_fork },
	{ "orphan", 0, do_orphan },
	{ "exec", 1, do_exec },
	{ "thread-exec", 1, do_thread_exec },
	{ "memfd-exec", 1, do_memfd_exec },
	{ "tcp", 2, do_tcp },
	{ "udp", 2, do_udp },
	{ "fast-open", 2, do_fast_open },
};

static const struct verb *find_verb(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(verbs); i++)
		if (strcmp(verbs[i].name, name) == 0)
			return &verbs[i];
	return NULL;
}

int main(int argc, char **argv)
{
	setvbuf(stdout, NULL, _IOLBF, 0);
	for (int at = 1; at < argc;) {
		const struct verb *verb = find_verb(argv[at]);

		if (!verb || at + verb->arguments >= argc) {
			printf("cannot understand %s\n", argv[at]);
			return 2;
		}
		if (!verb->perform(argv + at + 1)) {
			printf("%s: %s\n", verb->name, strerror(errno));
			return EXIT_FAILURE;
		}
		at += 1 + verb->arguments;
	}
	return EXIT_SUCCESS;
}
