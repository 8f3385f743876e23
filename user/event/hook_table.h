/* The system calls that a hook can judge before they have any effect, and what it knows of each. */
#pragma once

#include "event/supply.h"

/* HOOK_BIT of each hook that judges such calls. */
uint64_t hooks_of(enum event_kind kind);
/* Whether a hook has this value of the call, but for its result. */
bool hook_supplies(const struct supply *supply, enum event_kind kind);
/* Whether the call returns 0 whenever it succeeds. */
bool hook_foresees_result(enum event_kind kind);
/* Whether the call changes what rules test, so that they are asked again once it has returned. */
bool hook_is_rechecked(enum event_kind kind);
/* Writes the forms of the chosen kinds, of which there are EVENT_KINDS, into a zeroed table. */
void hook_forms(const bool *chosen, struct call_form forms[HOOK_COUNT][FORMS_A_HOOK]);
