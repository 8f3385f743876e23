/* The alerts for what a profile's network refuses. They need only the event, so a replay raises them too. */
#pragma once

#include "alert/alerter.h"
#include "kernel/network_match.h"

/* No rule is tried on such an event: the call is reported to the rules on its own. */
void raise_network_alert(struct alerter *alerter, const struct event *event, enum net_refusal refusal,
			 enum outcome outcome);
/* The flag that would allow it, or NULL. */
const char *network_hint(const struct net_goal *goal, struct arena *arena);
