/* Turns the acts that a profile refuses into what has to be added to it. docs/learning.md has the method. */
#pragma once

#include "learn/endpoints.h"
#include "learn/path_tree.h"

/* A zeroed struct is ready, once its options are set. */
struct learner {
	struct judge_options options;
	struct judge judge; /* of the source at hand */
	struct caution caution;
	struct path_tree tree;
	struct endpoints endpoints;
	struct lesson lesson;
	bool is_open;	/* between learner_begin() and learner_end() */
	bool lacks_tmp; /* the run had no private folder, and the profile gives one */
	uint64_t masked, unknown;
	struct table temporaries; /* the names that were made in /tmp for lack of it */
	struct usage in_shared_tmp;
};

/* Starts a source, with the arguments and the result of judge_open(). */
int learner_begin(struct learner *learner, const struct recording_header *header, const struct event *first);
/* An act_taker. */
void learner_take(const struct act *act, void *learner);
void learner_end(struct learner *learner);
/* After the last source. */
const struct lesson *learner_finish(struct learner *learner);
void learner_free(struct learner *learner);
