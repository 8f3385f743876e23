/* A profile's lists of files and programs, as rules: there is one engine, and every route that it shuts
 * holds. */
#pragma once

#include "compile/policy.h"
#include "lang/profile.h"

/* Refuses programs from writable places, from the level `restricted` on. */
#define LEVEL_RULE "level"

/* What else holds the lists. */
enum profile_means {
	PROFILE_BY_HOOKS,
	PROFILE_BY_TRACES, /* nothing: calls are seen once they have returned */
	PROFILE_BY_FENCE, /* Landlock and mounts. The rules cover what those cannot, and report their refusals
			   */
	PROFILE_MEANS,
};

/* A zeroed struct is empty, and so is that of a profile without such lists. It borrows the profile. */
struct profile_rules {
	struct ruleset set;
	struct policy policy;
	enum profile_means means;
	bool holds_levels; /* set beforehand: it has LEVEL_RULE even without a list of writable places */
	enum path_list_kind lists[PATH_LISTS * 2]; /* the one that each enforced rule holds, by its number */
};

/* Returns -EINVAL after adding an error. */
int profile_rules_compile(struct profile_rules *rules, const struct profile *profile,
			  enum profile_means means, struct diagnostics *diagnostics);
void profile_rules_free(struct profile_rules *rules);
