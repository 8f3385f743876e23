/* A receiver for an `http` exporter that fails on demand, and remembers what it has taken. */
#pragma once

#include "base/table.h"
#include "support/web.h"

enum mood {
	MOOD_BROKEN,
	MOOD_HANGS_UP,
	MOOD_BUSY,
	MOOD_SLOW,
	MOOD_REJECTS,
	MOOD_WELL,
	MOOD_COUNT,
};

/* What came twice counts once. */
struct takings {
	int64_t records;
	int64_t looped;	 /* refusals in the sandbox "looping" */
	int64_t passers; /* sandboxes with a number for a name, of which a refusal or a loss was told */
	int64_t malformed;
};

struct collector {
	struct web *web;
	enum mood mood;
	struct takings takings;
	struct arena arena;
	struct table ids, passers;
};

/* It starts well. */
struct collector *collector_start(void);
void collector_set_mood(struct collector *collector, enum mood mood);
struct takings collector_takings(const struct collector *collector);
