/* Changes to loaded rules from outside their files: the configuration's `rules:` entries, and --audit. */
#pragma once

#include "lang/ruleset.h"

struct node;
struct reporter;

enum choice_kind {
	CHOICE_ENABLE,
	CHOICE_DISABLE,
	CHOICE_AUDIT,
	CHOICE_DENY,
	CHOICE_SET,
	CHOICE_KINDS,
};

/* It borrows the nodes that it was read from. */
struct rule_choice {
	enum choice_kind kind;
	const char *rule; /* a name, in which `*` is any text; NULL if it goes by tag */
	const char *tag;
	const struct node *node; /* the mapping, with the keys that CHOICE_SET sets; NULL for a flag */
};

typedef VEC(struct rule_choice) rule_choices;

/* Appends the entries of a sequence. False after an error. */
bool read_rule_choices(struct reporter *reporter, struct arena *arena, const struct node *node,
		       rule_choices *list);
/* From a flag's RULE or tag:TAG. */
struct rule_choice choice_of_flag(enum choice_kind kind, const char *text);
/* After ruleset_finish. Returns -EINVAL after adding an error. */
int ruleset_choose(struct ruleset *set, const struct rule_choice *choice, struct diagnostics *diagnostics);
/* For the host: no rule refuses or escalates. Budgets and hours stay. */
void ruleset_only_alerts(struct ruleset *set);
void ruleset_audit_all(struct ruleset *set);
