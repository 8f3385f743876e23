/* What an image leaves to each sandbox, so that sandboxes can share it. */
#pragma once

#include "base/buf.h"
#include "event/identity.h"
#include "event/supply.h"
#include "lang/expr.h"

struct wanted_dictionary {
	const struct field_ref *field;
	struct supply supply;
};

struct binding_needs {
	VEC(const struct test *) tests; /* on the sandbox alone */
	VEC(struct wanted_dictionary) dictionaries;
};

/* Appends a struct binding and its parts. */
void binding_build(const struct binding_needs *needs, const struct identity *identity, struct buf *out);
