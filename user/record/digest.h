/* Tells whether a rule still has the condition that it had in a recorded run. */
#pragma once

#include "lang/expr.h"

/* Of the expanded condition. Recordings hold it, so it must stay the same from release to release. */
uint64_t condition_digest(const struct expr *condition);
