#include "sandbox/job.h"

#include "base/macros.h"
#include "sandbox/guardian.h"

#include <fcntl.h>
#include <signal.h>

/* SIGTTOU is blocked, so this also works from the background. */
static bool move_terminal(pid_t from_group, pid_t to_group)
{
	AUTO(close_fd) int terminal = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);

	return terminal >= 0 && tcgetpgrp(terminal) == from_group && tcsetpgrp(terminal, to_group) == 0;
}

bool job_lend_terminal(pid_t command)
{
	if (getpgrp() != getpid() || getpgid(command) != command || !move_terminal(getpgrp(), command))
		return false;
	killpg(command, SIGCONT);
	return true;
}

void job_reclaim_terminal(pid_t command)
{
	move_terminal(command, getpgrp());
}

static bool is_being_continued(void)
{
	sigset_t pending;

	return sigpending(&pending) == 0 && sigismember(&pending, SIGCONT);
}

static void stop_self(int stop_signal)
{
	sigset_t only;

	sigemptyset(&only);
	sigaddset(&only, stop_signal);
	if (stop_signal != SIGSTOP)
		(void)signal(stop_signal, SIG_DFL);
	kill(getpid(), stop_signal);
	sigprocmask(SIG_UNBLOCK, &only, NULL);
	sigprocmask(SIG_BLOCK, &only, NULL);
}

void job_follow_stop(pid_t command, int stop_signal, const struct companion *guardian)
{
	if ((stop_signal == SIGTTIN || stop_signal == SIGTTOU) && job_lend_terminal(command))
		return;
	guardian_wake_with(guardian, command);
	/* A stop signal discards a pending SIGCONT, which the command is still owed. */
	if (!is_being_continued())
		stop_self(stop_signal);
	guardian_wake_with(guardian, 0);
	/* The kernel ignores Ctrl-Z in a job that no shell can resume, but a group of the command's is not
	 * spared. */
	if (stop_signal == SIGTSTP && !is_being_continued() && getpgid(command) == command)
		killpg(command, SIGCONT);
}
