/* git takes a folder with HEAD, objects and refs for a repository, and obeys the `config` beside them. */
#pragma once

#include "lang/profile.h"

bool workspace_looks_bare(const struct profile *profile);
/* Once the sandbox is empty, on any backend. */
void tell_if_made_bare(const struct profile *profile, bool was_bare);
