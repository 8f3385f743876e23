/* Tells the kernel about picket and its ancestors, which are the command's ancestors too. */
#pragma once

#include "kernel/guard.h"

int ancestry_record(struct guard *guard);
/* For a command that is no child of picket's: at most `depth` of its line, without their environments. */
int ancestry_record_stranger(struct guard *guard, pid_t pid, size_t depth);
/* Records the processes in a daemon's scope that the kernel does not know yet. `was_followed` if the last
 * daemon had the same scope. */
int ancestry_record_scope(struct guard *guard, bool was_followed);
