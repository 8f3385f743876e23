/* The root side of a run for a member or a sandbox: `picket supervise`, which only the daemon's door starts.
 */
#pragma once

#include "cli/session.h"
#include "delegate/request.h"
#include "door/admission.h"

struct supervisor {
	struct admission admission;
	struct line line;
	struct run_request request;
	struct run_options options;
	struct session session;
	int outlets[OUTLETS]; /* files in memory: no write to one can wait for the caller */
	struct table secret_kinds;
};

/* supervisor_load.c. Takes the request, and loads it as the client has. 0 or a negative errno, logged. */
int supervisor_load(struct supervisor *supervisor);

/* supervisor_watch.c */
/* Queues what has been written to the outlets, and sends for `timeout_ms`. */
void supervisor_forward(struct supervisor *supervisor, int timeout_ms);
/* From READY until the sandbox is cleared away. A negative errno, logged, if the command never started. */
int supervisor_watch(struct supervisor *supervisor);
