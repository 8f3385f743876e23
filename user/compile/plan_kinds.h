/* Which kinds of event a rule is about. */
#pragma once

#include "compile/plan.h"

/* Marks the kinds of event that the rule's names stand for, and notes the names that stand for none. */
void plan_choose_kinds(struct arena *arena, struct plan *plan, bool kinds[static EVENT_KINDS]);
/* Whether the rule may match an event of that name, of which nothing else is known. */
bool may_match_unseen(const struct rule *rule, const char *name);
