#include "compile/rule_table.h"

enum verdict verdict_of_rule(const struct rule *rule)
{
	if (rule->response.action == ACTION_KILL || rule->response.escalate == LEVEL_KILLED)
		return VERDICT_KILL;
	return rule->response.action == ACTION_ALERT ? VERDICT_ALLOW : VERDICT_DENY;
}

uint8_t verdict_in_node(const struct rule *rule)
{
	const struct response *response = &rule->response;

	if (response->action >= ACTION_DENY && !response->escalate && !response->after && !response->audits &&
	    response->from == response->until && !response->least_level)
		return verdict_of_rule(rule);
	return MATCH_IS_WEIGHED |
	       (rule_enforces(rule) && !response->audits && !response->least_level ? VERDICT_DENY
										   : VERDICT_ALLOW);
}

uint32_t rule_table_write(struct blob *blob, const struct policy *policy)
{
	struct rule_terms *table = NEW_ARRAY(blob->arena, struct rule_terms, policy->plans.count);

	for (size_t i = 0; i < policy->plans.count; i++) {
		const struct plan *plan = &policy->plans.items[i];
		const struct response *response = &plan->rule->response;

		table[i] = (struct rule_terms){
			.key = rule_key(plan->rule->name),
			.period = response->per * 1000000,
			.after = response->after,
			.name = blob_add(blob, plan->rule->name, strlen(plan->rule->name) + 1),
			.from = response->from,
			.until = response->until,
			.verdict = verdict_of_rule(plan->rule),
			.escalate = response->escalate,
			.flags = (response->audits ? RULE_AUDITS : 0) |
				 (response->action == ACTION_ASK ? RULE_ASKS : 0) |
				 (plan->after_commit ? RULE_SEES_ARGUMENTS : 0),
			.priority = plan->rule->priority,
			.least_level = response->least_level,
		};
	}
	return blob_append(blob, table, policy->plans.count * sizeof(*table));
}
