/* Tells whether a rule still has the condition that it had in a recorded run. */
#pragma once

#include "lang/ruleset.h"

/* Of the expanded condition. Recordings hold it, so it must stay the same from release to release. */
uint64_t condition_digest(const struct expr *condition);
/* Also of the keys by which the kernel passes over a match. Without any, it is that of the condition. */
uint64_t rule_digest(const struct rule *rule);
