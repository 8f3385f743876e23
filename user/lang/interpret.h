/* The plain tree interpreter: it decides alerts, and is the reference for the compiled evaluator. */
#pragma once

#include "lang/expr.h"

/* Where field values come from. What `get` allocates goes in the arena. */
struct event_view {
	struct value (*get)(const void *event, const struct field_ref *field, struct arena *arena);
	const void *event;
};

struct value interpret_operand(const struct operand *operand, const struct event_view *view,
			       struct arena *arena);
enum truth interpret_test(const struct test *test, const struct event_view *view, struct arena *arena);
enum truth interpret(const struct expr *expr, const struct event_view *view, struct arena *arena);
