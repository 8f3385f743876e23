#include "compile/policy.h"

#include "bpf/activity_abi.h"
#include "compile/branches.h"
#include "compile/filter.h"
#include "compile/lower.h"
#include "compile/moves.h"
#include "compile/rule_table.h"
#include "compile/walk.h"
#include "event/hook_table.h"

#include <errno.h>

enum {
	NODES_MOST = 1 << 20,
	WORK_BYTES_MOST = 512 << 20,
	LEAST_REPORTED_PROGRAMS = 2,
};

struct enforced_rules {
	VEC(struct enforced_rule) rules;
	formula_list formulas;
	const struct formula *filter;
};

struct event_rules {
	struct enforced_rules enforced[STAGE_MOVE];
	formula_list alerts;
	const struct formula *alert_filter;
};

struct compilation {
	struct policy *policy;
	struct lowering lowering;
	struct moves moves;
	struct event_rules events[EVENT_KINDS];
	formula_list *formulas;		/* by rule */
	struct table filters, programs; /* of enforced rules, which many kinds and stages have alike */
	struct image header;
	enum event_kind kind; /* while the needs of reports are noted */
};

static void note_report_need(const struct field_ref *field, void *context)
{
	struct compilation *compilation = context;
	struct image *header = &compilation->header;
	const struct supply supply = supply_of(field, compilation->kind);
	const uint32_t relatives = MIN(supply.depth + 1U, (uint32_t)LINEAGE_ROOM);

	compilation->policy->needs_names |= supply.kind == SUPPLY_TEXT && supply.source == TEXT_SERVER_NAMES;
	if (supply.kind != SUPPLY_TEXT || supply.source <= TEXT_NAME)
		return;
	header->report_programs = MAX(header->report_programs, relatives);
	if (supply.source == TEXT_ENV)
		header->report_environments = MAX(header->report_environments, relatives);
}

static void note_report_needs(struct compilation *compilation, const struct rule *rule,
			      const struct expr *condition, enum event_kind kind)
{
	compilation->kind = kind;
	each_field(condition, note_report_need, compilation);
	VEC_EACH(field, &rule->output->fields)
		note_report_need(*field, compilation);
	VEC_EACH(named, &rule->output->named)
		VEC_EACH(field, &named->value->fields)
			note_report_need(*field, compilation);
}

static void add_enforced(struct compilation *compilation, size_t number, enum event_kind kind,
			 enum rule_stage stage, const struct expr *condition)
{
	struct arena *arena = compilation->lowering.blob->arena;
	struct enforced_rules *enforced = &compilation->events[kind].enforced[stage];
	const struct rule *rule = compilation->policy->plans.items[number].rule;

	if (!condition)
		return;

	const struct formula *formula = lower(&compilation->lowering, condition, kind);

	VEC_PUSH(arena, &enforced->formulas, formula);
	VEC_PUSH(arena, &enforced->rules,
		 (struct enforced_rule){ formula, (uint32_t)number, verdict_in_node(rule) });
}

static void add_stages(struct compilation *compilation, size_t number, enum event_kind kind)
{
	struct policy *policy = compilation->policy;
	const struct plan *plan = &policy->plans.items[number];
	const struct foresight *foresight = plan_foresight(plan, kind);

	add_enforced(compilation, number, kind, STAGE_WHOLE, plan->conditions[kind]);
	if (kind < EVENT_CALL)
		add_enforced(compilation, number, kind, STAGE_BEFORE, plan->conditions[kind]);
	else if (plan_rechecks(plan, kind))
		add_enforced(compilation, number, kind, STAGE_AFTER, plan->conditions[kind]);
	if (!foresight || !foresight->made || plan_waits(plan, kind))
		return;
	add_enforced(compilation, number, kind, STAGE_BEFORE, foresight->made);
	add_enforced(compilation, number, kind, STAGE_KIN, foresight->kin);
	policy->hooked |= hooks_of(kind);
	policy->foresees[kind] = true;
}

