#include "base/buf.h"

#include "base/arena.h"
#include "base/file_tap.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdarg.h>

void buf_add(struct buf *buf, const void *data, size_t size)
{
	if (!buf->data || buf->room - buf->len <= size) {
		buf->room = MAX(buf->room * 2, buf->len + size + 64);
		buf->data = must_realloc(buf->data, 1, buf->room);
	}
	if (size)
		memcpy(buf->data + buf->len, data, size);
	buf->len += size;
	buf->data[buf->len] = '\0';
}

void buf_add_str(struct buf *buf, struct str text)
{
	buf_add(buf, text.data, text.len);
}

void buf_add_text(struct buf *buf, const char *text)
{
	buf_add(buf, text, strlen(text));
}

void buf_add_char(struct buf *buf, char byte)
{
	buf_add(buf, &byte, 1);
}

void buf_printf(struct buf *buf, const char *format, ...)
{
	AUTO(arena_free) struct arena arena = { 0 };
	va_list args;

	va_start(args, format);
	buf_add_text(buf, arena_vprintf(&arena, format, args));
	va_end(args);
}

struct str buf_str(const struct buf *buf)
{
	return (struct str){ buf->data ? buf->data : "", buf->len };
}

void buf_cut(struct buf *buf, size_t len)
{
	if (len >= buf->len)
		return;
	buf->len = len;
	buf->data[len] = '\0';
}

void buf_free(struct buf *buf)
{
	free(buf->data);
	*buf = (struct buf){ 0 };
}

static struct {
	file_tap *read;
	void *context;
} tapped;

void file_tap_set(file_tap *tap, void *context)
{
	tapped.read = tap;
	tapped.context = context;
}

int buf_add_file(struct buf *buf, const char *path, size_t limit)
{
	return tapped.read ? tapped.read(buf, path, limit, tapped.context)
			   : file_read_untapped(buf, path, limit);
}

int file_read_untapped(struct buf *buf, const char *path, size_t limit)
{
	AUTO(close_fd) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	char chunk[16384];
	size_t total = 0;

	if (fd < 0)
		return -errno;
	for (;;) {
		const ssize_t got = read(fd, chunk, sizeof(chunk));

		if (got < 0 && errno == EINTR)
			continue;
		if (got <= 0)
			return got < 0 ? -errno : 0;
		buf_add(buf, chunk, MIN((size_t)got, limit - total));
		total += (size_t)got;
		if (total > limit)
			return -EFBIG;
	}
}

int write_all(int fd, struct str text)
{
	while (text.len) {
		const ssize_t done = write(fd, text.data, text.len);

		if (done >= 0)
			text = str_slice(text, (size_t)done, text.len);
		else if (errno == EAGAIN) /* A process that shares the stream made it non-blocking. */
			poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
		else if (errno != EINTR)
			return -errno;
	}
	return 0;
}
