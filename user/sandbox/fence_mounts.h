/* The fence's mount namespace. It follows the host's mounts, and nothing done in it reaches the host. */
#pragma once

#include "sandbox/fence.h"

/* Every path leads to the same file afterwards, unless it is covered. 0 or a negative errno, logged. */
int fence_mounts_enter(const struct fence *fence, const struct inheritance *inheritance);
