#include "compile/filter.h"

#include <math.h>

enum {
	FACTORS_MOST = 32, /* at each level, which bounds the time that factoring takes */
	FACTOR_LEVELS = 5,
	GATE_COST_MOST = 5, /* paths and the names of processes */
};

struct filter {
	struct formulas *formulas;
	struct scans *scans;
	struct table gate_costs;
};

struct opening {
	const struct formula *first;
	struct text_test *any;
	VEC(const struct text_test *) tests; /* those of `any`, if their text is crowded */
	bool is_taken;
};

/* The parts that must all hold. */
static formula_list conjuncts_of(const struct formula *const *formula)
{
	if ((*formula)->kind == FORMULA_AND)
		return (formula_list){ .items = (*formula)->parts.items, .count = (*formula)->parts.count };
	return (formula_list){ .items = (const struct formula **)formula, .count = 1 };
}

/* The conjunct that the most rules share, of those that need no scan. NULL if none is shared. */
static const struct formula *commonest(const struct formulas *formulas, const formula_list *rules)
{
	AUTO(arena_free) struct arena arena = { 0 };
	uint32_t *uses = NEW_ARRAY(&arena, uint32_t, formulas->known.count + 1);
	const struct formula *best = NULL;
	uint32_t most = 1;

	VEC_EACH(rule, rules) {
		const formula_list conjuncts = conjuncts_of(rule);

		VEC_EACH(conjunct, &conjuncts) {
			/* A test on the sandbox nearly always holds, and would only split the rules among
			 * more gates. */
			if ((*conjunct)->kind != FORMULA_LITERAL || (*conjunct)->cost >= 1 ||
			    (*conjunct)->question.node.op == NODE_BOUND)
				continue;
			if (++uses[(*conjunct)->number] > most) {
				best = *conjunct;
				most++;
			}
		}
	}
	return best;
}

/* NULL if the rule does not need `factor`. */
static const struct formula *without(struct formulas *formulas, const struct formula *rule,
				     const struct formula *factor)
{
	const formula_list conjuncts = conjuncts_of(&rule);
	formula_list rest = { 0 };
	bool needed = false;

	VEC_EACH(conjunct, &conjuncts)
		needed |= *conjunct == factor;
	if (!needed)
		return NULL;
	VEC_EACH(conjunct, &conjuncts)
		if (*conjunct != factor)
			VEC_PUSH(formulas->arena, &rest, *conjunct);
	return formula_group(formulas, FORMULA_AND, rest.items, rest.count);
}

static bool is_gate_test(const struct formula *formula)
{
	const struct text_test *test = formula->question.test;

	return test && test->automaton && formula->cost <= GATE_COST_MOST && formula->chance < 0.5 &&
	       formula->meaning.of[ANSWER_YES] == TRUTH_TRUE &&
	       formula->meaning.of[ANSWER_NO] == TRUTH_FALSE &&
	       formula->meaning.of[ANSWER_MISSING] == TRUTH_FALSE;
}

/* The cost of the dearest scan in a set of tests of which the formula needs one to pass; INFINITY if none is.
 */
static double gate_cost(struct filter *filter, const struct formula *formula)
{
	const double *known = table_get(&filter->gate_costs, KEY_OF(formula));
	double cost = formula->kind == FORMULA_OR ? 0 : INFINITY;

	if (known)
		return *known;
	if (is_gate_test(formula))
		return formula->cost;
	VEC_EACH(part, &formula->parts) {
		const double part_cost = gate_cost(filter, *part);

		cost = formula->kind == FORMULA_OR ? MAX(cost, part_cost) : MIN(cost, part_cost);
	}

	struct arena *arena = filter->formulas->arena;

	*table_slot(arena, &filter->gate_costs, KEY_OF(formula)) = arena_copy(arena, &cost, sizeof(cost));
	return cost;
}

/* For each scan, the tests of which some rule needs one. */
struct gate {
	VEC(struct opening) openings;
	struct table visited;
};

static void add_opening(struct arena *arena, struct gate *gate, const struct formula *literal)
{
	const struct text_test *test = literal->question.test;
	struct opening *found = NULL;

	VEC_EACH(opening, &gate->openings)
		if (questions_share_scan(&opening->first->question, &literal->question))
			found = opening;
	if (!found) {
		VEC_PUSH(arena, &gate->openings,
			 (struct opening){ .first = literal, .any = arena_copy(arena, test, sizeof(*test)) });
		found = &gate->openings.items[gate->openings.count - 1];
	}
	text_test_widen(found->any, test);
	if (scans_is_crowded(test))
		VEC_PUSH(arena, &found->tests, test);
}

