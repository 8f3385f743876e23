/* The `or` of many rules, arranged so that an event which matches none of them is let go after a few
 * questions. */
#pragma once

#include "compile/formula.h"

/* Between scans_build() and scans_build_summaries(). The result is false just where the plain `or` is. */
const struct formula *filter_of(struct formulas *formulas, struct scans *scans, const formula_list *rules);
