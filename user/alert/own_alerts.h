/* The alerts that no rule file defines: those of the baseline and the profile, and the alarm on skipped runs.
 */
#pragma once

#include "alert/alert.h"
#include "bpf/image.h"

/* A zeroed struct is ready. */
struct own_alerts {
	struct ruleset set; /* the fields that they show; loaded for the first alert */
};

/* What a profile has stopped, and what the user can do about it. */
struct advice {
	const char *rule;   /* "Profile: files.read" */
	const char *cause;  /* a sentence without its full stop */
	const char *target; /* the file, address or name; NULL for none */
	const char
		*entry;	  /* the one that decided, and where it stands; NULL if the fault is that none does */
	const char *hint; /* the flag or line that would allow it; NULL if only removing the entry would */
};

/* Something that picket or its operator has done. */
struct news {
	const char *rule, *text;
	enum priority priority;
	bool is_loss;
	struct alert_extra extras[3]; /* those that have a key */
};

/* These leave the alert's id to the caller. It borrows the event, and what it needs from the arena. */
struct alert baseline_alert(struct own_alerts *own, const struct event *event, enum baseline_item item,
			    enum outcome outcome, struct arena *arena);
/* The caller sets the outcome. An event with no lineage names no process. */
struct alert profile_alert(struct own_alerts *own, const struct event *event, const struct advice *advice,
			   struct arena *arena);
/* The event needs only its time, host and identity. */
struct alert skipped_alert(struct own_alerts *own, const struct event *event, uint64_t count,
			   struct arena *arena);
struct alert news_alert(struct own_alerts *own, const struct event *event, const struct news *news,
			struct arena *arena);
/* A rule of which only the name is at hand: it is another process's, or of an earlier policy. */
const struct rule *stand_in_rule(struct own_alerts *own, const struct event *event, const char *name,
				 const struct rule_terms *terms, struct arena *arena);
/* What the sandbox's level has stopped. The caller sets the outcome. */
struct alert level_alert(struct own_alerts *own, const struct event *event, const char *what,
			 const char *target, struct arena *arena);
void own_alerts_free(struct own_alerts *own);
