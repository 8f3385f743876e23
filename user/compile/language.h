/* Every operator on text, as the pattern of the texts that pass it. */
#pragma once

#include "lang/expr.h"

struct languages {
	struct arena *arena;
	const struct pattern *anything;
};

/*
 * The texts that pass `op` with any of the constants. OP_NE is not taken: it is the complement of OP_EQ.
 * With `list`, the text is a list with a NUL after each element.
 */
const struct pattern *language_of(struct languages *languages, enum op op, bool list,
				  const struct constant *constants, size_t count);
/* The choice of an absolute path, and of all below it. In a glob, wildcards stay within a name, but `**` is
 * any number of names. */
const struct pattern *language_of_tree(struct languages *languages, struct str path, bool is_glob);
/* The texts that do not start with a slash. */
const struct pattern *language_of_pathless(struct languages *languages);
