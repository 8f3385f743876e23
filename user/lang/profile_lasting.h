/*
 * Where a user's lasting folders lie: $STATE, $CACHE, and what picket keeps beside them. All are below one
 * name in the home folder, so that no folder on the way can be swapped, and no variable moves them.
 */
#pragma once

#include "base/arena.h"

#define LASTING_ROOT ".picket"
#define LASTING_LAYOUT LASTING_ROOT "/v1"

enum lasting_place {
	LASTING_NOWHERE, /* nothing is launched, so entries that name one are left out */
	LASTING_IN_HOME,
	LASTING_IN_TMP, /* they go with the run */
};

/* What a file of $STATE holds when it is first made. */
struct lasting_seed {
	const char *path; /* from the folder, without `.` and `..` */
	const char *text;
};

struct lasting_folder {
	const char *variable; /* "$STATE" */
	const char *below;    /* "state/codex" */
	const char *path;
	VEC(struct lasting_seed) seeds;
};

struct lasting_folders {
	const char *base; /* the home or the private folder, without links */
	VEC(struct lasting_folder) list;
	bool are_unapplied; /* the profile names one, and they lie nowhere */
};

/* HOME/.picket/v1/BELOW */
const char *lasting_path(const char *home, const char *below, struct arena *arena);
/* A name for what belongs to one workspace: its last name, and a fingerprint of its real path. */
const char *lasting_name_of(const char *workspace, struct arena *arena);
