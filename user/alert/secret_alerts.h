/* Judges a secret that `run --redact` has taken out of the command's output. The kernel never sees that
 * event. */
#pragma once

#include "alert/alerter.h"

typedef VEC(struct rule_match) match_list;

/* Completes an event that has its time, host, identity and level. It borrows the texts. */
void secret_event_fill(struct event *event, const char *kind, const char *stream);
/* `is_within_budget` counts one match of a rule that has a budget. */
match_list secret_matches(const struct alerter *alerter, const struct event *event,
			  bool (*is_within_budget)(const struct rule *rule, void *context), void *context,
			  struct arena *arena);
/* picket's own alert, and then one for each match. */
void raise_secret_alerts(struct alerter *alerter, const struct event *event, const match_list *matches);
