/* Passes the command's stdout and stderr on through pipes, to count them. */
#pragma once

#include <limits.h>
#include <poll.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	OUTPUT_STREAMS = 2,
};

/* A zeroed struct passes nothing on. */
struct output {
	struct output_stream {
		int inlet, outlet; /* the command's end of the pipe, and picket's */
		int destination;
		size_t sent, held;
		char bytes[PIPE_BUF]; /* what a pipe that polls writable takes without blocking */
	} streams[OUTPUT_STREAMS];
	size_t count;
	int inlets[OUTPUT_STREAMS]; /* for stdout and stderr; -1 for one that is closed */
	uint64_t room;
	bool cuts; /* nothing past the room is passed on */
	bool overflowed;
};

/* 0 or a negative errno. Streams that lead to one file share a pipe, which keeps them in order. */
int output_open(struct output *output, uint64_t room, bool cuts);
/* In the child. 0 or a negative errno. */
int output_enter(const struct output *output);
/* In picket, after the fork. */
void output_release_inlets(struct output *output);
/* Sets OUTPUT_STREAMS waits; output_pump() takes them after poll(). */
void output_waits(const struct output *output, struct pollfd *waits);
void output_pump(struct output *output, const struct pollfd *waits);
/* Once the sandbox is empty: passes on the rest, until a wait takes `timeout_ms` or `stop_fd` is readable. */
void output_drain(struct output *output, int timeout_ms, int stop_fd);
/* Whether some of it still waits for its reader. */
bool output_is_held(const struct output *output);
void output_close(struct output *output);
