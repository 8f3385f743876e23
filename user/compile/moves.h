/*
 * The programs that tell whether a link or rename would get round an enforced rule.
 *
 * A move is unsafe for a rule if, for some caller and some call, the rule may match the old name and need not
 * match the new. That is decided part by part: a group is safe if it cannot match the old name, must match
 * the new one, or has only safe parts. So a rule counts only where it applies, and its exemptions do not
 * count elsewhere.
 *
 * For what lies in a folder, both names are texts whose ends are unknown. A test that neither start decides
 * is still safe if its automaton is in the same state after both. These automata hold no test of an alert
 * rule.
 */
#pragma once

#include "compile/branches.h"
#include "compile/lower.h"
#include "compile/plan.h"

struct move_objection {
	const struct formula *unsafe;
	uint32_t rule;
	enum event_kind kind;
};

struct moves {
	struct lowering lowering;
	struct table paths; /* the formulas of each test on a path, which several concerns share */
	struct table comparisons, groups[2]; /* by what they were made of, which repeats from kind to kind */
	VEC(struct move_objection) objections[MOVE_COUNT];
};

/* Whether an enforced rule may match an open that only writes. */
bool plan_guards_writes(const struct plan *plan);
void moves_add(struct moves *moves, const struct plan *plan, uint32_t rule);
/* After scans_build() on its scans. */
void moves_write(struct moves *moves, struct branch_writer *writer, uint32_t first_nodes[static MOVE_COUNT]);
