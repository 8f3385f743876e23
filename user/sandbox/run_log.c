#include "sandbox/run_log.h"

#include "base/buf.h"
#include "kernel/pinned.h"
#include "sandbox/folder.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#define LOGS "logs"
#define ENDING ".log"
#define EARLIER "%s.1"

const char *run_logs_folder(struct arena *arena)
{
	return arena_printf(arena, "%s/" LOGS, state_folder());
}

static struct posix_acl_xattr_entry acl_entry(uint16_t tag, uint16_t rights, uint32_t id)
{
	return (struct posix_acl_xattr_entry){ htole16(tag), htole16(rights), htole32(id) };
}

/* An owner could write too, and fill /run, so the user becomes one only where there are no access lists. */
static int let_read(int fd, uid_t reader, uint16_t rights)
{
	const uint32_t nobody = (uint32_t)ACL_UNDEFINED_ID;
	const struct {
		struct posix_acl_xattr_header head;
		struct posix_acl_xattr_entry entries[5];
	} list = { { htole32(POSIX_ACL_XATTR_VERSION) },
		   { acl_entry(ACL_USER_OBJ, rights | ACL_WRITE, nobody), acl_entry(ACL_USER, rights, reader),
		     acl_entry(ACL_GROUP_OBJ, 0, nobody), acl_entry(ACL_MASK, rights, nobody),
		     acl_entry(ACL_OTHER, 0, nobody) } };

	if (reader == geteuid() || fsetxattr(fd, "system.posix_acl_access", &list, sizeof(list), 0) == 0)
		return 0;
	return errno == EOPNOTSUPP && fchown(fd, reader, (gid_t)-1) == 0 ? 0 : -errno;
}

static int enter(int at, const char *name)
{
	if (mkdirat(at, name, 0700) < 0 && errno != EEXIST)
		return -errno;

	const int fd = openat(at, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

static int open_folder(struct run_log *log, const char *name)
{
	const char *path = state_make_folder(&log->arena, LOGS);
	AUTO(close_fd) int all = path ? enter(AT_FDCWD, path) : -errno;

	if (all < 0)
		return all;
	if (fchmod(all, 0711) < 0)
		return -errno;
	log->folder = enter(all, name);
	return log->folder < 0 ? log->folder : let_read(log->folder, log->reader, ACL_READ | ACL_EXECUTE);
}

/* The lock tells that its run lives. A reader cannot take one of that kind. */
static int begin_file(struct run_log *log)
{
	AUTO(close_fd)
	int fd = openat(log->folder, basename(log->path), O_WRONLY | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC,
			0600);

	if (fd < 0 || fcntl(fd, F_OFD_SETLK, &(struct flock){ .l_type = F_WRLCK }) < 0)
		return -errno;

	const int err = let_read(fd, log->reader, ACL_READ);

	if (err < 0)
		return err;
	close_fd(&log->fd);
	log->fd = move_fd(&fd);
	log->size = 0;
	return 0;
}

struct old_log {
	const char *name;
	int64_t changed;
};

static int latest_first(const void *first, const void *second)
{
	const struct old_log *a = first;
	const struct old_log *b = second;

	return (a->changed < b->changed) - (a->changed > b->changed);
}

static bool has_ended(int folder, const char *name, int64_t *changed)
{
	AUTO(close_fd) int fd = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	struct flock lock = { .l_type = F_RDLCK };
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0 || fcntl(fd, F_OFD_GETLK, &lock) < 0)
		return false;
	*changed = (status.st_mtim.tv_sec * INT64_C(1000000000)) + status.st_mtim.tv_nsec;
	return lock.l_type == F_UNLCK;
}

/* Leaves room for the one that begins. */
static void remove_oldest(int folder)
{
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO(folder_close) DIR *list = folder_list(folder, ".");
	VEC(struct old_log) logs = { 0 };
	int64_t changed;

	for (const char *name; (name = folder_next(list, DT_REG));)
		if (strcmp(strrchr(name, '.') ?: "", ENDING) == 0 && has_ended(folder, name, &changed))
			VEC_PUSH(&arena, &logs, { arena_printf(&arena, "%s", name), changed });
	if (logs.count < RUN_LOGS_KEPT)
		return;
	qsort(logs.items, logs.count, sizeof(*logs.items), latest_first);
	for (size_t i = RUN_LOGS_KEPT - 1; i < logs.count; i++) {
		unlinkat(folder, arena_printf(&arena, EARLIER, logs.items[i].name), 0);
		unlinkat(folder, logs.items[i].name, 0);
	}
}

int run_log_open(struct run_log *log, uid_t reader, const char *sandbox_id, bool is_nested)
{
	*log = (struct run_log){ .folder = -1, .fd = -1, .reader = reader };

	const char *folder = arena_printf(&log->arena, "%u%s", reader, is_nested ? "-nested" : "");

	log->path = arena_printf(&log->arena, "%s/%s/%s" ENDING, run_logs_folder(&log->arena), folder,
				 sandbox_id);

	int err = open_folder(log, folder);

	if (!err) {
		remove_oldest(log->folder);
		err = begin_file(log);
	}
	if (err < 0)
		run_log_close(log);
	return err;
}

void run_log_add(struct run_log *log, struct str line)
{
	AUTO(buf_free) struct buf text = { 0 };

	buf_add_str(&text, line);
	buf_add_char(&text, '\n');
	log->has_lines = true;
	if (log->size >= (size_t)2 * RUN_LOG_BYTES_MOST) {
		log->has_lost = true;
		return;
	}
	log->size += text.len;
	log->has_lost |= write_all(log->fd, buf_str(&text)) < 0;
}

void run_log_tend(struct run_log *log)
{
	AUTO(arena_free) struct arena arena = { 0 };

	if (log->size < RUN_LOG_BYTES_MOST)
		return;

	const char *name = basename(log->path);

	if (renameat(log->folder, name, log->folder, arena_printf(&arena, EARLIER, name)) == 0 ||
	    errno == ENOENT)
		log->has_wrapped |= begin_file(log) == 0;
}

void run_log_close(struct run_log *log)
{
	if (!log->path)
		return;
	if (log->fd >= 0 && !log->has_lines)
		unlinkat(log->folder, basename(log->path), 0);
	close_fd(&log->fd);
	close_fd(&log->folder);
	arena_free(&log->arena);
	*log = (struct run_log){ 0 };
}
