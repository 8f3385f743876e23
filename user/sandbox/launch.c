#include "sandbox/launch.h"

#include "base/log.h"
#include "sandbox/clock.h"
#include "sandbox/environment.h"
#include "sandbox/guardian.h"
#include "sandbox/inherit.h"
#include "sandbox/job.h"
#include "sandbox/own_terminals.h"
#include "sandbox/pins.h"
#include "sandbox/privileges.h"
#include "sandbox/relay.h"
#include "sandbox/strays.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum {
	TICK_MS = 1000,
	OWN_WAITS = 2,
	EXIT_CANNOT_RUN = 126,
	EXIT_NOT_FOUND = 127,
	EXIT_SIGNAL_BASE = 128,
};

/* Signal masks, standard streams and children belong to the process, so there is one of these. */
static struct launcher {
	pid_t pid; /* 0 before launch_prepare */
	struct inheritance inheritance;
	struct companion guardian;
	struct relay relay;
	struct pins pins;
} self;

static void dismiss_companions(void)
{
	if (getpid() != self.pid)
		return;
	companion_stop(&self.relay.witness);
	companion_stop(&self.guardian);
}

void launch_prepare(void)
{
	if (self.pid)
		return;
	self = (struct launcher){ .pid = getpid(), .relay.guardian = &self.guardian, .pins = PINS_NONE };
	inheritance_take(&self.inheritance);
	/* Now, while picket is small. launch_run tries again, and reports a failure. */
	guardian_start(&self.guardian);
	relay_start_witness(&self.relay);
	(void)atexit(dismiss_companions);
}

void launch_interruptible(bool interruptible)
{
	static const int numbers[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGTTIN };
	sigset_t chosen;

	sigemptyset(&chosen);
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		if (!sigismember(&self.inheritance.blocked, numbers[i]) &&
		    !sigismember(&self.inheritance.ignored, numbers[i]))
			sigaddset(&chosen, numbers[i]);
	}
	sigprocmask(interruptible ? SIG_UNBLOCK : SIG_BLOCK, &chosen, NULL);
}

int launch_open_ledger(const struct cgroup *cgroup, struct ledger *ledger)
{
	if (ledger->fd >= 0)
		return 0;

	const int err = ledger_create(basename(cgroup->path), ledger);

	if (err < 0)
		return log_errno(err, "cannot keep a list of what the run makes");
	/* A guardian that fails here is replaced, and briefed in full, before the command starts. */
	guardian_entrust(&self.guardian, ledger);
	return 0;
}

static int post_guardian(const struct launch *launch)
{
	/* That of a delegated launch only helps with signals and stops. */
	if (launch->delegate)
		return self.guardian.pid ? 0 : guardian_start(&self.guardian);
	if (guardian_brief(&self.guardian, launch, &self.pins) == 0)
		return 0;
	companion_stop(&self.guardian);

	const int err = guardian_start(&self.guardian);

	return err < 0 ? err : guardian_brief(&self.guardian, launch, &self.pins);
}

static void pin(const struct launch *launch)
{
	pins_sweep();
	cgroup_sweep_beside(launch->cgroup);

	const int err = pins_create(launch, &self.pins);

	if (err < 0)
		log_errno(
			err,
			"the rules will lapse if picket and its guardian are killed together: cannot pin them in " PINS_ROOT);
}

int launch_secure(const struct launch *launch)
{
	if (!launch->delegate)
		pin(launch);

	int err = post_guardian(launch);

	if (err == 0 && !self.relay.witness.pid)
		err = relay_start_witness(&self.relay);
	return err < 0 ? log_errno(err, "cannot start a helper process") : 0;
}

static int confine_self(const struct launch *launch)
{
	int err = limits_enter(launch->limits);

	if (!err && launch->fence)
		err = fence_raise(launch->fence, &self.inheritance);
	return err < 0 ? err : privileges_drop(launch->privileges);
}

/* The sandbox makes no exception for a launcher that it cannot trust, so all this comes before the move. */
static int park(const struct launch *launch, int gate)
{
	if (prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) < 0)
		return log_errno(-errno, "cannot give up new privileges");

	const int err = confine_self(launch) ?: launch->delegate->park(launch->context);

	return !err && send(gate, "", 1, MSG_NOSIGNAL) < 0 ? -errno : err;
}

/* This runs inside the sandbox, so it opens nothing that a rule would have to judge. */
static _Noreturn void become_command(const struct launch *launch, int gate)
{
	char *const *argv = launch->argv;
	char go;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (launch->delegate && park(launch, gate) < 0)
		_exit(EXIT_OWN_FAILURE);
	if (read(gate, &go, 1) != 1 || getppid() != self.pid)
		_exit(EXIT_OWN_FAILURE);
	if (!launch->delegate && confine_self(launch) < 0)
		_exit(EXIT_OWN_FAILURE);
	inheritance_restore_signals(&self.inheritance);
	if (launch->filters && call_filters_enter(launch->filters) < 0)
		_exit(EXIT_OWN_FAILURE);
	execvp(argv[0], argv);

	const int err = -errno;
	const bool is_absent = err == -EACCES && environment_lacks_program(argv[0]);

	_exit(log_errno(is_absent ? -ENOENT : err, "cannot run %s", argv[0]) == -ENOENT ? EXIT_NOT_FOUND
											: EXIT_CANNOT_RUN);
}

