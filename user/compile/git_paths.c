#include "compile/git_paths.h"

#include "compile/path_entries.h"
#include "lang/permits.h"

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
	return entry->origin.is_builtin && strcmp(entry->origin.text, "/**/.git/config.lock") == 0;
}

const struct path_entry *protection_of(const struct profile *profile, const char *path)
{
	const struct path_entry *found = NULL;

	VEC_EACH(entry, &profile->paths[PATHS_PROTECTED].entries)
		if ((!found || (found->opener && (!entry->opener || entry->opener > found->opener))) &&
		    path_entry_covers(entry, path))
			found = entry;
	return found;
}

bool is_left_to_git(const struct profile *profile, enum deed deed, const char *path)
{
	return (deed == DEED_WRITE || deed == DEED_NAME) && opens_only_to_git(profile) &&
	       path_list_find(&profile->opened, path) && !is_excepted(profile, path);
}
