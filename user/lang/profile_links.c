#include "lang/profile_reading.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

enum {
	MOST_LINKS = 40, /* as in the kernel */
};

bool is_below(const char *path, const char *folder)
{
	const size_t len = strlen(folder);

	return strncmp(path, folder, len) == 0 && (len == 1 || !path[len] || path[len] == '/');
}

static void go_up(struct buf *path)
{
	const char *slash = strrchr(buf_str(path).data, '/');

	buf_cut(path, slash ? (size_t)(slash - path->data) : 0);
}

/* Takes the first name of `*rest`. True if that made `path` longer. */
static bool step(struct buf *path, const char **rest)
{
	const struct str name = { *rest, strcspn(*rest, "/") };

	*rest += name.len + strspn(*rest + name.len, "/");
	if (str_is(name, ".."))
		go_up(path);
	if (!name.len || str_is(name, ".") || str_is(name, ".."))
		return false;
	buf_add_char(path, '/');
	buf_add_str(path, name);
	return true;
}

/* A way that comes back out of the link has no second name. */
static void add_alias(struct arena *arena, struct resolved *resolved, struct str link, const char *rest)
{
	AUTO(buf_free) struct buf alias = { 0 };

	buf_add_str(&alias, link);
	while (*rest) {
		step(&alias, &rest);
		if (alias.len < link.len)
			return;
	}
	VEC_PUSH(arena, &resolved->aliases, arena_str(arena, buf_str(&alias)).data);
}

static ssize_t read_link(struct file_view *view, const char *path, char target[static PATH_MAX])
{
	return view ? view->read_link(view, path, target) : readlink(path, target, PATH_MAX);
}

struct resolved resolve_links(struct file_view *view, struct arena *arena, const char *path)
{
	AUTO(buf_free) struct buf done = { 0 };
	struct resolved resolved = { 0 };
	char target[PATH_MAX];
	size_t links = 0;

	while (*path) {
		if (!step(&done, &path))
			continue;

		const struct str here = buf_str(&done);

		resolved.is_per_process |= str_is(here, "/proc/self") || str_is(here, "/proc/thread-self");

		const ssize_t len = links < MOST_LINKS && !resolved.is_per_process
					    ? read_link(view, here.data, target)
					    : -1;

		if (len <= 0)
			continue;
		links++;
		VEC_PUSH(arena, &resolved.links, arena_str(arena, here).data);
		add_alias(arena, &resolved, here, path);
		path = arena_printf(arena, "%.*s/%s", (int)len, target, path);
		if (*target == '/')
			buf_cut(&done, 0);
		else
			go_up(&done);
	}
	resolved.path = done.len ? arena_str(arena, buf_str(&done)).data : "/";
	return resolved;
}

static ssize_t read_own_link(struct file_view *view, const char *path, char target[static PATH_MAX])
{
	static const int absent = ENOENT;
	static const int no_link = EINVAL;
	struct own_files *files = (struct own_files *)view;
	const struct str folder = { path, (size_t)(strrchr(path, '/') - path) };
	const int **error = (const int **)table_slot(files->arena, &files->errors, str_of(path));

	if (!*error && table_get(&files->errors, folder) == &absent)
		*error = &absent;
	if (*error) {
		errno = **error;
		return -1;
	}

	const ssize_t len = readlink(path, target, PATH_MAX);

	if (len < 0 && (errno == absent || errno == no_link))
		*error = errno == absent ? &absent : &no_link;
	return len;
}

struct resolved resolve_entry(struct reading *reading, struct arena *arena, const char *path)
{
	struct own_files *own = &reading->own_files;

	own->view.read_link = read_own_link;
	own->arena = &reading->arena;
	return resolve_links(reading->context->container_files ?: &own->view, arena, path);
}

bool view_has(struct file_view *view, const char *path)
{
	struct stat status;

	if (!view)
		return lstat(path, &status) == 0;

	AUTO(arena_free) struct arena arena = { 0 };
	AUTO(close_fd) int fd = view->open(view, resolve_links(view, &arena, path).path);

	return fd >= 0;
}

DIR *view_list(struct file_view *view, const char *folder)
{
	if (!view)
		return opendir(folder);

	AUTO(arena_free) struct arena arena = { 0 };
	AUTO(close_fd) int found = view->open(view, arena_printf(&arena, "%s/.", folder[1] ? folder : ""));
	AUTO(close_fd) int fd = found < 0 ? -1 : openat(found, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *list = fd < 0 ? NULL : fdopendir(fd);

	if (list)
		move_fd(&fd);
	return list;
}
