/* Adds diagnostics that name the item at hand, up to a limit. */
#pragma once

#include "lang/source.h"

/* Starts each message, as in "rule 'Shell': ". Without a kind, nothing does. */
struct subject {
	const char *kind;
	struct str name;
};

struct reporter {
	struct diagnostics *out;
	struct subject subject;
	size_t errors, warnings; /* those past the limits too */
};

/* Returns false, so that a failing check can end with it. */
bool report(struct reporter *reporter, enum code code, struct origin origin, const char *format, ...)
	PRINTF(4, 5);
/* Whether there are so many errors that no more would be shown. */
bool report_is_full(const struct reporter *reporter);
