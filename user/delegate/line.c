#include "delegate/line.h"

#include "sandbox/clock.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>

/* A packet's first byte is the kind of its message, and this bit. */
enum {
	MORE_FOLLOWS = 0x80,
};

void line_queue(struct line *line, enum message_kind kind, struct str body)
{
	do {
		const size_t len = MIN(body.len, (size_t)PACKET_BYTES_MOST - 1);
		const uint32_t size = (uint32_t)len + 1;

		buf_add(&line->queue, &size, sizeof(size));
		buf_add_char(&line->queue, (char)(kind | (len < body.len ? MORE_FOLLOWS : 0)));
		buf_add(&line->queue, body.data, len);
		body = str_slice(body, len, body.len);
	} while (body.len);
}

void line_queue_marked(struct line *line, enum message_kind kind, uint8_t mark, struct str text)
{
	AUTO(buf_free) struct buf body = { 0 };

	buf_add_char(&body, (char)mark);
	buf_add_str(&body, text);
	line_queue(line, kind, buf_str(&body));
}

size_t line_backlog(const struct line *line)
{
	return line->queue.len - line->sent;
}

static bool await(int fd, short events, int timeout_ms, int64_t deadline)
{
	const int left = timeout_ms < 0 ? -1 : ms_until(deadline);

	return left && poll(&(struct pollfd){ .fd = fd, .events = events }, 1, left) != 0;
}

static void forget_sent(struct line *line)
{
	const size_t left = line_backlog(line);

	if (!left) {
		buf_free(&line->queue);
		line->sent = 0;
	} else if (line->sent > left) {
		memmove(line->queue.data, line->queue.data + line->sent, left);
		buf_cut(&line->queue, left);
		line->sent = 0;
	}
}

int line_flush(struct line *line, int timeout_ms)
{
	const int64_t deadline = monotonic_ms() + timeout_ms;
	int err = 0;

	while (!err && line_backlog(line)) {
		const char *next = line->queue.data + line->sent;
		uint32_t size;

		memcpy(&size, next, sizeof(size));
		if (send(line->fd, next + sizeof(size), size, MSG_NOSIGNAL | MSG_DONTWAIT) >= 0) {
			line->sent += sizeof(size) + size;
		} else if (errno != EAGAIN) {
			err = -errno;
			line->sent = line->queue.len;
		} else if (!await(line->fd, POLLOUT, timeout_ms, deadline)) {
			err = -EAGAIN;
		}
	}
	forget_sent(line);
	return err;
}

/* There is room for credentials and for nothing else, so the kernel drops descriptors. */
static ssize_t receive_packet(struct line *line, struct iovec packet)
{
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(struct ucred))];
	} control = { .bytes = { 0 } };
	int passes = 0;

	getsockopt(line->fd, SOL_SOCKET, SO_PASSCRED, &passes, &(socklen_t){ sizeof(passes) });

	struct msghdr message = { .msg_iov = &packet,
				  .msg_iovlen = 1,
				  .msg_control = passes ? &control : NULL,
				  .msg_controllen = passes ? sizeof(control) : 0 };
	struct ucred sender = { 0 };
	ssize_t size = recvmsg(line->fd, &message, MSG_DONTWAIT);

	/* A peer that closes before it has read all causes one reset, ahead of its last words. */
	if (size < 0 && errno == ECONNRESET)
		size = recvmsg(line->fd, &message, MSG_DONTWAIT);
	if (size <= 0)
		return size < 0 ? -errno : -EPIPE;
	if (message.msg_controllen && control.header.cmsg_type == SCM_CREDENTIALS)
		memcpy(&sender, CMSG_DATA(&control.header), sizeof(sender));
	line->sender = sender.pid;
	return message.msg_flags & MSG_TRUNC ? -EPROTO : size;
}

int line_receive(struct line *line, size_t most, int timeout_ms)
{
	const int64_t deadline = monotonic_ms() + timeout_ms;
	uint8_t packet[PACKET_BYTES_MOST];

	if (!line->is_partial)
		buf_free(&line->body);
	for (;;) {
		const ssize_t size = receive_packet(line, (struct iovec){ packet, sizeof(packet) });

		if (size == -EAGAIN && await(line->fd, POLLIN, timeout_ms, deadline))
			continue;
		if (size <= 0)
			return (int)size;

		const enum message_kind kind = packet[0] & (MORE_FOLLOWS - 1);
		const bool has_more = packet[0] & MORE_FOLLOWS;

		/* Only full packets may have a sequel, so that `most` bounds their number too. */
		if (kind >= MESSAGE_KINDS || (line->is_partial && kind != line->kind) ||
		    (has_more && size != PACKET_BYTES_MOST))
			return -EPROTO;
		if (line->body.len + (size_t)size - 1 > most)
			return -EMSGSIZE;
		buf_add(&line->body, packet + 1, (size_t)size - 1);
		line->kind = kind;
		line->is_partial = has_more;
		if (!has_more)
			return 0;
	}
}

bool line_take(const struct line *line, enum message_kind kind, void *value, size_t size)
{
	if (line->kind != kind || line->body.len != size)
		return false;
	memcpy(value, buf_str(&line->body).data, size);
	return true;
}

void line_free(struct line *line)
{
	buf_free(&line->queue);
	buf_free(&line->body);
}
