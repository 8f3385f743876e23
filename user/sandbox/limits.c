#include "sandbox/limits.h"

#include "base/buf.h"
#include "base/log.h"
#include "sandbox/clock.h"
#include "sandbox/limit_usage.h"
#include "sandbox/tmp.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/wait.h>

enum {
	WAIT_TIMER = OUTPUT_WAITS,
	WAIT_OOM,
};

enum {
	ENDING = LIMIT_BIT(LIMIT_MEMORY) | LIMIT_BIT(LIMIT_OUTPUT) | LIMIT_BIT(LIMIT_TIME),
	UNSEEN_IN_AUDIT =
		LIMIT_BIT(LIMIT_DISK_READ) | LIMIT_BIT(LIMIT_DISK_WRITE) | LIMIT_BIT(LIMIT_FILE_SIZE),
	CPU_SAMPLE_MS = 500,
};

static uint64_t amount_of(const struct limits *limits, enum limit_kind kind)
{
	return limits->profile->limits[kind].amount;
}

static bool is_active(const struct limits *limits, enum limit_kind kind)
{
	return limits->active & LIMIT_BIT(kind);
}

static bool writes_to_terminal(void)
{
	return isatty(STDOUT_FILENO) || isatty(STDERR_FILENO);
}

bool limits_need_ledger(const struct profile *profile, bool enforced)
{
	for (enum limit_kind kind = 0; enforced && kind < LIMIT_KINDS; kind++)
		if (profile->limits[kind].amount && is_held_by_controller(kind))
			return true;
	return false;
}

static int set_one(struct limits *limits, enum limit_kind kind, struct controller_setup *setup)
{
	int err = 0;

	if (limits->elsewhere & LIMIT_BIT(kind))
		return 0;
	if (is_held_by_controller(kind) && limits->enforced)
		return controller_set(&limits->controllers[kind], kind, amount_of(limits, kind), setup);
	if (kind == LIMIT_OUTPUT)
		err = output_open(&limits->output, amount_of(limits, kind), limits->enforced,
				  limits->redaction);
	if (kind == LIMIT_TIME) {
		limits->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
		err = limits->timer < 0 ? -errno : 0;
	}
	setup->failure = strerror(-err);
	return err;
}

/* To count the output would take the terminal from the command. */
static bool can_audit(enum limit_kind kind)
{
	return !(UNSEEN_IN_AUDIT & LIMIT_BIT(kind)) && !(kind == LIMIT_OUTPUT && writes_to_terminal());
}

/* Either the built-in defaults or the others. */
static int set_some(struct limits *limits, struct controller_setup *setup, bool defaults)
{
	setup->is_default = defaults;
	for (enum limit_kind kind = 0; kind < LIMIT_KINDS; kind++) {
		const struct profile_limit *limit = &limits->profile->limits[kind];

		if (!limit->amount || limit->origin.is_builtin != defaults ||
		    (!limits->enforced && !can_audit(kind)))
			continue;

		const int err = set_one(limits, kind, setup);
		const char *text = limit_text(kind, limit->amount, &limits->arena);

		if (!err) {
			limits->active |= LIMIT_BIT(kind);
		} else if (defaults) {
			log_line("the default limit '%s: %s' does not hold: %s", limit_key(kind), text,
				 setup->failure);
		} else {
			log_line("cannot set the limit '%s: %s': %s", limit_key(kind), text, setup->failure);
			return err;
		}
	}
	return 0;
}

int limits_set(struct limits *limits, const struct profile *profile, bool enforced,
	       const struct cgroup *cgroup, const struct ledger *ledger)
{
	struct controller_setup setup = {
		.arena = &limits->arena,
		.cgroup = cgroup,
		.ledger = ledger,
		.caller = limits->caller ?: getpid(),
		.oom_fd = &limits->oom_fd,
	};

	limits->profile = profile;
	limits->cgroup = cgroup;
	limits->enforced = enforced;

	/* The defaults come last, and can use the room that the others have made. */
	int err = set_some(limits, &setup, false);

	if (!err)
		err = set_some(limits, &setup, true);
	if (err < 0 || !limits->redaction || is_active(limits, LIMIT_OUTPUT))
		return err;
	err = output_open(&limits->output, UINT64_MAX, false, limits->redaction);
	return err < 0 ? log_errno(err, "cannot redact the output") : 0;
}

