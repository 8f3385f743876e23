/* Keeps a member's run out of the second half of the daemon's tables of files. A process has one such run. */
#pragma once

#include "kernel/guard.h"

#define SHARE_SPENT "the members' share of the daemon's table of files is used up"

enum shared_table {
	SHARED_HOMES,
	SHARED_OWN_FILES,
	SHARED_FENCE_PATHS,
	SHARED_TABLES,
};

/* The daemon's lock must be held from here to the last row. */
void share_impose(const struct guard *guard);
/* Whether another row may be added. Always, for any other guard. */
bool share_take(const struct guard *guard, enum shared_table table);
