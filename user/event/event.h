/* One event in user space, and the values of fields on it. */
#pragma once

#include "bpf/abi.h"
#include "event/identity.h"
#include "lang/interpret.h"

/* A process or one of its ancestors. */
struct kin {
	uint32_t pid;
	struct value texts[TEXT_COUNT]; /* from TEXT_NAME on */
};

struct event {
	enum event_kind kind;
	int64_t time;	/* nanoseconds since 1970 */
	int64_t serial; /* from 1 */
	const char *hostname;
	const struct identity *identity;
	struct facts facts;
	struct value texts[EVENT_TEXTS];
	struct kin lineage[LINEAGE_ROOM];
	size_t lineage_count;
	bool lineage_cut;
	bool has_marks; /* it comes from a recording, and to a rule each MASK_MARK in it is unknown text */
	enum route route;
	/* As in struct report: */
	bool only_enforced;
	enum level level;
	uint32_t request;
};

static inline bool event_has(const struct event *event, enum fact fact)
{
	return event->facts.held[fact] == HELD_PRESENT;
}

/* 0 if the event lacks it. */
static inline uint64_t event_number(const struct event *event, enum fact fact)
{
	return event_has(event, fact) ? event->facts.number[fact] : 0;
}

/* The view borrows the event. */
struct event_view event_view(const struct event *event);
/* A field that gives the event's name, for an event of this name. */
struct value event_name_value(const struct field_ref *field, const char *name);

enum time_form {
	TIME_OF_DAY,   /* local: 03:04:05.123456789 */
	TIME_OF_DAY_S, /* ... without the fraction */
	TIME_DATE,     /* local: 2026-01-02 03:04:05.123456789 */
	TIME_DATE_S,
	TIME_ISO8601, /* 2026-01-02T03:04:05.123456789+0000 */
	TIME_RFC3339, /* 2026-01-02T03:04:05.123456789Z */
	TIME_FORMS,
};

const char *format_time(int64_t time, enum time_form form, struct arena *arena);
