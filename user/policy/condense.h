/*
 * Copies what alerts need of compiled rules, with equal parts stored once, and frees the rest: files, YAML,
 * the loader's tables and the compiler's drafts. That is most of their memory.
 */
#pragma once

#include "base/table.h"
#include "compile/policy.h"

/* Zeroed, but for `kept`, which must outlast the rules. */
struct condenser {
	struct arena *kept;
	struct arena work;
	struct table by_bytes, by_address;
	VEC(struct arena) drafts;
};

/* Nothing may point into the two, but for other rules that this condenser gets. The examples are dropped. */
void condense(struct condenser *condenser, struct ruleset *set, struct policy *policy);
void condenser_finish(struct condenser *condenser);
