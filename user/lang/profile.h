/* Loads a profile: a built-in one by name, or a file and those that it extends. */
#pragma once

#include "lang/baseline.h"
#include "lang/diagnostic.h"
#include "lang/profile_entries.h"

#define PROFILE_NONE "none"
#define PROFILE_BASELINE "baseline"

/* A zeroed struct is the profile `none`. */
struct profile {
	struct arena arena;
	uint32_t refused;	 /* BASELINE_BIT of each item */
	uint32_t permitted;	 /* those that it would refuse, but for a `permit` */
	VEC(const char *) files; /* that were read, from the first one on */

	struct path_list paths[PATH_LISTS];
	struct network_policy network;
	struct profile_limit limits[LIMIT_KINDS];
	struct privileges privileges;
	bool has_private_tmp;
	const char *workspace, *tmp;
};

/*
 * These return -EINVAL after adding an error, and the profile may then only be freed. A built-in name wins
 * over a file of that name.
 */
int profile_load(struct profile *profile, const char *name, struct diagnostics *diagnostics);
/* The text stands for the file `path`. */
int profile_load_text(struct profile *profile, const char *path, struct str text,
		      struct diagnostics *diagnostics);
void profile_free(struct profile *profile);
