/*
 * Usage: call NAME [ARGUMENT]... [, NAME [ARGUMENT]...]...
 * Makes exactly these system calls, and prints "@N=RESULT" for the Nth, with minus the errno for a failure.
 * A failure ends it with 1, unless the name has a leading '-'. The name 32:NUMBER goes through int 0x80,
 * and 64:NUMBER is the call of that number.
 *
 * Four names are no system calls:
 *	child		forks; the child goes on, and the parent ends as the child does
 *	sleeper		gives the pid of a child that does nothing and dies with its parent
 *	port FD		gives the socket's own port
 *	run PATH WORD...	execs, with all remaining words
 *
 * call_words.h gives the forms of an argument.
 */
#include "helpers/call_words.h"

#include <sys/wait.h>

static long go_on_in_child(void)
{
	const pid_t child = fork();
	int status;

	if (child > 0 && waitpid(child, &status, 0) == child)
		_exit(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
	return child == 0 ? 0 : -errno;
}

static long start_sleeper(void)
{
	const pid_t parent = getpid();
	const pid_t child = fork();

	if (child != 0)
		return or_errno(child);
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent)
		pause();
	_exit(EXIT_SUCCESS);
}

/* The port is in the same place in both families. */
static long port_of(int fd)
{
	struct sockaddr_in6 address = { 0 };

	if (getsockname(fd, (struct sockaddr *)&address, &(socklen_t){ sizeof(address) }) < 0)
		return -errno;
	return ntohs(address.sin6_port);
}

static long perform(const char *name, const long *values)
{
	long result = 0;

	if (make_call(name, values, &result))
		return result;
	if (strcmp(name, "child") == 0)
		return go_on_in_child();
	if (strcmp(name, "sleeper") == 0)
		return start_sleeper();
	if (strcmp(name, "port") == 0)
		return port_of((int)values[0]);
	refuse(name);
}

int main(int argc, char **argv)
{
	setvbuf(stdout, NULL, _IOLBF, 0);
	for (int at = 1; at < argc; at++) {
		const bool may_fail = argv[at][0] == '-';
		const char *name = argv[at++] + may_fail;
		struct arguments arguments = { 0 };

		if (calls_made == MAX_CALLS)
			refuse("so many calls");
		if (strcmp(name, "run") == 0 && at < argc) {
			execv(argv[at], argv + at);
			printf("run: %s\n", strerror(errno));
			return EXIT_FAILURE;
		}
		for (; at < argc && strcmp(argv[at], ",") != 0; at++)
			push_word(&arguments, argv[at]);

		const long result = perform(name, arguments.values);

		results[calls_made++] = result;
		printf("@%zu=%ld\n", calls_made, result);
		if (result < 0 && !may_fail) {
			printf("%s: %s\n", name, strerror((int)-result));
			return EXIT_FAILURE;
		}
	}
	return EXIT_SUCCESS;
}
