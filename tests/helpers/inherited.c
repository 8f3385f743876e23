/* Prints what a program gets from its caller besides arguments, in a form that two runs can be compared by.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	FDS_CHECKED = 1024,
};

static void print_signals(void)
{
	sigset_t blocked;

	sigprocmask(SIG_SETMASK, NULL, &blocked);
	for (int number = 1; number < NSIG; number++) {
		struct sigaction action;

		if (sigismember(&blocked, number) == 1)
			printf("blocked %d\n", number);
		if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
			printf("ignored %d\n", number);
	}
}

int main(void)
{
	for (int fd = 0; fd < FDS_CHECKED; fd++) {
		if (fcntl(fd, F_GETFD) >= 0)
			printf("fd %d flags %o\n", fd, fcntl(fd, F_GETFL));
	}
	print_signals();
	for (int resource = 0; resource < RLIMIT_NLIMITS; resource++) {
		struct rlimit limit;

		if (getrlimit(resource, &limit) == 0)
			printf("limit %d %lu %lu\n", resource, limit.rlim_cur, limit.rlim_max);
	}
	printf("umask %o\n", umask(0));
	for (char **entry = environ; *entry; entry++)
		printf("env %s\n", *entry);
	return 0;
}
