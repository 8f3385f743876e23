/* picket's own messages: one printable line each on stderr, after "picket: ". */
#pragma once

#include "base/macros.h"
#include "base/str.h"

#define LOG_PREFIX "picket: "

/* Gets each message in place of stderr: printable, without "picket: " and the newline. */
typedef void log_taker(struct str message, void *context);

/* NULL gives the messages back to stderr. */
void log_divert(log_taker *take, void *context);
void log_line(const char *format, ...) PRINTF(1, 2);
/* Adds the text of a negative errno, and returns that errno. */
int log_errno(int err, const char *format, ...) PRINTF(2, 3);
