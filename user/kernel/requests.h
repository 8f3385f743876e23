/* The acts that rules have asked about, and the operator's grants. */
#pragma once

#include "kernel/guard.h"

struct request_row {
	struct request_key key;
	struct request_state request;
};

typedef VEC(struct request_row) request_list;

/* A key is even. The spare bit says that a member has granted the request, and not the operator. */
static inline uint64_t request_rule_key(const struct request_row *row)
{
	return row->request.rule & ~UINT64_C(1);
}

request_list requests_list(const struct guard *guard, struct arena *arena);
/* The part of such a list that is one sandbox's. */
request_list requests_within(const request_list *list, uint64_t sandbox);
/* The kernel lets that object pass for so long. 0 or a negative errno. */
int requests_grant(const struct guard *guard, const struct request_row *row, uint64_t milliseconds,
		   bool by_member);
int requests_revoke(const struct guard *guard, const struct request_row *row);
/* Ends what members have granted on these kinds of event, given as EVENT_BITs, and counts it. */
size_t requests_revoke_members(const struct guard *guard, uint32_t kinds);
/* Makes room: drops those that are not granted and were last asked for an hour ago. */
void requests_expire(const struct guard *guard);
