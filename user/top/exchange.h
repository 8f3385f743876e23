/* One request to a warden, whose answer is taken as it comes: one that is stopped must not stop the screen.
 */
#pragma once

#include "control/client.h"

#include <jansson.h>

struct exchange {
	int fd;	    /* -1 unless it is under way */
	int status; /* once it has ended: the warden's, or a negative errno */
	struct buf lines;
	int64_t started_ms;
};

#define EXCHANGE_NONE ((struct exchange){ .fd = -1 })

/* It may end at once. */
void exchange_start(struct exchange *exchange, const char *warden, Control__Request request);
/* Takes what has come. Tells whether it has ended. */
bool exchange_read(struct exchange *exchange);
/* An object that has each line of JSON under its "id". */
json_t *exchange_rows(const struct exchange *exchange);
/* The first line of the answer, or what went wrong. */
const char *exchange_message(const struct exchange *exchange, struct arena *arena);
void exchange_close(struct exchange *exchange);
