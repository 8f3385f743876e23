/* An alert, and the record that it makes. */
#pragma once

#include "event/event.h"
#include "exporters/record.h"
#include "lang/ruleset.h"

struct masker;

/* A key of output_fields that the rule's output does not supply. */
struct alert_extra {
	const char *key;
	const char *text; /* NULL for a number */
	int64_t number;
};

struct alert {
	const struct rule *rule;
	const struct event *event;
	Feed__Kind kind;
	enum outcome outcome;
	bool certain; /* false: an enforced rule may match, because something that it tests is unknown */
	const char *id;
	const char *cause; /* of a refusal that no rule file defines: a sentence, not masked */
	VEC(struct alert_extra) extras;
};

/* What all alerts of one process share. Each may be NULL. */
struct alert_origin {
	const char *cluster;
	const char *policy;	     /* its hash, for a sandbox whose identity has none */
	const struct masker *masker; /* with the user's patterns */
};

const char *outcome_name(enum outcome outcome);
/* The one way from an event to any output, so it is here that secrets are masked. It lies in the arena. */
Feed__Record *alert_record(const struct alert *alert, const struct alert_origin *origin, struct arena *arena);
