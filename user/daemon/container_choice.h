/* Which selector and which profile a container gets. */
#pragma once

#include "daemon/config.h"

#define PROFILE_ANNOTATION "picket.dev/profile"

enum container_verdict {
	CONTAINER_UNDECIDED, /* its runtime has yet to say enough */
	CONTAINER_WATCHED,
	CONTAINER_SELECTED,
	CONTAINER_OPAQUE, /* a selector may pick it, and the kernel cannot see inside */
};

struct container_choice {
	enum container_verdict verdict;
	size_t selector; /* its place */
	struct named_profile profile;
	const char *complaint; /* about the profile that its pod asks for, or NULL */
};

struct container_choice container_choose(const struct config *config, const struct container *container,
					 struct arena *arena);
/* Whether any selector of containers enforces. */
bool containers_are_enforced(const struct config *config);
/* Whether a new container has to wait for its choice. */
bool containers_are_held(const struct config *config);
/* Whether it runs the same image as `own` in the same namespace, whatever the tag. `own` may be NULL. */
bool container_is_like(const struct container *container, const struct container *own);
