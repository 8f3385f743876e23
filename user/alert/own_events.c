#include "alert/own_events.h"

#include "base/log.h"
#include "event/calls.h"
#include "kernel/tallies.h"

#include <errno.h>

match_list own_event_matches(struct alerter *alerter, const struct event *event,
			     bool (*is_within_budget)(const struct rule *rule, void *context), void *context,
			     struct arena *arena)
{
	const struct event_view view = event_view(event);
	const bool is_secret = event->kind == secret_event_kind();
	match_list matches = { 0 };
	const struct rule *undecided = NULL;
	bool has_plain = false;

	VEC_EACH(plan, &alerter->policy->plans) {
		const struct rule *rule = plan->rule;
		const bool is_plain = !rule_is_judged(rule);

		if (!rule->enabled || !(is_secret ? plan->on_secret : plan->on_anomaly) ||
		    (is_plain && has_plain && !alerter->matches_all) || !rule_holds_at(rule, event->time))
			continue;

		const enum truth truth = interpret(rule->condition, &view, arena);

		if (truth == TRUTH_UNKNOWN && !undecided)
			undecided = rule;
		if (truth != TRUTH_TRUE || (rule->response.after && is_within_budget(rule, context)))
			continue;
		has_plain |= is_plain;
		VEC_PUSH(arena, &matches, { rule, OUTCOME_ALLOWED, true });
	}
	if (undecided) {
		alerter->undecided++;
		alerter->undecided_rule = undecided;
	}
	return matches;
}

struct trial {
	const struct guard *guard;
	const struct ward *ward;
};

/* See struct tally_key. */
static uint64_t key_in(const struct ward *ward, const struct rule *rule)
{
	return rule_key(rule->name) | (ward->place == IMAGE_DAEMON);
}

static bool spend(const struct rule *rule, void *context)
{
	const struct trial *trial = context;

	return tallies_spend(trial->guard, trial->ward->id, key_in(trial->ward, rule), rule);
}

/* A daemon has forgotten a sandbox that has ended, and nothing is left to restrain. */
static void escalate(const struct trial *trial, const struct rule *rule, struct event *event)
{
	const struct ward *ward = trial->ward;

	if (!rule->response.escalate || rule->response.audits || ward->mode == MODE_AUDIT)
		return;

	const int err = tallies_raise(trial->guard, ward->id, key_in(ward, rule), rule->response.escalate);

	if (!err)
		event->level = MAX(event->level, rule->response.escalate);
	else if (err != -ENOENT)
		log_errno(err, "cannot raise the level for the rule \"%s\"", rule->name);
}

match_list own_event_judge(struct alerter *alerter, const struct guard *guard, const struct ward *ward,
			   struct event *event, struct arena *arena)
{
	struct trial trial = { guard, ward };

	alerter->policy = ward->policy;

	const match_list matches = own_event_matches(alerter, event, spend, &trial, arena);

	VEC_EACH(match, &matches)
		escalate(&trial, match->rule, event);
	return matches;
}
