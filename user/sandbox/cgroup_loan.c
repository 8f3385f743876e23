#include "sandbox/cgroup_loan.h"

#include "sandbox/clock.h"
#include "sandbox/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <sys/xattr.h>

#define MARK "user.picket.lent."
#define GIVEN "cgroup.subtree_control"

enum {
	LOCK_TIMEOUT_MS = 5000,
	MOVE_TIMEOUT_MS = 2000,
	PAUSE_MS = 5,
};

static const char *const lendable[] = { "io", "memory", "cpu", "pids" };

/* How each file starts for as long as nobody has set it. */
static const struct setting {
	const char *file, *unset;
} settings[] = {
	{ "memory.max", "max" },   { "memory.high", "max" },	     { "memory.swap.max", "max" },
	{ "memory.min", "0\n" },   { "memory.low", "0\n" },	     { "cpu.max", "max" },
	{ "cpu.weight", "100\n" }, { "io.weight", "default 100\n" }, { "io.max", NULL },
	{ "pids.max", "max" },
};

/* Without the lock a step of another run can make one of ours fail, but it cannot lift a limit. */
static int take_turn(void)
{
	const int64_t deadline = monotonic_ms() + LOCK_TIMEOUT_MS;
	const int fd = open(LEDGER_ROOT, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	while (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) < 0 && ms_until(deadline))
		poll(NULL, 0, PAUSE_MS);
	return fd;
}

/* "" above the top. */
static const char *parent_of(struct arena *arena, const char *path)
{
	const char *slash = strrchr(path, '/');

	return arena_copy(arena, path, slash ? (size_t)(slash - path) : 0);
}

static bool is_cgroup(const char *path)
{
	struct statfs filesystem;

	return statfs(path, &filesystem) == 0 && filesystem.f_type == CGROUP2_SUPER_MAGIC;
}

static bool lists(struct arena *arena, const char *path, const char *file, const char *controller)
{
	for (char *words = cgroup_read(arena, path, file); words;)
		if (strcmp(strsep(&words, " \n"), controller) == 0)
			return true;
	return false;
}

/* Until none is left, since they may fork meanwhile. */
static int move_processes(const char *from, const char *to)
{
	const int64_t deadline = monotonic_ms() + MOVE_TIMEOUT_MS;

	do {
		AUTO(arena_free) struct arena arena = { 0 };
		char *pids = cgroup_read(&arena, from, "cgroup.procs");

		if (!pids || !*pids)
			return 0;
		while (pids && *pids) {
			const char *pid = strsep(&pids, "\n");
			/* One of another pid namespace is listed as 0, which would stand for the writer. */
			const int err =
				strcmp(pid, "0") == 0 ? -EBUSY : cgroup_write(to, "cgroup.procs", pid);

			if (err < 0 && err != -ESRCH)
				return err;
		}
		poll(NULL, 0, 1);
	} while (ms_until(deadline));
	return -EBUSY;
}

static bool is_root(struct arena *arena, const char *path)
{
	return !cgroup_read(arena, path, "cgroup.type");
}

static int vacate(struct arena *arena, const char *path)
{
	const char *annex = arena_printf(arena, "%s/" CGROUP_ANNEX, path);
	const char *pids = cgroup_read(arena, path, "cgroup.procs");

	if (is_root(arena, path) || !pids || !*pids)
		return 0;
	if (mkdir(annex, 0755) < 0 && errno != EEXIST)
		return -errno;
	/* Its members must be able to read their own cgroup, whatever picket's umask. */
	(void)chmod(annex, 0755);
	return move_processes(path, annex);
}

/* With processes in it, the kernel would take "+pids" or "+cpu", and make the subtree a threaded one. */
static int lend(struct arena *arena, const char *path, const char *controller)
{
	const int64_t deadline = monotonic_ms() + MOVE_TIMEOUT_MS;

	if (setxattr(path, arena_printf(arena, MARK "%s", controller), "1", 1, 0) < 0)
		return -errno;
	for (;;) {
		int err = vacate(arena, path);

		if (err < 0)
			return err;
		err = cgroup_write(path, GIVEN, arena_printf(arena, "+%s", controller));
		/* A process that is exiting cannot be moved, and still counts. */
		if (err != -EBUSY || !ms_until(deadline))
			return err;
		poll(NULL, 0, PAUSE_MS);
	}
}

