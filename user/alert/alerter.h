/* From a judged event to its alerts. A live run and a replay share it, so that they cannot differ. */
#pragma once

#include "alert/alert_file.h"
#include "alert/own_alerts.h"
#include "alert/repeats.h"
#include "compile/policy.h"

struct dossiers;

struct alerter {
	const struct policy *policy;
	struct alert_file terminal, file;
	struct own_alerts own;
	bool folds; /* repeats are left off the terminal */
	struct repeats repeats;
	bool matches_all;	    /* every alert rule that matches alerts, and not only the first */
	unsigned long long *serial; /* a daemon's count of alerts, which outlasts it; or NULL */
	struct alert_origin origin;
	const char
		*host_id; /* starts the ids of the host's alerts, so that no other node or start has them */
	void (*forward)(const struct alert *alert, const Feed__Record *record, void *context); /* or NULL */
	void *context;
	void (*show)(const Feed__Record *record, void *viewer); /* in place of `terminal`; or NULL */
	void *viewer;
	struct dossiers *dossiers; /* of its warden, or NULL */
	/* In a replay: has the last word on an alert rule that is unknown. Otherwise NULL. */
	enum truth (*review)(const struct plan *plan, const struct event *event, void *reviewer);
	void *reviewer;

	uint64_t alerts;
	uint64_t undecided; /* events on which an alert rule was unknown, and none matched */
	const struct rule *undecided_rule;
};

/* An enforced rule that matched. */
struct rule_match {
	const struct rule *rule;
	enum outcome outcome;
	bool certain;
};

/* Gives it its id. */
void alerter_send(struct alerter *alerter, struct alert alert);
/* Alerts for each match, and then tries the other rules, unless a match or the profile stopped the operation.
 */
void alerter_raise(struct alerter *alerter, const struct event *event, const struct rule_match *matches,
		   size_t count, bool stopped);
/* No rule is tried on such an event: the act, or its failure, is reported to the rules on its own. */
void alerter_raise_baseline(struct alerter *alerter, const struct event *event, enum baseline_item item,
			    enum outcome outcome);
/* The level has stopped the exec. */
void alerter_raise_new_program(struct alerter *alerter, const struct event *event, enum outcome outcome);
/* The event needs only its time, host and identity. */
void alerter_raise_skipped(struct alerter *alerter, const struct event *event, uint64_t count);
/* Of picket's own doings. The event needs only its time, host, identity and level. */
void alerter_announce(struct alerter *alerter, const struct event *event, const struct news *news);
/* As picket.request has it. */
const char *request_id(const struct identity *identity, uint64_t number, struct arena *arena);
/* Tells of the repeats that were left out, and closes the file too. */
void alerter_close(struct alerter *alerter);
