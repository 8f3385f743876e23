/*
 * Takes a bounded amount of something, and says what it got.
 *
 *	glutton processes COUNT [SECONDS]
 *	glutton megabytes COUNT [SECONDS]
 *
 * It keeps it for that many seconds.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

enum {
	MEGABYTE = 1 << 20,
};

static long take_processes(long wanted)
{
	const pid_t parent = getpid();
	long got = 0;

	for (pid_t pid; got < wanted && (pid = fork()) >= 0; got++) {
		if (pid)
			continue;
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		if (getppid() == parent)
			pause();
		_exit(EXIT_SUCCESS);
	}
	return got;
}

static long take_megabytes(long wanted)
{
	long got = 0;

	for (; got < wanted; got++) {
		char *block =
			mmap(NULL, MEGABYTE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		if (block == MAP_FAILED)
			break;
		memset(block, 1, MEGABYTE);
	}
	return got;
}

int main(int argc, char **argv)
{
	if (argc < 3)
		return EXIT_FAILURE;

	const long wanted = strtol(argv[2], NULL, 10);
	const long got = strcmp(argv[1], "processes") == 0 ? take_processes(wanted) : take_megabytes(wanted);

	dprintf(STDOUT_FILENO, "got %ld %s\n", got, argv[1]);
	if (argc > 3)
		sleep((unsigned int)strtoul(argv[3], NULL, 10));
	return got == wanted ? EXIT_SUCCESS : EXIT_FAILURE;
}
