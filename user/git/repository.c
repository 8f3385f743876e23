#include "git/repository.h"

#include "base/mountinfo.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#define POINTER "gitdir: "

static bool has(const char *folder, const char *name, struct arena *arena)
{
	return faccessat(AT_FDCWD, arena_printf(arena, "%s/%s", folder, name), F_OK, AT_EACCESS) == 0;
}

static const char *real_path(const char *path, struct arena *arena)
{
	AUTO(free_text) char *real = realpath(path, NULL);

	return real ? arena_str(arena, str_of(real)).data : NULL;
}

static const char *parent_of(const char *path, struct arena *arena)
{
	return arena_copy(arena, path, (size_t)(strrchr(path, '/') - path));
}

int git_read_file(struct buf *text, const char *path, size_t limit)
{
	const struct open_how how = { .flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_NO_SYMLINKS };
	AUTO(close_fd) int file = (int)syscall(SYS_openat2, AT_FDCWD, path, &how, sizeof(how));
	AUTO(buf_free) struct buf held = { 0 };
	struct stat status;

	if (file < 0 || fstat(file, &status) < 0)
		return -errno;
	buf_printf(&held, "/proc/self/fd/%d", file);
	return S_ISREG(status.st_mode) ? buf_add_file(text, held.data, limit) : -EINVAL;
}

/* The real path that a file of one line names after `prefix`, or NULL. */
static const char *follow(const char *folder, const char *name, const char *prefix, struct arena *arena)
{
	AUTO(buf_free) struct buf text = { 0 };
	const char *file = arena_printf(arena, "%s/%s", folder, name);
	struct stat status;

	if (lstat(file, &status) < 0 || !S_ISREG(status.st_mode) || buf_add_file(&text, file, PATH_MAX) < 0 ||
	    !str_starts(buf_str(&text), str_of(prefix)))
		return NULL;

	const char *path = buf_str(&text).data + strlen(prefix);

	return real_path(
		arena_printf(arena, "%s/%.*s", *path == '/' ? "" : folder, (int)strcspn(path, "\r\n"), path),
		arena);
}

const char *git_find_top(const char *folder, struct arena *arena)
{
	for (; *folder == '/'; folder = parent_of(folder, arena)) {
		struct stat status;

		if (stat(arena_printf(arena, "%s/.git", folder), &status) == 0 &&
		    (S_ISREG(status.st_mode) || has(folder, ".git/HEAD", arena)))
			return folder;
	}
	return NULL;
}

bool git_repository_at(struct git_repository *repository, const char *top, struct arena *arena)
{
	const char *own = has(top, ".git/HEAD", arena) ? real_path(arena_printf(arena, "%s/.git", top), arena)
						       : follow(top, ".git", POINTER, arena);

	if (!own)
		return false;

	const char *above = parent_of(own, arena);
	const bool is_linked = strcmp(basename(above), "worktrees") == 0 && has(own, "commondir", arena);

	*repository = (struct git_repository){ top, own, is_linked ? parent_of(above, arena) : own };
	return true;
}

bool git_worktree_is_listed(const struct git_repository *repository)
{
	AUTO(arena_free) struct arena arena = { 0 };

	if (repository->own == repository->common || path_within(repository->own, repository->top) ||
	    !has(repository->common, "HEAD", &arena) || !has(repository->common, "objects", &arena))
		return false;

	const char *back = follow(repository->own, "gitdir", "", &arena);

	return back && strcmp(back, arena_printf(&arena, "%s/.git", repository->top)) == 0;
}

const char *git_find_program(const char *search_path, const char *skipped, struct arena *arena)
{
	struct stat own = { 0 };

	stat(skipped, &own);
	for (char *rest = arena_printf(arena, "%s", search_path); rest;) {
		const char *folder = strsep(&rest, ":");
		const char *path = arena_printf(arena, "%s/git", *folder ? folder : ".");
		struct stat status;

		if (stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
		    faccessat(AT_FDCWD, path, X_OK, AT_EACCESS) == 0 &&
		    (status.st_dev != own.st_dev || status.st_ino != own.st_ino))
			return path;
	}
	return NULL;
}
