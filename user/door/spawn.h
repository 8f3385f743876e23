/* Starts picket's own program afresh, with nothing of this process's but what is named here. */
#pragma once

#include "base/arena.h"

#define OWN_PROGRAM "/proc/self/exe"

/* PATH, and those of picket's own variables that are set. It ends with NULL. */
char **spawn_environment(struct arena *arena);
/* In a session of its own. `output` may be -1; that and stderr are then /dev/null. A pid or a negative errno.
 */
pid_t spawn_command(const char *command, int input, int output);
