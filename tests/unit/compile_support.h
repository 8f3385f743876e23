/* Compiles rule text, and judges made-up events with the host's build of the evaluator. */
#pragma once

#include "support/evaluator_stage.h"
#include "unit/lang_support.h"

struct compiled {
	struct loaded *loaded;
	struct policy policy;
	struct identity identity;
	struct stage *stage;
	int err;
};

/* The text must load. It lasts until the test ends, as does all below. */
struct compiled *compile_loaded(struct loaded *loaded);
/* One rule `R` with this condition and action. */
struct compiled *compile_rule(const char *condition, const char *action);

/* An event of a process `cat`, a child of `sh`, on which all else is unknown. */
struct event *plain_event(const struct compiled *compiled, enum event_kind kind);
/* Opened for reading. */
struct event *open_event(const struct compiled *compiled, const char *path);
/* `args` has a NUL before each argument. */
struct event *exec_event(const struct compiled *compiled, struct str args);
void set_text(struct value *value, const char *text);
void set_number(struct event *event, enum fact fact, uint64_t number);

/* What the evaluator makes of the first rule, which must be enforced. Its verdict stays in the stage. */
enum truth evaluated(const struct compiled *compiled, const struct event *event);
/* The gaps of the first rule, a line each. */
const char *gaps_of(const struct compiled *compiled);
