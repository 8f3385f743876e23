#include "compile/branches.h"

/* Where to go on, by enum truth. */
struct exits {
	uint32_t to[3];
};

static struct exits exits_of(uint32_t if_true, uint32_t if_false, enum truth unknown_is)
{
	return (struct exits){ {
		[TRUTH_FALSE] = if_false,
		[TRUTH_UNKNOWN] = unknown_is == TRUTH_TRUE ? if_true : if_false,
		[TRUTH_TRUE] = if_true,
	} };
}

static uint32_t write_literal(struct branch_writer *writer, const struct formula *literal, struct exits exits)
{
	const struct question *question = &literal->question;

	if (question->test && !question->test->automaton)
		return exits.to[TRUTH_UNKNOWN];

	struct node node = question->test ? scans_node(writer->scans, &question->recipe, question->test)
					  : question->node;

	for (size_t answer = 0; answer < ANSWER_COUNT; answer++)
		node.next[answer] = exits.to[literal->meaning.of[answer]];
	return blob_add(writer->blob, &node, sizeof(node));
}

static uint32_t write_formula(struct branch_writer *writer, const struct formula *formula, uint32_t if_true,
			      uint32_t if_false, enum truth unknown_is)
{
	if (!writer->nodes_left || if_true == if_false)
		return if_true;
	writer->nodes_left--;
	if (formula->kind == FORMULA_UNKNOWN)
		return unknown_is == TRUTH_TRUE ? if_true : if_false;
	if (formula->kind == FORMULA_LITERAL)
		return write_literal(writer, formula, exits_of(if_true, if_false, unknown_is));

	uint32_t *rest = formula->kind == FORMULA_AND ? &if_true : &if_false;

	for (size_t i = formula->parts.count; i-- > 0;)
		*rest = write_formula(writer, formula->parts.items[i], if_true, if_false, unknown_is);
	return *rest;
}

uint32_t branches_for_alerts(struct branch_writer *writer, const struct formula *any)
{
	const struct node forward = { .op = NODE_FORWARD };

	return write_formula(writer, any, blob_add(writer->blob, &forward, sizeof(forward)), 0, TRUTH_TRUE);
}

static uint32_t write_match(struct branch_writer *writer, const struct enforced_rule *rule, bool certain,
			    uint32_t next)
{
	const struct node node = {
		.op = NODE_MATCH,
		.source = rule->verdict,
		.certain = certain,
		.arg = rule->number,
		.next = { [ANSWER_YES] = next },
	};

	return blob_add(writer->blob, &node, sizeof(node));
}

uint32_t branches_for_enforced(struct branch_writer *writer, const struct formula *any,
			       const struct enforced_rule *rules, size_t count)
{
	uint32_t next = 0;

	for (size_t i = count; i-- > 0;) {
		const uint32_t certain = write_match(writer, &rules[i], true, next);
		const uint32_t possible = write_match(writer, &rules[i], false, next);
		const uint32_t must = write_formula(writer, rules[i].formula, certain, possible, TRUTH_FALSE);

		next = write_formula(writer, rules[i].formula, must, next, TRUTH_TRUE);
	}
	return write_formula(writer, any, next, 0, TRUTH_TRUE);
}

uint32_t branches_for_objection(struct branch_writer *writer, const struct formula *unsafe, uint32_t rule,
				enum event_kind kind, uint32_t next)
{
	const struct node match = {
		.op = NODE_MATCH, .source = VERDICT_DENY, .certain = true, .arg = rule, .tests = kind
	};

	return write_formula(writer, unsafe, blob_add(writer->blob, &match, sizeof(match)), next, TRUTH_TRUE);
}
