/* Which of the programs a backend needs for which events, and how they are attached. */
#pragma once

#include "kernel/guard.h"

struct bpf_program;

/* Before the load. */
void programs_choose(struct guard *guard);
int programs_attach(struct guard *guard);
int programs_attach_cgroup(struct guard *guard, const struct cgroup *cgroup);
/* After all others of the cgroup, those of the network too. */
int programs_attach_counters(struct guard *guard, const struct cgroup *cgroup);
/* Does nothing unless it has just been loaded. `target` is a cgroup, or 0. */
int program_attach(struct guard *guard, const struct bpf_program *program, int target);
/* Completes the guard's `programs`. */
void programs_list(struct guard *guard);
