/* Tells the kernel about picket and its ancestors, which are the command's ancestors too. */
#pragma once

#include "kernel/guard.h"

int ancestry_record(struct guard *guard);
/* Records the processes in a daemon's scope that the kernel does not know yet. */
int ancestry_record_scope(struct guard *guard);
