#include "sandbox/limit_output.h"

#include "base/macros.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

static int open_stream(struct output_stream *stream, int destination)
{
	int ends[2] = { -1, -1 };
	const int err = pipe2(ends, O_CLOEXEC) < 0 ? -errno : 0;

	*stream = (struct output_stream){ .inlet = ends[1], .outlet = ends[0], .destination = -1 };
	if (err < 0)
		return err;
	stream->destination = fcntl(destination, F_DUPFD_CLOEXEC, 0);
	/* Whoever the command runs as must be able to open /dev/stdout. */
	if (stream->destination < 0 || fcntl(stream->outlet, F_SETFL, O_NONBLOCK) < 0 ||
	    fchmod(stream->inlet, 0622) < 0)
		return -errno;
	return 0;
}

static bool are_one_file(int a, int b)
{
	struct stat first, second;

	return fstat(a, &first) == 0 && fstat(b, &second) == 0 && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}

int output_open(struct output *output, uint64_t room, bool cuts)
{
	*output = (struct output){ .inlets = { -1, -1 }, .room = room, .cuts = cuts };
	for (int i = 0; i < OUTPUT_STREAMS; i++) {
		/* A stream that the caller closed is plugged with something that an exec closes. */
		if (fcntl(STDOUT_FILENO + i, F_GETFD) != 0)
			continue;
		if (!output->count || !are_one_file(STDOUT_FILENO, STDERR_FILENO)) {
			const int err = open_stream(&output->streams[output->count++], STDOUT_FILENO + i);

			if (err < 0) {
				output_close(output);
				return err;
			}
		}
		output->inlets[i] = output->streams[output->count - 1].inlet;
	}
	return 0;
}

int output_enter(const struct output *output)
{
	for (int i = 0; output->count && i < OUTPUT_STREAMS; i++)
		if (output->inlets[i] >= 0 && dup2(output->inlets[i], STDOUT_FILENO + i) < 0)
			return -errno;
	return 0;
}

void output_release_inlets(struct output *output)
{
	for (size_t i = 0; i < output->count; i++)
		close_fd(&output->streams[i].inlet);
}

/* Each side then learns that the other has gone, as it would without picket. */
static void end_stream(struct output_stream *stream)
{
	close_fd(&stream->inlet);
	close_fd(&stream->outlet);
	close_fd(&stream->destination);
	stream->sent = stream->held = 0;
}

static bool takes_more(const struct output *output, const struct output_stream *stream)
{
	return stream->outlet >= 0 && !stream->held && !(output->cuts && output->overflowed);
}

static void take(struct output *output, struct output_stream *stream)
{
	const ssize_t got = read(stream->outlet, stream->bytes, sizeof(stream->bytes));

	if (got <= 0) {
		if (got == 0 || errno != EAGAIN)
			end_stream(stream);
		return;
	}

	const size_t fitting = (size_t)MIN((uint64_t)got, output->room);

	output->room -= fitting;
	output->overflowed |= fitting < (size_t)got;
	stream->held = output->cuts ? fitting : (size_t)got;
}

static void give(struct output_stream *stream)
{
	const ssize_t put =
		write(stream->destination, stream->bytes + stream->sent, stream->held - stream->sent);

	if (put < 0 && errno != EAGAIN && errno != EINTR)
		end_stream(stream);
	else if (put > 0)
		stream->sent += (size_t)put;
	if (stream->sent == stream->held)
		stream->sent = stream->held = 0;
}

void output_waits(const struct output *output, struct pollfd *waits)
{
	for (size_t i = 0; i < OUTPUT_STREAMS; i++) {
		const struct output_stream *stream = &output->streams[i];

		if (i < output->count && stream->held)
			waits[i] = (struct pollfd){ .fd = stream->destination, .events = POLLOUT };
		else if (i < output->count && takes_more(output, stream))
			waits[i] = (struct pollfd){ .fd = stream->outlet, .events = POLLIN };
		else
			waits[i] = (struct pollfd){ .fd = -1 };
	}
}

void output_pump(struct output *output, const struct pollfd *waits)
{
	for (size_t i = 0; i < output->count; i++) {
		struct output_stream *stream = &output->streams[i];

		if (waits[i].revents && stream->held)
			give(stream);
		else if (waits[i].revents && takes_more(output, stream))
			take(output, stream);
	}
}

bool output_is_held(const struct output *output)
{
	return output->streams[0].held || output->streams[1].held;
}

/* An empty pipe counts as ended: the command may have handed its end to a process outside. */
static bool refill(struct output *output)
{
	for (size_t i = 0; i < output->count; i++) {
		if (takes_more(output, &output->streams[i]))
			take(output, &output->streams[i]);
		if (!output->streams[i].held)
			end_stream(&output->streams[i]);
	}
	return output_is_held(output);
}

void output_drain(struct output *output, int timeout_ms, int stop_fd)
{
	struct pollfd waits[OUTPUT_STREAMS + 1] = { [OUTPUT_STREAMS] = { .fd = stop_fd, .events = POLLIN } };

	while (refill(output)) {
		output_waits(output, waits);
		if (poll(waits, ARRAY_SIZE(waits), timeout_ms) <= 0 || waits[OUTPUT_STREAMS].revents)
			return;
		output_pump(output, waits);
	}
}

void output_close(struct output *output)
{
	for (size_t i = 0; i < output->count; i++)
		end_stream(&output->streams[i]);
	output->count = 0;
}
