#include "support/evaluator_property.h"

#include "base/escape.h"
#include "event/supply.h"
#include "support/generate_condition.h"

#include <criterion/criterion.h>
#include <inttypes.h>

enum {
	RULES_MOST = 4,
	EVENTS_A_SET = 4,
};

/* One of the ways in which Falco could have seen an event. */
struct guise {
	const struct event *event;
	const char *name;
};

static struct value guised_value(const void *context, const struct field_ref *field, struct arena *arena)
{
	const struct guise *guise = context;
	const struct event_view view = event_view(guise->event);
	const struct value value = view.get(view.event, field, arena);
	const struct value result = { .presence = VALUE_PRESENT, .text = str_of("SUCCESS") };

	if (field->id == FIELD_EVT_TYPE)
		return event_name_value(field, guise->name);
	return supply_of(field, guise->event->kind).kind == SUPPLY_RESULT ? result : value;
}

/* The reference: the condition as it was loaded, with nothing folded. */
static enum truth interpreted(const struct rule *rule, const struct event *event)
{
	AUTO(arena_free) struct arena arena = { 0 };
	enum truth best = TRUTH_FALSE;

	const struct event_names names = event_names(event->kind);

	for (const char *const *name = names.of; *name; name++) {
		const struct guise guise = { event, *name };
		const enum truth truth =
			interpret(rule->condition, &(struct event_view){ guised_value, &guise }, &arena);

		best = MAX(best, truth);
	}
	return best;
}

struct trial {
	evaluator *evaluate;
	enum texts texts;
	uint64_t seed;
	struct dice dice;
	struct identity identity;
	struct stage *stage;
	struct buf source;
	size_t pairs, results[3];
};

static void describe_text(struct buf *out, const struct value *value)
{
	buf_add_text(out, value->presence == VALUE_PRESENT   ? " \""
			  : value->presence == VALUE_MISSING ? " missing"
							     : " ?");
	if (value->presence == VALUE_PRESENT) {
		buf_add_escaped(out, value->text);
		buf_add_char(out, '"');
	}
}

static void expect(const struct trial *trial, const struct event *event, bool holds, const char *what,
		   size_t rule)
{
	AUTO(buf_free) struct buf texts = { 0 };

	if (holds)
		return;
	for (size_t source = 0; source < EVENT_TEXTS; source++)
		describe_text(&texts, &event->texts[source]);
	for (size_t depth = 0; depth < MIN(event->lineage_count, (size_t)4); depth++) {
		buf_printf(&texts, "\n[%zu]", depth);
		for (size_t source = TEXT_NAME; source < TEXT_COUNT; source++)
			describe_text(&texts, &event->lineage[depth].texts[source]);
	}
	cr_assert_fail("seed %" PRIu64 ", pair %zu: %s (rule R%zu) on %s\n%s%s", trial->seed, trial->pairs,
		       what, rule, event_names(event->kind).of[0], trial->source.data, texts.data);
}

static void check_event(struct trial *trial, const struct policy *policy, const struct event *event)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const struct scratch *s = &trial->stage->scratch;
	const struct event_view view = event_view(event);
	enum verdict verdict = VERDICT_ALLOW;
	bool may_match = false;
	bool exact = trial->texts == TEXTS_WHOLE;

	stage_event(trial->stage, event, exact ? NULL : &trial->dice);
	trial->evaluate(trial->stage);
	for (size_t number = 0; number < policy->plans.count; number++) {
		const struct plan *plan = &policy->plans.items[number];
		const struct expr *folded = plan->conditions[event->kind];
		const enum truth wanted = interpreted(plan->rule, event);
		const enum truth got = staged_truth(trial->stage, number);
		bool in_kernel = true;

		VEC_EACH(gap, &plan->gaps)
			in_kernel &= gap->kind != GAP_LATE;
		exact &= in_kernel;
		may_match |= wanted != TRUTH_FALSE;
		expect(trial, event, (folded ? interpret(folded, &view, &arena) : TRUTH_FALSE) == wanted,
		       "folding changes the result", number);
		if (!plan_enforces(plan, event->kind)) {
			expect(trial, event, got == TRUTH_FALSE,
			       "a rule that is not enforced is in the verdict", number);
			continue;
		}
		expect(trial, event,
		       got == wanted || (got == TRUTH_UNKNOWN && (trial->texts == TEXTS_CUT || !in_kernel)),
		       arena_printf(&arena, "the evaluator gives %d for %d", got, wanted), number);
		if (got != TRUTH_FALSE)
			verdict = MAX(verdict, got == TRUTH_TRUE && plan->rule->response.action == ACTION_KILL
						       ? VERDICT_KILL
						       : VERDICT_DENY);
		trial->results[got]++;
		trial->pairs++;
	}
	expect(trial, event, s->verdict == verdict, "the verdict is wrong", 0);
	expect(trial, event, s->forward == may_match || (s->forward && !exact), "the filter is wrong", 0);
}

