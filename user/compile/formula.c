#include "compile/formula.h"

bool questions_share_text(const struct question *a, const struct question *b)
{
	return a->test->group == b->test->group && a->recipe.steps.count == b->recipe.steps.count &&
	       memcmp(a->recipe.steps.items, b->recipe.steps.items,
		      a->recipe.steps.count * sizeof(struct step)) == 0;
}

bool questions_share_scan(const struct question *a, const struct question *b)
{
	return a->test->automaton == b->test->automaton && questions_share_text(a, b);
}

/* What tells a formula from others. It lasts until the next call. */
static struct str key_of(struct formulas *formulas, const struct formula *formula)
{
	const struct question *question = &formula->question;
	const size_t parts_size = formula->parts.count * sizeof(void *);
	const size_t steps_size = question->recipe.steps.count * sizeof(struct step);
	const size_t most = sizeof(*formula) + parts_size + steps_size;

	if (most > formulas->key_room) {
		formulas->key_room = 2 * most;
		formulas->key = arena_alloc(formulas->arena, 1, formulas->key_room);
	}

	char *end = formulas->key;

	*end++ = (char)formula->kind;
	if (parts_size)
		end = mempcpy(end, (const void *)formula->parts.items, parts_size);
	if (formula->kind == FORMULA_LITERAL) {
		end = mempcpy(end, &question->node, sizeof(question->node));
		end = mempcpy(end, (const void *)&question->test, sizeof(void *));
		end = mempcpy(end, &formula->meaning, sizeof(formula->meaning));
	}
	if (steps_size)
		end = mempcpy(end, question->recipe.steps.items, steps_size);
	return (struct str){ formulas->key, (size_t)(end - formulas->key) };
}

static const struct formula *intern(struct formulas *formulas, const struct formula *formula)
{
	void **slot = table_slot(formulas->arena, &formulas->known, key_of(formulas, formula));

	if (!*slot) {
		struct formula *copy = arena_copy(formulas->arena, formula, sizeof(*formula));

		copy->number = formulas->known.count;
		copy->may_be_unknown = formula->kind == FORMULA_UNKNOWN ||
				       (formula->kind == FORMULA_LITERAL &&
					memchr(formula->meaning.of, TRUTH_UNKNOWN, ANSWER_COUNT));
		VEC_EACH(part, &formula->parts)
			copy->may_be_unknown |= (*part)->may_be_unknown;
		*slot = copy;
	}
	return *slot;
}

const struct formula *formula_constant(struct formulas *formulas, enum truth truth)
{
	static const enum formula_kind kinds[] = {
		[TRUTH_FALSE] = FORMULA_OR,
		[TRUTH_UNKNOWN] = FORMULA_UNKNOWN,
		[TRUTH_TRUE] = FORMULA_AND,
	};

	if (!formulas->constants[truth])
		formulas->constants[truth] =
			intern(formulas, &(struct formula){ .kind = kinds[truth], .chance = truth / 2.0 });
	return formulas->constants[truth];
}

const struct formula *formula_literal(struct formulas *formulas, const struct question *question,
				      struct meaning meaning)
{
	const struct formula literal = {
		.kind = FORMULA_LITERAL,
		.cost = question->cost,
		.chance = meaning.of[ANSWER_YES] == TRUTH_TRUE ? question->chance : 1 - question->chance,
		.question = *question,
		.meaning = meaning,
	};

	return intern(formulas, &literal);
}

/* How often a part ends the evaluation of its group. */
static double decides(const struct formula *part, enum formula_kind kind)
{
	return kind == FORMULA_AND ? 1 - part->chance : part->chance;
}

static int compare_parts(const void *a, const void *b, void *kind)
{
	const struct formula *first = *(const struct formula *const *)a;
	const struct formula *second = *(const struct formula *const *)b;
	const double first_price = first->cost / (decides(first, *(const enum formula_kind *)kind) + 1e-6);
	const double second_price = second->cost / (decides(second, *(const enum formula_kind *)kind) + 1e-6);

	if (first_price != second_price)
		return first_price < second_price ? -1 : 1;
	return first->number < second->number ? -1 : first->number > second->number;
}

