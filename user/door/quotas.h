/* How many runs a member, and a sandbox, may have. */
#pragma once

#include "door/caller.h"
#include "door/seats.h"
#include "door/settings.h"

/* The seat that a run of this caller's would take. */
struct seat_record seat_for(const struct seats *seats, const struct caller *caller);
/* NULL if there is room for it. `depth` is the number of sandboxes that it would be in. */
const char *quota_objection(const struct door_settings *settings, const struct seats *seats,
			    const struct seat_record *wanted, size_t depth, struct arena *arena);
