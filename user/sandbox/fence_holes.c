#include "sandbox/fence_holes.h"

#include "base/mountinfo.h"
#include "compile/path_entries.h"
#include "sandbox/fence_bind.h"
#include "sandbox/folder.h"

#include <errno.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>

enum {
	MOST_BLANKS = 1024, /* other names are absent, and a try at one raises no alert */
};

static const struct path_entry *entry_with_holes(const struct profile *profile, const char *path)
{
	const struct path_entry *found = NULL;

	VEC_EACH(entry, &profile->paths[PATHS_DENY].entries) {
		if (!path_entry_covers(entry, path))
			continue;
		if (!entry->holes.count || strcmp(entry->path, path) != 0)
			return NULL;
		found = entry;
	}
	return found;
}

static void list_blanks(struct holed_folder *folder, const char *path, struct arena *arena)
{
	AUTO(folder_close) DIR *list = folder_list(AT_FDCWD, path);

	for (const struct dirent *item;
	     list && folder->blanks.count < MOST_BLANKS && (item = readdir(list));) {
		const char *whole = arena_printf(arena, "%s/%s", path, item->d_name);

		if (strcmp(item->d_name, ".") != 0 && strcmp(item->d_name, "..") != 0 &&
		    path_entry_covers(folder->entry, whole))
			VEC_PUSH(arena, &folder->blanks,
				 { whole + strlen(folder->entry->path) + 1, item->d_type != DT_REG });
	}
}

bool holed_folder_find(struct holed_folder *folder, const struct profile *profile, const char *path,
		       struct arena *arena)
{
	struct table listed = { 0 };

	*folder = (struct holed_folder){ .entry = entry_with_holes(profile, path) };
	if (!folder->entry)
		return false;
	VEC_EACH(hole, &folder->entry->holes) {
		for (const char *slash = *hole + strlen(path); slash; slash = strchr(slash + 1, '/')) {
			const struct str way = { *hole, (size_t)(slash - *hole) };
			void **seen = table_slot(arena, &listed, way);

			if (!*seen)
				list_blanks(folder, arena_str(arena, way).data, arena);
			*seen = folder;
		}
	}
	return true;
}

/* The folders on the way can be passed through and not listed, whatever the umask. */
static int make_mount_point(int lid, const char *below, bool is_folder)
{
	AUTO(arena_free) struct arena arena = { 0 };

	for (const char *slash = below; (slash = strchr(slash + 1, '/'));) {
		const char *folder = arena_copy(&arena, below, (size_t)(slash - below));

		if ((mkdirat(lid, folder, 0) < 0 && errno != EEXIST) || fchmodat(lid, folder, 0111, 0) < 0)
			return -errno;
	}
	return (is_folder ? mkdirat(lid, below, 0) : mknodat(lid, below, S_IFREG, 0)) < 0 ? -errno : 0;
}

/* `covered` still leads to the folder under the lid. */
static int open_hole(int covered, int lid, const char *below)
{
	const struct open_how how = { .flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_NO_SYMLINKS };
	AUTO(close_fd) int real = (int)syscall(SYS_openat2, covered, below, &how, sizeof(how));
	struct stat status;

	if (real < 0)
		return errno == ENOENT || errno == ELOOP || errno == ENOTDIR ? 0 : -errno;

	AUTO(close_fd)
	int copy = open_tree(real, "", OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_EMPTY_PATH | AT_RECURSIVE);

	if (copy < 0 || fstat(copy, &status) < 0)
		return -errno;

	const int err = make_mount_point(lid, below, S_ISDIR(status.st_mode));

	if (err < 0)
		return err;
	return move_mount(copy, "", lid, below, MOVE_MOUNT_F_EMPTY_PATH) < 0 ? -errno : 0;
}

static bool lies_in_other_hole(const struct path_entry *entry, const char **hole)
{
	VEC_EACH(other, &entry->holes)
		if (path_within(*hole, *other) && (other < hole || strcmp(*hole, *other) != 0))
			return true;
	return false;
}

static int make_blanks(const struct holed_folder *folder, int lid)
{
	VEC_EACH(blank, &folder->blanks) {
		const int made = blank->is_folder ? mkdirat(lid, blank->below, 0)
						  : mknodat(lid, blank->below, S_IFREG, 0);

		if (made < 0 && errno != EEXIST && errno != ENOENT && errno != ENOTDIR)
			return -errno;
	}
	return 0;
}

int holed_folder_cover(const struct holed_folder *folder)
{
	const struct path_entry *entry = folder->entry;
	AUTO(close_fd) int covered = open(entry->path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	AUTO(close_fd) int lid = covered < 0 ? -1 : bind_empty_folder("111", 0);
	struct mount_attr shut = { .attr_set = MOUNT_SHUT };
	int err = lid < 0 ? -errno : bind_attach(lid, entry->path);

	VEC_EACH(hole, &entry->holes)
		if (!err && !lies_in_other_hole(entry, hole))
			err = open_hole(covered, lid, *hole + strlen(entry->path) + 1);
	if (!err)
		err = make_blanks(folder, lid);
	if (!err && mount_setattr(lid, "", AT_EMPTY_PATH, &shut, sizeof(shut)) < 0)
		err = -errno;
	return err;
}
