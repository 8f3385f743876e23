/*
 * A container's files as it will see them, put together from its root and its bind mounts before it starts.
 * They are hostile: no link is left to the kernel to follow, and no file server is waited for.
 */
#pragma once

#include "base/buf.h"
#include "base/mountinfo.h"
#include "event/container.h"
#include "lang/file_view.h"

struct tree_mount {
	const char *point;  /* without links */
	const char *source; /* on the host; NULL if it starts empty */
	int fd;		    /* of the source, once `is_opened` */
	bool is_opened;
};

struct file_tree {
	struct file_view view;
	struct arena arena;
	struct file_tree *host;	       /* NULL in the host's own */
	VEC(struct tree_mount) mounts; /* a later one covers an earlier one */

	const char *unseen; /* the first mount in which a link may have been missed */
	bool is_exhausted;  /* it has too many links, and some were not followed */

	size_t effort;
	mount_list host_mounts;
	const struct tree_mount *last_mount;
	struct buf last_path;
	int last_folder;
};

/* Borrows both. */
void file_tree_open(struct file_tree *tree, const struct container *container, int host_root);
void file_tree_close(struct file_tree *tree);
const struct tree_mount *file_tree_mount_of(const struct file_tree *tree, const char *path);
/* Without links. */
const char *file_tree_source(struct file_tree *tree, const struct tree_mount *mount);
/*
 * Whether kubelet fills it from a Secret, a ConfigMap or the like. Its NAME is a link to ..data/NAME, and
 * ..data one to a folder that each update replaces. The view shows NAME as no link.
 */
bool file_tree_is_projected(struct file_tree *tree, const struct tree_mount *mount);
