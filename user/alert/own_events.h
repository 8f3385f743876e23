/* Puts to the rules an event that the kernel never sees: a secret in the output, or an anomaly. */
#pragma once

#include "alert/reports.h"

typedef VEC(struct rule_match) match_list;

/* `is_within_budget` counts one match of a rule that has a budget. */
match_list own_event_matches(struct alerter *alerter, const struct event *event,
			     bool (*is_within_budget)(const struct rule *rule, void *context), void *context,
			     struct arena *arena);
/*
 * The same for a live sandbox, whose budgets it spends. It raises the level as the rules say, in the kernel
 * and in the event, and sets the alerter's policy to the ward's.
 */
match_list own_event_judge(struct alerter *alerter, const struct guard *guard, const struct ward *ward,
			   struct event *event, struct arena *arena);
