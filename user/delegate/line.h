/* Messages of any length over the packets of a connection. Functions give 0 or a negative errno. */
#pragma once

#include "base/buf.h"
#include "delegate/protocol.h"

/* Borrows the socket. But for that, a zeroed struct is ready. */
struct line {
	int fd;
	struct buf queue; /* packets that wait to be sent, each after its size */
	size_t sent;

	/* The last message that has come, until the next line_receive(): */
	enum message_kind kind;
	struct buf body;
	pid_t sender; /* 0 unless the socket has SO_PASSCRED */
	bool is_partial;
};

void line_queue(struct line *line, enum message_kind kind, struct str body);
/* The same, with one byte before the text. */
void line_queue_marked(struct line *line, enum message_kind kind, uint8_t mark, struct str text);
size_t line_backlog(const struct line *line);
/* -EAGAIN if some is left after `timeout_ms`, which may be 0 or -1. After another error the queue is empty.
 */
int line_flush(struct line *line, int timeout_ms);
/*
 * -EAGAIN if no whole message has come after `timeout_ms`, -EPIPE at the end, -EMSGSIZE as soon as one is
 * longer than `most`, and -EPROTO for what is no message.
 */
int line_receive(struct line *line, size_t most, int timeout_ms);
/* Copies the last message, if it is of this kind and size. */
bool line_take(const struct line *line, enum message_kind kind, void *value, size_t size);
void line_free(struct line *line);
