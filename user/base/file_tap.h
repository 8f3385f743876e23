/* Stands between buf_add_file() and the disk, so that one process can load from what another has read. */
#pragma once

#include "base/buf.h"

/* As buf_add_file(). */
typedef int file_tap(struct buf *buf, const char *path, size_t limit, void *context);

/* NULL takes it away. */
void file_tap_set(file_tap *tap, void *context);
/* What buf_add_file() does without a tap. */
int file_read_untapped(struct buf *buf, const char *path, size_t limit);
