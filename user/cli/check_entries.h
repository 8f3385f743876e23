/* What `check` says of a profile's entries: what each comes to, and how strongly it holds. */
#pragma once

#include "compile/plan.h"
#include "lang/profile.h"

/* Nothing for a profile that has none and confines nothing. */
void print_entries(const struct profile *profile, enum backend backend, struct buf *out);
json_t *json_of_entries(const struct profile *profile, enum backend backend);
