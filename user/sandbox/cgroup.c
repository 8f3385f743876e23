#include "sandbox/cgroup.h"

#include "base/arena.h"
#include "base/buf.h"
#include "sandbox/clock.h"
#include "sandbox/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/sched.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum {
	KILL_AGAIN_MS = 250,
	MAX_CONTROL_FILE = 64 << 20,
};

static int write_control(const struct cgroup *cgroup, const char *file, const char *text)
{
	AUTO(close_fd) int fd = openat(cgroup->fd, file, O_WRONLY | O_CLOEXEC);

	return fd < 0 ? -errno : write_all(fd, str_of(text));
}

int cgroup_write(const char *path, const char *file, const char *text)
{
	AUTO(cgroup_close) struct cgroup cgroup = CGROUP_NONE;
	const int err = cgroup_open(path, &cgroup);

	return err < 0 ? err : write_control(&cgroup, file, text);
}

char *cgroup_read(struct arena *arena, const char *path, const char *file)
{
	AUTO(buf_free) struct buf text = { 0 };

	if (buf_add_file(&text, arena_printf(arena, "%s/%s", path, file), MAX_CONTROL_FILE) < 0)
		return NULL;
	return arena_copy(arena, buf_str(&text).data, text.len);
}

uint64_t cgroup_count(const char *path, const char *file, const char *key)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const struct str start = str_of(key ? arena_printf(&arena, "%s ", key) : "");

	for (char *lines = cgroup_read(&arena, path, file); lines;) {
		const char *line = strsep(&lines, "\n");

		if (str_starts(str_of(line), start))
			return strtoull(line + start.len, NULL, 10);
	}
	return 0;
}

/* Takes the descriptor on success. */
static int adopt(const char *path, int *fd, struct cgroup *cgroup)
{
	struct stat status;

	if (fstat(*fd, &status) < 0)
		return -errno;

	char *copy = strdup(path);

	if (!copy)
		return -ENOMEM;
	*cgroup = (struct cgroup){ .path = copy, .fd = move_fd(fd), .id = status.st_ino };
	return 0;
}

int cgroup_create(const char *name, struct cgroup *cgroup)
{
	AUTO(free_text) char *parent = NULL;
	const int err = cgroup_own_path(&parent);

	if (err < 0)
		return err;

	char *last = strrchr(parent, '/');

	if (last && strcmp(last + 1, CGROUP_ANNEX) == 0)
		*last = '\0';
	return cgroup_create_in(parent, name, cgroup);
}

int cgroup_create_in(const char *parent, const char *name, struct cgroup *cgroup)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const char *path = arena_printf(&arena, "%s/%s", parent, name);
	AUTO(close_fd) int fd = folder_make_claimed(path, 0755);

	if (fd < 0)
		return fd;

	const int err = faccessat(fd, "cgroup.kill", F_OK, 0) < 0 ? -EOPNOTSUPP : adopt(path, &fd, cgroup);

	if (err < 0)
		rmdir(path);
	return err;
}

int cgroup_open(const char *path, struct cgroup *cgroup)
{
	AUTO(close_fd) int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return fd < 0 ? -errno : adopt(path, &fd, cgroup);
}

void cgroup_close(struct cgroup *cgroup)
{
	close_fd(&cgroup->fd);
	free_text(&cgroup->path);
	cgroup->id = 0;
}

static bool send_byte(int socket)
{
	return send(socket, "", 1, MSG_NOSIGNAL) == 1;
}

static bool receive_byte(int socket)
{
	char byte;

	return TEMP_FAILURE_RETRY(read(socket, &byte, 1)) == 1;
}

