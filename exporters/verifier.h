/* Checks the hash chains in a series of lines. */
#pragma once

#include "base/table.h"
#include "exporters/chain.h"

/* A zeroed struct is ready. */
struct verifier {
	struct arena arena;
	struct table streams;
	bool takes_any_start; /* a stream that it has not seen need not start with its first record */
	uint64_t records, repeats;
	uint64_t unseen;   /* records before such starts */
	struct chain last; /* of the last sound record */
};

/* NULL if the line is in order, and otherwise what is wrong, in the arena. */
const char *verifier_check(struct verifier *verifier, struct str line, struct arena *arena);
void verifier_free(struct verifier *verifier);
