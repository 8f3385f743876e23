/* Keeps untrusted bytes harmless in terminals, logs and JSON. */
#pragma once

#include "base/buf.h"

#include <stdint.h>

/* Appends valid UTF-8: each invalid byte becomes U+FFFD. */
void buf_add_utf8(struct buf *buf, struct str text);
/*
 * Appends valid UTF-8 on one line. Control characters (C0, DEL and C1), line separators and direction
 * overrides are written as in a JSON string.
 */
void buf_add_printable(struct buf *buf, struct str text);
/* The same, and also escapes quotes and backslashes, so that the original can be read back. */
void buf_add_escaped(struct buf *buf, struct str text);
/* The length of the character that starts `text`, if buf_add_printable() escapes it; else 0. `text` is not
 * empty. */
size_t control_at(struct str text, uint32_t *point);
