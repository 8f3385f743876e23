#include "delegate/parked.h"

#include "base/log.h"
#include "base/macros.h"
#include "sandbox/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/syscall.h>

enum {
	FREEZE_MS = 10000,
};

static bool has_line(const char *status, const char *line)
{
	return status && strstr(status, line);
}

/* The kernel escapes the newlines of a process's name, so no line can be forged. */
static const char *objection(const struct caller *caller, pid_t pid, struct arena *arena)
{
	const char *status = cgroup_read(arena, arena_printf(arena, "/proc/%d", pid), "status");
	const uid_t uid = caller->uid;

	if (!has_line(status, arena_printf(arena, "\nPPid:\t%d\n", caller->pid)))
		return "is not the caller's child";
	if (uid && !has_line(status, arena_printf(arena, "\nUid:\t%u\t%u\t%u\t%u\n", uid, uid, uid, uid)))
		return "has another user";
	if (!has_line(status, "\nNoNewPrivs:\t1\n") || !has_line(status, "\nThreads:\t1\n"))
		return "could gain privileges";
	return NULL;
}

static bool lists(const char *cgroup, pid_t pid, struct arena *arena)
{
	const char *pids = cgroup_read(arena, cgroup, "cgroup.procs");

	return pids && strstr(arena_printf(arena, "\n%s", pids), arena_printf(arena, "\n%d\n", pid));
}

/* So that the move only ever leads down, and frees the process from nothing. */
static bool is_just_above(const struct cgroup *cgroup, pid_t pid, struct arena *arena)
{
	return lists(arena_printf(arena, "%s/..", cgroup->path), pid, arena) ||
	       lists(arena_printf(arena, "%s/../" CGROUP_ANNEX, cgroup->path), pid, arena);
}

static bool lives(int pidfd)
{
	return poll(&(struct pollfd){ .fd = pidfd, .events = POLLIN }, 1, 0) == 0;
}

static int await_frozen(const struct cgroup *cgroup)
{
	const int64_t deadline = monotonic_ms() + FREEZE_MS;
	AUTO(close_fd) int events = openat(cgroup->fd, "cgroup.events", O_RDONLY | O_CLOEXEC);

	do {
		char text[256] = "";

		if (events < 0 || pread(events, text, sizeof(text) - 1, 0) < 0)
			return -errno;
		if (strstr(text, "frozen 1"))
			return 0;
		/* The kernel holds back a notice that follows another closely. */
		poll(&(struct pollfd){ .fd = events, .events = POLLPRI }, 1, 1);
	} while (ms_until(deadline));
	return -ETIMEDOUT;
}

static int refuse(const char *why)
{
	log_line("will not start the command: its process %s", why);
	return -EPERM;
}

/* It could change between a look and the move, so it is moved into a frozen cgroup and looked at again. */
int parked_admit(const struct caller *caller, const struct cgroup *cgroup, pid_t pid)
{
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO(close_fd) int pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
	const char *why = pidfd < 0 ? "has gone" : objection(caller, pid, &arena);

	if (why)
		return refuse(why);
	if (!is_just_above(cgroup, pid, &arena))
		return refuse("is not in the caller's cgroup");

	int err = cgroup_write(cgroup->path, "cgroup.freeze", "1");

	if (!err && (!lives(pidfd) || !caller_lives(caller)))
		return refuse("has gone");
	if (!err)
		err = cgroup_write(cgroup->path, "cgroup.procs", arena_printf(&arena, "%d", pid));
	if (!err)
		err = await_frozen(cgroup);
	if (err < 0)
		return log_errno(err, "cannot move the command into %s", cgroup->path);

	const char *threads = cgroup_read(&arena, cgroup->path, "cgroup.threads");

	why = objection(caller, pid, &arena);
	if (why || !threads || strcmp(threads, arena_printf(&arena, "%d\n", pid)) != 0 || !lives(pidfd))
		return refuse(why ?: "did not wait");
	err = cgroup_write(cgroup->path, "cgroup.freeze", "0");
	return err < 0 ? log_errno(err, "cannot thaw %s", cgroup->path) : move_fd(&pidfd);
}
