/* One daemon under every kind of strain at once. docs/development.md gives the method. */
#pragma once

#include "kernel/daemon_stage.h"
#include "soak/collector.h"

enum {
	EXPORT_BATCH = 200,
};

struct soak {
	struct test_daemon *daemon;
	const char *rules;
	struct listener *listed, *unlisted;
	/* The exporters have these names. The first takes every record, and the second all but the flood. */
	struct collector *failing, *steady;
	int64_t began_ms, said_ms;
	int64_t reload_ms, slowest_reload_ms;
	int64_t steps, reloads, kills;
	int64_t torn;	   /* records that a kill has cut short in the spool */
	int64_t lone_runs; /* that found the daemon too busy to join */
	int64_t flooded;   /* opens in the sandbox "loud" */
	int64_t looped;	   /* refusals in the sandbox "looping" */
	int64_t passers;   /* sandboxes that came, were refused once, and went */
};

/* What the daemon holds at rest. */
struct weight {
	const char *holdings;
	long heap_kib, resident_kib, maps_kib, pins;
	long segments; /* of the spool, among its descriptors */
};

/* Writes a line at once, after the seconds so far. */
void soak_say(const struct soak *soak, const char *format, ...) PRINTF(2, 3);

/* These want the load stopped. The first waits until the collectors have all that they will get. */
void books_settle(const struct soak *soak);
/* Every act is delivered, or counted as lost. */
void books_balance(const struct soak *soak);
struct weight weight_take(const struct soak *soak);
/* Waits until the daemon is within the bounds of `first`. */
void weight_assert_flat(const struct soak *soak, const struct weight *first);
