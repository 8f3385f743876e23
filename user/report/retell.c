#include "report/retell.h"

#include "alert/network_alerts.h"
#include "kernel/report.h"

static void tell_match(struct alerter *alerter, const struct event *event, const char *name,
		       enum outcome outcome, bool certain)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const struct rule_terms terms = { .priority = PRIORITY_WARNING };

	alerter_send(alerter,
		     (struct alert){ .rule = stand_in_rule(&alerter->own, event, name, &terms, &arena),
				     .event = event,
				     .outcome = outcome,
				     .certain = certain });
}

void retell_event(struct alerter *alerter, const struct recording_header *header,
		  const struct recorded_event *recorded)
{
	const struct event *event = &recorded->event;

	if (recorded->of_network)
		raise_network_alert(alerter, event, recorded->refusal, recorded->outcome);
	else if (recorded->of_baseline)
		alerter_raise_baseline(alerter, event, recorded->item, recorded->outcome);
	else if (recorded->by_level)
		alerter_raise_new_program(alerter, event, recorded->outcome);
	else if (!recorded->match_count && recorded->outcome != OUTCOME_ALLOWED)
		tell_match(alerter, event, "The profile, or a rule that the recording does not name",
			   recorded->outcome, true);
	for (const struct live_match *match = recorded->matches;
	     match < recorded->matches + recorded->match_count; match++)
		tell_match(alerter, event, header->rules.items[match->rule].name,
			   fate_outcome(match->fate, recorded->outcome), match->certain);
}

void retell_news(struct alerter *alerter, const struct recording_header *header,
		 const struct recorded_news *recorded)
{
	alerter_announce(alerter,
			 &(struct event){ .time = recorded->time,
					  .hostname = header->hostname,
					  .identity = header->identity,
					  .level = recorded->level },
			 &(struct news){ .rule = recorded->rule,
					 .text = recorded->text,
					 .priority = MIN(recorded->priority, (uint32_t)PRIORITY_DEBUG) });
}
