/*
 * Has the last word on each hook's program, after libbpf has linked it and before the kernel sees it. It
 * gives the program its target. Where routines are shared, it turns each into a knock, and cuts out all that
 * only those had called: the kernel takes nearly as long to remove dead code as to verify it.
 */
#pragma once

#include "kernel/guard.h"

struct bpf_object_skeleton;

/* These return 0 or a negative errno. */
/* Before the guard's objects are opened. No other object of the process may then have programs for hooks. */
int linker_take_sections(void);
/* Either of the guard's objects. Only the first shares routines. */
int linker_load(const struct guard *guard, struct bpf_object_skeleton *skeleton);
