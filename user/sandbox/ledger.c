#include "sandbox/ledger.h"

#include "base/arena.h"
#include "base/buf.h"
#include "sandbox/cgroup_loan.h"
#include "sandbox/folder.h"
#include "sandbox/pins.h"
#include "sandbox/tmp.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum {
	MAX_LEDGER_SIZE = 1 << 20,
};

/* A sweep leaves an empty ledger alone, so the lock is free. */
static int create_locked(const char *path)
{
	(void)mkdir("/run/picket", 0755);
	(void)mkdir(LEDGER_ROOT, 0700);

	AUTO(close_fd) int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	return fd < 0 || flock(fd, LOCK_EX | LOCK_NB) < 0 ? -errno : move_fd(&fd);
}

int ledger_create(const char *name, struct ledger *ledger)
{
	AUTO(buf_free) struct buf path = { 0 };

	buf_printf(&path, LEDGER_ROOT "/%s", name);

	int fd = create_locked(path.data);

	if (fd < 0) {
		path.data[0] = '\0';
		fd = memfd_create(name, MFD_CLOEXEC);
	}
	if (fd < 0)
		return -errno;
	*ledger = (struct ledger){ .path = path.data, .fd = fd };
	path = (struct buf){ 0 };
	return 0;
}

int ledger_add(const struct ledger *ledger, enum ledger_kind kind, const char *path)
{
	AUTO(buf_free) struct buf entry = { 0 };

	buf_printf(&entry, "%c%s", kind, path);
	return write_all(ledger->fd, (struct str){ entry.data, entry.len + 1 });
}

static int remove_cgroup(const char *path)
{
	AUTO(cgroup_close) struct cgroup cgroup = CGROUP_NONE;
	const int err = cgroup_open(path, &cgroup);

	if (err < 0)
		return err == -ENOENT ? 0 : err;
	return cgroup_remove(&cgroup);
}

static int undo(enum ledger_kind kind, const char *path)
{
	switch (kind) {
	case LEDGER_TMP:
		return tmp_remove(path);
	case LEDGER_CGROUP:
		return remove_cgroup(path);
	case LEDGER_LOAN:
		cgroup_repay(path);
		return 0;
	}
	return -EINVAL;
}

static bool undo_all(int fd)
{
	AUTO(arena_free) struct arena arena = { 0 };
	VEC(const char *) entries = { 0 };
	struct stat status;
	bool undone = true;

	if (fstat(fd, &status) < 0 || status.st_size > MAX_LEDGER_SIZE)
		return false;

	char *text = NEW_ARRAY(&arena, char, (size_t)status.st_size + 1);
	const char *end = text + status.st_size;

	if (pread(fd, text, (size_t)status.st_size, 0) != status.st_size)
		return false;
	/* An entry without its NUL was cut short, and names something else than was meant. */
	for (; text + strlen(text) < end; text += strlen(text) + 1)
		VEC_PUSH(&arena, &entries, text);
	for (size_t i = entries.count; i--;)
		undone &= undo((enum ledger_kind)entries.items[i][0], entries.items[i] + 1) == 0;
	return undone;
}

void ledger_settle(struct ledger *ledger)
{
	if (ledger->fd >= 0 && undo_all(ledger->fd) && *ledger->path)
		unlink(ledger->path);
	ledger_close(ledger);
}

void ledger_close(struct ledger *ledger)
{
	close_fd(&ledger->fd);
	free_text(&ledger->path);
}

void ledger_sweep(void)
{
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO(folder_close) DIR *list = folder_list(AT_FDCWD, LEDGER_ROOT);

	for (const char *name; (name = folder_next(list, DT_REG));) {
		AUTO(close_fd)
		int fd = open(arena_printf(&arena, LEDGER_ROOT "/%s", name),
			      O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
		struct stat status;

		if (fd >= 0 && fstat(fd, &status) == 0 && status.st_size &&
		    flock(fd, LOCK_EX | LOCK_NB) == 0 &&
		    access(arena_printf(&arena, PINS_ROOT "/%s", name), F_OK) < 0 && undo_all(fd))
			folder_unlink(list, name, DT_REG);
	}
}
