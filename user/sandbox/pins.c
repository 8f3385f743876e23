#include "sandbox/pins.h"

#include "base/arena.h"
#include "base/buf.h"
#include "sandbox/folder.h"
#include "sandbox/ledger.h"
#include "sandbox/strays.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/magic.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/vfs.h>

enum {
	/* Short, because a process that is stuck in the kernel delays every later run by this much. */
	SWEEP_KILL_TIMEOUT_MS = 2000,
	MAX_NOTE_SIZE = PATH_MAX + 64,
};

/*
 * The id of the topmost cgroup that `path` leads through, or 0. Containers that share /run may see different
 * parts of the tree under one path; two processes that get the same answer see the same part.
 */
static uint64_t view_of(const char *path)
{
	AUTO(arena_free) struct arena arena = { 0 };

	for (size_t len = 1; path[len - 1] && path[len]; len++) {
		if (path[len] != '/')
			continue;

		const char *prefix = arena_copy(&arena, path, len);
		struct statfs filesystem;
		struct stat status;

		if (statfs(prefix, &filesystem) == 0 && filesystem.f_type == CGROUP2_SUPER_MAGIC &&
		    stat(prefix, &status) == 0)
			return status.st_ino;
	}
	return 0;
}

static int write_note(const struct pins *pins, const struct cgroup *cgroup)
{
	AUTO(buf_free) struct buf note = { 0 };
	AUTO(close_fd) int fd = openat(pins->fd, "cgroup", O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd < 0)
		return -errno;
	buf_printf(&note, "%" PRIu64 " %" PRIu64 " %s", view_of(cgroup->path), cgroup->id, cgroup->path);
	return write_all(fd, buf_str(&note));
}

static int pin_links(const struct pins *pins, const struct launch *launch)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const char *folder = arena_printf(&arena, "%s/links", pins->path);

	if (mkdir(folder, 0700) < 0 ||
	    mount("picket", folder, "bpf", MS_NOSUID | MS_NODEV | MS_NOEXEC, "mode=0700") < 0)
		return -errno;
	for (size_t i = 0; i < launch->link_count; i++) {
		if (bpf_obj_pin(launch->links[i], arena_printf(&arena, "%s/%zu", folder, i)) < 0)
			return -errno;
	}
	return bpf_obj_pin(launch->process_map, arena_printf(&arena, "%s/processes", folder)) < 0 ? -errno
												  : 0;
}

static int make_folder(const char *path, mode_t mode)
{
	return mkdir(path, mode) == 0 || errno == EEXIST ? 0 : -errno;
}

int pins_create(const struct launch *launch, struct pins *pins)
{
	const struct cgroup *cgroup = launch->cgroup;
	AUTO(buf_free) struct buf path = { 0 };
	int err = make_folder("/run/picket", 0755);

	/* Anyone who could open a run's folder could hold its lock. */
	if (err == 0)
		err = make_folder(PINS_ROOT, 0700);
	if (err < 0)
		return err;
	buf_printf(&path, PINS_ROOT "/%s", basename(cgroup->path));

	const int fd = folder_make_claimed(path.data, 0700);

	if (fd < 0)
		return fd;
	*pins = (struct pins){ .path = path.data, .fd = fd };
	path = (struct buf){ 0 };
	err = write_note(pins, cgroup);
	return err < 0 ? err : pin_links(pins, launch);
}

static void unlink_files(int at, const char *folder)
{
	AUTO(folder_close) DIR *list = folder_list(at, folder);

	for (const char *name; (name = folder_next(list, DT_REG));)
		folder_unlink(list, name, DT_REG);
}

static void remove_run(const char *path, int fd)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const char *links = arena_printf(&arena, "%s/links", path);

	/* Unmounting is not enough: another mount namespace may have a copy of the mount. */
	unlink_files(fd, "links");
	umount2(links, MNT_DETACH | UMOUNT_NOFOLLOW);
	rmdir(links);
	unlinkat(fd, "cgroup", 0);
	rmdir(path);
}

void pins_remove(struct pins *pins)
{
	if (pins->fd >= 0)
		remove_run(pins->path, pins->fd);
	pins_close(pins);
}

void pins_close(struct pins *pins)
{
	close_fd(&pins->fd);
	free_text(&pins->path);
}

/* True only when it is certain that the links of this run guard nothing any more. */
static bool end_run(const char *run)
{
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO(buf_free) struct buf note = { 0 };
	AUTO(cgroup_close) struct cgroup cgroup = CGROUP_NONE;
	int err = buf_add_file(&note, arena_printf(&arena, "%s/cgroup", run), MAX_NOTE_SIZE);

	/* Nothing is pinned before the note is written. */
	if (err < 0 || !note.len)
		return err == 0 || err == -ENOENT;

	char *rest;
	const uint64_t view = strtoull(note.data, &rest, 10);
	const uint64_t id = strtoull(rest, &rest, 10);
	const char *path = rest + strspn(rest, " ");

	if (view != view_of(path))
		return false;

	AUTO(close_fd) int process_map = bpf_obj_get(arena_printf(&arena, "%s/links/processes", run));

	if (strays_kill(process_map, id, SWEEP_KILL_TIMEOUT_MS) < 0)
		return false;
	err = cgroup_open(path, &cgroup);
	if (err < 0)
		return err == -ENOENT;
	if (cgroup.id != id)
		return true;
	return cgroup_kill(&cgroup, SWEEP_KILL_TIMEOUT_MS) == 0 && cgroup_remove(&cgroup) == 0;
}

/* True when it removed one. */
static bool sweep_once(void)
{
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO(folder_close) DIR *list = folder_list(AT_FDCWD, PINS_ROOT);
	bool removed = false;

	for (const char *name; (name = folder_next(list, DT_DIR));) {
		const char *run = arena_printf(&arena, PINS_ROOT "/%s", name);
		AUTO(close_fd) int seized = folder_seize(dirfd(list), name);

		if (seized >= 0 && end_run(run)) {
			remove_run(run, seized);
			removed |= access(run, F_OK) < 0;
		}
	}
	return removed;
}

void pins_sweep(void)
{
	/* Ending a run also kills the pickets of any runs nested in it. */
	while (sweep_once())
		continue;
	ledger_sweep();
}
