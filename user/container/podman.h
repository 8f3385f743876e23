#pragma once

#include "event/container.h"

/* Adds what Podman keeps beside the bundle. `folder` is the storage's DRIVER-containers. */
void podman_describe(struct container *container, int host_root, const char *folder);
/* From the bytes of its database, in either format. False if that has no sound record of the container. */
bool podman_take_database(struct container *container, struct str file);
