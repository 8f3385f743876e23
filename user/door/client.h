/* The way to the daemon for those who are not root, or are inside a sandbox. */
#pragma once

#include "door/protocol.h"

/*
 * Each gives a negative errno and sets `why` to a sentence: -ENOENT if no daemon has a door, and -EACCES if
 * it refuses.
 */

/* Asks for a run. Gives a blocking SOCK_SEQPACKET connection to a supervisor that has admitted the caller. */
int door_connect(struct arena *arena, const char **why);
/* Sets `ids` to those of the caller's runs, a line each. */
int door_list(struct arena *arena, char **ids, const char **why);
/* Sets `json` to an object with `backend`, `runs`, `runs_most` and `nested`. */
int door_describe(struct arena *arena, char **json, const char **why);
/* Passes a packed request to one of them, and gives the socket of its replies. -ESRCH if there is none. */
int door_ask(const char *run, struct str request, struct arena *arena, const char **why);
