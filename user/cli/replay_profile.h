/* `replay --profile`: the alerts that a profile would have raised in a recorded run. */
#pragma once

#include "alert/alerter.h"
#include "learn/recorded_acts.h"

/* Zeroed but for its first two members, it is ready. */
struct profile_replay {
	const struct judge_options *options;
	struct alerter *alerter;
	struct judge judge;
	struct act_reader acts;
	const struct recorded_event *recorded; /* the event at hand */
	bool has_begun, has_failed;
	uint64_t refusals, undecided;
};

void profile_replay_add(struct profile_replay *replay, const struct recording_header *header,
			const struct recorded_event *recorded);
/* Sums up on stderr. False if the profile did not load. */
bool profile_replay_finish(const struct profile_replay *replay);
void profile_replay_free(struct profile_replay *replay);
