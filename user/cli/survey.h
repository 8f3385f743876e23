/* What picket can do with each field and event. It asks the compiler, so that the two cannot disagree. */
#pragma once

#include "compile/plan.h"

typedef VEC(const char *) name_list;

struct field_survey {
	const struct field_info *info;
	name_list events, other_events; /* those that picket sees, with and without the field */
	const char *absence;		/* why no event has it, or NULL */
	bool enforceable;
};

struct event_survey {
	const char *name;
	enum strength strengths[BACKEND_COUNT];
};

struct field_survey survey_field(enum field_id id, struct arena *arena);
/* The strength of a `deny` rule that tests only the event's name. */
struct event_survey survey_event(size_t type);
