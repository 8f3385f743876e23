/* The supervisor's loop. Nothing in it waits for the client. */
#include "base/log.h"
#include "delegate/parked.h"
#include "delegate/rights.h"
#include "delegate/supervisor.h"
#include "kernel/ancestry.h"
#include "sandbox/clock.h"
#include "sandbox/strays.h"

#include <errno.h>
#include <sys/signalfd.h>
#include <sys/socket.h>

enum {
	TICK_MS = 1000,
	PARK_SECONDS = 120,
	MESSAGES_A_TURN = 64,
	SECRET_KINDS_MOST = 64,
	SECRET_KIND_BYTES_MOST = 256,
	/* Past the first, reports are left in the kernel, which counts those that it loses. */
	BACKLOG_PAUSES = 4 << 20,
	BACKLOG_MIB_MOST = 64,
};

enum wait {
	WAIT_LINE,
	WAIT_CALLER,
	WAIT_COMMAND,
	WAIT_SIGNALS,
	WAIT_EVENTS,
	OWN_WAITS,
};

struct watch {
	struct supervisor *supervisor;
	struct launch launch;
	int command, signals;
	int64_t tick;
	bool command_has_ended;
	bool is_dismissed; /* the client is done, or must no longer be waited for */
};

static void watch_close(struct watch *watch)
{
	close_fd(&watch->command);
	close_fd(&watch->signals);
}

void supervisor_forward(struct supervisor *supervisor, int timeout_ms)
{
	for (enum outlet outlet = OUTLETS; outlet--;) {
		char bytes[PACKET_BYTES_MOST - 2];
		off_t taken = 0;

		for (ssize_t got; (got = pread(supervisor->outlets[outlet], bytes, sizeof(bytes), taken)) > 0;
		     taken += got)
			line_queue_marked(&supervisor->line, MESSAGE_OUTPUT, outlet,
					  (struct str){ bytes, (size_t)got });
		if (taken && ftruncate(supervisor->outlets[outlet], 0) < 0)
			abort();
	}
	line_flush(&supervisor->line, timeout_ms);
}

/* After all that was written before it. */
static void say(struct supervisor *supervisor, enum message_kind kind, struct str body)
{
	supervisor_forward(supervisor, 0);
	line_queue(&supervisor->line, kind, body);
	line_flush(&supervisor->line, 0);
}

static void hand_back(const char *path, bool made_name, void *line)
{
	line_queue_marked(line, MESSAGE_TAKE_BACK, made_name, str_of(path));
}

/* Alerts keep the kind by its address. */
static bool take_secret(struct supervisor *supervisor, struct str body)
{
	struct arena *arena = &supervisor->request.arena;
	const struct str kind = str_of(body.data + 1);
	const char *known = table_get(&supervisor->secret_kinds, kind);

	if (!supervisor->options.redacts || (!known && supervisor->secret_kinds.count == SECRET_KINDS_MOST))
		return false;
	if (!known)
		known = *table_slot(arena, &supervisor->secret_kinds, kind) =
			arena_copy(arena, kind.data, kind.len);
	monitor_take_secret(known, body.data[0] == STDOUT_FILENO ? "stdout" : "stderr",
			    &supervisor->session.monitor);
	return true;
}

static bool obey(struct supervisor *supervisor)
{
	const struct line *line = &supervisor->line;
	uint32_t reached;

	if (line->kind == MESSAGE_SECRET && line->body.len)
		return take_secret(supervisor, buf_str(&line->body));
	if (!line_take(line, MESSAGE_LIMITS, &reached, sizeof(reached)))
		return false;
	if (reached & LIMIT_BIT(LIMIT_OUTPUT))
		limits_note(&supervisor->session.limits, LIMIT_OUTPUT);
	if (reached & LIMIT_BIT(LIMIT_TIME))
		limits_note(&supervisor->session.limits, LIMIT_TIME);
	return true;
}