static void discard_child(pid_t pid)
{
	kill(pid, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
}

static pid_t clone_into(const struct cgroup *cgroup)
{
	struct clone_args args = { .flags = CLONE_INTO_CGROUP,
				   .exit_signal = SIGCHLD,
				   .cgroup = (__u64)cgroup->fd };
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return -errno;

	AUTO(close_fd) int parent_end = ends[0];
	AUTO(close_fd) int child_end = ends[1];
	const pid_t pid = (pid_t)syscall(SYS_clone3, &args, sizeof(args));

	if (pid < 0)
		return -errno;
	if (pid == 0) {
		if (!send_byte(child_end))
			_exit(EXIT_FAILURE);
		return 0;
	}
	/* A child that is killed at birth would otherwise pass for a command that was killed. */
	close_fd(&child_end);
	if (receive_byte(parent_end))
		return pid;
	discard_child(pid);
	return -ECHILD;
}

static pid_t fork_and_move(const struct cgroup *cgroup)
{
	AUTO(arena_free) struct arena arena = { 0 };
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return -errno;

	AUTO(close_fd) int parent_end = ends[0];
	AUTO(close_fd) int child_end = ends[1];
	const pid_t pid = fork();

	if (pid < 0)
		return -errno;
	if (pid == 0) {
		close_fd(&parent_end);
		if (!receive_byte(child_end))
			_exit(EXIT_FAILURE);
		return 0;
	}

	const int err = write_control(cgroup, "cgroup.procs", arena_printf(&arena, "%d", pid));

	if (err == 0 && send_byte(parent_end))
		return pid;
	discard_child(pid);
	return err < 0 ? err : -ECHILD;
}

pid_t cgroup_fork(const struct cgroup *cgroup)
{
	const pid_t pid = clone_into(cgroup);

	/* A seccomp filter may refuse clone3 with any errno. A real obstacle stops the second way too. */
	return pid >= 0 ? pid : fork_and_move(cgroup);
}

/* What the files of a removed cgroup answer. */
static bool is_gone(int err)
{
	return err == -ENOENT || err == -ENODEV;
}

/* 1 or 0, or a negative errno. Reading also arms poll() for the next change. */
static int is_populated(int events_fd)
{
	char text[256];
	const ssize_t got = pread(events_fd, text, sizeof(text) - 1, 0);

	if (got < 0)
		return -errno;
	text[got] = '\0';
	return !strstr(text, "populated 0");
}

int cgroup_kill(const struct cgroup *cgroup, int timeout_ms)
{
	const int64_t deadline = monotonic_ms() + timeout_ms;
	AUTO(close_fd) int events = openat(cgroup->fd, "cgroup.events", O_RDONLY | O_CLOEXEC);
	int state = events < 0 ? -errno : is_populated(events);

	/* The kill is repeated, because a process can be moved in after it. */
	while (state > 0) {
		state = write_control(cgroup, "cgroup.kill", "1");
		if (state < 0)
			break;
		poll(&(struct pollfd){ .fd = events, .events = POLLPRI }, 1, KILL_AGAIN_MS);
		state = is_populated(events);
		if (state > 0 && !ms_until(deadline))
			return -ETIMEDOUT;
	}
	return is_gone(state) ? 0 : state;
}

/* Removes the childless cgroups in `list`, up to one that resists, and names that one. */
static const char *remove_leaves(DIR *list, bool *removed)
{
	for (const char *name; (name = folder_next(list, DT_DIR));) {
		if (!folder_unlink(list, name, DT_DIR))
			return name;
		*removed = true;
	}
	return NULL;
}

/* The command chooses the depth of the tree, so this uses neither recursion nor whole paths. */
static int remove_descendants(int top)
{
	AUTO(folder_close) DIR *list = folder_list(top, ".");
	bool descended = false;

	for (size_t depth = 0; list;) {
		bool removed = false;
		const char *next = remove_leaves(list, &removed);

		if (!next && !depth)
			return 0;
		if (!next && descended && !removed)
			return -EBUSY; /* It resisted for another reason than children. */
		descended = next != NULL;
		depth = descended ? depth + 1 : depth - 1;

		DIR *moved = folder_list(dirfd(list), descended ? next : "..");

		if (!moved)
			break;
		folder_close(&list);
		list = moved;
	}
	return -errno;
}

int cgroup_remove(const struct cgroup *cgroup)
{
	int err = remove_descendants(cgroup->fd);

	if (rmdir(cgroup->path) == 0 || errno == ENOENT)
		return 0;
	if (err == 0)
		err = -errno;
	return err;
}

int cgroup_destroy(struct cgroup *cgroup)
{
	int err = 0;

	if (cgroup->fd >= 0) {
		err = cgroup_kill(cgroup, CGROUP_KILL_TIMEOUT_MS);
		if (err == 0)
			err = cgroup_remove(cgroup);
	}
	cgroup_close(cgroup);
	return err;
}

void cgroup_sweep_beside(const struct cgroup *cgroup)
{
	AUTO(folder_close) DIR *list = folder_list(cgroup->fd, "..");

	for (const char *name; (name = folder_next(list, DT_DIR));) {
		AUTO(close_fd) int seized = cgroup_is_of_run(name) ? folder_seize(dirfd(list), name) : -1;

		/* The kernel refuses this for a cgroup that holds anything. */
		if (seized >= 0)
			folder_unlink(list, name, DT_DIR);
	}
}
