/* Watches one sandbox for anomalies, and puts each to the rules. A run has one, and the daemon one for each.
 */
#pragma once

#include "anomaly/detector.h"
#include "control/warden.h"

/* Nothing is looked at unless the ward's policy finds anomalies or records. */
struct lookout {
	struct warden *warden;
	struct ward *ward;
	const struct habits *recorded; /* as in struct outlook, like the next two */
	const char *workspace;
	bool ignores_folders;
	bool reports_all; /* one that no rule matches is an alert of picket's own, as it is without such rules
			   */
	void (*on_event)(const struct event *event, void *context); /* gets each before its alerts; or NULL */
	void *context;
	struct detector detector;
};

void lookout_take_report(struct lookout *lookout, const struct event *event, const struct report *report);
/* Reads the counts, unless it has just done so. For at least once a second. */
void lookout_look(struct lookout *lookout);
/* Reads them for the last time. */
void lookout_finish(struct lookout *lookout);
void lookout_free(struct lookout *lookout);
