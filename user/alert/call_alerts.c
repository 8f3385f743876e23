#include "alert/call_alerts.h"

#include "event/calls.h"

#include <errno.h>

void raise_call_alert(struct alerter *alerter, const struct profile *profile, const struct event *event,
		      enum mode mode)
{
	AUTO(arena_free) struct arena arena = { 0 };
	enum event_kind kind;

	if (mode == MODE_ENFORCE &&
	    (event->facts.held[FACT_ERRNO] != HELD_PRESENT || event->facts.number[FACT_ERRNO] != EPERM))
		return;
	VEC_EACH(call, &profile->privileges.denied_calls) {
		if (!call_kind(call->name, &kind) || kind != event->kind)
			continue;

		const struct advice advice = {
			.rule = "Profile: syscalls.deny",
			.cause = arena_printf(&arena, "Calling %s is against syscalls.deny", call->name),
			.target = call->name,
			.entry = arena_printf(&arena, "%s (%s:%u)", call->origin.text,
					      call->origin.where.file, call->origin.where.line),
		};
		struct alert alert = profile_alert(&alerter->own, event, &advice, &arena);

		alert.outcome = mode == MODE_ENFORCE ? OUTCOME_DENIED : OUTCOME_WOULD_DENY;
		alerter_send(alerter, alert);
		return;
	}
}
