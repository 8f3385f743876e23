/* How a sink waits: until its timeout at the latest, and not at all once it has to stop. */
#pragma once

#include "exporters/sink.h"

#include <poll.h>

struct patience {
	int stop;
	uint64_t until; /* on boot_nanoseconds() */
};

/* With a negative `stop`, nothing cuts it short. */
struct patience patience_for(int stop, uint32_t ms);
/* The sink's timeout, from now. */
struct patience patience_of(const struct sink *sink);
/* 0, or -ECANCELED for a stop, or -ETIMEDOUT. */
int patience_left(struct patience patience);
/* Gives poll's events, or an error as above. */
int patience_wait(struct patience patience, int fd, short events);
/*
 * For a state that poll cannot wait for. Gives 0 after a pause, which grows with `*rounds`; that starts at 0.
 * With a negative `fd` it only pauses.
 */
int patience_pause(struct patience patience, int fd, short events, unsigned *rounds);
