/* What a member may ask of a run that is their own. Nothing here lets them weaken the operator's policy. */
#pragma once

#include "kernel/requests.h"

#include <control.pb-c.h>

/* These give NULL, or why not. `member` is NULL for the operator. */
const char *objection_to_member(const Control__Request *request);
const char *objection_to_approval(const struct guard *guard, const Control__Member *member,
				  const struct request_row *row);
/* 0 or a negative errno; -EAGAIN if the daemon's rules have changed since the member knocked. */
int grant_as(const struct guard *guard, const Control__Member *member, const struct request_row *row,
	     uint64_t milliseconds);
