#include "exporters/sink_stream.h"

struct stdout_state {
	struct sink sink;
	struct line_queue queue;
};

static int open_stdout(struct sink *sink, struct buf *why)
{
	struct stdout_state *state = (struct stdout_state *)sink;

	state->queue.fd = -1;

	const int err = line_queue_open_stream(&state->queue, STDOUT_FILENO);

	if (err < 0)
		stream_explain(err, "stdout", why);
	return err;
}

static void send_to_stdout(struct sink *sink, struct delivery *delivery)
{
	const int err = stream_deliver(&((struct stdout_state *)sink)->queue, sink, delivery);

	if (err < 0)
		stream_explain(err, "stdout", &delivery->why);
}

static void close_stdout(struct sink *sink)
{
	line_queue_close(&((struct stdout_state *)sink)->queue);
}

const struct sink_type stdout_sink = {
	.size = sizeof(struct stdout_state),
	.formats = FORMATS_LINES,
	.format = FORMAT_FALCO,
	.batch = 512,
	.open = open_stdout,
	.send = send_to_stdout,
	.close = close_stdout,
};
