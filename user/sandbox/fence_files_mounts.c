#include "sandbox/fence_files_mounts.h"

#include "base/log.h"
#include "sandbox/fence_bind.h"

#include <dirent.h>
#include <errno.h>

/* A file may have gone since the search. */
static int outcome(int err, const char *path)
{
	return err < 0 && err != -ENOENT
		       ? log_errno(err, "cannot set up the profile: cannot mount on %s", path)
		       : 0;
}

static int make_writable(const char *path)
{
	return bind_change(path, 0, (struct mount_attr){ .attr_clr = MOUNT_ATTR_RDONLY });
}

/* A device on a mount without devices, which not even root can open. git and grep pass over it. */
static int cover_for_file(void)
{
	AUTO(close_fd) int cover = bind_copy_of("/dev/null", 0);
	struct mount_attr change = { .attr_set = MOUNT_SHUT };

	if (cover < 0 || mount_setattr(cover, "", AT_EMPTY_PATH, &change, sizeof(change)) < 0)
		return -1;
	return move_fd(&cover);
}

static int cover(const struct fence_files *files, const struct finding *place)
{
	VEC_EACH(folder, &files->holed)
		if (strcmp(folder->entry->path, place->path) == 0)
			return holed_folder_cover(folder);

	AUTO(close_fd)
	int lid = place->type == DT_DIR ? bind_empty_folder("0", MOUNT_SHUT) : cover_for_file();

	/* A lack of /dev/null must not pass for a place that has gone. */
	if (lid < 0)
		return errno == ENOENT ? -ENODEV : -errno;
	return bind_attach(lid, place->path);
}

/* Real paths are judged, so a link only has to stay. */
static int hold(const struct fence_files *files, const struct finding *place)
{
	if (place->list == PATHS_UNPROTECTED)
		return make_writable(place->path);
	if (place->list == PATHS_EXEC_DENY)
		return bind_change(place->path, AT_RECURSIVE,
				   (struct mount_attr){ .attr_set = MOUNT_ATTR_NOEXEC });
	if (place->list == PATHS_DENY && place->type != DT_LNK)
		return cover(files, place);
	return bind_read_only(place->path, AT_RECURSIVE);
}

static int hold_list(const struct fence_files *files, enum path_list_kind list)
{
	VEC_EACH(place, &files->places) {
		const int err = place->list == list ? outcome(hold(files, place), place->path) : 0;

		if (err < 0)
			return err;
	}
	return 0;
}

int fence_files_restrict(const struct fence_files *files)
{
	/* Each wins over those before it. */
	static const enum path_list_kind order[] = { PATHS_PROTECTED, PATHS_UNPROTECTED, PATHS_READ_ONLY,
						     PATHS_EXEC_DENY };
	const struct mount_attr seal = { .attr_set = MOUNT_ATTR_RDONLY };
	int err = files->seals_root ? outcome(bind_change("/", AT_RECURSIVE, seal), "/") : 0;

	for (size_t i = 0; !err && i < files->writable.count; i++)
		err = outcome(make_writable(files->writable.items[i]), files->writable.items[i]);
	for (size_t i = 0; !err && i < ARRAY_SIZE(order); i++)
		err = hold_list(files, order[i]);
	return err;
}

int fence_files_cover(const struct fence_files *files)
{
	return hold_list(files, PATHS_DENY);
}
