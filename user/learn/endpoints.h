/* The hosts and ports that a profile lacks. */
#pragma once

#include "learn/judge.h"
#include "learn/lesson.h"

/* A zeroed struct is empty. */
struct endpoints {
	struct arena arena;
	struct table by_key;
	struct table stems; /* of the names that were asked with a search domain */
	VEC(struct endpoint_use *) all;
	bool is_full;
};

/* Takes an ACT_CONNECT, ACT_LOOKUP or ACT_CLIENT that the profile refuses, or an act that takes one back. */
void endpoints_add(struct endpoints *endpoints, const struct judge *judge, const struct act *act,
		   struct lesson *lesson);
/* After each source: nothing in a later one takes back a connection of this one. */
void endpoints_settle(struct endpoints *endpoints);
void endpoints_teach(struct endpoints *endpoints, struct lesson *lesson);
void endpoints_free(struct endpoints *endpoints);
