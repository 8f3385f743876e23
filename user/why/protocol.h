/* What a sandbox and picket exchange at the desk: one question, and then one JSON object, each a packet. */
#pragma once

#include "base/arena.h"

#include <stdint.h>

/* PICKET_STATE_DIR does not move it: bpf/desk.h knows it too. A run's socket is named by its sandbox's id. */
#define DESK_FOLDER "/run/picket/why"

enum {
	DESK_VERSION = 1,
	DESK_ANSWER_MOST = 96 << 10,
	CLAIM_ROOM = 96,
};

enum desk_verb {
	DESK_WHY = 1,
	DESK_CALL_BEGINS,
	DESK_CALL_ENDS, /* its answer has only what was refused during the call */
	DESK_TURN_ENDS, /* and with it every call */
};

/* The sandbox's own word on the tool call that it makes. Each text is padded with NULs. */
struct claim {
	char call[CLAIM_ROOM], tool[CLAIM_ROOM];
};

/* It names no sandbox: the kernel says who asks. */
struct desk_question {
	uint8_t version, verb;
	struct claim claim;
};
_Static_assert(sizeof(struct desk_question) == 2 + (2 * CLAIM_ROOM), "changed: raise DESK_VERSION");

/* The value of "error" for a caller that is in none of the desk's sandboxes. */
#define DESK_STRANGER "stranger"

/* `warden` is the name of its control socket. Daemons with different state folders have different desks. */
const char *desk_path(const char *warden, struct arena *arena);
