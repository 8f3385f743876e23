/*
 * A command that a test steers. It prints "ready PID", then "signal NUMBER VALUE" for each signal that it
 * catches, and obeys lines on stdin:
 *
 *	say TEXT    prints "said TEXT"
 *	read PATH   reads the file in a child; prints "read allowed", "read denied" or "read failed"
 *	loop PATH   leaves a child behind that does so for ever
 *	close FD
 *	exit STATUS
 */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum outcome {
	ALLOWED,
	DENIED,
	FAILED,
};

enum {
	LOOP_PAUSE_MS = 2,
};

static void on_signal(int number, siginfo_t *info, void *context)
{
	const int saved = errno;
	const int value = info->si_code == SI_QUEUE ? info->si_value.sival_int : 0;
	char line[] = "signal 00 00\n";

	(void)context;
	line[7] = (char)('0' + (number / 10));
	line[8] = (char)('0' + (number % 10));
	line[10] = (char)('0' + (value / 10 % 10));
	line[11] = (char)('0' + (value % 10));
	if (write(STDOUT_FILENO, line, sizeof(line) - 1) < 0)
		_exit(EXIT_FAILURE);
	errno = saved;
}

static void catch_signals(void)
{
	const int caught[] = { SIGHUP, SIGINT, SIGUSR1, SIGUSR2, SIGPIPE, SIGWINCH, SIGRTMIN, SIGRTMAX };
	struct sigaction action = { .sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART };

	sigfillset(&action.sa_mask);
	for (size_t i = 0; i < sizeof(caught) / sizeof(caught[0]); i++)
		sigaction(caught[i], &action, NULL);
}

static enum outcome try_read(const char *path)
{
	const pid_t pid = fork();
	int status;

	if (pid == 0) {
		const int fd = open(path, O_RDONLY | O_CLOEXEC);
		char byte;

		if (fd < 0)
			_exit(errno == EPERM ? DENIED : FAILED);
		_exit(read(fd, &byte, 1) == 1 ? ALLOWED : FAILED);
	}
	if (pid < 0 || waitpid(pid, &status, 0) != pid)
		return FAILED;
	if (WIFSIGNALED(status))
		return WTERMSIG(status) == SIGKILL ? DENIED : FAILED;
	return (enum outcome)WEXITSTATUS(status);
}

static void report_read(const char *path)
{
	static const char *const names[] = {
		[ALLOWED] = "allowed", [DENIED] = "denied", [FAILED] = "failed"
	};

	dprintf(STDOUT_FILENO, "read %s\n", names[try_read(path)]);
}

static void leave_loop_behind(const char *path)
{
	if (fork() != 0)
		return;
	setsid();
	for (;;) {
		report_read(path);
		poll(NULL, 0, LOOP_PAUSE_MS);
	}
}

static void obey(const char *verb, const char *argument)
{
	if (strcmp(verb, "say") == 0)
		dprintf(STDOUT_FILENO, "said %s\n", argument);
	else if (strcmp(verb, "read") == 0)
		report_read(argument);
	else if (strcmp(verb, "loop") == 0)
		leave_loop_behind(argument);
	else if (strcmp(verb, "close") == 0)
		close((int)strtol(argument, NULL, 10));
	else if (strcmp(verb, "exit") == 0)
		exit((int)strtol(argument, NULL, 10));
	else
		dprintf(STDOUT_FILENO, "unknown %s\n", verb);
}

int main(void)
{
	char line[8192];

	catch_signals();
	dprintf(STDOUT_FILENO, "ready %d\n", getpid());
	while (fgets(line, sizeof(line), stdin)) {
		char *rest = line;

		line[strcspn(line, "\n")] = '\0';

		const char *verb = strsep(&rest, " ");

		obey(verb, rest ? rest : "");
	}
	return EXIT_SUCCESS;
}
