/* What picket was given by its caller, and hands on to the command unchanged. */
#pragma once

#include "base/arena.h"

#include <signal.h>

struct inheritance {
	sigset_t blocked, ignored;
	VEC(int) fds;
	bool in_pipeline; /* other members of the caller's job may need the terminal */
	struct arena arena;
};

/* Notes it all, then blocks every signal and keeps picket's own descriptors out of closed standard streams.
 */
void inheritance_take(struct inheritance *inheritance);
/* Before the fork: only the inherited descriptors will pass an exec. */
void inheritance_seal(const struct inheritance *inheritance);
/* In the child. Pending signals take effect here. */
void inheritance_restore_signals(const struct inheritance *inheritance);
/* After the fork: picket lets go of all but stderr, so that a pipe ends when the command closes it. */
void inheritance_release(struct inheritance *inheritance);

/* Closes every descriptor but one, which is not a standard stream, and points those at nothing. */
void keep_only_fd(int kept);
