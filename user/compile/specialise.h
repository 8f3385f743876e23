/* Rewrites a condition for one kind of event: what is fixed for such events is folded away. */
#pragma once

#include "base/table.h"
#include "event/supply.h"
#include "lang/ruleset.h"

struct specialiser {
	struct arena *arena;
	struct table aliased; /* a test's form with the aliases of its paths, so that each is made once */
};

enum doubt {
	DOUBT_DROP,   /* a test that picket cannot make is false, as on a missing field */
	DOUBT_KEEP,   /* ... stays in, as does one that only a failed call could pass, to be named */
	DOUBT_BEFORE, /* in a call's hook: it will succeed, and what is not known yet does not make a match */
	DOUBT_KIN, /* ... nor does a field that the call lacks, since it only stands for the one that was made
		    */
};

struct specialised {
	const struct expr *condition; /* NULL if the rule cannot match such an event */
	bool is_sure; /* with DOUBT_KEEP: no test is in doubt, so each other enum doubt would give the same */
};

/* DOUBT_BEFORE and DOUBT_KIN are for the kinds that have a hook. */
struct specialised specialise(struct specialiser *specialiser, const struct rule *rule, enum event_kind kind,
			      enum doubt doubt);

#define SUPPLY_BIT(kind) (1U << (kind))

/* SUPPLY_BIT of each field in the test. */
uint32_t supplies_of(const struct test *test, enum event_kind kind);
/* For a test that DOUBT_KEEP left in: is it about a failure, rather than the exact number of a success? */
bool tests_for_failure(const struct test *test, enum event_kind kind);
/* A field of the test that a call's hook does not know well enough to decide it, or NULL. */
const char *hook_obstacle(const struct test *test, enum event_kind kind);
