/* Writes formulas as branch programs. A node is written after those that it leads to, so no program can loop.
 */
#pragma once

#include "compile/formula.h"

struct branch_writer {
	struct blob *blob;
	struct scans *scans;
	size_t nodes_left;   /* 0 once the programs are too large, and no longer right */
	bool scans_may_stop; /* once the tests of the node that starts them are decided */
};

struct enforced_rule {
	const struct formula *formula;
	uint32_t number;
	uint8_t verdict; /* enum verdict, and MATCH_IS_WEIGHED */
};

/* These return the first node, or 0 for a program that does nothing. */
uint32_t branches_for_alerts(struct branch_writer *writer, const struct formula *any);
/* `any` may hold whenever one of the rules may, and is asked first. Then every rule is. */
uint32_t branches_for_enforced(struct branch_writer *writer, const struct formula *any,
			       const struct enforced_rule *rules, size_t count);
/* Denies by the rule if a move is unsafe for it, and otherwise goes on to `next`. */
uint32_t branches_for_objection(struct branch_writer *writer, const struct formula *unsafe, uint32_t rule,
				enum event_kind kind, uint32_t next);
