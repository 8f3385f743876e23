/* What a learned profile must not open unasked, whichever profile it extends. */
#pragma once

#include "learn/judge.h"

/* A zeroed struct is closed. It borrows the judge. */
struct caution {
	const struct judge *judge;
	struct profile guard; /* `agent`, and the usual names of secrets in any folder */
};

/* How far an entry for a path may be trusted to stand for no more than the work needs. */
enum breadth {
	BREADTH_NARROW,
	BREADTH_SYSTEM, /* it may be listed, but not for the sake of what is in it */
	BREADTH_WIDE,	/* it holds the places of others, or secrets */
};

int caution_open(struct caution *caution, const struct judge *judge);
void caution_close(struct caution *caution);

/* PATHS_DENY or PATHS_PROTECTED. Any home counts as the user's own. */
bool caution_refuses(const struct caution *caution, enum path_list_kind list, const struct act *act);
enum breadth caution_breadth(const struct caution *caution, const char *path, bool writes);
/* Whether a pattern for names in the folder would match one that is, or leads to, a place that is guarded. */
bool caution_minds_pattern(const struct caution *caution, struct str folder, const char *pattern);
/* Where all users make temporary files. */
bool is_shared_tmp(struct str folder);
/* A quick first test, for a name in a folder that is not wide. */
bool may_name_secret(const char *name);
