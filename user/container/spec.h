/* What a bundle's config.json says. */
#pragma once

#include "event/container.h"

#include <jansson.h>

/* Where a bundle lies, which no workload chooses. */
enum bundle_place {
	PLACE_CRI,	  /* containerd's namespace for Kubernetes */
	PLACE_DOCKER,	  /* containerd's namespace for Docker */
	PLACE_CONTAINERD, /* another */
	PLACE_STORAGE,	  /* containers/storage, of CRI-O and Podman */
};

/* `folder` is the bundle's. Sets the engine, and KNOWS_ALL if no socket has more to say. */
void spec_describe(struct container *container, const json_t *spec, enum bundle_place place,
		   const char *folder);
