/* The variables that the command gets. */
#pragma once

#include "lang/profile_entries.h"

/* Both lists end in NULL. The result borrows from `callers`. */
char **environment_for(const struct privileges *privileges, char *const *callers, struct arena *arena);
