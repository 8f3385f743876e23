/* Where the repository of a folder lies, found as git finds it, and without running git. */
#pragma once

#include "base/arena.h"
#include "base/buf.h"

/* The paths are real. */
struct git_repository {
	const char *top;    /* of the working tree */
	const char *own;    /* holds its HEAD and index */
	const char *common; /* holds the objects, the refs and the configuration */
};

/* The nearest folder with a .git, from a real path up, or NULL. It opens nothing. */
const char *git_find_top(const char *folder, struct arena *arena);
/* Opens nothing but a .git that is a file. False if that leads nowhere. */
bool git_repository_at(struct git_repository *repository, const char *top, struct arena *arena);
/* Whether it is a linked worktree that its repository lists as one. */
bool git_worktree_is_listed(const struct git_repository *repository);
/* Appends a regular file that is no link, and never waits for one. 0 or a negative errno. */
int git_read_file(struct buf *text, const char *path, size_t limit);
/* The first `git` of a PATH that can be run and is not the file `skipped`, or NULL. */
const char *git_find_program(const char *search_path, const char *skipped, struct arena *arena);
