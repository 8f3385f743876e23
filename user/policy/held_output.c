#include "policy/held_output.h"

#include "base/log.h"
#include "compile/path_entries.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#define TO_WRITE (O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOCTTY)

enum {
	MOST_LINKS = 40, /* as in the kernel */
};

struct walk {
	struct held_output *output;
	const struct path_list *writable;
	mode_t mode;
	int flags;
	int folder;
	const char *rest;
	size_t links;
};

static void walk_free(struct walk *walk)
{
	close_fd(&walk->folder);
}

static const char *name_of_fd(struct arena *arena, int fd)
{
	return arena_printf(arena, "/proc/self/fd/%d", fd);
}

static const char *read_link(struct arena *arena, int folder, const char *name)
{
	char target[PATH_MAX];
	const ssize_t len = readlinkat(folder, name, target, sizeof(target));

	return len < 0 ? NULL : arena_copy(arena, target, (size_t)len);
}

static int enter(struct walk *walk, const char *name, int flags)
{
	const int fd = openat(walk->folder, name, O_PATH | O_DIRECTORY | O_CLOEXEC | flags);

	if (fd < 0)
		return -errno;
	close_fd(&walk->folder);
	walk->folder = fd;
	return 0;
}

/* With `flags` of 0 it is a file that a process holds open, whose names do not matter. */
static int open_last(struct walk *walk, const char *name, int flags)
{
	struct held_output *output = walk->output;
	struct stat status;

	output->fd = openat(walk->folder, name, TO_WRITE | walk->flags | flags, walk->mode);
	if (output->fd < 0 || fstat(output->fd, &status) < 0)
		return -errno;
	if (flags && S_ISREG(status.st_mode) && status.st_nlink > 1) {
		output->refusal = "it has several hard links; remove it first";
		return -EPERM;
	}
	return 0;
}

static int take(struct walk *walk, const char *name, int flags)
{
	return *walk->rest ? enter(walk, name, flags) : open_last(walk, name, flags);
}

/* These are sound even where /dev is writable. */
static bool is_stream_link(const char *place, const char *target)
{
	static const char *const links[][2] = { { "/dev/fd", "/proc/self/fd" },
						{ "/dev/stdout", "/proc/self/fd/1" },
						{ "/dev/stderr", "/proc/self/fd/2" } };

	for (size_t i = 0; i < ARRAY_SIZE(links); i++)
		if (strcmp(place, links[i][0]) == 0 && strcmp(target, links[i][1]) == 0)
			return true;
	return false;
}

static int refuse_link(struct held_output *output, const char *place, const char *fault)
{
	output->refusal =
		arena_printf(&output->arena, "the symbolic link %s %s; name the file itself", place, fault);
	return -EPERM;
}

static int follow(struct walk *walk, const char *name, int link, uid_t owner)
{
	struct arena *arena = &walk->output->arena;
	const char *place = read_link(arena, AT_FDCWD, name_of_fd(arena, link));
	const char *target = place ? read_link(arena, link, "") : NULL;
	struct statfs system;

	if (!target || fstatfs(link, &system) < 0)
		return -errno;
	if (++walk->links > MOST_LINKS)
		return -ELOOP;
	if (owner != 0 && owner != geteuid())
		return refuse_link(walk->output, place, "is not root's");
	if (system.f_type == PROC_SUPER_MAGIC) /* only the kernel can follow those */
		return take(walk, name, 0);
	if (path_list_find(walk->writable, place) && !is_stream_link(place, target))
		return refuse_link(walk->output, place, "lies where the command may write");
	walk->rest = arena_printf(arena, "%s%s", target, walk->rest);
	return *target == '/' ? enter(walk, "/", 0) : 0;
}

static int step(struct walk *walk)
{
	const char *start = walk->rest + strspn(walk->rest, "/");
	const size_t len = strcspn(start, "/");
	const char *name = arena_copy(&walk->output->arena, start, len);
	struct stat status;

	if (!len)
		return *walk->rest ? -EISDIR : -ENOENT;
	walk->rest = start + len;

	AUTO(close_fd) int fd = openat(walk->folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);

	if (fd >= 0 && fstat(fd, &status) == 0 && S_ISLNK(status.st_mode))
		return follow(walk, name, fd, status.st_uid);
	return take(walk, name, O_NOFOLLOW);
}

static int walk_to(struct held_output *output, const struct path_list *writable, const char *path,
		   mode_t mode, int flags)
{
	AUTO(walk_free)
	struct walk walk = { .output = output,
			     .writable = writable,
			     .mode = mode,
			     .flags = flags,
			     .rest = path,
			     .folder = open(*path == '/' ? "/" : ".", O_PATH | O_CLOEXEC) };
	int err = walk.folder < 0 ? -errno : 0;

	while (!err && output->fd < 0)
		err = step(&walk);
	if (!err)
		output->path = name_of_fd(&output->arena, output->fd);
	return err;
}

int output_hold(struct held_output *output, const struct profile *profile, const char *path, mode_t mode)
{
	const struct path_list *writable = &profile->paths[PATHS_WRITE];

	output->path = path;
	if (!path || !(profile->privileges.are_dropped || writable->confines))
		return 0;
	return walk_to(output, writable, path, mode, 0);
}

int output_hold_nonblocking(struct held_output *output, const char *path, mode_t mode)
{
	return walk_to(output, &(struct path_list){ 0 }, path, mode, O_NONBLOCK);
}

int output_complain(const struct held_output *output, int err, const char *path, const char *purpose)
{
	if (!output->refusal)
		return log_errno(err, "cannot open %s for %s", path, purpose);
	log_line("will not open %s for %s: %s", path, purpose, output->refusal);
	return err;
}

void output_release(struct held_output *output)
{
	close_fd(&output->fd);
	arena_free(&output->arena);
}
