/*
 * A /dev/pts of the sandbox's own, which holds none of the user's other terminals. The baseline would refuse
 * the mount to the command's process, so the launcher makes it, forks, and returns to its own namespace.
 */
#pragma once

#include "sandbox/landlock_lists.h"

/* The way back. */
struct own_terminals {
	int mounts, root, folder;
};

#define OWN_TERMINALS_NONE { -1, -1, -1 }

/* `lists` may be NULL. 0 or a negative errno, logged. */
int own_terminals_enter(struct own_terminals *terminals, const struct landlock_lists *lists);
void own_terminals_leave(struct own_terminals *terminals);