static void add_rule(struct compilation *compilation, size_t number, enum event_kind kind)
{
	struct policy *policy = compilation->policy;
	struct arena *arena = compilation->lowering.blob->arena;
	const struct plan *plan = &policy->plans.items[number];
	const struct formula *formula = lower(&compilation->lowering, plan->conditions[kind], kind);
	struct event_rules *rules = &compilation->events[kind];
	const bool kills = verdict_of_rule(plan->rule) == VERDICT_KILL;

	VEC_PUSH(arena, &compilation->formulas[number], formula);
	note_report_needs(compilation, plan->rule, plan->conditions[kind], kind);
	policy->watched |= EVENT_BIT(kind);
	policy->watches[kind] = true;
	policy->observes[kind] |= plan_observes(plan, kind);
	if (!plan_enforces(plan, kind)) {
		VEC_PUSH(arena, &rules->alerts, formula);
		return;
	}
	policy->enforced |= EVENT_BIT(kind);
	policy->killing |= kills ? EVENT_BIT(kind) : 0;
	add_stages(compilation, number, kind);
}

/* Tests get their places in automata as they are met, so enforced rules are added first. */
static int add_rules(struct compilation *compilation, bool enforced)
{
	struct policy *policy = compilation->policy;

	for (size_t number = 0; number < policy->plans.count; number++) {
		const struct plan *plan = &policy->plans.items[number];

		if (compilation->lowering.blob->arena->size > WORK_BYTES_MOST)
			return -E2BIG;
		VEC_EACH(kind, &plan->kinds)
			if (plan->rule->enabled && plan_enforces(plan, *kind) == enforced)
				add_rule(compilation, number, *kind);
		if (!enforced || !plan->rule->enabled || !rule_is_judged(plan->rule))
			continue;

		const struct response *response = &plan->rule->response;

		/* A move that would get round a rule is refused whatever its budget and hours. */
		if (rule_enforces(plan->rule) && !response->audits && !response->least_level)
			moves_add(&compilation->moves, plan, (uint32_t)number);
		policy->escalates =
			MAX(policy->escalates, response->audits ? LEVEL_NORMAL : response->escalate);
		policy->has_hours |= response->from != response->until;
		policy->hooked |= plan_guards_writes(plan) ? HOOK_BIT(HOOK_WRITES) : 0;
	}
	return 0;
}

/* The usual kinds, and the others that a profile judges. */
static bool is_recorded_kind(enum event_kind kind)
{
	const char *name = event_names(kind).of[0];

	return name && (is_usual_kind(kind) || str_starts(str_of(name), str_of("truncate")) ||
			strcmp(name, "sendmmsg") == 0);
}

/* A history is for a whole host's sandboxes, so it does without the calls that carry data or name no object.
 */
static bool is_history_kind(enum event_kind kind)
{
	const struct call_info *info = call_info_of(kind);

	if (kind < EVENT_CALL || !info)
		return kind < EVENT_CALL;
	return info->shape.paths[0] ||
	       (info->shape.flags & (CALL_OPENS | CALL_CONNECTS | CALL_SERVES) && !info->shape.buffer);
}

static bool is_forwarded(const struct policy *policy, enum event_kind kind)
{
	if (policy->records)
		return policy->watches[kind] || is_recorded_kind(kind);
	return is_history_kind(kind) && event_names(kind).of[0];
}

static void add_recording(struct compilation *compilation)
{
	struct formulas *formulas = &compilation->lowering.formulas;
	struct policy *policy = compilation->policy;

	compilation->header.report_programs = LINEAGE_ROOM;
	policy->needs_names = true;
	for (enum event_kind kind = 0; kind < EVENT_KINDS; kind++) {
		if (!is_forwarded(policy, kind))
			continue;
		policy->watched |= EVENT_BIT(kind);
		policy->watches[kind] = policy->observes[kind] = true;
		VEC_PUSH(formulas->arena, &compilation->events[kind].alerts,
			 formula_constant(formulas, TRUTH_TRUE));
	}
}

/* The kernel forwards what may be new without asking the image. An anomaly's process is that report's. */
static void add_anomalies(struct compilation *compilation)
{
	struct policy *policy = compilation->policy;

	VEC_EACH(plan, &policy->plans) {
		if (!plan->rule->enabled || !plan->on_anomaly)
			continue;
		policy->judges_anomalies = true;
		note_report_needs(compilation, plan->rule, plan->rule->condition, anomaly_event_kind());
	}
	policy->finds_anomalies |= policy->judges_anomalies;
	policy->needs_names |= policy->finds_anomalies;
	if (policy->finds_anomalies)
		policy->watched |= WATCH_NOVELTY | EVENTS_OPEN | EVENT_BIT(EVENT_CONNECT);
	if (policy->counts_calls)
		policy->watched |= WATCH_EVERY_CALL;
}

