/*
 * The measured operations. tests/bench/measure lays out the files that they use.
 *
 *   workload time WORK...   prints each name with the nanoseconds that one operation takes
 *   workload hold COUNT     opens the file COUNT times, prints "ready" and waits for the end of its input
 *   workload fill CGROUP... makes each cgroup with a process that opens the file and stays until it is killed
 */
#include "base/macros.h"
#include "clock.h"

#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define ROOT "/tmp/bench"
#define OPENED ROOT "/workspace/project/src/module/sourcefile.txt"
_Static_assert(sizeof(OPENED) - 1 == 54, "figures are comparable only for a path of this length");
#define BESIDE(folder) ROOT "/workspace/project/src/" folder "/sourcefile.txt"
#define SHALLOW ROOT "/shallow.txt"
#define NINE_FOLDERS "/one/two/three/four/five/six/seven/eight/nine"
#define DEEP ROOT NINE_FOLDERS NINE_FOLDERS NINE_FOLDERS "/deep.txt"

struct work {
	const char *name;
	void (*once)(void);
	unsigned count;
};

/* The CPU clocks of picket's processes. */
struct agents {
	clockid_t clocks[16];
	size_t count;
};

static int zero_fd;

static void work_getppid(void)
{
	syscall(SYS_getppid);
}

static void work_read(void)
{
	char byte;

	if (read(zero_fd, &byte, 1) != 1)
		err(1, "/dev/zero");
}

static void open_and_close(const char *path, int flags)
{
	const int fd = open(path, flags, 0);

	if (fd < 0)
		err(1, "%s", path);
	close(fd);
}

static void work_open(void)
{
	open_and_close(OPENED, O_RDONLY);
}

/* A precedent keeps two folders. */
static void work_scattered(void)
{
	static const char *const paths[] = { OPENED, BESIDE("second"), BESIDE("others") };
	static size_t turn;

	open_and_close(paths[turn++ % ARRAY_SIZE(paths)], O_RDONLY);
}

/* The flag makes no file, but each open then replaces the other's precedent. */
static void work_unusual(void)
{
	static bool is_odd;

	is_odd = !is_odd;
	open_and_close(OPENED, is_odd ? O_RDONLY : O_RDONLY | O_CREAT);
}

static void work_shallow(void)
{
	open_and_close(SHALLOW, O_RDONLY);
}

static void work_deep(void)
{
	open_and_close(DEEP, O_RDONLY);
}

/* Connecting a datagram socket sends nothing. */
static void work_connect(void)
{
	const struct sockaddr_in peer = {
		.sin_family = AF_INET,
		.sin_port = htons(9),
		.sin_addr.s_addr = htonl(INADDR_LOOPBACK),
	};
	const int fd = socket(AF_INET, SOCK_DGRAM, 0);

	if (fd < 0 || connect(fd, (const struct sockaddr *)&peer, sizeof(peer)) < 0)
		err(1, "connect");
	close(fd);
}

static void run(char *const argv[])
{
	char *const no_environment[] = { NULL };
	int status;
	/* NOLINTNEXTLINE(*vfork,bugprone-unsafe-functions,cert-msc*): vfork is what is being measured. */
	const pid_t child = vfork();

	if (child == 0) {
		execve(argv[0], argv, no_environment);
		_exit(127);
	}
	if (child < 0 || waitpid(child, &status, 0) < 0 || status != 0)
		errx(1, "%s failed", argv[0]);
}

static void work_exec(void)
{
	run((char *[]){ ROOT "/true", "first", "second", NULL });
}

static void work_tree(void)
{
	run((char *[]){ ROOT "/busybox", "cp", "-r", ROOT "/linux", ROOT "/copy", NULL });
	run((char *[]){ ROOT "/busybox", "rm", "-r", ROOT "/copy", NULL });
}

static const struct work works[] = {
	{ "getppid", work_getppid, 500000 },
	{ "read", work_read, 50000 },
	{ "open", work_open, 10000 },
	{ "connect", work_connect, 20000 },
	{ "exec", work_exec, 200 },
	{ "tree", work_tree, 10 },
	{ "shallow", work_shallow, 10000 },
	{ "deep", work_deep, 10000 },
	{ "scattered", work_scattered, 10000 },
	{ "unusual", work_unusual, 10000 },
};

static const struct work *work_named(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(works); i++)
		if (strcmp(works[i].name, name) == 0)
			return &works[i];
	errx(2, "no work is called %s", name);
}

