#pragma once

#include "event/container.h"

enum {
	OWN_FILE_BYTES_MOST = 256 << 10,
};

/*
 * Reads passwd, group, resolv.conf and hosts from the container's root, or from the bind mounts over them.
 * One that is not a regular file, is too long, or lies on a file system that hangs, stays empty.
 */
void own_files_read(struct container *container, int host_root);
