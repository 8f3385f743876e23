/* What becomes of each rule: its condition for each kind of event, what it will miss, and how strongly it
 * holds. */
#pragma once

#include "compile/backend.h"
#include "compile/foresight.h"
#include "event/identity.h"

/* From weakest to strongest. */
enum strength {
	STRENGTH_NONE, /* it cannot match any event that picket sees */
	STRENGTH_ALERT_ONLY,
	STRENGTH_KILLED_AFTERWARDS,
	STRENGTH_KILLED_BEFORE_START,
	STRENGTH_REFUSED,
	STRENGTH_COUNT,
};

enum gap_kind {
	GAP_EVENT,	 /* events that are not supplied yet */
	GAP_FIELD,	 /* a field that is not supplied yet: tests on it are false */
	GAP_NO_RUNTIME,	 /* a field that only a container runtime gives */
	GAP_LATE,	 /* a test that only user space can make */
	GAP_UNBOUND,	 /* the local end of a socket, which is unknown before it is bound */
	GAP_UNREFUSABLE, /* an event that can only be reported */
	GAP_FOLDER,	 /* fd.name on a call that takes a folder and a path */
	GAP_SPELLING,	 /* the source of a mount */
	GAP_IDLE_CALL,	 /* a call that an enforced rule names, but cannot match */
	GAP_NO_ANOMALY,	 /* a kind or signal that no anomaly has */
	GAP_KINDS,
};

struct gap {
	enum gap_kind kind;
	const char *what;
	enum field_id field; /* of GAP_NO_RUNTIME */
};

struct plan {
	const struct rule *rule;
	const struct expr *conditions[EVENT_KINDS]; /* NULL where it cannot match */
	VEC(enum event_kind) kinds;		    /* the others, in order */
	VEC(struct gap) gaps;
	VEC(struct foresight) foresights; /* for the calls that have a hook */
	bool is_broad;			  /* it is not tied to events by name */
	bool tests_failure;		  /* it asks for a call that failed */
	bool on_unix;			  /* it may match the connection of a Unix socket */
	bool on_secret;	      /* it may match SECRET_EVENT, which user space judges by the whole condition */
	bool on_anomaly;      /* likewise, ANOMALY_EVENT */
	bool on_call_anomaly; /* it names those that are found only while system calls are counted */
	const char *after_commit; /* a field that an exec has only once it can no longer be refused */
};

#define EVENTS_REFUSABLE (EVENTS_OPEN | EVENT_BIT(EVENT_EXEC) | EVENT_BIT(EVENT_CONNECT))

struct plan plan_rule(struct specialiser *specialiser, const struct rule *rule);
/* plan_own.c: sets `on_secret` and `on_anomaly`. Only a rule that names such an event gets it. */
void plan_own_events(struct arena *arena, struct plan *plan);
void plan_add_gap(struct arena *arena, struct plan *plan, enum gap_kind kind, const char *what);
/* Whether the kernel gives the verdict of this rule on such events. */
bool plan_enforces(const struct plan *plan, enum event_kind kind);
/* NULL unless the rule may match such calls, and they have a hook. */
const struct foresight *plan_foresight(const struct plan *plan, enum event_kind kind);
/* Whether a backend with hooks has to ask this enforced rule again about a call that has succeeded. */
bool plan_rechecks(const struct plan *plan, enum event_kind kind);
/* Whether it is only asked then, since a match in the hook as well would count twice. */
bool plan_waits(const struct plan *plan, enum event_kind kind);
/* Whether it has to see such calls return at all. */
bool plan_observes(const struct plan *plan, enum event_kind kind);
/* False if what is known of the sandbox alone rules out every match, as for `container.id = host`. */
bool plan_reaches(const struct plan *plan, const struct identity *identity);
/* What `deny` does or would do. For anything less than a refusal, `why` gets the reason. */
enum strength plan_strength(const struct plan *plan, enum backend backend, struct arena *arena,
			    const char **why);

/* What even a refusal lets past on this backend, or NULL. */
const char *plan_caveat(const struct plan *plan, enum backend backend);

const char *gap_text(const struct gap *gap, struct arena *arena);
const char *strength_name(enum strength strength);