static void write_rules(struct trial *trial, struct event *const *events)
{
	static const char *const actions[] = { "deny", "deny", "kill", "alert" };
	const bool only_alerts = one_in(&trial->dice, 5);
	AUTO(buf_free) struct buf shared = { 0 };

	buf_cut(&trial->source, 0);
	generate_condition(&trial->dice, events[0], &shared);
	for (size_t count = 1 + roll(&trial->dice, RULES_MOST), i = 0; i < count; i++) {
		buf_printf(&trial->source,
			   "- rule: R%zu\n  action: %s\n  desc: d\n  output: o\n  priority: info\n", i,
			   only_alerts ? "alert" : PICK(&trial->dice, actions));
		/* A rule that names no event is compiled for some seventy kinds, which would only slow the
		 * test. */
		buf_add_text(&trial->source, "  condition: |\n    evt.type in (open, creat");
		for (size_t event = 0; event < EVENTS_A_SET; event++)
			buf_printf(&trial->source, ", %s", event_names(events[event]->kind).of[0]);
		buf_add_text(&trial->source, ") and ");
		if (one_in(&trial->dice, 3)) /* Rules with a part in common are factored. */
			buf_printf(&trial->source, "%s and ", shared.data);
		generate_condition(&trial->dice, events[roll(&trial->dice, EVENTS_A_SET)], &trial->source);
		buf_add_char(&trial->source, '\n');
	}
}

static enum event_kind pick_kind(struct dice *dice)
{
	static const enum event_kind hooks[] = { EVENT_OPEN,	EVENT_OPEN, EVENT_CREATE,
						 EVENT_EXEC,	EVENT_EXEC, EVENT_CONNECT,
						 EVENT_CONNECT, EVENT_FORK, EVENT_EXIT };
	static const char *const calls[] = { "dup3", "renameat2", "sendto", "ptrace" };
	enum event_kind kind = PICK(dice, hooks);

	if (one_in(dice, 4))
		cr_assert(call_kind(PICK(dice, calls), &kind));
	return kind;
}

static void check_rule_set(struct trial *trial)
{
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO(diagnostics_free) struct diagnostics diagnostics = { 0 };
	AUTO(ruleset_free) struct ruleset set = { 0 };
	AUTO(policy_free) struct policy policy = { 0 };
	struct event *events[EVENTS_A_SET];

	for (size_t i = 0; i < EVENTS_A_SET; i++)
		events[i] = generate_event(&trial->dice, pick_kind(&trial->dice), &trial->identity, &arena);
	write_rules(trial, events);
	if (ruleset_add_text(&set, "random", buf_str(&trial->source), &diagnostics) < 0 ||
	    ruleset_finish(&set, &diagnostics) < 0)
		VEC_EACH(diagnostic, &diagnostics.list)
			cr_assert(diagnostic->severity != SEVERITY_ERROR, "%s\n%s", diagnostic->message,
				  trial->source.data);

	/* An enforced rule that can never match is an error, but its image is built, and must be right too.
	 */
	policy_compile(&policy, &set, &diagnostics);
	cr_assert(policy.image.len, "no image for\n%s", trial->source.data);
	stage_policy(trial->stage, &policy, &trial->identity);
	for (size_t i = 0; i < EVENTS_A_SET; i++)
		check_event(trial, &policy, events[i]);
}

void check_random_pairs(evaluator *evaluate, uint64_t seed, size_t pairs, enum texts texts)
{
	const char *chosen = getenv("PICKET_TEST_SEED");
	AUTO(stage_free) struct stage *stage = stage_new();
	struct trial trial = {
		.evaluate = evaluate,
		.texts = texts,
		.seed = chosen ? strtoull(chosen, NULL, 10) : seed,
		.stage = stage,
	};

	trial.dice.state = trial.seed;
	generate_identity(&trial.identity);
	while (trial.pairs < pairs)
		check_rule_set(&trial);
	identity_free(&trial.identity);
	buf_free(&trial.source);
	cr_log_info("%zu pairs: %zu false, %zu unknown, %zu true", trial.pairs, trial.results[TRUTH_FALSE],
		    trial.results[TRUTH_UNKNOWN], trial.results[TRUTH_TRUE]);
	for (enum truth truth = TRUTH_FALSE; truth <= TRUTH_TRUE; truth++)
		cr_assert_geq(trial.results[truth], pairs / 25, "result %d hardly occurs", truth);
}
