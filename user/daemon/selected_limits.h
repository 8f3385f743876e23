/* The limits of a profile that the daemon can set on a cgroup which it did not make. */
#pragma once

#include "lang/profile.h"

/* A runtime writes the same files, and lifting a profile's limit would lift the container's own. */
#define LIMITS_OF_CONTAINERS "its limits are not applied to containers; set them in the runtime or the pod"

/* Built-in defaults are not: the cgroup's maker has its own. */
bool limit_is_applied(const struct profile *profile, enum limit_kind kind);
/* A bit for each, by its kind. */
uint16_t applied_limits(const struct profile *profile);
/* Logs those that the cgroup has no controller for. */
void apply_limits(const struct profile *profile, const char *cgroup);
/* The cgroup has no limit of these kinds afterwards. */
void lift_limits(uint16_t limits, const char *cgroup);
