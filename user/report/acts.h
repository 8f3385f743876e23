/* What an event did, and where that belongs in the trees of a report. */
#pragma once

#include "base/buf.h"
#include "record/recording.h"
#include "report/clip.h"
#include "report/tree.h"

enum act_kind {
	ACT_UNSORTED,
	ACT_NONE,
	ACT_OPEN,
	ACT_RUN,
	ACT_WRITE,
	ACT_MOVE,
	ACT_DELETE,
	ACT_CONNECT,
	ACT_SEND,
};

/* Remembers what each kind of event is. A zeroed struct is ready. */
struct act_kinds {
	enum act_kind of[EVENT_KINDS];
};

struct act {
	enum verb verb;	     /* VERBS if there is none */
	struct str path;     /* the file that it names, whether or not it worked; or empty */
	struct str new_path; /* of a move */
	bool has_destination;
};

/* Borrows the event. `kills_late` is for a backend that kills once the call has had its effect. */
struct act act_of(struct act_kinds *kinds, const struct recorded_event *recorded, bool kills_late);

/* A path that is not absolute lies under UNKNOWN_NAME. */
struct twig *file_twig(struct tree *files, struct str path);
void add_path(struct buf *out, const struct twig *file);
/* "name:port", with the addresses below it; or an address, a socket's path, or a name that was looked up. */
struct twig *destination_twig(struct tree *destinations, const struct recorded_event *recorded);
