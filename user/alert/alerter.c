#include "alert/alerter.h"

#include "why/dossier.h"

#include <inttypes.h>

void alerter_send(struct alerter *alerter, struct alert alert)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const struct identity *identity = alert.event->identity;
	const char *start =
		identity->kind == IDENTITY_HOST && alerter->host_id ? alerter->host_id : identity->id;

	alerter->alerts++;
	alert.id = alerter->serial ? arena_printf(&arena, "%s-d%llu", start, ++*alerter->serial)
				   : arena_printf(&arena, "%s-%" PRIu64, start, alerter->alerts);
	if (alerter->dossiers)
		dossiers_tag(alerter->dossiers, &alert, &arena);

	const Feed__Record *record = alert_record(&alert, &alerter->origin, &arena);

	if (alerter->dossiers)
		dossiers_note(alerter->dossiers, &alert, record, alerter->origin.masker);
	if (alerter->forward)
		alerter->forward(&alert, record, alerter->context);
	alert_file_send(&alerter->file, record);
	if (alerter->folds && repeats_has(&alerter->repeats, record))
		return;
	if (alerter->show)
		alerter->show(record, alerter->viewer);
	else
		alert_file_send(&alerter->terminal, record);
}

/* The rules of the trail come last. */
static void add_to_trail(struct alerter *alerter, const struct event *event)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const struct event_view view = event_view(event);
	const struct plan *plans = alerter->policy->plans.items;

	for (size_t left = alerter->policy->plans.count; left && plans[left - 1].rule->is_trail; left--) {
		const struct plan *plan = &plans[left - 1];
		const struct expr *condition = plan->conditions[event->kind];

		if (condition && interpret(condition, &view, &arena) != TRUTH_FALSE)
			alerter_send(alerter,
				     (struct alert){ .rule = plan->rule, .event = event, .certain = true });
	}
}

static void try_alert_rules(struct alerter *alerter, const struct event *event)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const struct event_view view = event_view(event);
	const struct rule *undecided = NULL;

	VEC_EACH(plan, &alerter->policy->plans) {
		if (!plan->rule->enabled || plan->rule->is_trail || !plan->conditions[event->kind] ||
		    plan_enforces(plan, event->kind) || !rule_holds_at(plan->rule, event->time))
			continue;

		enum truth truth = interpret(plan->conditions[event->kind], &view, &arena);

		if (truth == TRUTH_UNKNOWN && alerter->review)
			truth = alerter->review(plan, event, alerter->reviewer);
		if (truth == TRUTH_TRUE) {
			alerter_send(alerter,
				     (struct alert){ .rule = plan->rule, .event = event, .certain = true });
			if (!alerter->matches_all)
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

const char *request_id(const struct identity *identity, uint64_t number, struct arena *arena)
{
	return arena_printf(arena, "%s-r%" PRIu64, identity->id, number);
}

static struct alert alert_of_match(const struct event *event, const struct rule_match *match,
				   struct arena *arena)
{
	const struct response *response = &match->rule->response;
	struct alert alert = {
		.rule = match->rule, .event = event, .outcome = match->outcome, .certain = match->certain
	};
	const bool is_raised = !response->audits && match->outcome != OUTCOME_WOULD_DENY &&
			       event->level >= response->escalate;

	/* A move is refused because it would get round the rule, and is no match of it. */
	if (response->escalate && match->certain &&
	    (is_raised || response->audits || match->outcome == OUTCOME_WOULD_DENY ||
	     match->outcome == OUTCOME_ALLOWED))
		VEC_PUSH(arena, &alert.extras,
			 { is_raised ? "picket.escalated" : "picket.would_escalate",
			   level_name(response->escalate), 0 });
	if (response->after)
		VEC_PUSH(arena, &alert.extras, { "picket.budget", NULL, response->after });
	if (response->action == ACTION_ASK && event->request)
		VEC_PUSH(arena, &alert.extras,
			 { "picket.request", request_id(event->identity, event->request, arena), 0 });
	return alert;
}

void alerter_raise(struct alerter *alerter, const struct event *event, const struct rule_match *matches,
		   size_t count, bool stopped)
{
	AUTO(arena_free) struct arena arena = { 0 };

	for (const struct rule_match *match = matches; count--; match++) {
		alerter_send(alerter, alert_of_match(event, match, &arena));
		stopped |= match->outcome == OUTCOME_DENIED || match->outcome == OUTCOME_KILLED;
	}
	if (stopped || event->only_enforced)
		return;
	try_alert_rules(alerter, event);
	add_to_trail(alerter, event);
}

void alerter_raise_baseline(struct alerter *alerter, const struct event *event, enum baseline_item item,
			    enum outcome outcome)
{
	AUTO(arena_free) struct arena arena = { 0 };

	alerter_send(alerter, baseline_alert(&alerter->own, event, item, outcome, &arena));
}

void alerter_raise_new_program(struct alerter *alerter, const struct event *event, enum outcome outcome)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const struct value *path = &event->lineage[0].texts[TEXT_EXEPATH];
	struct alert alert = level_alert(
		&alerter->own, event, "the new program",
		path->presence == VALUE_PRESENT ? arena_str(&arena, path->text).data : "<NA>", &arena);

	alert.outcome = outcome;
	alerter_send(alerter, alert);
}

void alerter_raise_skipped(struct alerter *alerter, const struct event *event, uint64_t count)
{
	AUTO(arena_free) struct arena arena = { 0 };

	alerter_send(alerter, skipped_alert(&alerter->own, event, count, &arena));
}

void alerter_announce(struct alerter *alerter, const struct event *event, const struct news *news)
{
	AUTO(arena_free) struct arena arena = { 0 };

	alerter_send(alerter, news_alert(&alerter->own, event, news, &arena));
}

void alerter_close(struct alerter *alerter)
{
	repeats_tell(&alerter->repeats);
	repeats_free(&alerter->repeats);
	close_fd(&alerter->file.fd);
	own_alerts_free(&alerter->own);
}
