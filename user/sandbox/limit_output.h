/* Passes the command's stdout and stderr on through pipes or a terminal, to count or redact them. */
#pragma once

#include "mask/stream.h"
#include "sandbox/terminal.h"

enum {
	OUTPUT_STREAMS = 2,
	OUTPUT_WAITS = OUTPUT_STREAMS + 1,
};

/* What `run --redact` asks for. */
struct redaction {
	const struct masker *masker;
	struct terminal terminal; /* open if the command is to have one */
	void (*on_secret)(const char *kind, const char *stream, void *context);
	void *context;
};

/* A zeroed struct passes nothing on. */
struct output {
	struct output_stream {
		int inlet, outlet; /* the command's end of the pipe, and picket's */
		int destination;
		struct buf held;
		size_t sent;
		const char *name;
		struct redaction *redaction; /* or NULL */
		struct mask_stream masking;
	} streams[OUTPUT_STREAMS];
	size_t count;
	int inlets[OUTPUT_STREAMS]; /* for stdout and stderr; -1 for one that is closed */
	struct terminal *terminal;  /* or NULL */
	uint64_t room;
	bool cuts; /* nothing past the room is passed on */
	bool overflowed;
};

/*
 * 0 or a negative errno. Streams that lead to one file share a pipe, which keeps them in order. It borrows
 * the redaction, which may be NULL.
 */
int output_open(struct output *output, uint64_t room, bool cuts, struct redaction *redaction);
/* In the child. 0 or a negative errno. */
int output_enter(const struct output *output);
/* In picket, after the fork. */
void output_release_inlets(struct output *output);
/* Sets OUTPUT_WAITS waits; output_pump() takes them after poll(). */
void output_waits(const struct output *output, struct pollfd *waits);
void output_pump(struct output *output, const struct pollfd *waits);
/* Once the sandbox is empty: passes on the rest, until a wait takes `timeout_ms` or `stop_fd` is readable. */
void output_drain(struct output *output, int timeout_ms, int stop_fd);
/* Whether some of it still waits for its reader. */
bool output_is_held(const struct output *output);
void output_close(struct output *output);
