/* JSON from untrusted bytes, on top of jansson. */
#pragma once

#include "base/buf.h"

#include <jansson.h>

/* Invalid UTF-8 becomes U+FFFD. */
json_t *json_of_str(struct str text);
json_t *json_of_text(const char *text); /* null for NULL */
/* "" if the object has no such text. */
const char *json_text_at(const json_t *object, const char *key);
/* An object that has each line of JSON under its own text at `key`. Other lines are left out. */
json_t *json_lines_by(struct str lines, const char *key);
/* Appends one line of ASCII with sorted keys, and releases the value. */
void buf_add_json_line(struct buf *buf, json_t *value);
