/* Tells the kernel the names that files had at the start, so that rules hold under the others too. */
#pragma once

#include "base/mountinfo.h"
#include "kernel/guard.h"

/* Why a name was left out. */
enum home_lack {
	LACK_LONG_PATH,
	LACK_MANY_NAMES,
	LACK_DESCRIPTORS,
	LACK_REMOTE,
	LACK_SHARE,
	LACK_FAILURE,
	HOME_LACKS,
};

struct seen_mount {
	uint32_t device;
	const char *root; /* within the file system; NULL if unknown */
	uint64_t chain;	  /* file_query.mounts */
	bool is_file;	  /* and not a folder */
};

/* A zeroed struct is closed. It must stay open while the sandbox runs. */
struct homes {
	struct arena arena;
	struct table counts; /* of the homes of each file */
	struct table given;
	VEC(struct seen_mount) mounts;
	VEC(int) held; /* files whose inode numbers must not be used again */
	struct {
		size_t count;
		const char *first;
	} lacks[HOME_LACKS];
};

/* Gives a home to the root of each mount that can be seen, and marks those that are plain. */
void homes_add_mounts(struct homes *homes, struct guard *guard);
/* `path` is the real path of what `fd` leads to. The mounts must have been added. */
void homes_add_file(struct homes *homes, struct guard *guard, int fd, const char *path);
/* Logs a line for each reason that names were left out. */
void homes_tell(const struct homes *homes);
void homes_close(struct homes *homes);

/* Whether no mount of a folder shows any of its files. That of a single file is found by its inode. */
bool mount_is_plain(const struct seen_mount *mounts, size_t count, size_t index);
/* Whether the way to its mount point leads through a file system whose server may never answer. */
bool mount_is_behind_server(const mount_list *mounts, const struct mount_entry *mount);
