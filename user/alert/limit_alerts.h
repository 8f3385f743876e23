/* Tells the user which limit a sandbox has reached, and the line that would raise it. */
#pragma once

#include "alert/alerter.h"
#include "sandbox/limits.h"

/* One alert for each LIMIT_BIT in `kinds`. The event needs only its time, host and identity. */
void raise_limit_alerts(struct alerter *alerter, const struct limits *limits, uint32_t kinds,
			const struct event *event);
