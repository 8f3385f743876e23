/*
 * A short-lived root process that sees to one caller, so that the daemon reads nothing of a caller's and
 * never waits for one. It has the connection as stdin. On stdout it gets its ticket, and leaves a line for
 * the daemon's log.
 */
#pragma once

#include "compile/backend.h"
#include "door/settings.h"

#define USHER_COMMAND "usher"

enum {
	USHER_LINE_MOST = 512,
};

/* What the daemon knows. Both ends are the same build. */
struct ticket {
	struct door_settings settings;
	uint64_t cgroup; /* in which the caller's socket was made */
	enum backend backend;
	bool is_service; /* systemd has confined the daemon, and so each of its children */
};

struct arena;
struct caller;

/* Why a caller that is in no sandbox may not come in, or NULL. It needs only the caller's ids. */
const char *membership_objection(const struct door_settings *settings, const struct caller *caller,
				 struct arena *arena);
int usher_main(void);
