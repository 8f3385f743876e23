/* The thread of one exporter: it takes records from the spool, and sends them until they are settled. */
#pragma once

#include "exporters/sink.h"
#include "exporters/spool.h"

struct courier;

struct courier_state {
	const char *name;
	uint32_t batch;
	struct spool_counts counts;
	uint64_t lost_before, rejected_before; /* those counts as the last process had stored them */
	uint64_t rejected_news; /* `rejected` as of the last that was not itself a report of lost records */
	const char *failure;	/* why records wait, or NULL if its last delivery left none */
	const char *rejection;	/* why the last was rejected, or NULL */
	uint64_t failures;	/* deliveries that left some waiting */
};

/* Opens its sink, and copies the settings. NULL after appending the cause. */
struct courier *courier_open(const struct exporter_settings *settings, struct buf *why);
struct spool_wish courier_wish(const struct courier *courier);
/* It takes the reader, and can fail only for want of a thread, which its state then says. */
void courier_start(struct courier *courier, struct spool_reader *reader);
/* The texts lie in the arena. */
struct courier_state courier_state(struct courier *courier, struct arena *arena);
/* Ends them together, with a moment for deliveries that are under way. One that hangs is left behind. */
void couriers_close(struct courier **couriers, size_t count);
