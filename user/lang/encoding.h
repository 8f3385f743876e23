/* From the bytes of a file to UTF-8. */
#pragma once

#include "base/buf.h"

#include <stdint.h>

/*
 * Appends the text without byte order marks. It returns the place in `out` of the first character whose
 * encoding had to be guessed, or SIZE_MAX.
 */
size_t decode_text(struct str bytes, struct buf *out);
