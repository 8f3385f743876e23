/* Who is at the other end of a connection to the relay. */
#pragma once

#include "sandbox/cgroup.h"

enum sender_side {
	SENDER_UNKNOWN, /* it has gone, or the kernel has no tcp_diag */
	SENDER_INSIDE,
	SENDER_OUTSIDE,
};

struct sender {
	enum sender_side side;
	uid_t uid;
	pid_t pid; /* of one that holds the socket, or 0 */
};

/* Both ports are of 127.0.0.1. `likely` is a process to try first, or 0. */
struct sender sender_find(const struct cgroup *sandbox, uint16_t its_port, uint16_t relay_port, pid_t likely);
