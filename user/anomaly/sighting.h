/* The program, destination or folder that an event shows, in the form in which it is remembered. */
#pragma once

#include "event/event.h"

enum sighting_kind {
	SIGHTING_NONE,
	SIGHTING_PROGRAM,
	SIGHTING_DESTINATION,
	SIGHTING_FOLDER,
	SIGHTING_OUTPUT_FOLDER, /* one that is written to, which no sweep does */
};

struct sighting {
	enum sighting_kind kind;
	const char *name;
	VEC(struct str) keys; /* it is known if any of them is */
	struct str alias;     /* remembered too, unless it is empty: the address behind a name */
};

/* `workspace` may be NULL. A folder in it, or in a run's private folder, is no sighting. */
struct sighting sighting_of(const struct event *event, const char *workspace, struct arena *arena);
