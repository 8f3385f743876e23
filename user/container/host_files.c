#include "container/host_files.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>

enum {
	RACES_MOST = 64,
};

int host_open(int root, const char *path, unsigned int resolve)
{
	const struct open_how how = {
		.flags = O_PATH | O_CLOEXEC,
		.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS | resolve,
	};
	int fd = -1;

	/* Any rename or mount on the machine can spoil the walk of a "..". */
	for (int races = 0; races < RACES_MOST; races++) {
		fd = (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
		if (fd >= 0 || errno != EAGAIN)
			break;
	}
	return fd < 0 ? -errno : fd;
}

static int host_reopen(int file)
{
	char path[32];
	struct stat status;

	if (fstat(file, &status) < 0)
		return -errno;
	if (!S_ISREG(status.st_mode))
		return -EINVAL;
	(void)snprintf(path, sizeof(path), "/proc/self/fd/%d", file);

	const int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

int host_read_opened(int file, size_t limit, struct buf *text)
{
	AUTO(close_fd) int fd = host_reopen(file);
	struct stat status;
	char chunk[16384];

	if (fd < 0)
		return fd;
	if (fstat(fd, &status) < 0)
		return -errno;
	if ((size_t)status.st_size > limit)
		return -EFBIG;
	/* Only as much as its size says: that leaves /proc/kmsg and its like unread. */
	for (size_t left = (size_t)status.st_size; left;) {
		const ssize_t got = read(fd, chunk, MIN(left, sizeof(chunk)));

		if (got <= 0)
			return got < 0 ? -errno : 0;
		buf_add(text, chunk, (size_t)got);
		left -= (size_t)got;
	}
	return 0;
}

int host_read(int root, const char *path, size_t limit, struct buf *text)
{
	AUTO(close_fd) int file = host_open(root, path, 0);

	return file < 0 ? file : host_read_opened(file, limit, text);
}

/* jansson refuses a NUL in a key, and an integer past 63 bits. A workload can ask for either. */
json_t *host_json_of(struct str text)
{
	AUTO(buf_free) struct buf copy = { 0 };

	buf_add_str(&copy, text);
	for (size_t at = 0; at < copy.len; at++) {
		if (copy.data[at] != '\\')
			continue;
		at++;
		if (strncmp(copy.data + at, "u0000", 5) == 0)
			memmove(copy.data + at, "ufffd", 5);
	}
	return json_loadb(copy.data, copy.len, JSON_DECODE_INT_AS_REAL, NULL);
}

json_t *host_json(int root, const char *path)
{
	AUTO(buf_free) struct buf text = { 0 };

	return host_read(root, path, HOST_JSON_BYTES_MOST, &text) < 0 ? NULL : host_json_of(buf_str(&text));
}
