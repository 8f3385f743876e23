/* What a sandbox uses at this moment, as far as that shows without controllers. */
#pragma once

#include "sandbox/cgroup.h"

/* Processes and threads. */
uint64_t usage_tasks(const struct cgroup *cgroup);
/* The bytes that its processes have mapped and that no file could take back, swap included. */
uint64_t usage_memory(const struct cgroup *cgroup);
/* A cheaper figure, which takes no lock of a process: resident, and no file's. */
uint64_t usage_anonymous_memory(const struct cgroup *cgroup);
/* The same for the cgroup at this path, summed over its processes whether or not a controller counts. */
uint64_t usage_by_statm(const char *path);
/* Since it was made. */
uint64_t usage_cpu_microseconds(const struct cgroup *cgroup);
