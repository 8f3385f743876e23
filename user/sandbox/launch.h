/* Runs a command in a cgroup as if picket were not there, and makes sure that it never outlives its guard. */
#pragma once

#include "sandbox/cgroup.h"
#include "sandbox/fence.h"
#include "sandbox/ledger.h"
#include "sandbox/limits.h"
#include "sandbox/seccomp_filters.h"

#include <stdbool.h>
#include <stddef.h>

enum {
	EXIT_OWN_FAILURE = 125,
};

/* For a launcher without privilege, whose supervisor has the cgroup. Each gets the launch's `context`. */
struct launch_delegate {
	int (*park)(void *context);	/* in the child, behind its fence. 0 or a negative errno, logged */
	int (*await_go)(void *context); /* until the child is in the sandbox. Likewise */
	bool (*is_abandoned)(void *context);
	void (*await_empty)(void *context);
};

struct launch {
	const struct launch_delegate
		*delegate; /* or NULL. With one there is no cgroup, ledger, link or map */
	char *const *argv;
	struct cgroup *cgroup; /* destroyed by launch_run, whatever happens */
	struct ledger *ledger; /* settled by it too; may be LEDGER_NONE */
	struct limits *limits;
	/* The BPF links that guard the cgroup. They stay attached until it is empty, even if picket is
	 * killed. */
	int *links; /* closed once it is */
	size_t link_count;
	int process_map;	   /* see strays.h */
	const struct fence *fence; /* to raise around the command, or NULL */
	const struct privileges *privileges;
	bool has_private_terminals;
	const struct call_filters *filters; /* or NULL */
	/* `on_events` is called when `events_fd` is readable, about once a second, and once more at the end.
	 */
	int events_fd;
	void (*on_events)(void *context);
	void (*on_tick)(void *context);	 /* in its place while `events_fd` is not readable; or NULL */
	void (*on_start)(void *context); /* once the command's process runs; or NULL */
	void *context;
};

/*
 * First thing in `run`: notes the signal state and descriptors that the command must inherit, and forks two
 * small children, so other code must wait for its own by pid. From here on every signal is blocked; those
 * that arrive take effect just before the command would start.
 */
void launch_prepare(void);
/*
 * Lets Ctrl-C, Ctrl-Z, SIGTERM and their like act on picket at once, or blocks them again. For steps that may
 * wait for ever, such as reading a FIFO, and only while there is no cgroup that would be left behind.
 */
void launch_interruptible(bool interruptible);
/* Opens the run's ledger unless it is open, and gives it to the guardian. 0 or a negative errno, logged. */
int launch_open_ledger(const struct cgroup *cgroup, struct ledger *ledger);
/*
 * The command's wait status; or a negative errno, already logged, when it never started. Once it has started,
 * picket's stdin and stdout lead nowhere, and other inherited descriptors but stderr are closed. A limit that
 * ends the sandbox shows as an end by SIGKILL.
 */
int launch_run(const struct launch *launch);

/* The parts of launch_run() for a supervisor, whose command is another's child. */
/* Pins the links and briefs the guardian. 0 or a negative errno, logged. */
int launch_secure(const struct launch *launch);
/* After a SIGCHLD. False if the sandbox has to end, for want of a guardian. */
bool launch_tend_helpers(const struct launch *launch);
/* `result` is the command's wait status, or negative if the limits need no last look. */
void launch_tear_down(const struct launch *launch, int result);

/* Ends picket the way the command ended. */
_Noreturn void launch_exit(int wait_status);
