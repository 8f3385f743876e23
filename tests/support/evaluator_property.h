/* Holds a build of the evaluator to the interpreter, on random pairs of condition and event. */
#pragma once

#include "support/evaluator_stage.h"

enum texts {
	TEXTS_WHOLE, /* the evaluator must give exactly the interpreter's true, false or unknown */
	TEXTS_CUT,   /* it sees only the start of some texts: it may say unknown, but never the wrong thing */
};

/* PICKET_TEST_SEED replaces the seed. Fails the test at the first difference, or if a result hardly occurs.
 */
void check_random_pairs(evaluator *evaluate, uint64_t seed, size_t pairs, enum texts texts);
