/* The acts that rules have asked about, and the operator's grants. */
#pragma once

#include "kernel/guard.h"

struct request_row {
	struct request_key key;
	struct request_state request;
};

typedef VEC(struct request_row) request_list;

request_list requests_list(const struct guard *guard, struct arena *arena);
/* The part of such a list that is one sandbox's. */
request_list requests_within(const request_list *list, uint64_t sandbox);
/* The kernel lets that object pass for so long. 0 or a negative errno. */
int requests_grant(const struct guard *guard, const struct request_row *row, uint64_t milliseconds);
/* Makes room: drops those that are not granted and were last asked for an hour ago. */
void requests_expire(const struct guard *guard);