static void listen_to_client(struct watch *watch)
{
	for (int i = 0; i < MESSAGES_A_TURN && !watch->is_dismissed; i++) {
		const int err = line_receive(&watch->supervisor->line, SECRET_KIND_BYTES_MOST, 0);

		if (err == -EAGAIN)
			return;
		watch->is_dismissed = err < 0 || !obey(watch->supervisor);
	}
}

static void take_signals(struct watch *watch)
{
	for (struct signalfd_siginfo info; read(watch->signals, &info, sizeof(info)) == sizeof(info);)
		watch->is_dismissed |= info.ssi_signo != SIGCHLD || !launch_tend_helpers(&watch->launch);
}

static void take_turn(struct watch *watch)
{
	struct supervisor *supervisor = watch->supervisor;
	struct limits *limits = watch->launch.limits;
	const size_t backlog = line_backlog(&supervisor->line);
	struct pollfd waits[OWN_WAITS + LIMIT_WAITS] = {
		[WAIT_LINE] = { .fd = supervisor->line.fd, .events = POLLIN | (backlog ? POLLOUT : 0) },
		[WAIT_CALLER] = { .fd = supervisor->admission.caller.pidfd, .events = POLLIN },
		[WAIT_COMMAND] = { .fd = watch->command_has_ended ? -1 : watch->command, .events = POLLIN },
		[WAIT_SIGNALS] = { .fd = watch->signals, .events = POLLIN },
		[WAIT_EVENTS] = { .fd = backlog < BACKLOG_PAUSES ? watch->launch.events_fd : -1,
				  .events = POLLIN },
	};

	limits_waits(limits, waits + OWN_WAITS);
	poll(waits, ARRAY_SIZE(waits), ms_until(watch->tick));
	limits_attend(limits, waits + OWN_WAITS);

	const bool ticked = !ms_until(watch->tick);

	if (ticked) {
		watch->tick = monotonic_ms() + TICK_MS;
		limits_look(limits);
	}
	if (waits[WAIT_LINE].revents & ~POLLOUT)
		listen_to_client(watch);
	if (waits[WAIT_SIGNALS].revents)
		take_signals(watch);
	if (ticked || waits[WAIT_EVENTS].revents)
		monitor_poll(&supervisor->session.monitor);
	watch->command_has_ended |= waits[WAIT_COMMAND].revents != 0;
	watch->is_dismissed |= waits[WAIT_CALLER].revents != 0;
	if (backlog > (size_t)BACKLOG_MIB_MOST << 20) {
		log_line("ending the sandbox: %d MiB of its alerts wait to be written", BACKLOG_MIB_MOST);
		watch->is_dismissed = true;
	}
	supervisor_forward(supervisor, 0);
}

static int announce(struct supervisor *supervisor)
{
	const struct session *session = &supervisor->session;
	const uint8_t backend = session->guard.backend;

	if (setsockopt(supervisor->line.fd, SOL_SOCKET, SO_PASSCRED, &(int){ 1 }, sizeof(int)) < 0)
		return log_errno(-errno, "cannot learn who speaks");
	if (session->limits.enforced)
		limits_tell(&session->limits);
	VEC_EACH(entry, &session->rules.profile.privileges.set) {
		const char *text =
			arena_printf(&supervisor->request.arena, "%s=%s", entry->name, entry->value);

		if (entry->value)
			line_queue(&supervisor->line, MESSAGE_VARIABLE, str_of(text));
	}
	say(supervisor, MESSAGE_READY, KEY_OF(backend));
	return line_flush(&supervisor->line, REQUEST_SECONDS * 1000);
}

/* Only to explain the fence's refusals. What the command has planted is the client's to take back. */
static int survey_fence(struct supervisor *supervisor)
{
	struct session *session = &supervisor->session;
	int err = 0;

	if (!session->is_nested && session_is_fenced(session->guard.backend, supervisor->options.mode)) {
		rights_borrow(session->caller);
		err = fence_add_files(&session->fence, &session->rules.profile);
		rights_return(session->caller);
	}
	session->fence.files.hand_back = hand_back;
	session->fence.files.context = &supervisor->line;
	return err;
}