static bool next_signal(int signals, struct signalfd_siginfo *info)
{
	return read(signals, info, sizeof(*info)) == sizeof(*info);
}

static pid_t make_child(const struct launch *launch)
{
	if (!launch->delegate)
		return cgroup_fork(launch->cgroup);

	const pid_t pid = fork();

	return pid < 0 ? -errno : pid;
}

static bool is_let_in(const struct launch *launch, int opener)
{
	char parked;

	return !launch->delegate ||
	       (read(opener, &parked, 1) == 1 && launch->delegate->await_go(launch->context) == 0);
}

static int start_command(const struct launch *launch, int signals)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return -errno;

	AUTO(close_fd) int opener = ends[0];
	AUTO(close_fd) int gate = ends[1];

	inheritance_seal(&self.inheritance);
	privileges_share_streams(launch->privileges, &self.inheritance);

	AUTO(own_terminals_leave) struct own_terminals terminals = OWN_TERMINALS_NONE;

	if (launch->has_private_terminals &&
	    own_terminals_enter(&terminals, launch->fence ? &launch->fence->files.lists : NULL) < 0)
		return -EPERM;

	const pid_t pid = make_child(launch);

	if (pid < 0)
		return pid;
	if (pid == 0) {
		close_fd(&opener);
		become_command(launch, gate);
	}
	close_fd(&gate);

	/* Without its go, the child ends by itself. */
	const bool may_go = is_let_in(launch, opener);
	const int err = limits_admit(launch->limits, pid);

	if (err < 0)
		return err;
	self.relay.command = pid;
	inheritance_release(&self.inheritance);
	/* What came while picket loaded strikes the child before its exec, as the caller's dispositions say.
	 */
	for (struct signalfd_siginfo info; next_signal(signals, &info);)
		relay_early_signal(&self.relay, &info);
	if (may_go)
		send(opener, "", 1, MSG_NOSIGNAL);
	return 0;
}

/* False if the sandbox has to end. */
static bool tend_companion(const struct launch *launch, struct companion *companion, int status)
{
	if (WIFSTOPPED(status)) {
		kill(companion->pid, SIGCONT);
		return true;
	}
	companion_forget(companion);
	/* Without a witness a signal may arrive twice, which is no reason to end the command. */
	if (companion == &self.relay.witness) {
		relay_start_witness(&self.relay);
		return true;
	}

	const int err = post_guardian(launch);

	if (err < 0)
		log_errno(err, "ending the sandbox: its guardian died and cannot be replaced");
	return err == 0;
}

static bool tend_child(const struct launch *launch, pid_t pid, int status)
{
	if (WIFCONTINUED(status))
		return true;
	if (pid == self.guardian.pid)
		return tend_companion(launch, &self.guardian, status);
	return pid != self.relay.witness.pid || tend_companion(launch, &self.relay.witness, status);
}

bool launch_tend_helpers(const struct launch *launch)
{
	bool is_guarded = true;
	int status;

	for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;)
		is_guarded &= tend_child(launch, pid, status);
	return is_guarded;
}

/* True once the command has ended. Other children, which picket may have inherited, are only reaped. */
static bool reap(const struct launch *launch, int *wait_status)
{
	int stop_signal = 0;
	int status;

	for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG | WUNTRACED | WCONTINUED)) > 0;) {
		if (pid == self.relay.command && (WIFEXITED(status) || WIFSIGNALED(status))) {
			*wait_status = status;
			return true;
		}
		if (pid == self.relay.command)
			stop_signal = WIFSTOPPED(status) ? WSTOPSIG(status) : 0;
		else if (!tend_child(launch, pid, status))
			kill(self.relay.command, SIGKILL);
	}
	if (stop_signal)
		job_follow_stop(self.relay.command, stop_signal, &self.guardian);
	return false;
}

/* In a pipeline the terminal stays with the job until the command itself is stopped for want of it. */
static bool offer_terminal(void)
{
	return !self.inheritance.in_pipeline && job_lend_terminal(self.relay.command);
}

static void relay_signals(int signals)
{
	for (struct signalfd_siginfo info; next_signal(signals, &info);) {
		if (info.ssi_signo == SIGCONT)
			offer_terminal();
		relay_signal(&self.relay, &info);
	}
}

static void report_events(const struct launch *launch)
{
	if (launch->on_events)
		launch->on_events(launch->context);
}

/* The command may have left the cgroup. Others that have are found in launch_tear_down(). */
static void end_sandbox(const struct launch *launch)
{
	if (!launch->delegate)
		cgroup_kill(launch->cgroup, 0);
	kill(self.relay.command, SIGKILL);
}

