/* picket's own messages: one printable line each on stderr, after "picket: ". */
#pragma once

#include "base/macros.h"

void log_line(const char *format, ...) PRINTF(1, 2);
/* Adds the text of a negative errno, and returns that errno. */
int log_errno(int err, const char *format, ...) PRINTF(2, 3);
