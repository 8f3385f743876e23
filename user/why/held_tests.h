/* The tests by which a condition matched an event, in the words of the rule. */
#pragma once

#include "event/event.h"
#include "mask/mask.h"

enum {
	HELD_TESTS_MOST = 8,
};

struct held_test {
	const char *text;
	const char *guarded; /* the same, without the constants that would have let the act pass */
};

typedef VEC(struct held_test) held_test_list;

/* Of a list only the item that matched is spelt, and no value of the event. Secrets are masked. */
held_test_list held_tests(const struct expr *condition, const struct event *event,
			  const struct masker *masker, struct arena *arena);