/* A sandbox learns nothing of the processes above the one that asks. */
static int note_ancestry(struct session *session, pid_t command)
{
	if (session->guard.needs.joins)
		return 0;
	rights_borrow(session->caller);

	const int err = ancestry_record_stranger(&session->guard, command, session->is_nested ? 2 : SIZE_MAX);

	rights_return(session->caller);
	if (err < 0)
		log_line("%s", session->guard.failure);
	return err;
}

/* Meanwhile the run answers `ps` and takes orders. */
static int await_parking(struct watch *watch)
{
	struct supervisor *supervisor = watch->supervisor;
	const int64_t deadline = monotonic_ms() + ((int64_t)PARK_SECONDS * 1000);

	for (;;) {
		struct pollfd waits[] = { { .fd = supervisor->line.fd, .events = POLLIN },
					  { .fd = watch->launch.events_fd, .events = POLLIN } };
		const int err = line_receive(&supervisor->line, 0, 0);

		if (err != -EAGAIN || !ms_until(deadline))
			return err;
		poll(waits, ARRAY_SIZE(waits), TICK_MS);
		if (waits[1].revents)
			monitor_poll(&supervisor->session.monitor);
	}
}

static int admit(struct watch *watch)
{
	struct supervisor *supervisor = watch->supervisor;
	struct session *session = &supervisor->session;
	int err = await_parking(watch);

	if (err == -EPIPE) /* The client has said why. */
		return err;
	if (err < 0 || supervisor->line.kind != MESSAGE_PARKED)
		return log_errno(err == -EAGAIN ? -ETIMEDOUT : -EPROTO, "the command's process did not come");

	const pid_t pid = supervisor->line.sender;

	watch->command = parked_admit(session->caller, &session->cgroup, pid);
	if (watch->command < 0)
		return watch->command;
	err = note_ancestry(session, pid) ?: limits_admit(&session->limits, pid);
	if (!err)
		say(supervisor, MESSAGE_GO, str_of(""));
	return err;
}

static int open_signals(void)
{
	sigset_t wanted;

	sigemptyset(&wanted);
	sigaddset(&wanted, SIGCHLD);
	sigaddset(&wanted, SIGTERM);
	sigaddset(&wanted, SIGINT);

	const int fd = signalfd(-1, &wanted, SFD_NONBLOCK | SFD_CLOEXEC);

	return fd < 0 ? log_errno(-errno, "cannot wait for signals") : fd;
}

/* The client may still find secrets in the output that is left, so it is heard to its end. */
static void follow(struct watch *watch)
{
	const struct launch *launch = &watch->launch;

	launch->on_start(launch->context);
	while (!watch->command_has_ended && !watch->is_dismissed && !launch->limits->fatal)
		take_turn(watch);
	if (cgroup_kill(launch->cgroup, CGROUP_KILL_TIMEOUT_MS) == 0)
		strays_kill(launch->process_map, launch->cgroup->id, CGROUP_KILL_TIMEOUT_MS);
	limits_conclude(launch->limits, SIGKILL);
	monitor_catch_up(&watch->supervisor->session.monitor);
	launch->limits->elsewhere = UINT32_MAX; /* nothing is left that could reach one */
	say(watch->supervisor, MESSAGE_EMPTY, str_of(""));
	watch->command_has_ended = true;
	while (!watch->is_dismissed)
		take_turn(watch);
}

int supervisor_watch(struct supervisor *supervisor)
{
	AUTO(watch_close)
	struct watch watch = { .supervisor = supervisor,
			       .launch = session_launch(&supervisor->session),
			       .command = -1,
			       .signals = open_signals() };
	int err = watch.signals < 0 ? watch.signals : launch_secure(&watch.launch);

	if (!err)
		err = announce(supervisor) ?: survey_fence(supervisor) ?: admit(&watch);
	if (!err)
		follow(&watch);
	launch_tear_down(&watch.launch, -ECHILD);
	monitor_finish(&supervisor->session.monitor);
	return err;
}
