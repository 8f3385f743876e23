/* Tells the kernel about picket and its ancestors, which are the command's ancestors too. */
#pragma once

#include "kernel/guard.h"

int ancestry_record(struct guard *guard);
