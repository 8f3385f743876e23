#include "exporters/line_queue.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>

static bool is_same_file(int fd, int other)
{
	struct stat a;
	struct stat b;

	return fstat(fd, &a) == 0 && fstat(other, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

static void replace(struct line_queue *queue, int fd, enum line_carrier carrier)
{
	if (!is_same_file(queue->fd, fd)) {
		queue->sent = 0;
		queue->torn = false;
	}
	close_fd(&queue->fd);
	queue->fd = fd;
	queue->carrier = carrier;
}

void line_queue_take_file(struct line_queue *queue, int nonblocking_fd)
{
	replace(queue, nonblocking_fd, CARRIER_FILE);
}

int line_queue_open_stream(struct line_queue *queue, int stream)
{
	enum line_carrier carrier = CARRIER_FILE;
	struct stat status;
	char path[32];
	int fd = -1;

	if (fstat(stream, &status) < 0)
		return -errno;
	if (S_ISSOCK(status.st_mode)) {
		carrier = CARRIER_SOCKET;
	} else if (!S_ISREG(status.st_mode)) {
		snprintf(path, sizeof(path), "/proc/self/fd/%d", stream);
		fd = open(path, O_WRONLY | O_NONBLOCK | O_CLOEXEC | O_NOCTTY);
		carrier = fd < 0 ? CARRIER_SHARED : CARRIER_FILE;
	}
	if (fd < 0)
		fd = fcntl(stream, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	if (fd < 0)
		return -errno;
	replace(queue, fd, carrier);
	return 0;
}

int line_queue_open_datagrams(struct line_queue *queue, const char *path)
{
	if (strlen(path) >= sizeof(queue->address.sun_path))
		return -ENAMETOOLONG;

	const int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return -errno;
	queue->address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	memcpy(queue->address.sun_path, path, strlen(path) + 1);
	replace(queue, fd, CARRIER_DATAGRAM);
	return 0;
}

/* Only a connected socket can be polled for room, and a listener that starts again needs a new connection. */
static ssize_t send_datagram(const struct line_queue *queue, struct str line)
{
	ssize_t done = send(queue->fd, line.data, line.len - 1, MSG_NOSIGNAL);

	if (done < 0 && errno != EAGAIN &&
	    connect(queue->fd, (const struct sockaddr *)&queue->address, sizeof(queue->address)) == 0)
		done = send(queue->fd, line.data, line.len - 1, MSG_NOSIGNAL);
	return done < 0 ? done : (ssize_t)line.len;
}

static ssize_t put(const struct line_queue *queue, struct str text)
{
	switch (queue->carrier) {
	case CARRIER_SOCKET:
		return send(queue->fd, text.data, text.len, MSG_DONTWAIT | MSG_NOSIGNAL);
	case CARRIER_DATAGRAM:
		return send_datagram(queue, text);
	case CARRIER_SHARED:
		if (poll(&(struct pollfd){ .fd = queue->fd, .events = POLLOUT }, 1, 0) > 0)
			return write(queue->fd, text.data, MIN(text.len, (size_t)PIPE_BUF));
		errno = EAGAIN;
		return -1;
	default:
		return write(queue->fd, text.data, text.len);
	}
}

static struct str first_line(const struct line_queue *queue)
{
	const struct str rest = str_slice(buf_str(&queue->lines), queue->head, queue->lines.len);
	const char *end = memchr(rest.data, '\n', rest.len);

	return end ? str_slice(rest, 0, (size_t)(end + 1 - rest.data)) : rest;
}

static int put_line(struct line_queue *queue, struct str line)
{
	if (queue->torn && put(queue, str_of("\n")) < 0)
		return -errno;
	queue->torn = false;
	while (queue->sent < line.len) {
		const ssize_t done = put(queue, str_slice(line, queue->sent, line.len));

		if (done <= 0)
			return done < 0 ? -errno : -EIO;
		queue->sent += (size_t)done;
	}
	return 0;
}

static void pass_line(struct line_queue *queue, int err)
{
	if (err < 0) {
		queue->lost++;
		queue->error = err;
		queue->torn |= queue->sent > 0;
	}
	queue->head += first_line(queue).len;
	queue->sent = 0;
}

bool line_queue_waits(const struct line_queue *queue)
{
	return queue->head < queue->lines.len;
}

/* A line is a write of its own, so that it stays whole among those of other writers. */
void line_queue_pump(struct line_queue *queue)
{
	struct buf *lines = &queue->lines;

	while (line_queue_waits(queue)) {
		const int err = put_line(queue, first_line(queue));

		if (err == -EAGAIN || err == -EINTR)
			break;
		pass_line(queue, err);
		if (!err && !line_queue_waits(queue))
			queue->error = 0;
	}
	if (queue->head > lines->len / 2) {
		memmove(lines->data, lines->data + queue->head, lines->len - queue->head);
		buf_cut(lines, lines->len - queue->head);
		queue->head = 0;
	}
	if (!lines->len)
		buf_free(lines);
}

void line_queue_add(struct line_queue *queue, struct str line)
{
	if (queue->fd < 0)
		return;
	line_queue_pump(queue);
	if (queue->lines.len - queue->head + line.len > LINE_QUEUE_BYTES) {
		queue->lost++;
		queue->error = -ENOBUFS;
		return;
	}

	const bool is_stalled = line_queue_waits(queue);

	buf_add_str(&queue->lines, line);
	if (!is_stalled)
		line_queue_pump(queue);
}

void line_queue_close(struct line_queue *queue)
{
	while (line_queue_waits(queue))
		pass_line(queue, -ECANCELED);
	close_fd(&queue->fd);
	buf_free(&queue->lines);
	*queue = (struct line_queue){ .fd = -1, .lost = queue->lost };
}
