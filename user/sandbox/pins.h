/*
 * Keeps a run's links attached when picket and its guardian die together, and lets a later run clean up.
 *
 * /run/picket/runs/NAME/         locked by picket and its guardian for as long as either lives
 * /run/picket/runs/NAME/cgroup   which cgroup must be empty before the links may go
 * /run/picket/runs/NAME/links/   a bpffs of its own, since the host may have none mounted;
 *                                the map of processes is pinned there too
 */
#pragma once

#include "sandbox/launch.h"

#include <stddef.h>

#define PINS_ROOT "/run/picket/runs"

struct pins {
	char *path;
	int fd;
};

#define PINS_NONE ((struct pins){ .fd = -1 })

/* 0 or a negative errno. What was made before a failure stays in `pins`, because it still helps a sweep. */
int pins_create(const struct launch *launch, struct pins *pins);
/* Only once the cgroup is empty. Closes `pins`, and accepts PINS_NONE. */
void pins_remove(struct pins *pins);
/* Lets go of them and leaves them as they are. */
void pins_close(struct pins *pins);
/* Ends and removes each run whose picket and guardian are both dead, and settles its ledger. */
void pins_sweep(void);
