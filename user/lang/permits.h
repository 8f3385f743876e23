/* The items of `permit` that change a profile's lists of files. lang/baseline.h has the others. */
#pragma once

#include "lang/profile.h"

#define PERMIT_BIT(permit) (1U << (permit))

const char *file_permit_name(enum file_permit permit);
/* PERMIT_NONE if there is none of that name. */
enum file_permit file_permit_find(struct str name);
/* The narrowest that opens a built-in entry of PATHS_PROTECTED, by the entry's text. */
enum file_permit file_permit_opening(const char *written);

static inline bool profile_permits(const struct profile *profile, enum file_permit permit)
{
	return profile->file_permits & PERMIT_BIT(permit);
}

/* Whether `profile->opened` stays shut to every program but these. */
static inline bool opens_only_to_git(const struct profile *profile)
{
	return profile->opened.entries.count && !profile_permits(profile, PERMIT_CONFIGURATION);
}

#define GIT_PROGRAMS \
	"/usr/bin/git", "/usr/local/bin/git", "/usr/lib/git-core/git", "/usr/libexec/git-core/git"

bool is_system_git(const char *program);