static bool lacks_automaton(const struct formula *formula, size_t *visits_left)
{
	if (!*visits_left)
		return false;
	--*visits_left;
	VEC_EACH(part, &formula->parts)
		if (lacks_automaton(*part, visits_left))
			return true;
	return formula->question.test && !formula->question.test->automaton;
}

/* Such a test is unknown to the kernel, which is only good enough for an alert. */
static int note_oversized_patterns(struct compilation *compilation)
{
	struct policy *policy = compilation->policy;
	size_t visits_left = NODES_MOST;

	for (size_t number = 0; number < policy->plans.count; number++) {
		VEC_EACH(formula, &compilation->formulas[number]) {
			if (lacks_automaton(*formula, &visits_left))
				plan_add_gap(&policy->arena, &policy->plans.items[number], GAP_LATE,
					     arena_printf(&policy->arena,
							  "a pattern whose automaton has more than %d states",
							  AUTOMATON_STATES_MOST));
		}
	}
	return visits_left ? 0 : -E2BIG;
}

static const struct formula *enforced_filter(struct compilation *compilation, const formula_list *rules)
{
	struct lowering *lowering = &compilation->lowering;
	const struct str key = { (const char *)rules->items, rules->count * sizeof(void *) };
	void **slot = table_slot(lowering->blob->arena, &compilation->filters, key);

	if (!*slot)
		*slot = (void *)filter_of(&lowering->formulas, &lowering->scans, rules);
	return *slot;
}

/* The filter follows from the formulas, and the verdicts from the numbers. */
static uint32_t enforced_program(struct compilation *compilation, struct branch_writer *writer,
				 const struct enforced_rules *enforced)
{
	struct arena *arena = writer->blob->arena;
	AUTO(buf_free) struct buf key = { 0 };

	buf_add_str(&key, KEY_OF(writer->scans_may_stop));
	VEC_EACH(rule, &enforced->rules) {
		buf_add_str(&key, KEY_OF(rule->formula));
		buf_add_str(&key, KEY_OF(rule->number));
	}

	void **slot = table_slot(arena, &compilation->programs, buf_str(&key));

	if (!*slot) {
		const uint32_t first = branches_for_enforced(writer, enforced->filter, enforced->rules.items,
							     enforced->rules.count);

		*slot = arena_copy(arena, &first, sizeof(first));
	}
	return *(const uint32_t *)*slot;
}

static void make_filters(struct compilation *compilation)
{
	struct formulas *formulas = &compilation->lowering.formulas;
	struct scans *scans = &compilation->lowering.scans;

	for (enum event_kind kind = 0; kind < EVENT_KINDS; kind++) {
		struct event_rules *rules = &compilation->events[kind];

		if (!compilation->policy->watches[kind])
			continue;
		for (struct enforced_rules *stage = rules->enforced; stage < rules->enforced + STAGE_MOVE;
		     stage++)
			if (stage->rules.count)
				stage->filter = enforced_filter(compilation, &stage->formulas);
		rules->alert_filter = filter_of(formulas, scans, &rules->alerts);
	}
	/* They only save time, and must leave room for the programs. */
	scans_build_summaries(scans, IMAGE_BYTES_MOST / 2);
}

static int write_programs(struct compilation *compilation)
{
	struct lowering *lowering = &compilation->lowering;
	struct branch_writer writer = { .blob = lowering->blob,
					.scans = &lowering->scans,
					.nodes_left = NODES_MOST };

	make_filters(compilation);
	for (enum event_kind kind = 0; kind < EVENT_KINDS; kind++) {
		if (!compilation->policy->watches[kind])
			continue;

		const struct event_rules *rules = &compilation->events[kind];
		struct entry *entry = &compilation->header.entries[kind];

		/* A profile asks little of a path that is only read. */
		writer.scans_may_stop = kind == EVENT_OPEN && !rules->alerts.count;
		for (enum rule_stage stage = 0; stage < STAGE_MOVE; stage++) {
			const struct enforced_rules *enforced = &rules->enforced[stage];

			if (enforced->rules.count)
				entry->enforced[stage] = enforced_program(compilation, &writer, enforced);
		}
		entry->alerts = branches_for_alerts(&writer, rules->alert_filter);
	}
	writer.scans_may_stop = false;
	writer.scans = &compilation->moves.lowering.scans;
	moves_write(&compilation->moves, &writer, compilation->header.moves);
	for (enum move move = 0; move < MOVE_COUNT; move++)
		compilation->policy->hooked |= compilation->header.moves[move] ? HOOK_BIT(HOOK_MOVES) : 0;
	return writer.nodes_left && lowering->blob->bytes.len <= IMAGE_BYTES_MOST ? 0 : -E2BIG;
}

