/*
 * Passes picket's signals on to the command.
 *
 * The command shares picket's process group, so that the caller's job control covers both. A signal to that
 * group must not be passed on as well, yet it looks just like one to picket alone. The witness tells them
 * apart: it is an idle member of the group, and picket asks whether it got the signal too. The kernel signals
 * the youngest member first, so the witness has its copy before picket can ask.
 */
#pragma once

#include "sandbox/companion.h"

#include <sys/signalfd.h>

struct relay {
	struct companion witness;
	const struct companion *guardian;
	pid_t command;
};

int relay_start_witness(struct relay *relay);
/* Sends it to the command, unless the command has it already or it was never meant for the command. */
void relay_signal(const struct relay *relay, const struct signalfd_siginfo *info);
/* For one that may be older than the command, whose signals must all be blocked still. */
void relay_early_signal(const struct relay *relay, const struct signalfd_siginfo *info);
