/* Writes the recording of a made-up agent. It needs no test framework, so that programs can use it too. */
#pragma once

#include "record/writer.h"

enum {
	STORY_PICKET_PID = 100,
	STORY_AGENT_PID = 101,
};

struct story {
	struct recording_writer *writer;
	struct identity identity;
	struct recorded_event recorded; /* the event at hand, for the caller to change before story_add() */
	struct buf arguments;
	uint64_t alerts;
};

/* `python3 agent.py`, a child of picket, does each act, a millisecond after the one before. */
struct story *story_start(int fd, const char *name, bool keeps_alerts);
/* Writes the end mark, and frees the story. 0 or a negative errno. */
int story_finish(struct story *story);

/* From now on the acts are those of a child of the agent. It borrows `program`. Writes its exec. */
void story_run(struct story *story, const char *program, const char *argument);
/* Each makes the event at hand, and borrows its texts. */
struct recorded_event *story_open(struct story *story, const char *path, bool writes);
struct recorded_event *story_call(struct story *story, const char *call, const char *path, int error);
/* `name` is NULL for none. */
struct recorded_event *story_connect(struct story *story, const char *name, uint32_t ipv4, uint16_t port);
void story_add(struct story *story);

/* On the event at hand, which has been added. */
void story_alert(struct story *story, const char *rule, const char *outcome, const char *message);
void story_level(struct story *story, enum level level, const char *cause);
