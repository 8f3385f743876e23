/*
 * JSON that is written straight into a buffer, for what is too frequent to build as a tree. The caller
 * appends the first '{' or '[', and each closing bracket. `key` is NULL inside an array.
 */
#pragma once

#include "base/buf.h"

#include <stdint.h>

/* The comma and the key. The caller appends a value. */
void put_key(struct buf *out, const char *key);
void put_object(struct buf *out, const char *key);
void put_array(struct buf *out, const char *key);
/* The result is printable. Invalid UTF-8 becomes U+FFFD. */
void put_str(struct buf *out, const char *key, struct str text);
/* Nothing if `text` is NULL. */
void put_text(struct buf *out, const char *key, const char *text);
void put_number(struct buf *out, const char *key, int64_t number);
void put_flag(struct buf *out, const char *key, bool flag);
void put_null(struct buf *out, const char *key);

/* In decimal, and several times as fast as buf_printf(). */
void buf_add_number(struct buf *buf, int64_t number);
