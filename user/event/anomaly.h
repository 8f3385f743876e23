/* Something that a sandbox does not usually do, and the event that rules get for it. */
#pragma once

#include "event/event.h"

enum anomaly_kind {
	ANOMALY_JUMP,
	ANOMALY_SWEEP,
	ANOMALY_NEW_PROGRAM,
	ANOMALY_NEW_DESTINATION,
	ANOMALY_NEW_SYSCALL,
	ANOMALY_KINDS,
};

enum signal {
	SIGNAL_SYSCALLS,
	SIGNAL_CONNECTIONS,
	SIGNAL_FILES,
	SIGNAL_PROCESSES,
	SIGNAL_RESOURCES,
	SIGNAL_COUNT,
};

struct anomaly {
	enum anomaly_kind kind;
	enum signal signal;
	const char *name;	   /* what has jumped or is new, or the folder that holds a sweep */
	const char *unit;	   /* of a jump: what follows its count in a sentence */
	uint64_t count, usual;	   /* of a jump. A sweep has a count of folders */
	uint64_t seconds;	   /* for which the sandbox has been watched */
	bool by_recording;	   /* and not by the sandbox's own past */
	const struct event *cause; /* the act that completed it, or NULL */
};

const char *anomaly_kind_name(enum anomaly_kind kind);
const char *signal_name(enum signal signal);
/* A sentence without its full stop. */
const char *anomaly_summary(const struct anomaly *anomaly, struct arena *arena);
/* Completes an event that has its time, host, identity and level. It borrows from the anomaly. */
void anomaly_event_fill(struct event *event, const struct anomaly *anomaly, struct arena *arena);
