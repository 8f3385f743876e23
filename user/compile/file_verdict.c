#include "compile/file_verdict.h"

#include "compile/git_paths.h"
#include "compile/path_entries.h"

const enum path_list_kind judging_lists[JUDGING_LISTS] = {
	PATHS_DENY,	 PATHS_PROTECTED,  PATHS_READ_ONLY, PATHS_WRITE,
	PATHS_EXEC_DENY, PATHS_EXEC_ALLOW, PATHS_READ,
};

static bool lists(const struct profile *profile, enum path_list_kind list, const char *path)
{
	return path_list_find(&profile->paths[list], path);
}

bool list_refuses(const struct profile *profile, enum path_list_kind list, enum deed deed, const char *path)
{
	const bool changes = deed == DEED_WRITE || deed == DEED_NAME;
	const bool confines = profile->paths[list].confines;

	switch (list) {
	case PATHS_DENY:
		return lists(profile, list, path);
	case PATHS_PROTECTED:
		return changes && lists(profile, list, path) && !is_excepted(profile, path);
	case PATHS_READ_ONLY:
		return changes && lists(profile, list, path);
	case PATHS_WRITE:
		return changes && confines && !lists(profile, list, path);
	case PATHS_EXEC_DENY:
		return deed == DEED_RUN && lists(profile, list, path);
	case PATHS_EXEC_ALLOW:
		return deed == DEED_RUN && confines && !lists(profile, list, path);
	default:
		return !changes && confines && !lists(profile, list, path) &&
		       !lists(profile, PATHS_WRITE, path) && !lists(profile, PATHS_READ_ONLY, path);
	}
}
