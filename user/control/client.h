/* Asks the daemon and the runs of this host. All but root go through the door, and find only their own runs.
 */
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
/* Has the daemon enlarge its store, if it can. It takes the lock of the pins for that. */
void control_ask_for_room(void);
/* The text for a negative errno of the last of these calls. */
const char *control_failure(int err);
Control__Request control_request(Control__Command command);
