/* Which of the programs a backend needs for which events, and how they are attached. */
#pragma once

#include "kernel/guard.h"

/* Before the load. */
void programs_choose(struct guard *guard);
int programs_attach(struct guard *guard);
int programs_attach_cgroup(struct guard *guard, const struct cgroup *cgroup);
