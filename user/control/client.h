/* Asks the daemon and the runs of this host. */
#pragma once

#include "control/server.h"

enum {
	CONTROL_TIMEOUT_MS = 30000,
};

typedef VEC(const char *) warden_names;

/* The runs', and then the daemon's. A negative errno if they cannot be listed. */
int control_list(struct arena *arena, warden_names *names);
/* Sends the request, and gives the connection. -ENOENT if nobody listens there. */
int control_send(const char *name, Control__Request request);
/* Appends one reply's line, and gives its status or 0. -EPIPE at the end of the connection. */
int control_receive(int fd, struct buf *lines, int timeout_ms);
/* Both, until there is a status. */
int control_ask(const char *name, Control__Request request, struct buf *lines, int timeout_ms);
Control__Request control_request(Control__Command command);
