/* Finds cgroups that picket has not made. */
#include "sandbox/cgroup.h"
#include "sandbox/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

enum {
	KERNFS_HANDLE = 0xfe,
	RUN_ID_DIGITS = 12,
};

int cgroup_top_path(char **path)
{
	struct stat own;
	struct stat above;
	const int err = cgroup_own_path(path);

	if (err < 0 || stat(*path, &own) < 0)
		return err ?: -errno;
	for (char *slash; (slash = strrchr(*path, '/')) && slash != *path;) {
		*slash = 0;
		if (stat(*path, &above) < 0 || above.st_dev != own.st_dev) {
			*slash = '/';
			break;
		}
	}
	return 0;
}

int cgroup_open_id(const struct cgroup *top, uint64_t id, struct cgroup *cgroup)
{
	AUTO(arena_free) struct arena arena = { 0 };
	struct file_handle *handle = arena_alloc(&arena, 1, sizeof(*handle) + sizeof(id));
	char path[PATH_MAX] = { 0 };

	*handle = (struct file_handle){ .handle_bytes = sizeof(id), .handle_type = KERNFS_HANDLE };
	memcpy(handle->f_handle, &id, sizeof(id));

	AUTO(close_fd) int fd = open_by_handle_at(top->fd, handle, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0)
		return errno == ESTALE ? -ENOENT : -errno;
	if (readlink(arena_printf(&arena, "/proc/self/fd/%d", fd), path, sizeof(path) - 1) < 0)
		return -errno;

	const int err = cgroup_open(path, cgroup);

	/* One that lies outside what is mounted has no path of its own. */
	if (!err && cgroup->id != id) {
		cgroup_close(cgroup);
		return -ENOENT;
	}
	return err;
}

void cgroup_each(const char *path, void (*visit)(const char *path, void *context), void *context)
{
	AUTO(arena_free) struct arena arena = { 0 };
	VEC(const char *) paths = { 0 };

	VEC_PUSH(&arena, &paths, path);
	for (size_t i = 0; i < paths.count; i++) {
		AUTO(folder_close) DIR *list = folder_list(AT_FDCWD, paths.items[i]);

		visit(paths.items[i], context);
		for (const char *name; (name = folder_next(list, DT_DIR));)
			VEC_PUSH(&arena, &paths, arena_printf(&arena, "%s/%s", paths.items[i], name));
	}
}

static void count_members(const char *path, void *count)
{
	AUTO(arena_free) struct arena arena = { 0 };

	for (const char *at = cgroup_read(&arena, path, "cgroup.procs"); at && *at; at++)
		*(size_t *)count += *at == '\n';
}

size_t cgroup_population(const char *path)
{
	size_t count = 0;

	cgroup_each(path, count_members, &count);
	return count;
}

bool cgroup_is_of_run(const char *name)
{
	const struct str prefix = str_of("picket-");

	return str_starts(str_of(name), prefix) && strlen(name + prefix.len) == RUN_ID_DIGITS &&
	       strspn(name + prefix.len, "0123456789abcdef") == RUN_ID_DIGITS;
}
