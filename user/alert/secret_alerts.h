/* Judges a secret that `run --redact` has taken out of the command's output. The kernel never sees that
 * event. */
#pragma once

#include "alert/own_events.h"

/* Completes an event that has its time, host, identity and level. It borrows the texts. */
void secret_event_fill(struct event *event, const char *kind, const char *stream);
/* picket's own alert, and then one for each match. */
void raise_secret_alerts(struct alerter *alerter, const struct event *event, const match_list *matches);
