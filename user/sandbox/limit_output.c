#include "sandbox/limit_output.h"

#include "base/macros.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

static void on_secret(const char *kind, void *context)
{
	const struct output_stream *stream = context;

	stream->redaction->on_secret(kind, stream->name, stream->redaction->context);
}

static int open_pipe(struct output_stream *stream)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return -errno;
	stream->outlet = ends[0];
	stream->inlet = ends[1];
	/* Whoever the command runs as must be able to open /dev/stdout. */
	return fcntl(stream->outlet, F_SETFL, O_NONBLOCK) < 0 || fchmod(stream->inlet, 0622) < 0 ? -errno : 0;
}

static int open_stream(struct output_stream *stream, int destination, struct redaction *redaction)
{
	*stream = (struct output_stream){
		.inlet = -1,
		.outlet = -1,
		.destination = fcntl(destination, F_DUPFD_CLOEXEC, 0),
		.name = destination == STDOUT_FILENO ? "stdout" : "stderr",
		.redaction = redaction,
		.masking = { .masker = redaction ? redaction->masker : NULL,
			     .on_secret = on_secret,
			     .context = stream },
	};
	if (stream->destination < 0)
		return -errno;
	if (!redaction || !terminal_stands_for(&redaction->terminal, destination))
		return open_pipe(stream);
	stream->inlet = fcntl(redaction->terminal.slave, F_DUPFD_CLOEXEC, 0);
	stream->outlet = fcntl(redaction->terminal.master, F_DUPFD_CLOEXEC, 0);
	return stream->inlet < 0 || stream->outlet < 0 ? -errno : 0;
}

static bool are_one_file(int a, int b)
{
	struct stat first, second;

	return fstat(a, &first) == 0 && fstat(b, &second) == 0 && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}

static bool share_a_stream(const struct output *output)
{
	return are_one_file(STDOUT_FILENO, STDERR_FILENO) ||
	       (output->terminal && terminal_stands_for(output->terminal, STDERR_FILENO));
}

int output_open(struct output *output, uint64_t room, bool cuts, struct redaction *redaction)
{
	*output = (struct output){ .inlets = { -1, -1 },
				   .terminal = redaction && redaction->terminal.is_open ? &redaction->terminal
											: NULL,
				   .room = room,
				   .cuts = cuts };
	for (int i = 0; i < OUTPUT_STREAMS; i++) {
		/* A stream that the caller closed is plugged with something that an exec closes. */
		if (fcntl(STDOUT_FILENO + i, F_GETFD) != 0)
			continue;
		if (!output->count || !share_a_stream(output)) {
			const int err =
				open_stream(&output->streams[output->count++], STDOUT_FILENO + i, redaction);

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
	return output->terminal ? terminal_enter(output->terminal) : 0;
}

void output_release_inlets(struct output *output)
{
	for (size_t i = 0; i < output->count; i++)
		close_fd(&output->streams[i].inlet);
	if (output->terminal)
		terminal_tend(output->terminal);
}

/* Each side then learns that the other has gone, as it would without picket. */
static void end_stream(struct output_stream *stream)
{
	close_fd(&stream->inlet);
	close_fd(&stream->outlet);
	close_fd(&stream->destination);
	buf_free(&stream->held);
	stream->sent = 0;
	mask_stream_free(&stream->masking);
}

/* What the masking held back still has to go out. */
static void end_intake(struct output_stream *stream, bool is_cut)
{
	if (stream->redaction && stream->outlet >= 0)
		mask_stream_end(&stream->masking, is_cut, &stream->held);
	close_fd(&stream->outlet);
	if (!stream->held.len)
		end_stream(stream);
}

static bool is_cut(const struct output *output)
{
	return output->cuts && output->overflowed;
}

static bool takes_more(const struct output *output, const struct output_stream *stream)
{
	return stream->outlet >= 0 && !stream->held.len && !is_cut(output);
}

/* False if there was nothing to read. */
static bool take(struct output *output, struct output_stream *stream)
{
	char bytes[PIPE_BUF];
	const ssize_t got = read(stream->outlet, bytes, sizeof(bytes));

	if (got <= 0) {
		if (got == 0 || errno != EAGAIN)
			end_intake(stream, false);
		return false;
	}

	const size_t fitting = (size_t)MIN((uint64_t)got, output->room);
	const struct str kept = { bytes, output->cuts ? fitting : (size_t)got };

	output->room -= fitting;
	output->overflowed |= fitting < (size_t)got;
	if (stream->redaction)
		mask_stream_add(&stream->masking, kept, &stream->held);
	else
		buf_add_str(&stream->held, kept);
	return true;
}

/* A pipe that polls writable takes PIPE_BUF without blocking. */
static void give(struct output_stream *stream)
{
	const ssize_t put = write(stream->destination, stream->held.data + stream->sent,
				  MIN(stream->held.len - stream->sent, (size_t)PIPE_BUF));
	const bool has_failed = put < 0 && errno != EAGAIN && errno != EINTR;

	stream->sent += put > 0 ? (size_t)put : 0;
	if (has_failed || (stream->sent == stream->held.len && stream->outlet < 0)) {
		end_stream(stream);
	} else if (stream->sent == stream->held.len) {
		buf_cut(&stream->held, 0);
		stream->sent = 0;
	}
}

void output_waits(const struct output *output, struct pollfd *waits)
{
	for (size_t i = 0; i < OUTPUT_STREAMS; i++) {
		const struct output_stream *stream = &output->streams[i];

		if (i < output->count && stream->held.len)
			waits[i] = (struct pollfd){ .fd = stream->destination, .events = POLLOUT };
		else if (i < output->count && takes_more(output, stream))
			waits[i] = (struct pollfd){ .fd = stream->outlet, .events = POLLIN };
		else
			waits[i] = (struct pollfd){ .fd = -1 };
	}
	waits[OUTPUT_STREAMS] =
		output->terminal ? terminal_wait(output->terminal) : (struct pollfd){ .fd = -1 };
}

void output_pump(struct output *output, const struct pollfd *waits)
{
	if (output->terminal)
		terminal_pump(output->terminal, &waits[OUTPUT_STREAMS]);
	for (size_t i = 0; i < output->count; i++) {
		struct output_stream *stream = &output->streams[i];

		if (waits[i].revents && stream->held.len)
			give(stream);
		else if (waits[i].revents && takes_more(output, stream))
			take(output, stream);
	}
}

bool output_is_held(const struct output *output)
{
	return output->streams[0].held.len || output->streams[1].held.len;
}

/* An empty pipe counts as ended: the command may have handed its end to a process outside. */
static bool refill(struct output *output)
{
	for (size_t i = 0; i < output->count; i++) {
		struct output_stream *stream = &output->streams[i];

		while (takes_more(output, stream) && take(output, stream))
			continue;
		if (!stream->held.len)
			end_intake(stream, is_cut(output));
	}
	return output_is_held(output);
}

void output_drain(struct output *output, int timeout_ms, int stop_fd)
{
	struct pollfd waits[OUTPUT_WAITS + 1] = { [OUTPUT_WAITS] = { .fd = stop_fd, .events = POLLIN } };

	if (output->terminal)
		terminal_restore(output->terminal);
	while (refill(output)) {
		output_waits(output, waits);
		if (poll(waits, ARRAY_SIZE(waits), timeout_ms) <= 0 || waits[OUTPUT_WAITS].revents)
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
