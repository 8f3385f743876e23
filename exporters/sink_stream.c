#include "exporters/sink_stream.h"

#include "exporters/sink_wait.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/ioctl.h>

/* Another writer can come between the parts of a long line, unless the pipe takes it at once. */
static int await_room(int fd, size_t len, struct patience patience)
{
	const int size = len > PIPE_BUF ? fcntl(fd, F_GETPIPE_SZ) : -1;
	unsigned rounds = 0;
	int unread = 0;
	int got = 0;

	/* Each of its pages may be only half used. */
	while (size > 0 && !got && ioctl(fd, FIONREAD, &unread) == 0 && unread &&
	       (2 * ((size_t)unread + PIPE_BUF)) + len > (size_t)size)
		got = patience_pause(patience, fd, 0, &rounds);
	return MIN(got, 0);
}

static int drain(struct line_queue *queue, struct patience patience)
{
	while (line_queue_waits(queue)) {
		const int got = patience_wait(patience, queue->fd, POLLOUT);

		if (got < 0)
			return got;
		line_queue_pump(queue);
	}
	return queue->error;
}

static int put_line(struct line_queue *queue, struct str line, struct patience patience)
{
	const bool is_begun =
		str_equal(str_slice(buf_str(&queue->lines), queue->head, queue->lines.len), line);

	queue->error = 0;

	int err = drain(queue, patience);

	if (err < 0 || is_begun)
		return err;
	err = patience_left(patience) ?: await_room(queue->fd, line.len, patience);
	if (err < 0)
		return err;
	line_queue_add(queue, line);
	return drain(queue, patience);
}

int stream_deliver(struct line_queue *queue, const struct sink *sink, struct delivery *delivery)
{
	AUTO(buf_free) struct buf line = { 0 };

	for (size_t i = 0; i < delivery->count; i++) {
		struct parcel *parcel = &delivery->parcels[i];

		if (parcel->text.len >= LINE_QUEUE_BYTES) {
			if (!delivery->why.len)
				buf_printf(&delivery->why, "a line is longer than %d bytes. ",
					   LINE_QUEUE_BYTES);
			parcel->fate = PARCEL_REJECTED;
			continue;
		}
		buf_cut(&line, 0);
		buf_add_str(&line, parcel->text);
		buf_add_char(&line, '\n');

		const int err = put_line(queue, buf_str(&line), patience_of(sink));

		if (err < 0)
			return err;
		parcel->fate = PARCEL_DELIVERED;
	}
	return 0;
}

void stream_explain(int err, const char *name, struct buf *why)
{
	buf_printf(why, "cannot write to %s: %s", name, strerror(-err));
	if (err == -ETIMEDOUT || err == -EPIPE)
		buf_add_text(why, "; check that something reads it");
}
