/* Keeps a refusal that comes again and again off the terminal, and counts it. Files get every alert. */
#pragma once

#include "base/table.h"
#include "exporters/record.h"

/* A zeroed struct is empty. */
struct repeats {
	struct arena arena;
	struct table known;
	VEC(struct repeat *) list;
};

/* Whether an alert of the same rule, outcome and picket.target has been shown. One without a target never
 * has. */
bool repeats_has(struct repeats *repeats, const Feed__Record *record);
/* Logs how often each came again. */
void repeats_tell(const struct repeats *repeats);
void repeats_free(struct repeats *repeats);