static int lend_down_to(struct arena *arena, const char *parent, const char *controller)
{
	VEC(const char *) lacking = { 0 };
	int err = 0;

	for (const char *path = parent; is_cgroup(path) && !lists(arena, path, GIVEN, controller);
	     path = parent_of(arena, path))
		VEC_PUSH(arena, &lacking, path);
	if (lacking.count &&
	    !lists(arena, lacking.items[lacking.count - 1], "cgroup.controllers", controller))
		return -EOPNOTSUPP;
	for (size_t i = lacking.count; !err && i--;)
		err = lend(arena, lacking.items[i], controller);
	return err;
}

static bool is_self_or_child(pid_t pid)
{
	siginfo_t state;

	return pid == getpid() || waitid(P_PID, (id_t)pid, &state, WEXITED | WNOHANG | WNOWAIT) == 0;
}

bool cgroup_loan_touches_others(const struct cgroup *cgroup, const char *controller)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const char *parent = parent_of(&arena, cgroup->path);

	if (!lists(&arena, parent, "cgroup.controllers", controller))
		return is_cgroup(parent_of(&arena, parent));
	if (is_root(&arena, parent))
		return false;
	for (char *pids = cgroup_read(&arena, parent, "cgroup.procs"); pids && *pids;)
		if (!is_self_or_child((pid_t)strtol(strsep(&pids, "\n"), NULL, 10)))
			return true;
	return false;
}

/*
 * A controller cannot be switched off while a child passes it on. So an empty cgroup beside the sandbox does
 * that, and neither another run nor a reload of systemd can take the limits away.
 */
int cgroup_borrow(const struct cgroup *cgroup, const char *controller, const struct ledger *ledger)
{
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO(close_fd) int turn = take_turn();
	const char *parent = parent_of(&arena, cgroup->path);
	const char *hold = arena_printf(&arena, "%s.hold", cgroup->path);
	int err = 0;

	if (access(hold, F_OK) < 0) {
		err = ledger_add(ledger, LEDGER_LOAN, parent);
		if (!err)
			err = ledger_add(ledger, LEDGER_CGROUP, cgroup->path);
		if (!err)
			err = ledger_add(ledger, LEDGER_CGROUP, hold);
		if (!err && mkdir(hold, 0755) < 0)
			err = -errno;
	}
	if (!err)
		err = lend_down_to(&arena, parent, controller);
	return err < 0 ? err : cgroup_write(hold, GIVEN, arena_printf(&arena, "+%s", controller));
}

static bool is_set(struct arena *arena, const char *path, const struct setting *setting)
{
	const char *value = cgroup_read(arena, path, setting->file);

	return value && *value && !(setting->unset && str_starts(str_of(value), str_of(setting->unset)));
}

/* Someone else may have come to rely on it while it was lent. */
static bool is_used_below(const char *path, const char *controller)
{
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO(folder_close) DIR *list = folder_list(AT_FDCWD, path);
	const struct str prefix = str_of(arena_printf(&arena, "%s.", controller));

	for (const char *name; (name = folder_next(list, DT_DIR));)
		for (size_t i = 0; i < ARRAY_SIZE(settings); i++)
			if (str_starts(str_of(settings[i].file), prefix) &&
			    is_set(&arena, arena_printf(&arena, "%s/%s", path, name), &settings[i]))
				return true;
	return false;
}

static void repay_one(struct arena *arena, const char *path)
{
	const char *annex = arena_printf(arena, "%s/" CGROUP_ANNEX, path);
	const int64_t deadline = monotonic_ms() + MOVE_TIMEOUT_MS;

	for (size_t i = 0; i < ARRAY_SIZE(lendable); i++) {
		const char *mark = arena_printf(arena, MARK "%s", lendable[i]);

		if (getxattr(path, mark, NULL, 0) >= 0 && !is_used_below(path, lendable[i]) &&
		    cgroup_write(path, GIVEN, arena_printf(arena, "-%s", lendable[i])) == 0)
			removexattr(path, mark);
	}

	const char *given = cgroup_read(arena, path, GIVEN);

	if (!given || given[strspn(given, "\n")])
		return;
	while (move_processes(annex, path) == 0 && rmdir(annex) < 0 && errno == EBUSY && ms_until(deadline))
		poll(NULL, 0, PAUSE_MS);
}

void cgroup_repay(const char *parent)
{
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO(close_fd) int turn = take_turn();

	/* The lower ones may be gone by now. */
	for (const char *path = parent; *path; path = parent_of(&arena, path))
		if (is_cgroup(path))
			repay_one(&arena, path);
}
