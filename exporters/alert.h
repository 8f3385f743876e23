/* An alert, as every format gets it. */
#pragma once

#include "event/event.h"
#include "exporters/format.h"
#include "lang/ruleset.h"

/* A key of output_fields that the rule's output does not supply. */
struct alert_extra {
	const char *key;
	const char *text; /* NULL for a number */
	int64_t number;
};

struct alert {
	const struct rule *rule;
	const struct event *event;
	enum outcome outcome;
	bool certain; /* false: an enforced rule may match, because something that it tests is unknown */
	const char *id;
	VEC(struct alert_extra) extras;
	struct alert_style style;
};

/* Appends the alert as one line. Whatever the workload chose stays text. */
typedef void alert_format(const struct alert *alert, struct buf *line);

/* Falco's text line, followed by the rule and the outcome. */
alert_format format_old_text;
/* Falco's JSON. picket's own keys are in output_fields, since Falco's consumers drop others. */
alert_format format_falco_json;

/* The text of one of its extras, or NULL. */
const char *alert_extra_text(const struct alert *alert, const char *key);
const char *outcome_name(enum outcome outcome);
/* "HH:MM:SS.nnnnnnnnn: Priority message", not yet escaped. */
void alert_headline(const struct alert *alert, struct arena *arena, struct buf *out);
