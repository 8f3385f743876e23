/* Files below a root that no link leads out of. Errors are negative errnos. */
#pragma once

#include "base/buf.h"

#include <jansson.h>

enum {
	HOST_JSON_BYTES_MOST = 16 << 20,
};

/* An O_PATH descriptor. `resolve` has further RESOLVE_ flags. */
int host_open(int root, const char *path, unsigned int resolve);
/* Appends the regular file of an O_PATH descriptor. No device or FIFO is opened, and no lease waited for. */
int host_read_opened(int file, size_t limit, struct buf *text);
int host_read(int root, const char *path, size_t limit, struct buf *text);

/* JSON as Go writes it. Numbers are reals, and a NUL becomes U+FFFD. NULL if it is malformed. */
json_t *host_json_of(struct str text);
json_t *host_json(int root, const char *path);
