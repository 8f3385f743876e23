/* What `check` says of a profile: each item of the baseline and each entry, and how strongly it holds. */
#pragma once

#include "compile/plan.h"
#include "lang/profile.h"

void print_profile(const struct profile *profile, enum backend backend, struct buf *out);
json_t *json_of_profile(const char *name, const struct profile *profile, enum backend backend);
