/* Finds the caller's own cgroups among the mounts. */
#include "base/arena.h"
#include "base/buf.h"
#include "base/mountinfo.h"
#include "sandbox/cgroup.h"
#include "sandbox/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sched.h>
#include <sys/vfs.h>

enum {
	MAX_PROC_FILE = 64 << 20,
	FIND_TRIES = 3,
};

/* NULL when it cannot be read. */
static char *read_text(struct arena *arena, const char *path)
{
	AUTO(buf_free) struct buf text = { 0 };

	if (buf_add_file(&text, path, MAX_PROC_FILE) < 0)
		return NULL;
	return arena_copy(arena, buf_str(&text).data, text.len);
}

/* What follows `prefix` when it is made of whole components of `path`; otherwise NULL. */
static const char *after(const char *path, const char *prefix)
{
	const size_t len = strlen(prefix);

	return strncmp(path, prefix, len) == 0 && (!path[len] || path[len] == '/') ? path + len : NULL;
}

static const char *without_lone_slash(const char *path)
{
	return strcmp(path, "/") == 0 ? "" : path;
}

/* A mount may be hidden by a later one, so only the cgroup's own list of members is proof. */
static bool holds(const char *folder, pid_t pid)
{
	AUTO(arena_free) struct arena arena = { 0 };
	struct statfs filesystem;

	if (statfs(folder, &filesystem) < 0 ||
	    (filesystem.f_type != CGROUP2_SUPER_MAGIC && filesystem.f_type != CGROUP_SUPER_MAGIC))
		return false;

	char *members = read_text(&arena, arena_printf(&arena, "%s/cgroup.procs", folder));

	while (members) {
		if (strtol(strsep(&members, "\n"), NULL, 10) == pid)
			return true;
	}
	return false;
}

/* Tries `rest` in each folder that is `depth` levels below `top`. */
static const char *search(struct arena *arena, const char *top, size_t depth, const char *rest, pid_t pid)
{
	VEC(const char *) folders = { 0 };
	size_t next = 0;

	VEC_PUSH(arena, &folders, top);
	for (; depth; depth--) {
		for (const size_t end = folders.count; next < end; next++) {
			AUTO(folder_close) DIR *list = folder_list(AT_FDCWD, folders.items[next]);

			for (const char *name; (name = folder_next(list, DT_DIR));)
				VEC_PUSH(arena, &folders,
					 arena_printf(arena, "%s/%s", folders.items[next], name));
		}
	}
	for (; next < folders.count; next++) {
		const char *folder = arena_printf(arena, "%s%s", folders.items[next], rest);

		if (holds(folder, pid))
			return folder;
	}
	return NULL;
}

/*
 * Both `root` and `own` are relative to the cgroup namespace. A mount from outside the namespace has a root
 * like "/../..", which tells how deep the namespace lies but not under which names.
 */
static const char *find_in_mount(struct arena *arena, const char *mount_point, const char *root,
				 const char *own, pid_t pid)
{
	size_t hidden = 0;

	while (after(root, "/..") && after(own, "/..")) {
		root += strlen("/..");
		own += strlen("/..");
	}
	for (; after(root, "/.."); hidden++)
		root += strlen("/..");
	if (after(own, "/..") || (hidden && *root))
		return NULL;

	const char *rest = after(own, root);

	return rest ? search(arena, mount_point, hidden, rest, pid) : NULL;
}

static bool has_word(struct arena *arena, const char *commas, const char *word)
{
	return strstr(arena_printf(arena, ",%s,", commas), arena_printf(arena, ",%s,", word)) != NULL;
}

/* Here and below, `controller` is NULL for v2. */
static const char *cgroup_of(struct arena *arena, pid_t pid, const char *controller)
{
	const char *file =
		pid == getpid() ? "/proc/self/cgroup" : arena_printf(arena, "/proc/%d/cgroup", pid);

	for (char *lines = read_text(arena, file); lines;) {
		char *line = strsep(&lines, "\n");
		const char *hierarchy = strsep(&line, ":");
		const char *controllers = strsep(&line, ":");

		if (line &&
		    (controller ? has_word(arena, controllers, controller) : strcmp(hierarchy, "0") == 0))
			return without_lone_slash(line);
	}
	return NULL;
}

static int find(pid_t pid, const char *controller, char **path)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const char *own = cgroup_of(&arena, pid, controller);
	const char *best = NULL;
	mount_list mounts;

	if (!own || mountinfo_read(&arena, &mounts) < 0)
		return -ENOENT;
	VEC_EACH(mount, &mounts) {
		if (strcmp(mount->type, controller ? "cgroup" : "cgroup2") != 0 ||
		    (controller && !has_word(&arena, mount->options, controller)))
			continue;

		const char *found =
			find_in_mount(&arena, mount->point, without_lone_slash(mount->root), own, pid);

		/* A container may have a read-only mount and a writable one. */
		if (found && (!best || access(best, W_OK) < 0))
			best = found;
	}
	if (!best)
		return -ENOENT;

	char *copy = strdup(best);

	if (!copy)
		return -ENOMEM;
	*path = copy;
	return 0;
}

int cgroup_own_path(char **path)
{
	int err = -ENOENT;

	/* Another run may move the caller into CGROUP_ANNEX, or out of it, during the search. */
	for (int tries = 0; err == -ENOENT && tries < FIND_TRIES; tries++)
		err = find(getpid(), NULL, path);
	return err;
}

int cgroup_own_v1_path(const char *controller, char **path)
{
	return find(getpid(), controller, path);
}

int cgroup_v1_path_of(pid_t pid, const char *controller, char **path)
{
	return find(pid, controller, path);
}

int cgroup_join_host_namespace(void)
{
	AUTO(arena_free) struct arena arena = { 0 };
	bool sees_outside = false;
	mount_list mounts;
	const int err = mountinfo_read(&arena, &mounts);

	if (err < 0)
		return err;
	VEC_EACH(mount, &mounts)
		sees_outside |= strcmp(mount->type, "cgroup2") == 0 && after(mount->root, "/..");
	if (!sees_outside)
		return 0;

	AUTO(close_fd) int space = open("/proc/1/ns/cgroup", O_RDONLY | O_CLOEXEC);

	return space < 0 || setns(space, CLONE_NEWCGROUP) < 0 ? -errno : 0;
}
