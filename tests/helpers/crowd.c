/*
 * Usage: crowd TRIES DENIED ALLOWED
 * Many processes try to read DENIED, each try in a child that may be killed for it, while their threads keep
 * opening ALLOWED. All share two CPUs, so that hooks are preempted. Prints what came of it.
 */
#include "base/macros.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>

enum {
	CPUS = 2,
	WORKERS = 6,
	THREADS = 2,
	OPENS_A_BURST = 50,
	PAUSE_NS = 50000,
};

static struct tally {
	atomic_long begun, stopped, leaked, allowed, wrongly_refused;
} *tally;

static long tries;
static const char *denied, *allowed;

static void open_allowed(void)
{
	AUTO(close_fd) int fd = open(allowed, O_RDONLY);

	atomic_fetch_add(fd < 0 ? &tally->wrongly_refused : &tally->allowed, 1);
}

/* A thread that wakes preempts another, wherever that one is. */
static void *keep_opening(void *unused)
{
	do {
		for (int i = 0; i < OPENS_A_BURST; i++)
			open_allowed();
		nanosleep(&(struct timespec){ .tv_nsec = PAUSE_NS }, NULL);
	} while (tally->begun < tries);
	return unused;
}

static void try_denied(void)
{
	const pid_t child = fork();
	int status;

	if (child == 0) {
		const int fd = open(denied, O_RDONLY);

		if (fd >= 0)
			tally->leaked++;
		_exit(fd < 0 && errno == EPERM ? EXIT_SUCCESS : EXIT_FAILURE);
	}
	if (child > 0 && waitpid(child, &status, 0) == child &&
	    (status == 0 || (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL)))
		tally->stopped++;
}

static _Noreturn void work(void)
{
	pthread_t threads[THREADS];

	for (size_t i = 0; i < THREADS; i++)
		if (pthread_create(&threads[i], NULL, keep_opening, NULL))
			_exit(EXIT_FAILURE);
	while (tally->begun++ < tries)
		try_denied();
	for (size_t i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	_exit(EXIT_SUCCESS);
}

static bool keep_to_few_cpus(void)
{
	cpu_set_t cpus;

	if (sched_getaffinity(0, sizeof(cpus), &cpus) < 0)
		return false;
	for (int cpu = CPU_SETSIZE - 1; CPU_COUNT(&cpus) > CPUS; cpu--)
		CPU_CLR(cpu, &cpus);
	return sched_setaffinity(0, sizeof(cpus), &cpus) == 0;
}

int main(int argc, char **argv)
{
	int finished = 0;

	tally = mmap(NULL, sizeof(*tally), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (argc != 4 || tally == MAP_FAILED || !keep_to_few_cpus())
		return 2;
	tries = strtol(argv[1], NULL, 10);
	denied = argv[2];
	allowed = argv[3];
	for (int i = 0; i < WORKERS; i++)
		if (fork() == 0)
			work();
	for (int status; wait(&status) > 0;)
		finished += status == 0;
	printf("stopped=%ld leaked=%ld wrongly_refused=%ld allowed=%ld\n", tally->stopped, tally->leaked,
	       tally->wrongly_refused, tally->allowed);
	return finished == WORKERS ? EXIT_SUCCESS : EXIT_FAILURE;
}
