/* The mounts of a namespace, as /proc/PID/mountinfo lists them. */
#pragma once

#include "base/arena.h"

#include <stdint.h>

struct mount_entry {
	uint32_t id;
	const char *device; /* "MAJOR:MINOR" of its file system */
	const char *root;   /* within its file system */
	const char *point;
	const char *type;
	const char *options; /* of its file system, with commas between */
};

typedef VEC(struct mount_entry) mount_list;

/* Leaves out lines that are malformed. */
mount_list mountinfo_parse(struct arena *arena, struct str text);
/* The caller's own. In a chroot the kernel leaves out the mounts above it, even the one that holds "/". */
int mountinfo_read(struct arena *arena, mount_list *mounts);
/* Those of the namespace that holds `root`: the caller's own, or else that of the first process there. */
int mountinfo_read_below(struct arena *arena, int root, mount_list *mounts);
/* Whether a look into it may wait for ever. */
bool mount_has_server(const struct mount_entry *mount);
/* Whether `path` is `folder`, or lies below it. */
bool path_within(const char *path, const char *folder);
