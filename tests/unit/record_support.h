/* Made-up recordings, and replays of them. All results last until the test ends. */
#pragma once

#include "cli/replayer.h"
#include "record/writer.h"
#include "support/scratch.h"

#include <criterion/criterion.h>

#define SAMPLE_RULES "tests/recordings/v1.yaml"

enum {
	SAMPLE_EVENTS = 7,
};

/* A run under SAMPLE_RULES, with a block for each event. */
struct str sample_recording(void);

/* An empty file in memory. */
int memory_file(void);
struct str contents_of(int fd);
struct reading read_bytes(struct str bytes, const struct recording_visitor *visitor);

struct replayed {
	struct reading reading;
	const char *alerts;  /* as text */
	const char *notices; /* stderr */
};

const struct policy *policy_of(const char *path);
struct replayed replay_bytes(struct str bytes, const struct policy *policy);
