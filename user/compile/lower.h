/* Turns a specialised condition into a formula over the questions that the kernel can ask. */
#pragma once

#include "compile/formula.h"

struct lowering {
	struct blob *blob;
	struct formulas formulas;
	struct scans scans;
	struct binding_needs *needs;
	struct arena *needs_arena;
	struct table conditions; /* the formula of each part of one, for each kind that it was met on */
	struct table text_tests; /* of each test on a plain text, which many kinds supply alike */
	struct table bound;
	struct constant pathless; /* made when it is first needed */
};

const struct formula *lower(struct lowering *lowering, const struct expr *condition, enum event_kind kind);
/* With a side, the test is made on the old or the new name of a file that is linked or renamed. */
const struct formula *lower_test(struct lowering *lowering, const struct test *test, enum event_kind kind,
				 struct side side);
