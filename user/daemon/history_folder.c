#include "daemon/history_folder.h"

#include "event/identity.h"
#include "exporters/thread.h"
#include "sandbox/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#define TWO_DIGITS "[0-9][0-9]"
#define FOUR_HEX "[0-9a-f][0-9a-f][0-9a-f][0-9a-f]"
#define NAME_PATTERN                                                                                         \
	TWO_DIGITS TWO_DIGITS TWO_DIGITS TWO_DIGITS "T" TWO_DIGITS TWO_DIGITS TWO_DIGITS ".[0-9]" TWO_DIGITS \
						    "Z-" FOUR_HEX FOUR_HEX FOUR_HEX ".rec"
#define UNFINISHED ".unfinished" /* there is one at a time, so a crash leaves at most one */

enum {
	DISK_BLOCK = 4096,
};

struct saved_file {
	const char *name;
	uint64_t bytes;
};

struct history_delivery {
	struct arena arena;
	const char *folder, *name;
	int from;
	uint64_t most_bytes;
	pthread_t thread;
	bool has_thread;
	int err;
};

int history_folder_open(const char *folder)
{
	AUTO(arena_free) struct arena arena = { 0 };
	char *path = arena_printf(&arena, "%s", folder);
	struct stat status;

	for (char *slash = path; (slash = strchr(slash + 1, '/')) && slash[strspn(slash, "/")];) {
		*slash = '\0';
		mkdir(path, 0755);
		*slash = '/';
	}
	if (mkdir(folder, 0700) < 0 && errno != EEXIST)
		return -errno;

	AUTO(close_fd) int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0 || fstat(fd, &status) < 0 || faccessat(fd, ".", W_OK, 0) < 0)
		return -errno;
	return status.st_uid != geteuid() || status.st_mode & (S_IWGRP | S_IWOTH) ? -EPERM : move_fd(&fd);
}

const char *history_folder_problem(int err)
{
	if (err == -EPERM)
		return "the folder has to be ours, and no other user may write there";
	return err == -EFBIG ? "the file would be larger than history.disk" : strerror(-err);
}

const char *history_file_name(int64_t milliseconds, const char *id, struct arena *arena)
{
	const time_t seconds = milliseconds / 1000;
	char digits[SANDBOX_ID_DIGITS + 1] = { 0 };
	char date[sizeof("20260102T030405")] = { 0 };
	struct tm parts = { 0 };

	memset(digits, '0', SANDBOX_ID_DIGITS);
	for (size_t i = 0; i < SANDBOX_ID_DIGITS && id[i]; i++)
		if (strchr("0123456789abcdef", id[i]))
			digits[i] = id[i];
	gmtime_r(&seconds, &parts);
	(void)strftime(date, sizeof(date), "%Y%m%dT%H%M%S", &parts);
	return arena_printf(arena, "%s.%03dZ-%s.rec", date, (int)(milliseconds % 1000), digits);
}

static uint64_t room_for(off_t size)
{
	return ((uint64_t)size + DISK_BLOCK - 1) / DISK_BLOCK * DISK_BLOCK;
}

static int by_name(const void *a, const void *b)
{
	return strcmp(((const struct saved_file *)a)->name, ((const struct saved_file *)b)->name);
}

/* Leaves at most so many bytes, and a place for one more file. */
static int make_room(int folder, uint64_t most_bytes)
{
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO(folder_close) DIR *list = folder_list(folder, ".");
	VEC(struct saved_file) files = { 0 };
	uint64_t bytes = 0;
	struct stat status;

	if (!list)
		return -errno;
	/* Not every file system gives a type with the name. */
	for (const struct dirent *entry; (entry = readdir(list));) {
		if (fnmatch(NAME_PATTERN, entry->d_name, 0) != 0 ||
		    fstatat(folder, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
		    !S_ISREG(status.st_mode))
			continue;
		VEC_PUSH(&arena, &files,
			 { arena_printf(&arena, "%s", entry->d_name), room_for(status.st_size) });
		bytes += room_for(status.st_size);
	}
	if (files.count)
		qsort(files.items, files.count, sizeof(*files.items), by_name);
	for (size_t i = 0; i < files.count && (bytes > most_bytes || files.count - i >= HISTORY_FILES_MOST);
	     i++) {
		if (unlinkat(folder, files.items[i].name, 0) < 0 && errno != ENOENT)
			return -errno;
		bytes -= files.items[i].bytes;
	}
	return 0;
}

static int copy_in(int folder, const char *name, int from, off_t size)
{
	AUTO(close_fd) int fd = openat(folder, UNFINISHED, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd < 0)
		return -errno;
	for (off_t at = 0; at < size;) {
		const ssize_t sent = sendfile(fd, from, &at, (size_t)(size - at));

		if (sent <= 0)
			return sent < 0 ? -errno : -EIO;
	}
	if (fsync(fd) < 0 || renameat(folder, UNFINISHED, folder, name) < 0)
		return -errno;
	fsync(folder);
	return 0;
}

int history_folder_put(const char *folder, const char *name, int from, uint64_t most_bytes)
{
	AUTO(close_fd) int fd = history_folder_open(folder);
	struct stat status;

	if (fd < 0)
		return fd;
	if (fstat(from, &status) < 0)
		return -errno;
	if (room_for(status.st_size) > most_bytes)
		return -EFBIG;
	unlinkat(fd, UNFINISHED, 0);

	const int err = make_room(fd, most_bytes - room_for(status.st_size))
				?: copy_in(fd, name, from, status.st_size);

	if (err < 0)
		unlinkat(fd, UNFINISHED, 0);
	return err;
}

static void *deliver(void *context)
{
	struct history_delivery *delivery = context;

	delivery->err =
		history_folder_put(delivery->folder, delivery->name, delivery->from, delivery->most_bytes);
	return NULL;
}

struct history_delivery *history_delivery_start(const char *folder, const char *name, int from,
						uint64_t most_bytes)
{
	struct history_delivery *delivery = must_realloc(NULL, 1, sizeof(*delivery));

	*delivery = (struct history_delivery){ .from = from, .most_bytes = most_bytes };
	delivery->folder = arena_printf(&delivery->arena, "%s", folder);
	delivery->name = arena_printf(&delivery->arena, "%s", name);

	const int err = thread_start(&delivery->thread, deliver, delivery);

	delivery->has_thread = !err;
	if (err < 0)
		delivery->err = err;
	return delivery;
}

int history_delivery_await(struct history_delivery **pointer, int milliseconds)
{
	struct history_delivery *delivery = *pointer;
	const struct timespec due = thread_deadline(milliseconds);

	if (delivery->has_thread && pthread_clockjoin_np(delivery->thread, NULL, CLOCK_MONOTONIC, &due) != 0)
		return -EINPROGRESS;

	const int err = delivery->err;

	close_fd(&delivery->from);
	arena_free(&delivery->arena);
	free(delivery);
	*pointer = NULL;
	return err;
}
