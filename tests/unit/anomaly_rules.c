/* How an anomaly is put to the rules. */
#include "alert/own_events.h"
#include "event/anomaly.h"
#include "unit/lang_support.h"

Test(anomaly_rules, one_that_cannot_be_decided_is_counted)
{
	struct loaded *loaded = LOAD("- rule: R\n  desc: d\n  output: o\n  priority: info\n"
				     "  condition: evt.type = anomaly and not proc.aname[3] = make\n");
	AUTO(policy_free) struct policy policy = { 0 };
	struct alerter alerter = { .policy = &policy };
	struct event cause = { .lineage_count = 1 };
	const struct anomaly anomaly = { .kind = ANOMALY_NEW_PROGRAM, .name = "/bin/tool", .cause = &cause };

	cr_assert_eq(policy_compile(&policy, &loaded->set, &loaded->diagnostics), 0);
	for (size_t cut = 0; cut < 2; cut++) {
		struct event event = { .identity = &(struct identity){ .name = "box" } };

		cause.lineage_cut = cut;
		anomaly_event_fill(&event, &anomaly, test_arena());
		cr_assert_eq(own_event_matches(&alerter, &event, NULL, NULL, test_arena()).count, !cut);
		cr_assert_eq(alerter.undecided, cut);
	}
	cr_assert_str_eq(alerter.undecided_rule->name, "R");
}
