/* Made-up events that a rule has to match, or must not. */
#pragma once

#include "base/buf.h"
#include "lang/diagnostic.h"
#include "lang/interpret.h"

enum {
	EXAMPLE_ANCESTORS = 64,
};

struct given {
	struct field_ref field;
	struct value value; /* missing for a null, which also switches a default off */
};

struct example {
	const char *name; /* or NULL */
	struct location where;
	bool match;
	const char *type; /* evt.type */
	VEC(struct given) fields;
};

/* The entry for that field with that argument, or NULL. */
const struct given *example_given(const struct example *example, const struct field_ref *field);
/* What the example gives, and for other fields what follows from that. */
struct event_view example_view(const struct example *example);
/* NULL if the condition does what the example says, and otherwise the tests that decided it. */
const char *example_failure(const struct example *example, const struct expr *condition, struct arena *arena);
/* Appends the test as a rule would write it, with the first few of its constants. */
void spell_test(const struct test *test, struct buf *out);
