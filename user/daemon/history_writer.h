/* Turns a sandbox's history into a recording, a chunk at a time, and masks it on the way. */
#pragma once

#include "daemon/history_log.h"
#include "record/recorder.h"

/* All is borrowed. The log is a copy, which does not change meanwhile. */
struct history_source {
	const struct history_log *log;
	const struct identity *identity;
	const struct run_setting *setting; /* or NULL */
	const struct policy *policy;
	const struct masker *masker;
	const char *hostname;
	enum backend backend;
	int64_t boot_time;
	const char *path; /* for messages */
};

struct history_writer {
	struct history_source source;
	struct recorder recorder; /* its descriptor is the recording's */
	uint32_t *rule_numbers;	  /* the recorder's, for each of the log's rules */
	const struct history_chunk *next;
	struct recorded_losses losses;
	bool has_entries;
};

/* A copy that owns all of itself. What a recording cannot hold of a container becomes labels. */
void history_identity_copy(const struct identity *identity, struct identity *copy);
/* For `picket learn`: what the words of its profile stand for. All lies in the arena. NULL without a profile.
 */
const struct run_setting *history_setting(const struct profile *profile, const struct container *container,
					  struct arena *arena);

/* It takes the descriptor, and must not be moved afterwards. */
void history_writer_start(struct history_writer *writer, const struct history_source *source, int fd);
/* Tells whether there is more to do. If not, the recording is whole unless the recorder has failed. */
bool history_writer_step(struct history_writer *writer);
void history_writer_close(struct history_writer *writer);
