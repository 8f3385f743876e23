#include "sandbox/relay.h"

#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

static void bear_witness(int socket)
{
	struct request request;
	int fd;

	/* A stopped witness would never see its socket close. */
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	while (companion_receive(socket, &request, &fd))
		companion_answer(socket, companion_take_signal(&request));
}

int relay_start_witness(struct relay *relay)
{
	return companion_start(&relay->witness, "picket-witness", bear_witness);
}

static bool is_from_terminal(const struct signalfd_siginfo *info)
{
	switch (info->ssi_signo) {
	case SIGINT:
	case SIGQUIT:
	case SIGTSTP:
	case SIGTTIN:
	case SIGTTOU:
	case SIGWINCH:
		return info->ssi_code == SI_KERNEL;
	default: /* The SIGHUP of a hangup goes to the session leader alone. */
		return false;
	}
}

/* Also takes the companions' copies, which would otherwise be mistaken for those of a later signal. */
static bool went_to_group(const struct relay *relay, const struct signalfd_siginfo *info)
{
	const struct request request = {
		.kind = REQUEST_TAKE_SIGNAL,
		.signal = (int)info->ssi_signo,
		.pid = (pid_t)info->ssi_pid,
	};
	const bool witnessed = companion_ask(&relay->witness, &request, -1) > 0;
	/* pkill and its like reach the witness by name. They also reach the guardian, which is in no group of
	 * ours. */
	const bool by_name = companion_ask(relay->guardian, &request, -1) > 0;

	return (witnessed && !by_name) || is_from_terminal(info);
}

static bool is_child_report(const struct signalfd_siginfo *info)
{
	return info->ssi_signo == SIGCHLD && info->ssi_code > 0;
}

/* SIGPIPE and SIGXFSZ from picket's own writes name picket as their sender. */
static bool concerns_only_picket(const struct relay *relay, const struct signalfd_siginfo *info)
{
	const pid_t sender = (pid_t)info->ssi_pid;

	if (info->ssi_code == SI_KERNEL)
		return info->ssi_signo == SIGXCPU;
	return info->ssi_code == SI_USER && sender && (sender == getpid() || sender == relay->guardian->pid);
}

static void pass_on(pid_t command, const struct signalfd_siginfo *info)
{
	union sigval value = { 0 };

	_Static_assert(sizeof(value) <= sizeof(info->ssi_ptr), "a queued value must fit");
	memcpy(&value, &info->ssi_ptr, sizeof(value));
	if (info->ssi_code == SI_QUEUE)
		sigqueue(command, (int)info->ssi_signo, value);
	else
		kill(command, (int)info->ssi_signo);
}

void relay_signal(const struct relay *relay, const struct signalfd_siginfo *info)
{
	if (is_child_report(info))
		return;

	const bool to_group = went_to_group(relay, info);
	const pid_t group = getpgid(relay->command);

	if (concerns_only_picket(relay, info) || (to_group && group == getpgrp()))
		return;
	/* A command that made a group of its own would, without picket, have been leading the caller's job.
	 */
	if (to_group && group == relay->command)
		killpg(group, (int)info->ssi_signo);
	else
		pass_on(relay->command, info);
}

void relay_early_signal(const struct relay *relay, const struct signalfd_siginfo *info)
{
	if (is_child_report(info))
		return;
	went_to_group(relay, info);
	if (!concerns_only_picket(relay, info))
		pass_on(relay->command, info);
}