static const struct formula *group_of(struct formulas *formulas, enum formula_kind kind,
				      const struct formula *const *parts, size_t count, bool keeps_order)
{
	struct formula group = { .kind = kind };
	double undecided = 1;
	size_t kept = 0;

	for (size_t i = 0; i < count; i++) {
		if (parts[i]->kind == kind) {
			VEC_EACH(inner, &parts[i]->parts)
				VEC_PUSH(formulas->arena, &group.parts, *inner);
		} else if (parts[i]->kind <= FORMULA_OR && !parts[i]->parts.count) {
			return parts[i];
		} else {
			VEC_PUSH(formulas->arena, &group.parts, parts[i]);
		}
	}
	if (group.parts.count > 1 && !keeps_order)
		qsort_r((void *)group.parts.items, group.parts.count, sizeof(void *), compare_parts, &kind);
	VEC_EACH(part, &group.parts) {
		if (kept && group.parts.items[kept - 1] == *part)
			continue;
		group.cost += undecided * (*part)->cost;
		undecided *= 1 - decides(*part, kind);
		group.parts.items[kept++] = *part;
	}
	group.parts.count = kept;
	group.chance = kind == FORMULA_AND ? undecided : 1 - undecided;
	return kept == 1 ? group.parts.items[0] : intern(formulas, &group);
}

const struct formula *formula_group(struct formulas *formulas, enum formula_kind kind,
				    const struct formula *const *parts, size_t count)
{
	return group_of(formulas, kind, parts, count, false);
}

const struct formula *formula_sequence(struct formulas *formulas, enum formula_kind kind,
				       const struct formula *const *parts, size_t count)
{
	return group_of(formulas, kind, parts, count, true);
}

const struct formula *formula_pair(struct formulas *formulas, enum formula_kind kind, const struct formula *a,
				   const struct formula *b)
{
	return formula_group(formulas, kind, (const struct formula *[]){ a, b }, 2);
}

const struct formula *formula_not(struct formulas *formulas, const struct formula *formula)
{
	const struct formula *negation = table_get(&formulas->negations, KEY_OF(formula));
	struct meaning opposite;
	formula_list parts = { 0 };

	if (negation || formula->kind == FORMULA_UNKNOWN)
		return negation ? negation : formula;
	if (formula->kind == FORMULA_LITERAL) {
		for (size_t answer = 0; answer < ANSWER_COUNT; answer++)
			opposite.of[answer] = TRUTH_TRUE - formula->meaning.of[answer];
		negation = formula_literal(formulas, &formula->question, opposite);
	} else {
		VEC_EACH(part, &formula->parts)
			VEC_PUSH(formulas->arena, &parts, formula_not(formulas, *part));
		negation = formula_group(formulas, formula->kind == FORMULA_AND ? FORMULA_OR : FORMULA_AND,
					 parts.items, parts.count);
	}
	*table_slot(formulas->arena, &formulas->negations, KEY_OF(formula)) = (void *)negation;
	return negation;
}

const struct formula *formula_decided(struct formulas *formulas, const struct formula *formula,
				      enum truth unknown_is)
{
	struct meaning meaning = formula->meaning;
	formula_list parts = { 0 };

	if (!formula->may_be_unknown)
		return formula;
	if (formula->kind == FORMULA_UNKNOWN)
		return formula_constant(formulas, unknown_is);
	if (formula->kind == FORMULA_LITERAL) {
		for (size_t answer = 0; answer < ANSWER_COUNT; answer++)
			meaning.of[answer] =
				meaning.of[answer] == TRUTH_UNKNOWN ? unknown_is : meaning.of[answer];
		return formula_literal(formulas, &formula->question, meaning);
	}
	VEC_EACH(part, &formula->parts)
		VEC_PUSH(formulas->arena, &parts, formula_decided(formulas, *part, unknown_is));
	return formula_group(formulas, formula->kind, parts.items, parts.count);
}
