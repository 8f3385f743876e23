/* What a report counts. */
#pragma once

#include <stdint.h>

/* From the least to the most notable. */
enum verb {
	VERB_READ,
	VERB_RAN,
	VERB_CONTACTED,
	VERB_UNREACHED, /* a connection that failed for a reason that is not picket's */
	VERB_WROTE,
	VERB_MOVED, /* counted at the old name; the new one is written */
	VERB_DELETED,
	VERB_ALERTED,
	VERB_WOULD_REFUSE,
	VERB_REFUSED,
	VERBS,
};

#define VERB_BIT(verb) (1U << (verb))
#define VERBS_ALL (VERB_BIT(VERBS) - 1)
#define VERBS_CHANGING (VERB_BIT(VERB_WROTE) | VERB_BIT(VERB_MOVED) | VERB_BIT(VERB_DELETED))
#define VERBS_FLAGGED (VERB_BIT(VERB_ALERTED) | VERB_BIT(VERB_WOULD_REFUSE) | VERB_BIT(VERB_REFUSED))

struct verb_counts {
	uint64_t of[VERBS];
};

/* As a key of the JSON. */
static inline const char *verb_name(enum verb verb)
{
	static const char *const names[VERBS] = {
		[VERB_READ] = "read",
		[VERB_RAN] = "ran",
		[VERB_CONTACTED] = "contacted",
		[VERB_UNREACHED] = "unreached",
		[VERB_WROTE] = "wrote",
		[VERB_MOVED] = "moved",
		[VERB_DELETED] = "deleted",
		[VERB_ALERTED] = "alerted",
		[VERB_WOULD_REFUSE] = "would_refuse",
		[VERB_REFUSED] = "refused",
	};

	return names[verb];
}

/* The VERB_BIT of each that is not zero. */
static inline uint32_t verbs_in(const struct verb_counts *counts)
{
	uint32_t verbs = 0;

	for (enum verb verb = 0; verb < VERBS; verb++)
		verbs |= counts->of[verb] ? VERB_BIT(verb) : 0;
	return verbs;
}
