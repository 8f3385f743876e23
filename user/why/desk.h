/*
 * The socket on which a sandbox asks about itself. Anyone may connect, so it takes no order, and knows a
 * caller only by the cgroup in which the kernel saw its socket made. No caller can hold up the warden.
 */
#pragma once

#include "why/porch.h"

#include <stddef.h>

enum {
	DESK_VISITORS = 64,
	DESK_VISITORS_A_SANDBOX = 16,
};

struct warden;

struct visitor {
	int fd;
	uint64_t sandbox;
};

/* A zeroed struct is closed. */
struct desk {
	struct porch porch;
	struct visitor visitors[DESK_VISITORS]; /* who have yet to ask; the earliest first */
	size_t count;
};

/* `name` is that of the warden's control socket. 0 or a negative errno. */
int desk_open(struct desk *desk, const char *name);
/* Readable when there is something to poll for. -1 while it is closed. */
int desk_fd(const struct desk *desk);
void desk_poll(struct desk *desk, struct warden *warden);
void desk_close(struct desk *desk);
