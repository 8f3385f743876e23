#include "sandbox/guardian.h"

#include "base/arena.h"
#include "base/buf.h"
#include "sandbox/strays.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/stat.h>

enum {
	WATCH_MS = 100,
	RETRY_MS = 1000,
	MAX_STAT_SIZE = 4096,
};

struct charge {
	struct cgroup cgroup;
	struct pins pins;
	struct ledger ledger;
	int process_map;
	int timer;
	pid_t stopped_command;
};

static bool has_left_stop(pid_t pid)
{
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO(buf_free) struct buf stat = { 0 };

	if (buf_add_file(&stat, arena_printf(&arena, "/proc/%d/stat", pid), MAX_STAT_SIZE) < 0)
		return false;

	const char *name_end = strrchr(buf_str(&stat).data, ')');

	return name_end && strncmp(name_end, ") T", 3) != 0 && strncmp(name_end, ") t", 3) != 0;
}

static int hold(const struct request *request, int fd, char **path, int *held)
{
	if (fd < 0)
		return -EBADF;
	free(*path);
	*path = strdup(request->path);
	if (!*path)
		return -ENOMEM;
	*held = fd;
	return 0;
}

/* Descriptors that come along stay open until the guardian exits. */
static int obey(struct charge *charge, const struct request *request, int fd)
{
	switch (request->kind) {
	case REQUEST_TAKE_SIGNAL:
		return companion_take_signal(request);
	case REQUEST_HOLD_LINK:
		return fd < 0 ? -EBADF : 0;
	case REQUEST_HOLD_PROCESS_MAP:
		charge->process_map = fd;
		return fd < 0 ? -EBADF : 0;
	case REQUEST_HOLD_TIMER:
		charge->timer = fd;
		return fd < 0 ? -EBADF : 0;
	case REQUEST_HOLD_CGROUP:
		return hold(request, fd, &charge->cgroup.path, &charge->cgroup.fd);
	case REQUEST_HOLD_PINS:
		return hold(request, fd, &charge->pins.path, &charge->pins.fd);
	case REQUEST_HOLD_LEDGER:
		return hold(request, fd, &charge->ledger.path, &charge->ledger.fd);
	case REQUEST_WAKE_WITH:
		charge->stopped_command = request->pid;
		return 0;
	}
	return -EINVAL;
}

/* picket may be stopped, or stuck in a write. This waits only briefly, since picket may also be about to ask.
 */
static void end_in_time(struct charge *charge)
{
	struct stat folder;

	if (charge->cgroup.fd >= 0 && fstat(charge->cgroup.fd, &folder) == 0) {
		cgroup_kill(&charge->cgroup, 0);
		strays_kill(charge->process_map, folder.st_ino, RETRY_MS);
	}
	close_fd(&charge->timer);
}

static void serve_while_picket_lives(int socket, struct charge *charge)
{
	const pid_t picket = getppid();
	struct request request;
	int fd;

	for (;;) {
		struct pollfd waits[] = { { .fd = socket, .events = POLLIN },
					  { .fd = charge->timer, .events = POLLIN } };

		poll(waits, ARRAY_SIZE(waits), charge->stopped_command ? WATCH_MS : -1);
		if (waits[1].revents) {
			end_in_time(charge);
		} else if (!waits[0].revents) {
			if (charge->stopped_command && has_left_stop(charge->stopped_command) &&
			    getppid() == picket)
				kill(picket, SIGCONT);
		} else if (companion_receive(socket, &request, &fd)) {
			companion_answer(socket, obey(charge, &request, fd));
		} else {
			return;
		}
	}
}

static void guard(int socket)
{
	struct charge charge = { .cgroup = CGROUP_NONE,
				 .pins = PINS_NONE,
				 .ledger = LEDGER_NONE,
				 .process_map = -1,
				 .timer = -1 };
	struct stat folder;

	if (setsid() < 0)
		return;
	serve_while_picket_lives(socket, &charge);
	if (charge.cgroup.fd >= 0 && fstat(charge.cgroup.fd, &folder) == 0) {
		/* Giving up would detach the links from whatever is still in there. */
		while (cgroup_kill(&charge.cgroup, CGROUP_KILL_TIMEOUT_MS) < 0 ||
		       strays_kill(charge.process_map, folder.st_ino, CGROUP_KILL_TIMEOUT_MS) < 0)
			poll(NULL, 0, RETRY_MS);
		cgroup_remove(&charge.cgroup);
		pins_remove(&charge.pins);
		pins_sweep();
	}
	ledger_settle(&charge.ledger);
	cgroup_close(&charge.cgroup);
	pins_close(&charge.pins);
}

int guardian_start(struct companion *guardian)
{
	return companion_start(guardian, "picket-guardian", guard);
}

static int hand_over(const struct companion *guardian, enum request_kind kind, const char *path, int fd)
{
	struct request request = { .kind = kind };

	if (strlen(path) >= sizeof(request.path))
		return -ENAMETOOLONG;
	memcpy(request.path, path, strlen(path) + 1);
	return companion_ask(guardian, &request, fd);
}

int guardian_entrust(const struct companion *guardian, const struct ledger *ledger)
{
	return hand_over(guardian, REQUEST_HOLD_LEDGER, ledger->path, ledger->fd);
}

int guardian_brief(const struct companion *guardian, const struct launch *launch, const struct pins *pins)
{
	int err = hand_over(guardian, REQUEST_HOLD_CGROUP, launch->cgroup->path, launch->cgroup->fd);

	if (err == 0)
		err = hand_over(guardian, REQUEST_HOLD_PROCESS_MAP, "", launch->process_map);
	if (err == 0 && pins->fd >= 0)
		err = hand_over(guardian, REQUEST_HOLD_PINS, pins->path, pins->fd);
	if (err == 0 && launch->ledger->fd >= 0)
		err = guardian_entrust(guardian, launch->ledger);
	if (err == 0 && launch->limits->enforced && launch->limits->timer >= 0)
		err = hand_over(guardian, REQUEST_HOLD_TIMER, "", launch->limits->timer);
	for (size_t i = 0; err == 0 && i < launch->link_count; i++)
		err = hand_over(guardian, REQUEST_HOLD_LINK, "", launch->links[i]);
	return err;
}

void guardian_wake_with(const struct companion *guardian, pid_t command)
{
	companion_ask(guardian, &(struct request){ .kind = REQUEST_WAKE_WITH, .pid = command }, -1);
}
