#include "alert/alerter.h"

#include <inttypes.h>

void alerter_send(struct alerter *alerter, struct alert alert)
{
	AUTO(buf_free) struct buf id = { 0 };

	buf_printf(&id, "%s-%" PRIu64, alert.event->identity->id, ++alerter->alerts);
	alert.id = id.data;
	file_sink_send(&alerter->file, &alert);
	if (!alerter->folds || !repeats_has(&alerter->repeats, &alert))
		file_sink_send(&alerter->terminal, &alert);
}

/* As in Falco, only the first rule that matches alerts. */
static void try_alert_rules(struct alerter *alerter, const struct event *event)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const struct event_view view = event_view(event);
	const struct rule *undecided = NULL;

	VEC_EACH(plan, &alerter->policy->plans) {
		if (!plan->rule->enabled || !plan->conditions[event->kind] ||
		    plan_enforces(plan, event->kind))
			continue;

		const enum truth truth = interpret(plan->conditions[event->kind], &view, &arena);

		if (truth == TRUTH_TRUE) {
			alerter_send(alerter,
				     (struct alert){ .rule = plan->rule, .event = event, .certain = true });
			return;
		}
		if (truth == TRUTH_UNKNOWN && !undecided)
			undecided = plan->rule;
	}
	if (undecided) {
		alerter->undecided++;
		alerter->undecided_rule = undecided;
	}
}

void alerter_raise(struct alerter *alerter, const struct event *event, const struct rule_match *matches,
		   size_t count, bool stopped)
{

	for (const struct rule_match *match = matches; count--; match++) {
		alerter_send(alerter, (struct alert){ .rule = match->rule,
						      .event = event,
						      .outcome = match->outcome,
						      .certain = match->certain });
		stopped |= match->outcome == OUTCOME_DENIED || match->outcome == OUTCOME_KILLED;
	}
	if (!stopped && !event->only_enforced)
		try_alert_rules(alerter, event);
}

void alerter_raise_baseline(struct alerter *alerter, const struct event *event, enum baseline_item item,
			    enum outcome outcome)
{
	AUTO(arena_free) struct arena arena = { 0 };

	alerter_send(alerter, baseline_alert(&alerter->own, event, item, outcome, &arena));
}

void alerter_raise_skipped(struct alerter *alerter, const struct event *event, uint64_t count)
{
	AUTO(arena_free) struct arena arena = { 0 };

	alerter_send(alerter, skipped_alert(&alerter->own, event, count, &arena));
}

void alerter_close(struct alerter *alerter)
{
	repeats_tell(&alerter->repeats);
	repeats_free(&alerter->repeats);
	close_fd(&alerter->file.fd);
	own_alerts_free(&alerter->own);
}
