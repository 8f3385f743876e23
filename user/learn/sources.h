/* Feeds a learner from recordings and files of alerts. */
#pragma once

#include "learn/learner.h"

enum source_result {
	SOURCE_WHOLE,
	SOURCE_DAMAGED, /* what could be read was, and the lesson warns of the rest */
	SOURCE_USELESS, /* the cause was logged */
};

/* A zeroed struct is ready, once it has its learner. */
struct study {
	struct learner *learner;
	bool is_backend_given; /* and set in the learner's tree */
	bool is_profile_given;
	uint64_t events, alerts;
	size_t sources;
	const char *first_name;
};

/* Borrows the name, which is only for messages. What cannot be read twice, as a pipe, has to hold alerts. */
enum source_result study_source(struct study *study, int fd, const char *name);
const struct lesson *study_finish(struct study *study);
