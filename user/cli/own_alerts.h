/* The alerts that no rule file defines: those of the baseline, and the alarm on skipped runs. */
#pragma once

#include "exporters/alert.h"

/* A zeroed struct is ready. */
struct own_alerts {
	struct ruleset set; /* the fields that they show; loaded for the first alert */
};

/* These leave the alert's id to the caller. It borrows the event, and what it needs from the arena. */
struct alert baseline_alert(struct own_alerts *own, const struct event *event, enum baseline_item item,
			    enum outcome outcome, struct arena *arena);
/* The event needs only its time, host and identity. */
struct alert skipped_alert(struct own_alerts *own, const struct event *event, uint64_t count,
			   struct arena *arena);
void own_alerts_free(struct own_alerts *own);
