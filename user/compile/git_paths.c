#include "compile/git_paths.h"

#include "compile/path_entries.h"

const struct path_entry git_folders = { .path = "/**/.git", .is_glob = true };

bool exception_omits_git(const struct path_entry *entry)
{
	return entry->origin.is_builtin && entry->is_glob;
}

bool is_excepted(const struct profile *profile, const char *path)
{
	VEC_EACH(entry, &profile->paths[PATHS_UNPROTECTED].entries) {
		if (path_entry_covers(entry, path) &&
		    !(exception_omits_git(entry) && path_entry_covers(&git_folders, path)))
			return true;
	}
	return false;
}

bool is_git_lock_entry(const struct path_entry *entry)
{
	return entry->origin.is_builtin && strcmp(entry->path, "/**/.git/config.lock") == 0;
}