static void tell_audit(const struct limits *limits)
{
	AUTO(buf_free) struct buf unseen = { 0 };
	bool any = false;

	for (enum limit_kind kind = 0; kind < LIMIT_KINDS; kind++) {
		any |= amount_of(limits, kind) != 0;
		if (amount_of(limits, kind) && !is_active(limits, kind))
			buf_printf(&unseen, "%s%s", unseen.len ? ", " : "; nor can it tell who passes ",
				   limit_key(kind));
	}
	if (any)
		log_line("audit mode sets no limits%s", buf_str(&unseen).data);
}

void limits_tell(const struct limits *limits)
{
	if (limits->redaction && !limits->output.terminal && writes_to_terminal())
		log_line("output is redacted, so the command writes to a pipe, not to the terminal");
	if (!limits->enforced) {
		tell_audit(limits);
		return;
	}
	if (limits->controllers[LIMIT_DISK_WRITE].is_v1)
		log_line(
			"limits: disk_write slows only direct and synchronous writes here: cgroup v1 does not "
			"know whose data the page cache writes back");
	if (is_active(limits, LIMIT_OUTPUT) && !limits->redaction && writes_to_terminal())
		log_line("limits: output is counted, so the command writes to a pipe, not to the terminal");
}

void limits_free(struct limits *limits)
{
	for (enum limit_kind kind = 0; kind < LIMIT_KINDS; kind++)
		controller_close(&limits->controllers[kind]);
	output_close(&limits->output);
	close_fd(&limits->timer);
	close_fd(&limits->oom_fd);
	close_fd(&limits->tmp);
	arena_free(&limits->arena);
}

static int start_clock(const struct limits *limits)
{
	const uint64_t ms = amount_of(limits, LIMIT_TIME);
	const struct itimerspec due = { .it_value = { (time_t)(ms / 1000), (long)(ms % 1000) * 1000000 } };

	return timerfd_settime(limits->timer, 0, &due, NULL) < 0 ? log_errno(-errno, "cannot start the clock")
								 : 0;
}

int limits_admit(struct limits *limits, pid_t child)
{
	output_release_inlets(&limits->output);
	limits->seen_at = monotonic_ms();
	for (enum limit_kind kind = 0; kind < LIMIT_KINDS; kind++) {
		struct controller *controller = &limits->controllers[kind];
		const int err = controller_admit(controller, child);

		controller->seen_at = limits->seen_at;
		if (!err)
			continue;
		if (!limits->profile->limits[kind].origin.is_builtin)
			return log_errno(err, "cannot set the limit '%s': cannot move the command into %s",
					 limit_key(kind), controller->path);
		log_errno(err, "the default limit '%s' does not hold: cannot move the command into %s",
			  limit_key(kind), controller->path);
		limits->active &= ~LIMIT_BIT(kind);
	}
	return is_active(limits, LIMIT_TIME) ? start_clock(limits) : 0;
}

/* Under a profile that leaves root its capabilities, this one would let it raise a hard limit. */
static int give_up_raising_limits(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];
	struct __user_cap_data_struct *word = &sets[CAP_TO_INDEX(CAP_SYS_RESOURCE)];

	if (syscall(SYS_capget, &header, sets) < 0)
		return -errno;
	if (!(word->permitted & CAP_TO_MASK(CAP_SYS_RESOURCE)) &&
	    prctl(PR_GET_NO_NEW_PRIVS, 0L, 0L, 0L, 0L) == 1)
		return 0;
	if (prctl(PR_CAPBSET_READ, CAP_SYS_RESOURCE) && prctl(PR_CAPBSET_DROP, CAP_SYS_RESOURCE) < 0)
		return -errno;
	word->inheritable &= ~CAP_TO_MASK(CAP_SYS_RESOURCE);
	return syscall(SYS_capset, &header, sets) < 0 ? -errno : 0;
}

static int limit_file_size(uint64_t bytes)
{
	struct rlimit size;

	if (getrlimit(RLIMIT_FSIZE, &size) < 0)
		return -errno;
	size = (struct rlimit){ MIN(size.rlim_cur, bytes), MIN(size.rlim_max, bytes) };
	return setrlimit(RLIMIT_FSIZE, &size) < 0 ? -errno : give_up_raising_limits();
}

int limits_enter(const struct limits *limits)
{
	int err = output_enter(&limits->output);

	if (err < 0)
		return log_errno(err, limits->redaction ? "cannot redact the output"
							: "cannot set the limit 'output'");
	if (is_active(limits, LIMIT_FILE_SIZE))
		err = limit_file_size(amount_of(limits, LIMIT_FILE_SIZE));
	return err < 0 ? log_errno(err, "cannot set the limit 'file_size'") : 0;
}

void limits_note(struct limits *limits, enum limit_kind kind)
{
	limits->reached |= limits->active & LIMIT_BIT(kind);
}

