/* Bind mounts in the fence's namespace. None follows a last link. Results are 0 or a negative errno. */
#pragma once

#include <fcntl.h>
#include <sys/mount.h>

enum {
	AS_IT_IS = AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT,
	MOUNT_SHUT = MOUNT_ATTR_RDONLY | MOUNT_ATTR_NODEV | MOUNT_ATTR_NOEXEC | MOUNT_ATTR_NOSUID,
};

/* A detached copy, or -1. */
int bind_copy_of(const char *path, unsigned int flags);
/* A detached tmpfs whose top has this octal mode, or -1. */
int bind_empty_folder(const char *mode, unsigned int attributes);
int bind_attach(int copy, const char *path);
int bind_to(const char *from, const char *to, unsigned int flags);
/* Mounts the path on itself, unless it is the root of a mount, and changes that mount. */
int bind_change(const char *path, unsigned int flags, struct mount_attr change);
/* It also stops following the host, whose later mounts below it would be writable. */
int bind_read_only(const char *path, unsigned int flags);
