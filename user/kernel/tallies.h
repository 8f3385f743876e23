/* What rules have done in each sandbox: the budgets that they have spent, and the levels that they caused. */
#pragma once

#include "kernel/guard.h"

#define BY_HAND UINT64_C(0) /* in place of a rule's key */

struct tally_row {
	struct tally_key key;
	struct tally tally;
};

typedef VEC(struct tally_row) tally_list;

static inline uint64_t tally_rule_key(const struct tally_row *row)
{
	return row->key.rule & ~UINT64_C(1);
}

/* Of one sandbox, or with 0 of all. Either way it reads the whole table. */
tally_list tallies_list(const struct guard *guard, uint64_t sandbox, struct arena *arena);
/* The part of such a list that is one sandbox's. */
tally_list tallies_within(const tally_list *list, uint64_t sandbox);
/*
 * The rows that raise one sandbox now, some perhaps twice, without reading the whole table. Those of rules
 * that a reload has removed are found only through `listed`, an earlier result of tallies_list().
 */
tally_list tallies_causes(const struct guard *guard, uint64_t sandbox, const tally_list *listed,
			  struct arena *arena);
/* How many matches count against the rule's budget now. */
uint32_t tally_spent(const struct tally *tally, uint64_t period_ms);

/* Counts a match that user space has judged, and tells whether it is within the budget. `cause` is its key.
 */
bool tallies_spend(const struct guard *guard, uint64_t sandbox, uint64_t cause, const struct rule *rule);

/* These return 0 or a negative errno. `cause` is a rule's key, or BY_HAND. */
int tallies_raise(const struct guard *guard, uint64_t sandbox, uint64_t cause, enum level level);
/*
 * Forgets that one rule raised the sandbox, or with NULL that any did, and starts their budgets anew. The
 * level falls to the highest cause that is left. `listed` is as for tallies_causes().
 */
int tallies_release(const struct guard *guard, uint64_t sandbox, const uint64_t *rule,
		    const tally_list *listed);

/* Tells the kernel the local time, and the next changes of its offset. */
void tallies_set_zone(const struct guard *guard);
