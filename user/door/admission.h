/* How a caller that the door has let in reaches its supervisor, a fresh root process of `picket supervise`.
 */
#pragma once

#include "door/caller.h"
#include "door/seats.h"

#define SUPERVISOR_COMMAND "supervise"

struct admission {
	int connection; /* blocking, SOCK_SEQPACKET */
	struct caller caller;
	struct seat seat; /* counts towards the quotas while any process has its descriptor */
};

#define ADMISSION_NONE ((struct admission){ .connection = -1, .caller = CALLER_NONE, .seat = SEAT_NONE })

/*
 * For the supervisor, before all else. Takes the caller from stdin, which becomes /dev/null, and lets its
 * door_connect() return. The descriptors close on exec. After a negative errno the caller has been told why.
 */
int admission_take(struct admission *admission);
/* Once the run has an id: its owner can now reach its warden. 0 or a negative errno. */
int admission_name_run(struct admission *admission, const char *id);
void admission_close(struct admission *admission);

/* For the usher: starts the supervisor. NULL, or why it could not. */
const char *admission_hand_on(const struct admission *admission, bool as_service, struct arena *arena);
