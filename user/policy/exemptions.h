/* An exemption by something that the caller chooses, such as its name, is open to every caller. */
#pragma once

#include "compile/policy.h"

/* One warning for each enforced rule that has such exemptions. */
void warn_of_exemptions(const struct policy *policy, struct diagnostics *diagnostics);
