/* From a path as typed to the one that the kernel will see, among this process's files or another's. */
#pragma once

#include "base/arena.h"

#include <dirent.h>
#include <limits.h>
#include <sys/types.h>

/* Its paths are absolute, and have no link before their last name. NULL stands for this process's files. */
struct file_view {
	/* As readlink(). */
	ssize_t (*read_link)(struct file_view *view, const char *path, char target[static PATH_MAX]);
	/* With O_PATH and O_NOFOLLOW. Negative on failure. */
	int (*open)(struct file_view *view, const char *path);
};

struct resolved {
	const char *path;
	VEC(const char *) aliases; /* what the path was before each link was followed */
	VEC(const char *) links;   /* where each of those lies */
	bool is_per_process;	   /* it leads through /proc/self, and `path` is of no use */
};

/* Follows links as far as an absolute path exists, and drops `.`, `..` and extra slashes. */
struct resolved resolve_links(struct file_view *view, struct arena *arena, const char *path);
bool view_has(struct file_view *view, const char *path);
/* The path has no link in it. NULL on failure. */
DIR *view_list(struct file_view *view, const char *folder);
