#include "sandbox/fence_bare.h"

#include "base/log.h"

#include <sys/stat.h>

static bool has(const char *folder, const char *name)
{
	AUTO(arena_free) struct arena arena = { 0 };
	struct stat status;

	return lstat(arena_printf(&arena, "%s/%s", folder, name), &status) == 0;
}

/* `commondir` names another folder for the objects, the refs and the configuration. */
bool workspace_looks_bare(const struct profile *profile)
{
	const char *top = profile->workspace;

	return top && has(top, "HEAD") &&
	       ((has(top, "objects") && has(top, "refs")) || has(top, "commondir"));
}

void tell_if_made_bare(const struct profile *profile, bool was_bare)
{
	if (!was_bare && profile->paths[PATHS_PROTECTED].entries.count && workspace_looks_bare(profile))
		log_line(
			"files.protected: %s now looks like a bare repository, whose configuration git would obey; unless you made it so, remove its HEAD before you run git there",
			profile->workspace);
}
