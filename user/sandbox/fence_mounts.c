#include "sandbox/fence_mounts.h"

#include "base/log.h"
#include "base/mountinfo.h"
#include "sandbox/fence_bind.h"
#include "sandbox/fence_files_mounts.h"
#include "sandbox/fence_unprivileged.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/stat.h>

#define FAILED "cannot set up the baseline: "

/* The file of a namespace is immutable, so connecting to one fails with EPERM, for root too. */
static int cover_socket(const char *path)
{
	AUTO(close_fd) int socket = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	struct stat status;

	/* Any user may have bound it, and put something else there since. */
	if (socket < 0 || fstat(socket, &status) < 0 || !S_ISSOCK(status.st_mode))
		return 0;

	AUTO(close_fd) int cover = bind_copy_of("/proc/self/ns/cgroup", 0);

	if (cover < 0)
		return -errno;
	return move_mount(cover, "", socket, "", MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH) < 0
		       ? -errno
		       : 0;
}

static int protect(const struct fence_place *place)
{
	switch (place->kind) {
	case PLACE_MOUNT:
		return bind_read_only(place->path, 0);
	case PLACE_TREE:
		return bind_read_only(place->path, AT_RECURSIVE);
	case PLACE_LINK:
		return bind_to(place->path, place->path, 0);
	case PLACE_SOCKET:
		return cover_socket(place->path);
	case PLACE_FOLDER:
		break;
	}
	return 0;
}

static bool applies(const struct fence_place *place, uint32_t refused)
{
	const uint32_t nesting = BASELINE_BIT(BASELINE_MOUNTS) | BASELINE_BIT(BASELINE_USER_NAMESPACES);

	/* A user namespace cannot mount a /proc of its own while a part of ours is covered. */
	if (!(refused & nesting) && path_within(place->path, "/proc"))
		return false;
	return refused & BASELINE_BIT(place->item);
}

/*
 * A folder cannot be renamed while anything in the namespace is mounted on it, through whichever mount. To
 * mount it on itself would make renames across its edge fail. So the folders are stacked at one spot, where
 * each is the mount point of the next, and what was there before goes on top and hides them.
 */
static int hold_folders(const path_vec *folders, unsigned int depth)
{
	const char *spot = access(PICKET_RUN_FOLDER, F_OK) == 0 ? PICKET_RUN_FOLDER : "/proc/fs";
	AUTO(close_fd) int lid = bind_copy_of(spot, AS_IT_IS | AT_RECURSIVE);

	if (lid < 0)
		return log_errno(-errno, FAILED "cannot copy the mount of %s", spot);
	VEC_EACH(folder, folders) {
		const int err = path_within(*folder, spot) ? 0 : bind_to(*folder, spot, depth);

		if (err < 0)
			return log_errno(err, FAILED "cannot keep %s from being renamed", *folder);
	}

	const int err = bind_attach(lid, spot);

	return err < 0 ? log_errno(err, FAILED "cannot mount on %s", spot) : 0;
}

static int hold_own_folders(const struct fence_places *places, unsigned int depth)
{
	AUTO(arena_free) struct arena arena = { 0 };
	path_vec folders = { 0 };

	VEC_EACH(place, &places->list) {
		if (place->kind == PLACE_FOLDER)
			VEC_PUSH(&arena, &folders, place->path);
	}
	return hold_folders(&folders, depth);
}

/* The working folder stays under a mount that is made over it. */
static int reenter_folder(const struct fence_places *places, bool is_covered)
{
	AUTO(free_text) char *folder = realpath(".", NULL);

	if (!folder)
		return log_errno(-errno, FAILED "cannot find the working folder");
	VEC_EACH(place, &places->list)
		is_covered |= place->kind == PLACE_TREE && path_within(folder, place->path);
	return is_covered && chdir(folder) < 0 ? log_errno(-errno, FAILED "cannot enter %s", folder) : 0;
}

/* An inherited folder lies in the host's namespace, and so does every path that starts from it. */
static int reopen_if_folder(int fd)
{
	char link[64];
	char path[PATH_MAX] = "";
	struct stat before;
	struct stat after;

	if (fstat(fd, &before) < 0 || !S_ISDIR(before.st_mode))
		return 0;
	(void)snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	if (readlink(link, path, sizeof(path) - 1) < 0)
		return -errno;

	AUTO(close_fd) int again = open(path, O_DIRECTORY | O_CLOEXEC | (fcntl(fd, F_GETFL) & O_PATH));

	if (again < 0 || fstat(again, &after) < 0)
		return -errno;
	if (after.st_dev != before.st_dev || after.st_ino != before.st_ino)
		return -ESTALE;
	return dup2(again, fd) < 0 ? -errno : 0;
}

int fence_mounts_enter(const struct fence *fence, const struct inheritance *inheritance)
{
	const struct fence_places *places = &fence->places;
	const struct fence_files *files = &fence->files;
	const uint32_t refused = fence->refused;
	/* In a user namespace, no mount can be copied without those below it. */
	const unsigned int depth = fence->in_user_namespace ? AT_RECURSIVE : 0;
	const bool has_files = files->seals_root || files->places.count;
	bool needed = has_files;

	VEC_EACH(place, &places->list)
		needed |= applies(place, refused);
	if (!needed)
		return 0;

	int err = fence->in_user_namespace ? fence_enter_user_namespace() : 0;

	if (err < 0)
		return log_errno(err, FAILED "cannot make a user namespace");
	if (unshare(CLONE_NEWNS) < 0 || mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) < 0)
		return log_errno(-errno, FAILED "cannot make a mount namespace");
	err = fence_files_restrict(files);
	if (err < 0)
		return err;
	VEC_EACH(place, &places->list) {
		err = applies(place, refused) ? protect(place) : 0;

		/* A container's mount, or a socket, may have gone since the list was made. */
		if (err < 0 &&
		    (err != -ENOENT || (place->kind != PLACE_MOUNT && place->kind != PLACE_SOCKET)))
			return log_errno(err, FAILED "cannot protect %s", place->path);
	}
	err = refused & BASELINE_BIT(BASELINE_PICKET_FILES) ? hold_own_folders(places, depth) : 0;
	if (!err && files->pinned.count)
		err = hold_folders(&files->pinned, depth);
	if (!err)
		err = fence_files_cover(files);
	if (!err)
		err = reenter_folder(places, has_files);
	for (size_t i = 0; !err && i < inheritance->fds.count; i++) {
		err = reopen_if_folder(inheritance->fds.items[i]);
		if (err < 0)
			log_errno(err, FAILED "cannot find the folder of descriptor %d",
				  inheritance->fds.items[i]);
	}
	return err;
}
