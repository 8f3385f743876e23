#include "sandbox/fence_bind.h"

#include "base/macros.h"

#include <errno.h>
#include <sys/stat.h>

int bind_copy_of(const char *path, unsigned int flags)
{
	return open_tree(AT_FDCWD, path, OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | flags);
}

int bind_empty_folder(const char *mode, unsigned int attributes)
{
	AUTO(close_fd) int context = fsopen("tmpfs", FSOPEN_CLOEXEC);

	if (context < 0 || fsconfig(context, FSCONFIG_SET_STRING, "mode", mode, 0) < 0 ||
	    fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0)
		return -1;
	return fsmount(context, FSMOUNT_CLOEXEC, attributes);
}

int bind_attach(int copy, const char *path)
{
	return move_mount(copy, "", AT_FDCWD, path, MOVE_MOUNT_F_EMPTY_PATH) < 0 ? -errno : 0;
}

int bind_to(const char *from, const char *to, unsigned int flags)
{
	AUTO(close_fd) int copy = bind_copy_of(from, AS_IT_IS | flags);

	return copy < 0 ? -errno : bind_attach(copy, to);
}

int bind_change(const char *path, unsigned int flags, struct mount_attr change)
{
	struct statx status;

	if (statx(AT_FDCWD, path, AS_IT_IS, 0, &status) < 0)
		return -errno;

	const int err = status.stx_attributes & STATX_ATTR_MOUNT_ROOT ? 0 : bind_to(path, path, AT_RECURSIVE);

	if (err < 0)
		return err;
	return mount_setattr(AT_FDCWD, path, AS_IT_IS | flags, &change, sizeof(change)) < 0 ? -errno : 0;
}

int bind_read_only(const char *path, unsigned int flags)
{
	return bind_change(path, flags,
			   (struct mount_attr){ .attr_set = MOUNT_ATTR_RDONLY, .propagation = MS_PRIVATE });
}
