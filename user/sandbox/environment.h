/* The variables that the command gets. */
#pragma once

#include "lang/profile_entries.h"

/* Both lists end in NULL. The result borrows from `callers`. */
char **environment_for(const struct privileges *privileges, char *const *callers, struct arena *arena);
/* Whether PATH shows this process no such name. execvp says EACCES then, if it could not enter some folder.
 */
bool environment_lacks_program(const char *name);
