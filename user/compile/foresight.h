/* How much of a rule on a system call its hook can decide, before the call has any effect. */
#pragma once

#include "compile/specialise.h"

struct foresight {
	enum event_kind kind;
	const struct expr *made; /* what must be refused when this call is made; NULL if nothing */
	const struct expr *kin;	 /* ... when another of its family is */
	const char *blind_spot;	 /* why a success may match that the hook has let pass; NULL if none can */
};

/* `condition` is the rule's for that kind, which must be one with a hook. `kept` is what DOUBT_KEEP gave. */
struct foresight foresight_of(struct specialiser *specialiser, const struct rule *rule, enum event_kind kind,
			      const struct expr *condition, struct specialised kept);
