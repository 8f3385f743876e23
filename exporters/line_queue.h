/* Writes lines to a file, a stream or a datagram socket without ever waiting. What does not fit is counted.
 */
#pragma once

#include "base/buf.h"

#include <stdint.h>
#include <sys/un.h>

enum {
	LINE_QUEUE_BYTES = 4 << 20,
};

enum line_carrier {
	CARRIER_FILE,	  /* a regular file, or anything that is open with O_NONBLOCK */
	CARRIER_SOCKET,	  /* a stream socket */
	CARRIER_DATAGRAM, /* one for each line, without its newline */
	CARRIER_SHARED,	  /* it blocks, and others rely on that: it gets a little whenever poll finds room */
};

/* Set `fd` to -1, and leave the rest zero. */
struct line_queue {
	int fd;
	enum line_carrier carrier;
	struct sockaddr_un address; /* of CARRIER_DATAGRAM */
	struct buf lines;
	size_t head; /* where the first line that waits starts */
	size_t sent; /* of that line */
	bool torn;   /* an error has cut the last line short */
	uint64_t lost;
	int error; /* why the last line was lost, until the queue next runs empty without a loss */
};

/* These replace the descriptor, and keep the lines that wait. */
void line_queue_take_file(struct line_queue *queue, int nonblocking_fd);
/* Leaves `stream` as it is, since O_NONBLOCK would reach all who share it. */
int line_queue_open_stream(struct line_queue *queue, int stream);
/* Nobody has to listen there yet. */
int line_queue_open_datagrams(struct line_queue *queue, const char *path);

/* `line` ends in its only newline. */
void line_queue_add(struct line_queue *queue, struct str line);
void line_queue_pump(struct line_queue *queue);
/* Whether to call line_queue_pump once `fd` is writable. */
bool line_queue_waits(const struct line_queue *queue);
/* The lines that wait are lost. It can be opened again. */
void line_queue_close(struct line_queue *queue);