static void reach(struct limits *limits, enum limit_kind kind)
{
	limits_note(limits, kind);
	if (limits->enforced)
		limits->fatal |= limits->active & ENDING & LIMIT_BIT(kind);
}

bool limits_is_pending(const struct limits *limits, enum limit_kind kind)
{
	return limits->active & ~(limits->reached | limits->fatal | limits->elsewhere) & LIMIT_BIT(kind);
}

void limits_waits(const struct limits *limits, struct pollfd *waits)
{
	output_waits(&limits->output, waits);
	waits[WAIT_TIMER] = (struct pollfd){ .fd = limits_is_pending(limits, LIMIT_TIME) ? limits->timer : -1,
					     .events = POLLIN };
	waits[WAIT_OOM] =
		(struct pollfd){ .fd = limits_is_pending(limits, LIMIT_MEMORY) ? limits->oom_fd : -1,
				 .events = POLLIN };
}

static bool ran_out_of_memory(struct limits *limits)
{
	struct controller *controller = &limits->controllers[LIMIT_MEMORY];
	eventfd_t count;

	return (!controller->is_v1 || eventfd_read(limits->oom_fd, &count) == 0) &&
	       controller_was_reached(controller, LIMIT_MEMORY);
}

void limits_attend(struct limits *limits, const struct pollfd *waits)
{
	output_pump(&limits->output, waits);
	if (limits->output.overflowed)
		reach(limits, LIMIT_OUTPUT);
	/* The command may have ended in time while picket was stopped, so its status decides on the alert. */
	if (waits[WAIT_TIMER].revents && limits->enforced)
		limits->fatal |= LIMIT_BIT(LIMIT_TIME);
	else if (waits[WAIT_TIMER].revents)
		limits_note(limits, LIMIT_TIME);
	if (waits[WAIT_OOM].revents && ran_out_of_memory(limits))
		reach(limits, LIMIT_MEMORY);
}

static bool used_more_cpu(struct limits *limits)
{
	const int64_t elapsed = monotonic_ms() - limits->seen_at;
	const uint64_t before = limits->cpu_seen;

	if (elapsed < CPU_SAMPLE_MS)
		return false;
	limits->cpu_seen = usage_cpu_microseconds(limits->cgroup);
	limits->seen_at += elapsed;
	return limits->cpu_seen > before &&
	       (limits->cpu_seen - before) / (uint64_t)elapsed > amount_of(limits, LIMIT_CPUS);
}

static bool is_reached_now(struct limits *limits, enum limit_kind kind)
{
	const uint64_t amount = amount_of(limits, kind);

	if (kind == LIMIT_TMP) {
		if (limits->tmp < 0)
			limits->tmp = open(limits->profile->tmp, O_PATH | O_DIRECTORY | O_CLOEXEC);
		return tmp_is_full(limits->tmp, amount);
	}
	if (limits->enforced)
		return kind == LIMIT_MEMORY ? ran_out_of_memory(limits)
					    : controller_was_reached(&limits->controllers[kind], kind);
	switch (kind) {
	case LIMIT_MEMORY:
		return usage_memory(limits->cgroup) > amount;
	case LIMIT_CPUS:
		return used_more_cpu(limits);
	case LIMIT_PIDS:
		return usage_tasks(limits->cgroup) > amount;
	default:
		return false;
	}
}

void limits_look(struct limits *limits)
{
	for (enum limit_kind kind = 0; kind < LIMIT_KINDS; kind++)
		if (limits_is_pending(limits, kind) && is_reached_now(limits, kind))
			reach(limits, kind);
}

static void drain(struct limits *limits, int timeout_ms, int stop_fd)
{
	output_drain(&limits->output, timeout_ms, stop_fd);
	if (limits->output.overflowed)
		limits_note(limits, LIMIT_OUTPUT);
}

void limits_conclude(struct limits *limits, int wait_status)
{
	const bool killed = WIFSIGNALED(wait_status) && WTERMSIG(wait_status) == SIGKILL;

	limits_look(limits);
	close_fd(&limits->tmp);
	/* The guardian may have been first. */
	if (killed && poll(&(struct pollfd){ .fd = limits->timer, .events = POLLIN }, 1, 0) > 0)
		reach(limits, LIMIT_TIME);
	drain(limits, 0, -1);
}

void limits_flush(struct limits *limits)
{
	drain(limits, -1, limits->enforced ? limits->timer : -1);
	if (output_is_held(&limits->output))
		limits_note(limits, LIMIT_TIME);
}
