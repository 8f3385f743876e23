/* Tells bpf/fence.h which calls and paths the fence is about. */
#pragma once

#include "kernel/guard.h"
#include "sandbox/fence.h"

/* In audit mode too, where the fence is not raised. */
int fence_watch(struct guard *guard, const struct fence *fence);
/* The calls of the whole baseline alone. Each set of programs has them apart, and shares the paths. */
int fence_watch_calls(struct guard *guard);
