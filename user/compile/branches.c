#include "compile/branches.h"

enum {
	JOINED_SCANS_MOST = 8, /* in one group, which bounds the time that joining takes */
};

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

static uint32_t write_literal(struct branch_writer *writer, const struct formula *literal,
			      const struct text_test *test, struct exits exits)
{
	const struct question *question = &literal->question;

	if (test && !test->automaton)
		return exits.to[TRUTH_UNKNOWN];

	struct node node = test ? scans_node(writer->scans, &question->recipe, test) : question->node;

	if (test)
		node.may_stop = writer->scans_may_stop;
	for (size_t answer = 0; answer < ANSWER_COUNT; answer++)
		node.next[answer] = exits.to[literal->meaning.of[answer]];
	return blob_add(writer->blob, &node, sizeof(node));
}

/* Literals of one group that one node asks: did any of their tests pass? */
struct joint {
	const struct formula *first;
	struct text_test any;
};

struct joints {
	struct joint of[JOINED_SCANS_MOST];
	size_t count;
};

/* Does a pass decide the group, and does nothing else but a missing text? */
static bool is_joinable(const struct formula *part, enum formula_kind kind)
{
	const enum truth decisive = kind == FORMULA_OR ? TRUTH_TRUE : TRUTH_FALSE;

	return part->question.test && part->question.test->automaton &&
	       part->meaning.of[ANSWER_YES] == decisive &&
	       part->meaning.of[ANSWER_NO] == TRUTH_TRUE - decisive &&
	       part->meaning.of[ANSWER_UNKNOWN] == TRUTH_UNKNOWN;
}

static struct joint *joint_of(struct joints *joints, const struct formula *part)
{
	for (struct joint *joint = joints->of; joint < joints->of + joints->count; joint++)
		if (questions_share_scan(&joint->first->question, &part->question) &&
		    joint->first->meaning.of[ANSWER_MISSING] == part->meaning.of[ANSWER_MISSING])
			return joint;
	return NULL;
}

static void find_joints(struct joints *joints, const struct formula *group)
{
	joints->count = 0;
	VEC_EACH(part, &group->parts) {
		if (!is_joinable(*part, group->kind))
			continue;

		struct joint *joint = joint_of(joints, *part);

		if (joint)
			text_test_widen(&joint->any, (*part)->question.test);
		else if (joints->count < JOINED_SCANS_MOST)
			joints->of[joints->count++] = (struct joint){ *part, *(*part)->question.test };
	}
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
		return write_literal(writer, formula, formula->question.test,
				     exits_of(if_true, if_false, unknown_is));

	uint32_t *rest = formula->kind == FORMULA_AND ? &if_true : &if_false;
	struct joints joints;

	find_joints(&joints, formula);
	for (size_t i = formula->parts.count; i-- > 0;) {
		const struct formula *part = formula->parts.items[i];
		const struct joint *joint = is_joinable(part, formula->kind) ? joint_of(&joints, part) : NULL;

		if (!joint) {
			*rest = write_formula(writer, part, if_true, if_false, unknown_is);
		} else if (joint->first == part && writer->nodes_left) {
			writer->nodes_left--;
			*rest = write_literal(writer, part, &joint->any,
					      exits_of(if_true, if_false, unknown_is));
		}
	}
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
