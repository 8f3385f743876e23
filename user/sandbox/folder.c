#include "sandbox/folder.h"

#include "base/macros.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

enum {
	CLAIM_TRIES = 500,
	CLAIM_PAUSE_MS = 10,
};

DIR *folder_list(int at, const char *path)
{
	const int fd = openat(at, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *list = fd < 0 ? NULL : fdopendir(fd);

	if (fd >= 0 && !list)
		close(fd);
	return list;
}

void folder_close(DIR **list)
{
	if (*list)
		closedir(*list);
	*list = NULL;
}

const char *folder_next(DIR *list, unsigned char type)
{
	const struct dirent *entry;

	while (list && (entry = readdir(list))) {
		if ((entry->d_type == type || entry->d_type == DT_UNKNOWN) &&
		    strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
			return entry->d_name;
	}
	return NULL;
}

bool folder_unlink(DIR *list, const char *name, unsigned char type)
{
	const int fd = dirfd(list);

	return fd >= 0 && (unlinkat(fd, name, type == DT_DIR ? AT_REMOVEDIR : 0) == 0 || errno == ENOENT);
}

int folder_seize(int at, const char *name)
{
	AUTO(close_fd) int fd = openat(at, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	struct stat held, named;

	if (fd < 0 || flock(fd, LOCK_EX | LOCK_NB) < 0 || fstat(fd, &held) < 0 ||
	    fstatat(at, name, &named, AT_SYMLINK_NOFOLLOW) < 0)
		return -errno;
	/* Whoever had the lock before may have removed the folder. */
	return held.st_ino == named.st_ino ? move_fd(&fd) : -ENOENT;
}

int folder_make_claimed(const char *path, unsigned int mode)
{
	/* Until it is locked, a new folder looks abandoned, and a sweep may seize and remove it. */
	int fd = -ENOENT;

	for (int tries = 0; tries < CLAIM_TRIES && (fd == -ENOENT || fd == -EWOULDBLOCK); tries++) {
		if (fd == -EWOULDBLOCK)
			poll(NULL, 0, CLAIM_PAUSE_MS);
		else if (mkdir(path, mode) < 0)
			return -errno;
		fd = folder_seize(AT_FDCWD, path);
	}
	if (fd < 0)
		rmdir(path);
	return fd;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status;
	(void)type;
	(void)place;
	return remove(path);
}

int folder_remove_tree(const char *path)
{
	enum {
		OPEN_FOLDERS = 8
	};

	return nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT) == 0 ||
			       errno == ENOENT
		       ? 0
		       : -errno;
}
