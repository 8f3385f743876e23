/* From a refusal's hint to the `picket allow` that does the same for a running sandbox. */
#pragma once

#include "alert/reports.h"

/* NULL if there is no hint, or no such command would work for this sandbox. */
const char *live_hint(const struct ward *ward, const char *hint, struct arena *arena);
