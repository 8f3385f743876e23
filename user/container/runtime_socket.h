/* Requests to a runtime's Unix socket, through libcurl. Each makes a connection of its own. */
#pragma once

#include "base/buf.h"

struct runtime_socket {
	int host_root;
	const char *path;
	int stop; /* ends a request when it is readable; or -1 */
	int timeout_ms;
	struct buf why; /* of the last failure, to follow the path */
};

/* These give -ENOENT if there is no socket, -ETIMEDOUT, or another negative errno. */
int runtime_get(struct runtime_socket *socket, const char *target, struct buf *reply);
/* A method of the CRI's runtime service. Both sides are bare messages. */
int runtime_call(struct runtime_socket *socket, const char *method, struct str request, struct buf *reply);
/* Sets `why`, and returns `err`. */
int runtime_failure(struct runtime_socket *socket, int err, const char *format, ...) PRINTF(3, 4);
