/*
 * Usage: span COMMAND...
 * Runs a command and prints the nanoseconds of CPU that its processes used. Elapsed time would be useless:
 * a counting guest's clock leaps whenever it waits.
 */
#include "clock.h"

#include <inttypes.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static uint64_t timeval_ns(struct timeval time)
{
	return (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_usec * 1000;
}

int main(int argc, char **argv)
{
	struct rusage usage;
	pid_t child;
	int status;

	if (argc < 2)
		errx(2, "usage: span COMMAND...");
	if (posix_spawn(&child, argv[1], NULL, NULL, argv + 1, environ) != 0)
		errx(1, "cannot start %s", argv[1]);
	if (wait4(child, &status, 0, &usage) < 0 || status != 0)
		errx(1, "%s failed", argv[1]);
	printf("%" PRIu64 "\n", timeval_ns(usage.ru_utime) + timeval_ns(usage.ru_stime));
	return 0;
}
