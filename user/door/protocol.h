/*
 * What a caller and the daemon's door exchange, each a packet: a greeting, a request that repeats its
 * challenge, and an answer. A refusal may come in place of the greeting. The door lies beside the desks of
 * `picket why`, which every sandbox may reach.
 */
#pragma once

#include "base/arena.h"
#include "event/identity.h"

enum {
	DOOR_VERSION = 1,
	DOOR_TEXT_MOST = 16 << 10,
	DOOR_PATIENCE_MS = 5000, /* for the request */
	DOOR_FDS_MOST = 3,
};

enum door_verb {
	DOOR_RUN = 1,  /* the supervisor answers, and the connection is then the run's */
	DOOR_LIST,     /* the answer's text is the ids of the caller's runs, a line each */
	DOOR_ASK,      /* a request of control.proto follows; the answer brings a socket with the replies */
	DOOR_DESCRIBE, /* the answer's text is a JSON object: what the caller may run */
};

struct door_request {
	uint8_t version, verb;
	char run[SANDBOX_ID_DIGITS + 2]; /* whom to ask, padded with NULs */
	uint64_t challenge;
};
_Static_assert(sizeof(struct door_request) == 24, "changed: raise DOOR_VERSION");

enum door_status {
	DOOR_GREETS = 1,
	DOOR_OPENS,
	DOOR_REFUSES, /* the text says why */
	DOOR_IS_BUSY, /* likewise, and it is worth another try */
	DOOR_KNOWS_NO_RUN,
};

/* A text follows. */
struct door_answer {
	uint8_t version, status;
	uint8_t unused[6];
	uint64_t challenge;
};
_Static_assert(sizeof(struct door_answer) == 16, "changed: raise DOOR_VERSION");

/* Daemons with different state folders have different doors. */
const char *door_path(struct arena *arena);

/* Never waits. 0 or a negative errno. */
int door_send(int socket, struct str head, struct str rest, const int *fds, size_t count);
/* As recv() with MSG_TRUNC, but a negative errno. Of `fds`, those that did not come are -1. */
ssize_t door_receive(int socket, void *packet, size_t room, int *fds, size_t count);
/* `fd` goes along unless it is -1. */
int door_answer(int socket, enum door_status status, const char *text, int fd);
