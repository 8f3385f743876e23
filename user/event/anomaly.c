#include "event/anomaly.h"

#include "event/calls.h"

#include <inttypes.h>

const char *anomaly_kind_name(enum anomaly_kind kind)
{
	static const char *const names[ANOMALY_KINDS] = {
		[ANOMALY_JUMP] = "jump",
		[ANOMALY_SWEEP] = "sweep",
		[ANOMALY_NEW_PROGRAM] = "new_program",
		[ANOMALY_NEW_DESTINATION] = "new_destination",
		[ANOMALY_NEW_SYSCALL] = "new_syscall",
	};

	return names[kind];
}

const char *signal_name(enum signal signal)
{
	static const char *const names[SIGNAL_COUNT] = {
		[SIGNAL_SYSCALLS] = "syscalls",	  [SIGNAL_CONNECTIONS] = "connections",
		[SIGNAL_FILES] = "files",	  [SIGNAL_PROCESSES] = "processes",
		[SIGNAL_RESOURCES] = "resources",
	};

	return names[signal];
}

const char *anomaly_summary(const struct anomaly *anomaly, struct arena *arena)
{
	static const char *const verbs[ANOMALY_KINDS] = {
		[ANOMALY_NEW_PROGRAM] = "runs",
		[ANOMALY_NEW_DESTINATION] = "connects to",
		[ANOMALY_NEW_SYSCALL] = "calls",
	};

	if (anomaly->kind == ANOMALY_JUMP)
		return arena_printf(arena, "The sandbox has jumped to %" PRIu64 " %s, from %s %" PRIu64,
				    anomaly->count, anomaly->unit,
				    anomaly->by_recording ? "the recording's peak of" : "its usual",
				    anomaly->usual);

	const char *novelty = anomaly->by_recording ? "that the recording lacks" : "for the first time";

	if (anomaly->kind == ANOMALY_SWEEP)
		return arena_printf(arena, "The sandbox has looked into %" PRIu64 " folders in %s %s",
				    anomaly->count, anomaly->name, novelty);
	return arena_printf(arena, "The sandbox %s %s%s", verbs[anomaly->kind], anomaly->name,
			    anomaly->by_recording ? ", which the recording lacks" : " for the first time");
}

static void set_number(struct event *event, enum fact fact, uint64_t number)
{
	event->facts.held[fact] = HELD_PRESENT;
	event->facts.number[fact] = number;
}

static void take_process(struct event *event, const struct event *cause)
{
	for (enum fact fact = FACT_PID; fact < FACT_COUNT; fact++) {
		event->facts.held[fact] = cause->facts.held[fact];
		event->facts.number[fact] = cause->facts.number[fact];
	}
	event->texts[TEXT_CWD] = cause->texts[TEXT_CWD];
	event->texts[TEXT_SESSION] = cause->texts[TEXT_SESSION];
	memcpy(event->lineage, cause->lineage, sizeof(event->lineage));
	event->lineage_count = cause->lineage_count;
	event->lineage_cut = cause->lineage_cut;
	event->serial = cause->serial;
}

void anomaly_event_fill(struct event *event, const struct anomaly *anomaly, struct arena *arena)
{
	event->kind = anomaly_event_kind();
	memset(event->facts.held, HELD_MISSING, sizeof(event->facts.held));
	event->lineage_count =
		1; /* Each event of a recording has a process, if only one without any field. */
	if (anomaly->cause)
		take_process(event, anomaly->cause);
	event->texts[TEXT_ANOMALY_KIND] = value_of_text(anomaly_kind_name(anomaly->kind));
	event->texts[TEXT_ANOMALY_SIGNAL] = value_of_text(signal_name(anomaly->signal));
	event->texts[TEXT_ANOMALY_NAME] = value_of_text(anomaly->name);
	event->texts[TEXT_ANOMALY_SUMMARY] = value_of_text(anomaly_summary(anomaly, arena));
	set_number(event, FACT_ANOMALY_COUNT, anomaly->count);
	set_number(event, FACT_ANOMALY_USUAL, anomaly->usual);
	set_number(event, FACT_ANOMALY_SECONDS, anomaly->seconds);
}
