/* An answer of `picket why` in plain words. */
#pragma once

#include "why/refusal.h"

/* Appends printable lines, whatever the answer holds. */
void why_text(const json_t *answer, enum why_reader reader, struct buf *out);
