/* What the command gives up before its exec: the caller's user, capabilities and environment. */
#pragma once

#include "lang/profile.h"
#include "sandbox/inherit.h"

/* Before the fork: lets the new user open the inherited pipes and terminal again, as /dev/stdout does. */
void privileges_share_streams(const struct privileges *privileges, const struct inheritance *inheritance);
/*
 * In the launcher's child, after all that needs a capability. The signal for the parent's death stays set.
 * 0 or a negative errno, logged.
 */
int privileges_drop(const struct privileges *privileges);
/* A line if the variables that are left out can still be read in /proc. */
void privileges_tell(const struct profile *profile);
