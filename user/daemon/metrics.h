/* The daemon's state, and its text for Prometheus. */
#pragma once

#include "alert/alert.h"
#include "bpf/sandbox_abi.h"
#include "compile/backend.h"
#include "daemon/outputs.h"
#include "exporters/courier.h"

/* Entries whose rules have the same name, priority and tags are added up. */
struct rule_metrics {
	const struct rule *rule;
	uint64_t matches;
};

struct sandbox_metrics {
	const char *name, *id; /* no two have the same id */
	enum level level;
	enum mode mode;
	uint64_t alerts[OUTCOME_COUNT];
	struct counters counters;
};

/* It only has to hold until the answer is made, so it may borrow. */
struct metrics_snapshot {
	struct arena arena; /* for the lists, and for texts */
	enum backend backend;
	const char *version;
	const char *ailment; /* why the daemon is unhealthy; NULL if it is not */
	uint64_t reloads;    /* those that failed too */
	uint64_t reload_failures;
	bool last_reload_failed;
	uint64_t turned_away;			     /* sandboxes */
	uint64_t policy_memory, policy_memory_limit; /* in bytes */
	uint64_t output_losses[OUTPUT_KINDS];
	uint64_t spool_bytes, spool_bytes_limit;
	VEC(struct courier_state) exporters;
	VEC(struct rule_metrics) rules;
	VEC(struct sandbox_metrics) sandboxes;
};

/* Appends Prometheus text 0.0.4. */
void metrics_format(const struct metrics_snapshot *snapshot, struct buf *out);
