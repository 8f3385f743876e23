/* The profiles of rules/profiles/, compiled into the binary. */
#pragma once

#include "base/arena.h"

struct builtin_profile {
	const char *name, *summary;
	struct str text;
};

enum {
	BUILTIN_PROFILES = 17,
};

extern const struct builtin_profile builtin_profiles[BUILTIN_PROFILES];

/* NULL if there is none. */
const struct builtin_profile *builtin_profile_find(const char *name);
/* Ends a message about a name that is none of them, with the nearest or with all. */
const char *builtin_profile_advice(struct arena *arena, const char *name);
