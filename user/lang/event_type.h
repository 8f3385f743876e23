/* The names that evt.type can hold. */
#pragma once

#include "base/arena.h"

#include <stdint.h>

enum {
	EVENT_TYPES_MAX = 576,
};

struct event_types {
	uint64_t words[EVENT_TYPES_MAX / 64];
};

size_t event_type_count(void);
const char *event_type_name(size_t type);
bool event_type_find(struct str name, size_t *type);
/* The complaint about a name that event_type_find lacks, with a near match. */
const char *event_type_unknown(struct arena *arena, struct str name);

static inline bool event_types_has(const struct event_types *set, size_t type)
{
	return set->words[type / 64] >> (type % 64) & 1;
}
