/* Texts of bounded length. */
#pragma once

#include "base/arena.h"
#include "base/buf.h"
#include "bpf/abi.h"
#include "lang/value.h"

#define UNKNOWN_NAME "(unknown)"

/* Empty unless it is present. No text of the kernel's is longer than a path. */
static inline struct str text_in(const struct value *value)
{
	return value->presence == VALUE_PRESENT
		       ? str_slice(value->text, 0, MIN(value->text.len, (size_t)PATH_ROOM))
		       : str_of("");
}

/* At most `most` bytes of it, up to a whole character, and then an ellipsis if any is left out. */
void buf_add_clipped(struct buf *out, struct str text, size_t most);
/* The same as a copy. NULL for NULL. */
const char *clipped(const char *text, size_t most, struct arena *arena);