static int build_image(struct policy *policy)
{
	AUTO(arena_free) struct arena work = { 0 };
	AUTO(blob_free) struct blob blob = blob_new(&work, sizeof(struct image));
	struct compilation compilation = {
		.policy = policy,
		.lowering = {
			.blob = &blob,
			.formulas = { .arena = &work },
			.scans = { .blob = &blob, .languages = { .arena = &work } },
			.needs = &policy->needs,
			.needs_arena = &policy->arena,
		},
		.formulas = arena_alloc(&work, policy->plans.count, sizeof(*compilation.formulas)),
		.header = { .report_programs = LEAST_REPORTED_PROGRAMS },
	};

	compilation.moves.lowering = compilation.lowering;
	compilation.moves.lowering.scans.is_of_moves = true;
	compilation.lowering.scans.shares_paths = policy->shares_paths;
	if (add_rules(&compilation, true) < 0 || add_rules(&compilation, false) < 0)
		return -E2BIG;
	if (policy->records || policy->keeps_history)
		add_recording(&compilation);
	add_anomalies(&compilation);
	if (scans_build(&compilation.lowering.scans, IMAGE_BYTES_MOST) < 0 ||
	    scans_build(&compilation.moves.lowering.scans, IMAGE_BYTES_MOST) < 0 ||
	    note_oversized_patterns(&compilation) < 0 || write_programs(&compilation) < 0)
		return -E2BIG;
	compilation.header.rules = rule_table_write(&blob, policy);
	compilation.header.rule_count = (uint32_t)policy->plans.count;
	memcpy(blob.bytes.data, &compilation.header, sizeof(compilation.header));
	policy->hooked |= policy->enforced & EVENT_BIT(EVENT_EXEC) ? HOOK_BIT(HOOK_PROGRAMS) : 0;
	policy->hooked |= policy->enforced & EVENT_BIT(EVENT_CONNECT) ? HOOK_BIT(HOOK_DATAGRAMS) : 0;
	policy->needs_environment = compilation.header.report_environments > 0;
	policy->image = blob.bytes;
	blob.bytes = (struct buf){ 0 };
	return 0;
}

/* These strengths are the same on every backend. */
static void check_action(const struct plan *plan, struct diagnostics *diagnostics)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const struct rule *rule = plan->rule;
	const char *why;

	if (rule->enabled && rule_is_judged(rule) &&
	    plan_strength(plan, BACKEND_LSM, &arena, &why) <= STRENGTH_ALERT_ONLY)
		diagnose(diagnostics, CODE_ERR_ENFORCE, &rule->where, "cannot %s by rule '%s': %s",
			 rule->response.action	   ? action_name(rule->response.action)
			 : rule->response.escalate ? "escalate"
						   : "count",
			 rule->name, why);
}

int policy_compile(struct policy *policy, const struct ruleset *set, struct diagnostics *diagnostics)
{
	struct specialiser specialiser = { .arena = &policy->arena };
	const size_t errors = diagnostics->errors;
	bool fits = true;

	policy->plans.items = NEW_ARRAY(&policy->arena, struct plan, set->rules.count);
	policy->plans.room = set->rules.count;
	VEC_EACH(rule, &set->rules) {
		fits = policy->arena.size <= WORK_BYTES_MOST;
		if (!fits)
			break;
		VEC_PUSH(&policy->arena, &policy->plans, plan_rule(&specialiser, rule));
	}
	if (!fits || build_image(policy) < 0)
		diagnose(
			diagnostics, CODE_ERR_LIMIT, &(struct location){ 0 },
			"the rules are too large or their patterns too intricate: compiled, they must fit in %d MiB",
			IMAGE_BYTES_MOST >> 20);
	VEC_EACH(plan, &policy->plans)
		check_action(plan, diagnostics);
	return diagnostics->errors == errors ? 0 : -EINVAL;
}

void policy_free(struct policy *policy)
{
	buf_free(&policy->image);
	arena_free(&policy->arena);
	*policy = (struct policy){ 0 };
}
