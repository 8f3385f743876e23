/* Messages by RFC 5424. A frame is one after its length and a space, as RFC 5425 and RFC 6587 send it. */
#pragma once

#include "exporters/sink.h"

enum {
	SYSLOG_MESSAGE_LEAST = 1024, /* the header always fits in this */
};

/* Appends a frame whose message has at most `most` bytes. False if the parcel's text had to be cut. */
bool syslog_add_frame(struct buf *frames, const struct parcel *parcel, uint8_t facility, size_t most);
/* Takes the first frame off `frames`, which only the function above has written, and gives its message. */
struct str syslog_take_frame(struct str *frames);
