/*
 * One value from a copy of a Bolt or SQLite file, which are Podman's two formats. The copy is taken without a
 * lock, since Podman holds its own while a container starts. So it may be torn, and the caller checks the
 * value.
 */
#pragma once

#include "base/buf.h"

/* `keys` name buckets within buckets, then the value, and end with NULL. */
bool bolt_find(struct str file, const char *const *keys, struct buf *value);
/* From the row of the table whose first column is `key`. Columns count from 0. */
bool sqlite_find(struct str file, const char *table, const char *key, size_t column, struct buf *value);
