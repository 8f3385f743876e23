/* A growing run of bytes on the heap. A zeroed struct is empty. */
#pragma once

#include "base/macros.h"
#include "base/str.h"

struct buf {
	char *data;
	size_t len, room;
};

void buf_add(struct buf *buf, const void *data, size_t size);
void buf_add_str(struct buf *buf, struct str text);
void buf_add_text(struct buf *buf, const char *text);
void buf_add_char(struct buf *buf, char byte);
void buf_printf(struct buf *buf, const char *format, ...) PRINTF(2, 3);
/* The contents, followed by a NUL. Valid until the next change. */
struct str buf_str(const struct buf *buf);
void buf_cut(struct buf *buf, size_t len);
void buf_free(struct buf *buf);

/* Appends a file. Gives -EFBIG as soon as it proves longer than `limit`. */
int buf_add_file(struct buf *buf, const char *path, size_t limit);
/* Writes all of `text`, through interruptions and short writes. */
int write_all(int fd, struct str text);
