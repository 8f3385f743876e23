/* Tells of the calls that syscalls.deny lists. */
#pragma once

#include "alert/alerter.h"
#include "lang/profile.h"

/* For any event. The filter refuses in silence, so its refusal is known by the call and the error. */
void raise_call_alert(struct alerter *alerter, const struct profile *profile, const struct event *event,
		      enum mode mode);
