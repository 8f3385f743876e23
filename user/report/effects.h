/* What an event did, and where that belongs in the trees of a report. */
#pragma once

#include "base/buf.h"
#include "record/recording.h"
#include "report/clip.h"
#include "report/tree.h"

enum effect_kind {
	EFFECT_UNSORTED,
	EFFECT_NONE,
	EFFECT_OPEN,
	EFFECT_RUN,
	EFFECT_WRITE,
	EFFECT_MOVE,
	EFFECT_DELETE,
	EFFECT_CONNECT,
	EFFECT_SEND,
};

/* Remembers what each kind of event is. A zeroed struct is ready. */
struct effect_kinds {
	enum effect_kind of[EVENT_KINDS];
};

struct effect {
	enum verb verb;	     /* VERBS if there is none */
	struct str path;     /* the file that it names, whether or not it worked; or empty */
	struct str new_path; /* of a move */
	bool has_destination;
	bool ends_attempt; /* a connect has failed, which had an event of its own as it began */
};

/* Borrows the event. `kills_late` is for a backend that kills once the call has had its effect. */
struct effect effect_of(struct effect_kinds *kinds, const struct recorded_event *recorded, bool kills_late);

/* A path that is not absolute lies under UNKNOWN_NAME. */
struct twig *file_twig(struct tree *files, struct str path);
void add_path(struct buf *out, const struct twig *file);
/* "name:port", with the addresses below it; or an address, a socket's path, or a name that was looked up. */
struct twig *destination_twig(struct tree *destinations, const struct recorded_event *recorded);
