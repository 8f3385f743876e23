/* Asks about the caller's own sandbox. It needs no privilege, and does nothing that a profile refuses. */
#pragma once

#include "base/json.h"
#include "why/protocol.h"

struct asking {
	json_t *answer;	     /* NULL if there is none */
	const char *failure; /* then why not; NULL if nothing shows that the caller is in a sandbox */
};

/* Of a run that has joined the daemon, both hear the question. */
struct asking why_ask(struct desk_question question, struct arena *arena);
/* A run knows the daemon's rules only by name. Adds what the daemon's answer says of them. */
void why_merge(json_t *answer, const json_t *daemons);
