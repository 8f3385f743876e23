/* Has one thread's file operations checked as another user's, until the end of a scope. */
#pragma once

#include "lang/profile_entries.h"

/* What the thread had before. A zeroed struct is not worn. */
struct guise {
	struct arena arena;
	gid_t *groups;
	int group_count, dumpable, death_signal;
	bool is_worn;
};

/* Root loses its power over files too. It does nothing for the caller's own ids. 0 or a negative errno. */
int guise_wear(struct guise *guise, const struct run_user *user);
void guise_drop(struct guise *guise);
