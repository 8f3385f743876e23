/* For a recording that does not hold its alerts: those that can be told from its entries alone. */
#pragma once

#include "alert/alerter.h"
#include "record/recording.h"

/* What enforced rules, the baseline, the network and the level made of it. */
void retell_event(struct alerter *alerter, const struct recording_header *header,
		  const struct recorded_event *recorded);
void retell_news(struct alerter *alerter, const struct recording_header *header,
		 const struct recorded_news *recorded);
