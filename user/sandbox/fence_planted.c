#include "sandbox/fence_planted.h"

#include "base/log.h"
#include "base/mountinfo.h"
#include "compile/path_entries.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>

enum {
	ASIDE_NAMES_MOST = 100,
	TOLD_MOST = 10,
};

static bool was_found(const struct fence_files *files, const char *path)
{
	VEC_EACH(found, &files->refused.found) {
		if (found->list != PATHS_UNPROTECTED && path_within(path, found->path))
			return true;
	}
	return false;
}

static bool may_be_planted(const struct fence_files *files, const char *path)
{
	const struct path_list *writable = &files->refused.profile->paths[PATHS_WRITE];

	return (!writable->confines || path_list_find(writable, path)) && !was_found(files, path);
}

/* The path came from the caller's memory. Whatever it says, only what the command could have made is touched.
 */
static bool is_commands_own(const struct fence_files *files, const struct statx *status)
{
	const struct statx_timestamp born = status->stx_btime;

	return status->stx_mask & STATX_UID &&
	       status->stx_uid == files->refused.profile->privileges.user.uid &&
	       status->stx_mask & STATX_BTIME &&
	       (born.tv_sec != files->start.tv_sec ? born.tv_sec > files->start.tv_sec
						   : born.tv_nsec >= files->start.tv_nsec);
}

static void set_aside(int folder, const char *path, const char *name, struct arena *arena)
{
	int err = -EEXIST;

	for (int number = 1; err == -EEXIST && number <= ASIDE_NAMES_MOST; number++) {
		const char *aside = arena_printf(arena, "%s.refused-%d", name, number);

		err = renameat2(folder, name, folder, aside, RENAME_NOREPLACE) < 0 ? -errno : 0;
		if (!err)
			log_line("%s was made before its maker was killed, and is now %s", path, aside);
	}
	if (err < 0 && err != -ENOENT)
		log_errno(err, "%s was made before its maker was killed, and cannot be renamed", path);
}

void fence_take_back(const struct fence_files *files, const char *path, bool made_name)
{
	const struct open_how how = { .flags = O_PATH | O_DIRECTORY | O_CLOEXEC,
				      .resolve = RESOLVE_NO_SYMLINKS };
	AUTO(arena_free) struct arena arena = { 0 };
	const char *name = basename(path);
	struct statx status;

	if (*path != '/' || strstr(path, "/../"))
		return;
	if (files->hand_back) {
		files->hand_back(path, made_name, files->context);
		return;
	}

	AUTO(close_fd)
	int folder = (int)syscall(SYS_openat2, AT_FDCWD, arena_copy(&arena, path, (size_t)(name - path)),
				  &how, sizeof(how));

	if (folder < 0 || !may_be_planted(files, path) ||
	    statx(folder, name, AT_SYMLINK_NOFOLLOW, STATX_BASIC_STATS | STATX_BTIME, &status) < 0)
		return;
	if (!is_commands_own(files, &status)) {
		if (made_name)
			log_line(
				"%s is left in place, since the command is not known to have made it; read it before it runs",
				path);
		return;
	}
	if (S_ISDIR(status.stx_mode)
		    ? unlinkat(folder, name, AT_REMOVEDIR) == 0
		    : S_ISREG(status.stx_mode) && !status.stx_size && unlinkat(folder, name, 0) == 0)
		return;
	if (made_name)
		set_aside(folder, path, name, &arena);
}

void fence_tell_planted(const struct fence_files *files)
{
	AUTO(arena_free) struct arena arena = { 0 };
	struct search now = { .arena = &arena, .profile = files->refused.profile };
	size_t count = 0;

	fence_files_search(files, &now, LIST_BIT(PATHS_PROTECTED));
	VEC_EACH(found, &now.found) {
		if (found->list == PATHS_PROTECTED && !was_found(files, found->path) && ++count <= TOLD_MOST)
			log_line(
				"files.protected: %s is new since the start; unless you made it, read it before it runs",
				found->path);
	}
	if (count > TOLD_MOST)
		log_line("files.protected: likewise %zu more", count - TOLD_MOST);
}
