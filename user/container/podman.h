#pragma once

#include "event/container.h"

/* Adds what Podman keeps beside the bundle. `folder` is the storage's DRIVER-containers. */
void podman_describe(struct container *container, int host_root, const char *folder);
