#include "alert/reports.h"

#include "alert/call_alerts.h"
#include "alert/file_alerts.h"
#include "alert/network_alerts.h"
#include "base/log.h"
#include "kernel/report.h"
#include "kernel/store.h"

#include <signal.h>

void finish_kill(const struct guard *guard, const struct event *event)
{
	const pid_t pid = (pid_t)event->facts.number[FACT_PID];
	const bool same_numbers = guard->self.pid == (uint32_t)getpid();

	log_line("the kernel did not kill process %d at once; %s", pid,
		 pid > 1 && same_numbers && kill(pid, SIGKILL) == 0 ? "it is killed now"
								    : "it may still be running");
}

/* The number of plans if there is none. */
static size_t place_of_rule(const struct policy *policy, const char *name)
{
	size_t place = 0;

	while (place < policy->plans.count && strcmp(policy->plans.items[place].rule->name, name) != 0)
		place++;
	return place;
}

static bool is_of_level(const struct guard *guard, const struct report *report, struct match match)
{
	const struct rule_terms *terms = match.image < SANDBOX_IMAGES
						 ? store_rule(guard, report->images[match.image], match.rule)
						 : NULL;

	return match.image == IMAGE_LEVEL || (terms && terms->least_level);
}

bool is_stopped_by_level(const struct guard *guard, const struct report *report)
{
	for (size_t i = 0; i < report->match_count; i++)
		if (is_of_level(guard, report, report->matches[i]))
			return true;
	return false;
}

struct sorting {
	struct arena arena;
	struct alerter *alerter;
	const struct guard *guard;
	const struct ward *ward;
	const struct event *event;
	struct report *report; /* keeps the matches of the ward's own profile */
	VEC(struct rule_match) matches;
	bool by_level;
};

/* A run and the daemon may hold the same rule. */
static void add_match(struct sorting *sorting, const struct rule *rule, const struct match *match)
{
	const enum outcome outcome = fate_outcome(match->fate, sorting->report->outcome);

	VEC_EACH(earlier, &sorting->matches) {
		if (earlier->outcome == outcome && strcmp(earlier->rule->name, rule->name) == 0) {
			earlier->rule = match->image == sorting->ward->place ? rule : earlier->rule;
			return;
		}
	}
	VEC_PUSH(&sorting->arena, &sorting->matches, { rule, outcome, match->certain });
}

/* The image that judged an act may be older than the policy, or another process's, so rules go by name. */
static void sort_match(struct sorting *sorting, struct match match)
{
	const struct ward *ward = sorting->ward;
	struct report *report = sorting->report;
	const uint32_t image = match.image < SANDBOX_IMAGES ? report->images[match.image] : 0;
	const struct rule_terms *terms = store_rule(sorting->guard, image, match.rule);
	const char *name = terms ? store_rule_name(sorting->guard, image, terms) : "A rule that has gone";

	if (is_of_level(sorting->guard, report, match)) {
		sorting->by_level = true;
		return;
	}
	if (match.image == IMAGE_PROFILE && ward->profile) {
		match.rule = (uint32_t)place_of_rule(&ward->profile_rules->policy, name);
		if (match.rule < ward->profile_rules->policy.plans.count) {
			report->matches[report->match_count++] = match;
			return;
		}
	}

	const size_t place = image == ward->image ? match.rule : place_of_rule(ward->policy, name);

	if (match.image == ward->place && place < ward->policy->plans.count) {
		add_match(sorting, ward->policy->plans.items[place].rule, &match);
		return;
	}
	if (match.image == IMAGE_PROFILE)
		name = arena_printf(&sorting->arena, "Profile: %s", name);
	add_match(sorting,
		  stand_in_rule(&sorting->alerter->own, sorting->event, name,
				terms ?: &(struct rule_terms){ .priority = PRIORITY_WARNING },
				&sorting->arena),
		  &match);
}

void raise_report(struct alerter *alerter, const struct guard *guard, const struct ward *ward,
		  const struct event *event, struct report *report)
{
	struct sorting sorting = {
		.alerter = alerter, .guard = guard, .ward = ward, .event = event, .report = report
	};
	const size_t count = report->match_count;

	alerter->policy = ward->policy;
	if (is_of_network(report)) {
		raise_network_alert(alerter, event, report->matches[0].rule, report->outcome);
		return;
	}
	if (is_of_baseline(report)) {
		alerter_raise_baseline(alerter, event, report->matches[0].rule, report->outcome);
		return;
	}
	report->match_count = 0;
	for (size_t i = 0; i < count; i++)
		sort_match(&sorting, report->matches[i]);
	if (ward->is_launched)
		raise_call_alert(alerter, ward->profile, event, ward->mode);
	if (sorting.by_level)
		alerter_raise_new_program(alerter, event, report->outcome);

	const bool stopped = (ward->profile && raise_file_alert(alerter, ward->profile, ward->profile_rules,
								ward->fenced_files, event, report)) ||
			     (sorting.by_level && report->outcome != OUTCOME_WOULD_DENY);

	alerter_raise(alerter, event, sorting.matches.items, sorting.matches.count,
		      stopped && report->outcome != OUTCOME_ALLOWED);
	arena_free(&sorting.arena);
}