static void widen_gate(struct filter *filter, struct gate *gate, const struct formula *formula)
{
	struct arena *arena = filter->formulas->arena;
	void **visited = table_slot(arena, &gate->visited, KEY_OF(formula));

	if (*visited)
		return;
	*visited = gate;
	if (formula->kind == FORMULA_LITERAL)
		add_opening(arena, gate, formula);
	VEC_EACH(part, &formula->parts) {
		if (formula->kind == FORMULA_AND && gate_cost(filter, *part) > gate_cost(filter, formula))
			continue;
		widen_gate(filter, gate, *part);
		if (formula->kind == FORMULA_AND)
			return;
	}
}

static const struct formula *ask_instead(struct formulas *formulas, const struct formula *literal,
					 const struct text_test *test)
{
	struct question question = literal->question;

	question.test = test;
	return formula_literal(formulas, &question, literal->meaning);
}

/*
 * The gate's question about one text, for `first` and the later openings on it, which it takes. However many
 * automata a crowded text has, one scan by a summary tells that none of their tests passes.
 */
static const struct formula *ask_about_text(struct filter *filter, struct gate *gate, struct opening *first)
{
	struct formulas *formulas = filter->formulas;
	const struct formula *literal = first->first;
	VEC(const struct text_test *) tests = { 0 };
	formula_list questions = { 0 };

	if (!first->tests.count)
		return ask_instead(formulas, literal, first->any);
	for (struct opening *opening = first; opening < gate->openings.items + gate->openings.count;
	     opening++) {
		if (!questions_share_text(&opening->first->question, &literal->question))
			continue;
		VEC_EACH(test, &opening->tests)
			VEC_PUSH(formulas->arena, &tests, *test);
		VEC_PUSH(formulas->arena, &questions, ask_instead(formulas, opening->first, opening->any));
		opening->is_taken = true;
	}

	const struct formula *parts[] = {
		ask_instead(formulas, literal, scans_add_summary(filter->scans, tests.items, tests.count)),
		formula_group(formulas, FORMULA_OR, questions.items, questions.count),
	};

	return formula_sequence(formulas, FORMULA_AND, parts, ARRAY_SIZE(parts));
}

/* Puts the rules that need some text to pass a test behind one question for each scan of such a text. */
static const struct formula *gated(struct filter *filter, const formula_list *rules)
{
	struct formulas *formulas = filter->formulas;
	struct gate gate = { 0 };
	formula_list behind = { 0 };
	formula_list questions = { 0 };
	formula_list others = { 0 };

	VEC_EACH(rule, rules) {
		const bool fits = gate_cost(filter, *rule) <= GATE_COST_MOST;

		if (fits)
			widen_gate(filter, &gate, *rule);
		VEC_PUSH(formulas->arena, fits ? &behind : &others, *rule);
	}
	VEC_EACH(opening, &gate.openings)
		if (!opening->is_taken)
			VEC_PUSH(formulas->arena, &questions, ask_about_text(filter, &gate, opening));

	const struct formula *parts[] = {
		formula_pair(formulas, FORMULA_AND,
			     formula_group(formulas, FORMULA_OR, questions.items, questions.count),
			     formula_group(formulas, FORMULA_OR, behind.items, behind.count)),
		formula_group(formulas, FORMULA_OR, others.items, others.count),
	};

	/* The gate goes first, so that its tests say when a scan may stop. */
	return formula_sequence(formulas, FORMULA_OR, parts, ARRAY_SIZE(parts));
}

static const struct formula *factor_out(struct filter *filter, const formula_list *rules, size_t levels)
{
	struct formulas *formulas = filter->formulas;
	formula_list left = { 0 };
	formula_list done = { 0 };

	VEC_EACH(rule, rules)
		VEC_PUSH(formulas->arena, &left, *rule);
	while (levels && left.count > 1 && done.count < FACTORS_MOST) {
		const struct formula *factor = commonest(formulas, &left);
		formula_list sharing = { 0 };
		size_t kept = 0;

		if (!factor)
			break;
		VEC_EACH(rule, &left) {
			const struct formula *rest = without(formulas, *rule, factor);

			if (rest)
				VEC_PUSH(formulas->arena, &sharing, rest);
			else
				left.items[kept++] = *rule;
		}
		left.count = kept;

		const struct formula *parts[] = { factor, factor_out(filter, &sharing, levels - 1) };

		VEC_PUSH(formulas->arena, &done,
			 formula_sequence(formulas, FORMULA_AND, parts, ARRAY_SIZE(parts)));
	}
	VEC_PUSH(formulas->arena, &done, gated(filter, &left));
	return formula_sequence(formulas, FORMULA_OR, done.items, done.count);
}

const struct formula *filter_of(struct formulas *formulas, struct scans *scans, const formula_list *rules)
{
	struct filter filter = { .formulas = formulas, .scans = scans };

	return factor_out(&filter, rules, FACTOR_LEVELS);
}
