/* Delivers lines to what cannot take them back: a pipe, a terminal, a socket, or a file that others share. */
#pragma once

#include "exporters/line_queue.h"
#include "exporters/sink.h"

/*
 * Gives a negative errno if any parcel is left waiting. A line that has been begun stays in the queue, and
 * the next call ends it.
 */
int stream_deliver(struct line_queue *queue, const struct sink *sink, struct delivery *delivery);
/* The cause, and what to check. */
void stream_explain(int err, const char *name, struct buf *why);
