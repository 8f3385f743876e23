/* Root can move a process out of its cgroup, where killing the cgroup misses it. It must not outlive its
 * guard. */
#pragma once

#include <stdint.h>

/*
 * Kills every process that the kernel's map of processes has in the sandbox, and waits until none is left.
 * Returns 0 or -ETIMEDOUT. Outside the first pid namespace the map's numbers are not ours, and nothing is
 * done.
 */
int strays_kill(int process_map, uint64_t sandbox, int timeout_ms);
