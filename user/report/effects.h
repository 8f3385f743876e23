/* What an event did, as a report counts it. */
#pragma once

#include "event/purpose.h"
#include "record/recording.h"
#include "report/verb.h"

struct effect {
	enum verb verb;	     /* VERBS if there is none */
	struct str path;     /* the file that it names, whether or not it worked; or empty */
	struct str new_path; /* of a move */
	bool has_destination;
	bool ends_attempt; /* a connect has failed, which had an event of its own as it began */
};

/* Borrows the event. `kills_late` is for a backend that kills once the call has had its effect. */
struct effect effect_of(struct known_kinds *kinds, const struct recorded_event *recorded, bool kills_late);
