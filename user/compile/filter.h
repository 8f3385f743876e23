/* The `or` of many rules, arranged so that an event which matches none of them is let go after a few
 * questions. */
#pragma once

#include "compile/formula.h"

/* Once the automata are built. The result has the same truth as the plain `or`, unknown included. */
const struct formula *filter_of(struct formulas *formulas, const formula_list *rules);
