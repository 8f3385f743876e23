/* Loads rule text and judges made-up events. All results last until the test ends. */
#pragma once

#include "lang/ruleset.h"
#include "tests/support/scratch.h"

#include <criterion/criterion.h>

struct loaded {
	struct ruleset set;
	struct diagnostics diagnostics;
	int err;
};

struct loaded *new_loaded(void);
/* The texts are the files a.yaml, b.yaml and so on; a NULL ends them. */
struct loaded *load_texts(const char *const *texts);
#define LOAD(...) load_texts((const char *const[]){ __VA_ARGS__, NULL })
/* The same, and fails the test on an error. */
const struct rule *first_rule(const struct loaded *loaded);
#define RULE_OF(...) first_rule(LOAD(__VA_ARGS__))

/* A whole rule `R`, whose condition is on line 2 from column 14. More keys may follow, from line 6. */
#define RULE(condition) "- rule: R\n  condition: " condition "\n  desc: d\n  output: o\n  priority: info\n"
#define EXEC_RULE RULE("evt.type = execve")
/* A rule with that condition, which YAML leaves alone, and with no warning about event types. */
const char *rule_with(const char *condition);

/* One line for each diagnostic: "a.yaml:2:14 ERR_VALIDATE message". */
const char *findings(const struct loaded *loaded);
void assert_error(const struct loaded *loaded, const char *part);
void assert_warning(const struct loaded *loaded, const char *part);
void assert_quiet(const struct loaded *loaded);
const char *repeated(const char *text, size_t times);

/*
 * An event is written "field=value;field=value". Other fields are missing. The value ? is unknown, and |
 * parts the items of a field that has several.
 */
struct event_view view_of(const char *event);
enum truth judge(const struct rule *rule, const char *event);
