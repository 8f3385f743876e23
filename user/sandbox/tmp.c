#include "sandbox/tmp.h"

#include "base/buf.h"
#include "base/log.h"
#include "sandbox/folder.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/vfs.h>

enum {
	BYTES_A_FILE = 4096,
	FILES_AT_LEAST = 1024,
};

/* An empty file takes none of the bytes, but about a kilobyte of the kernel's memory. */
static uint64_t files_for(uint64_t bytes)
{
	return MAX(bytes / BYTES_A_FILE, FILES_AT_LEAST);
}

static int make_parent(const char *path)
{
	AUTO(buf_free) struct buf parent = { 0 };

	buf_add(&parent, path, (size_t)(basename(path) - path));

	/* Every user must get through it, whatever the caller's umask. */
	const mode_t mask = umask(0);
	const int err = mkdir(buf_str(&parent).data, 0755) == 0 || errno == EEXIST ? 0 : -errno;

	umask(mask);
	return err;
}

int tmp_create(const struct ledger *ledger, const char *path, uint64_t bytes, uid_t user, gid_t group)
{
	AUTO(buf_free) struct buf options = { 0 };
	int err = make_parent(path);

	if (!err)
		err = ledger_add(ledger, LEDGER_TMP, path);
	if (err < 0)
		return err;
	buf_printf(&options, "mode=0700,uid=%u,gid=%u", user, group);
	if (bytes)
		buf_printf(&options, ",size=%" PRIu64 ",nr_inodes=%" PRIu64, bytes, files_for(bytes));
	if (mkdir(path, 0700) < 0 || mount("picket", path, "tmpfs", MS_NOSUID | MS_NODEV, options.data) < 0)
		return -errno;
	return 0;
}

int tmp_remove(const char *path)
{
	/* A command that may mount can have stacked more on it. */
	while (umount2(path, MNT_DETACH | UMOUNT_NOFOLLOW) == 0)
		continue;
	/* This also detaches the copies in other mount namespaces. */
	return rmdir(path) == 0 || errno == ENOENT ? 0 : -errno;
}

const char *tmp_nested_path(const char *sandbox_id, struct arena *arena)
{
	AUTO(free_text) char *enclosing = realpath(getenv("TMPDIR") ?: "/tmp", NULL);

	return arena_printf(arena, "%s/picket-%s", enclosing && enclosing[1] ? enclosing : "/tmp",
			    sandbox_id);
}

int tmp_create_plain(const char *path, const struct run_user *user)
{
	return mkdir(path, 0700) < 0 || (user->differs && lchown(path, user->uid, user->gid) < 0) ? -errno
												  : 0;
}

void tmp_remove_plain(const char *path)
{
	const int err = folder_remove_tree(path);

	if (err < 0)
		log_errno(err, "cannot remove the private folder %s", path);
}

bool tmp_is_full(int folder, uint64_t bytes)
{
	struct statfs usage;

	return folder >= 0 && fstatfs(folder, &usage) == 0 &&
	       ((usage.f_blocks - usage.f_bfree) * (uint64_t)usage.f_bsize >= bytes ||
		usage.f_files - usage.f_ffree >= files_for(bytes));
}
