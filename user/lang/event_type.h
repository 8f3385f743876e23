/* The names that evt.type can hold. */
#pragma once

#include "base/str.h"

#include <stdint.h>

enum {
	EVENT_TYPES_MAX = 512,
};

struct event_types {
	uint64_t words[EVENT_TYPES_MAX / 64];
};

size_t event_type_count(void);
const char *event_type_name(size_t type);
bool event_type_find(struct str name, size_t *type);

static inline bool event_types_has(const struct event_types *set, size_t type)
{
	return set->words[type / 64] >> (type % 64) & 1;
}
