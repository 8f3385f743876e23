/* The kernel judges real paths. A rule that names a path in another way would not hold, and nothing would
 * show it. */
#pragma once

#include "compile/policy.h"

/* Looks at this machine's files for the paths that enforced rules name. */
void warn_of_links(const struct policy *policy, struct diagnostics *diagnostics);