static bool is_pickets(const char *name_file)
{
	AUTO(close_fd) int fd = open(name_file, O_RDONLY | O_CLOEXEC);
	char name[sizeof("picket")] = { 0 };

	return fd >= 0 && read(fd, name, sizeof(name) - 1) > 0 && strcmp(name, "picket") == 0;
}

/* By name, since a sandbox may not see the program of a process outside. */
static struct agents agents_find(void)
{
	AUTO(globfree) glob_t names = { 0 };
	struct agents agents = { 0 };

	if (glob("/proc/[0-9]*/comm", 0, NULL, &names) != 0)
		errx(1, "cannot list processes");
	for (size_t i = 0; i < names.gl_pathc; i++) {
		const pid_t pid = (pid_t)strtol(names.gl_pathv[i] + strlen("/proc/"), NULL, 10);

		if (!is_pickets(names.gl_pathv[i]))
			continue;
		if (agents.count == ARRAY_SIZE(agents.clocks) ||
		    clock_getcpuclockid(pid, &agents.clocks[agents.count]) != 0)
			errx(1, "cannot follow process %d", pid);
		agents.count++;
	}
	return agents;
}

static uint64_t agents_used(const struct agents *agents)
{
	uint64_t total = 0;

	for (size_t i = 0; i < agents->count; i++)
		total += clock_ns(agents->clocks[i]);
	return total;
}

/* What the agents spend in the next second. An idle guest skips ahead, so the wait is free. */
static uint64_t agents_catch_up(const struct agents *agents)
{
	const uint64_t before = agents_used(agents);

	sleep(1);
	return agents_used(agents) - before;
}

static void repeat(const struct work *work, unsigned long count)
{
	while (count--)
		work->once();
}

static uint64_t cost_of(const struct work *work, const struct agents *agents)
{
	uint64_t start, spent;

	repeat(work, 1 + work->count / 100);
	agents_catch_up(agents);

	start = clock_ns(CLOCK_MONOTONIC);
	repeat(work, work->count);
	spent = clock_ns(CLOCK_MONOTONIC) - start;
	return (spent + agents_catch_up(agents) + work->count / 2) / work->count;
}

static void time_works(char **names)
{
	const struct agents agents = agents_find();

	zero_fd = open("/dev/zero", O_RDONLY | O_CLOEXEC);
	if (zero_fd < 0)
		err(1, "/dev/zero");
	for (; *names; names++)
		printf("%s %" PRIu64 "\n", *names, cost_of(work_named(*names), &agents));
}

static void hold(const char *count_text)
{
	char *end;
	const unsigned long count = strtoul(count_text, &end, 10);

	if (end == count_text || *end)
		errx(2, "%s is not a count", count_text);
	repeat(work_named("open"), count);
	if (puts("ready") == EOF || fflush(stdout) == EOF)
		err(1, "stdout");
	while (getchar() != EOF)
		;
}

static void inhabit(const char *cgroup)
{
	if (mkdir(cgroup, 0755) < 0 || chdir(cgroup) < 0)
		err(1, "%s", cgroup);

	const int procs = open("cgroup.procs", O_WRONLY | O_CLOEXEC);

	if (procs < 0 || write(procs, "0", 1) != 1)
		err(1, "cannot enter %s", cgroup);
	work_open();
	/* A stopped process in an orphaned group would get SIGHUP. */
	if (setsid() < 0 || raise(SIGSTOP))
		err(1, "cannot stop");
	_exit(1);
}

static void fill(char **cgroups)
{
	for (; *cgroups; cgroups++) {
		const pid_t child = fork();
		int status;

		if (child == 0)
			inhabit(*cgroups);
		if (child < 0 || waitpid(child, &status, WUNTRACED) < 0 || !WIFSTOPPED(status))
			errx(1, "no process stays in %s", *cgroups);
	}
}

int main(int argc, char **argv)
{
	if (argc > 2 && strcmp(argv[1], "time") == 0)
		time_works(argv + 2);
	else if (argc == 3 && strcmp(argv[1], "hold") == 0)
		hold(argv[2]);
	else if (argc > 2 && strcmp(argv[1], "fill") == 0)
		fill(argv + 2);
	else
		errx(2, "usage: workload time WORK... | workload hold COUNT | workload fill CGROUP...");
	return 0;
}
