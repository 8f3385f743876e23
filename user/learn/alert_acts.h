/* From an exported alert, a line of Falco's JSON, to the act that it tells of. */
#pragma once

#include "learn/act.h"

enum alert_use {
	ALERT_TAKEN,
	ALERT_OTHER,   /* of a rule, or no alert */
	ALERT_STOPPED, /* the profile refused the act in earnest */
	ALERT_LOSS,
	ALERT_MALFORMED,
};

struct alert_reading {
	enum alert_use use;
	const char *sandbox; /* its name, or NULL */
	const char *problem; /* if it is malformed */
};

/* The result's texts are in the arena. */
struct alert_reading alert_line_read(struct str line, act_taker *take, void *context, struct arena *arena);
