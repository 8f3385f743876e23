/* Where git makes protected configuration more than a list of paths. */
#pragma once

#include "compile/file_verdict.h"

/* Every .git, and all below it. */
extern const struct path_entry git_folders;

/*
 * Whether an entry of PATHS_UNPROTECTED leaves out `git_folders`, as the built-in one for node_modules does:
 * git enters a repository there once it is added, and obeys its configuration.
 */
bool exception_omits_git(const struct path_entry *entry);
bool is_excepted(const struct profile *profile, const char *path);

/*
 * Whether an entry of PATHS_PROTECTED is the built-in one for git's lock on its configuration. Only hooks
 * hold it: a kill would stop git halfway, and the mount on the configuration makes it fail by itself.
 */
bool is_git_lock_entry(const struct path_entry *entry);

/* Of the entries of PATHS_PROTECTED that cover the path, the one that takes the most to open; or NULL. */
const struct path_entry *protection_of(const struct profile *profile, const char *path);
/* Whether a permit allows the deed to the system's git, and leaves it refused to other programs. */
bool is_left_to_git(const struct profile *profile, enum deed deed, const char *path);
