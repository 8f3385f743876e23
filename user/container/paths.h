/* Loads a profile so that its paths are a container's own. */
#pragma once

#include "event/container.h"
#include "lang/profile.h"

/*
 * `texts` is as in a profile_request. `host_root` is a descriptor of the host's root, and the container need
 * not have started. `workspace` and `home` are the container's paths, or NULL for its working folder and its
 * user's home. The paths under PATHS_SOCKETS come out as the host's, where their servers are.
 *
 * Returns as profile_load(). A warning says where an entry may hold less than it seems to.
 */
int container_profile_load(struct profile *profile, const char *name_or_file, struct profile_texts *texts,
			   const struct container *container, int host_root, const char *workspace,
			   const char *home, struct diagnostics *diagnostics);
