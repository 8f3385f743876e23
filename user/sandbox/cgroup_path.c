/* Finds the caller's own v2 cgroup among the mounts. */
#include "base/arena.h"
#include "base/buf.h"
#include "base/mountinfo.h"
#include "sandbox/cgroup.h"
#include "sandbox/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>

enum {
	MAX_PROC_FILE = 64 << 20,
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
static bool holds_caller(const char *folder)
{
	AUTO(arena_free) struct arena arena = { 0 };
	struct statfs filesystem;

	if (statfs(folder, &filesystem) < 0 || filesystem.f_type != CGROUP2_SUPER_MAGIC)
		return false;

	char *members = read_text(&arena, arena_printf(&arena, "%s/cgroup.procs", folder));
	const pid_t self = getpid();

	while (members) {
		if (strtol(strsep(&members, "\n"), NULL, 10) == self)
			return true;
	}
	return false;
}

/* Tries `rest` in each folder that is `depth` levels below `top`. */
static const char *search(struct arena *arena, const char *top, size_t depth, const char *rest)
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

		if (holds_caller(folder))
			return folder;
	}
	return NULL;
}

/*
 * Both `root` and `own` are relative to the cgroup namespace. A mount from outside the namespace has a root
 * like "/../..", which tells how deep the namespace lies but not under which names.
 */
static const char *find_in_mount(struct arena *arena, const char *mount_point, const char *root,
				 const char *own)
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

	return rest ? search(arena, mount_point, hidden, rest) : NULL;
}

static const char *own_cgroup(struct arena *arena)
{
	for (char *lines = read_text(arena, "/proc/self/cgroup"); lines;) {
		const char *line = strsep(&lines, "\n");

		if (str_starts(str_of(line), str_of("0::")))
			return without_lone_slash(line + strlen("0::"));
	}
	return NULL;
}

int cgroup_own_path(char **path)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const char *own = own_cgroup(&arena);
	const char *best = NULL;
	mount_list mounts;

	if (!own || mountinfo_read(&arena, &mounts) < 0)
		return -ENOENT;
	VEC_EACH(mount, &mounts) {
		if (strcmp(mount->type, "cgroup2") != 0)
			continue;

		const char *found = find_in_mount(&arena, mount->point, without_lone_slash(mount->root), own);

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