static int supervise(const struct launch *launch, int signals)
{
	struct limits *limits = launch->limits;
	struct pollfd waits[OWN_WAITS + LIMIT_WAITS] = {
		{ .fd = signals, .events = POLLIN },
		{ .fd = launch->on_events ? launch->events_fd : -1, .events = POLLIN },
	};
	int64_t tick = monotonic_ms() + TICK_MS;
	int wait_status;

	if (launch->on_start)
		launch->on_start(launch->context);
	/* News of a child comes with a signal. */
	for (bool signalled = true; !signalled || !reap(launch, &wait_status);) {
		const uint32_t fatal = limits->fatal;

		limits_waits(limits, waits + OWN_WAITS);
		poll(waits, ARRAY_SIZE(waits), ms_until(tick));
		limits_attend(limits, waits + OWN_WAITS);

		const bool ticked = !ms_until(tick);

		if (ticked) {
			tick = monotonic_ms() + TICK_MS;
			offer_terminal();
			limits_look(limits);
		}
		if (limits->fatal != fatal)
			end_sandbox(launch);
		if (ticked && !waits[1].revents && launch->on_tick)
			launch->on_tick(launch->context);
		else if (ticked || waits[1].revents)
			report_events(launch);
		if (launch->delegate && launch->delegate->is_abandoned(launch->context)) {
			end_sandbox(launch);
			waits[1].fd = -1;
		} else if (!launch->delegate && waits[1].revents & ~POLLIN) {
			waits[1].fd = -1;
		}
		signalled = waits[0].revents;
		if (signalled)
			relay_signals(signals);
	}
	job_reclaim_terminal(self.relay.command);
	return wait_status;
}

static int run_command(const struct launch *launch)
{
	sigset_t all;

	sigfillset(&all);

	AUTO(close_fd) int signals = signalfd(-1, &all, SFD_NONBLOCK | SFD_CLOEXEC);
	const int err = signals < 0 ? -errno : start_command(launch, signals);

	if (err < 0)
		return log_errno(err, "cannot start a process in %s",
				 launch->delegate ? "the sandbox" : launch->cgroup->path);
	return supervise(launch, signals);
}

/* Once the sandbox is empty. */
static void conclude(const struct launch *launch, int result)
{
	if (result >= 0)
		limits_conclude(launch->limits, result);
	report_events(launch);
	if (output_is_held(&launch->limits->output)) {
		/* Its reader may never come back. If a signal ends picket here, the guardian does the rest.
		 */
		launch_interruptible(true);
		limits_flush(launch->limits);
		launch_interruptible(false);
	}
}

void launch_tear_down(const struct launch *launch, int result)
{
	int err = cgroup_kill(launch->cgroup, CGROUP_KILL_TIMEOUT_MS);

	if (err == 0)
		err = strays_kill(launch->process_map, launch->cgroup->id, CGROUP_KILL_TIMEOUT_MS);
	conclude(launch, result);
	if (err == 0)
		err = cgroup_remove(launch->cgroup);
	if (err < 0) {
		log_errno(err, "leaving %s to the guardian, with its rules in force", launch->cgroup->path);
		companion_forget(&self.guardian);
		pins_close(&self.pins);
		ledger_close(launch->ledger);
	}
	ledger_settle(launch->ledger);
	/*
	 * Detaching waits for a grace period for each trampoline, seconds in all. If the last holder of a
	 * link is a pin, kernels after 6.1 do that in the background.
	 */
	dismiss_companions();
	for (size_t i = 0; err == 0 && i < launch->link_count; i++)
		close_fd(&launch->links[i]);
	pins_remove(&self.pins);
	cgroup_close(launch->cgroup);
	/* Runs nested in this one died with it, guardians and all. */
	pins_sweep();
}

int launch_run(const struct launch *launch)
{
	launch_prepare();

	int result = launch_secure(launch);

	if (result == 0)
		result = run_command(launch);
	if (launch->delegate) {
		launch->delegate->await_empty(launch->context);
		conclude(launch, result);
	} else {
		launch_tear_down(launch, result);
	}
	return result;
}

void launch_exit(int wait_status)
{
	if (!WIFSIGNALED(wait_status))
		exit(WEXITSTATUS(wait_status));

	/*
	 * A shell stops a script on Ctrl-C, and repairs the terminal after a crash, only when its child
	 * really died of the signal. A core of picket would overwrite the command's.
	 */
	const int number = WTERMSIG(wait_status);
	sigset_t only;

	(void)fflush(NULL);
	prctl(PR_SET_DUMPABLE, 0);
	(void)signal(number, SIG_DFL);
	sigemptyset(&only);
	sigaddset(&only, number);
	kill(getpid(), number);
	sigprocmask(SIG_UNBLOCK, &only, NULL);
	/* The first process of a container cannot be killed from within. */
	exit(EXIT_SIGNAL_BASE + number);
}
