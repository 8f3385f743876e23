/* Loads Falco rule files, in order, into checked rules. */
#pragma once

#include "base/fingerprint.h"
#include "lang/diagnostic.h"
#include "lang/event_type.h"
#include "lang/example.h"
#include "lang/level.h"
#include "lang/template.h"

/* The syslog numbers. */
enum priority {
	PRIORITY_EMERGENCY,
	PRIORITY_ALERT,
	PRIORITY_CRITICAL,
	PRIORITY_ERROR,
	PRIORITY_WARNING,
	PRIORITY_NOTICE,
	PRIORITY_INFORMATIONAL,
	PRIORITY_DEBUG,
	PRIORITY_COUNT,
};

/* From weakest to strongest. */
enum action {
	ACTION_ALERT,
	ACTION_ASK,
	ACTION_DENY,
	ACTION_KILL,
	ACTION_COUNT,
};

const char *priority_name(enum priority priority); /* "Warning" */
const char *action_name(enum action action);	   /* "deny" */

/* What follows a match: picket's own keys of a rule. A zeroed struct only alerts. */
struct response {
	enum action action;
	enum level escalate;	/* LEVEL_NORMAL if it does not */
	uint32_t after;		/* how many matches in a sandbox pass */
	uint64_t per;		/* in milliseconds; 0 for the sandbox's life */
	uint16_t from, until;	/* minutes of the local day; the same if it holds all day */
	bool audits;		/* it reports what would have followed, whatever the sandbox's mode */
	enum level least_level; /* at which it holds; only a profile's rules have one */
};

typedef VEC(struct example) example_list;

struct rule {
	const char *name;
	const char *description;
	struct location where;	       /* of its latest full definition */
	const struct expr *condition;  /* exceptions included */
	struct event_types types;      /* those that its evt.type tests allow */
	const struct template *output; /* with the container fields that Falco appends */
	enum priority priority;
	struct response response;
	bool enabled;
	bool is_trail;		/* it matches beside any other rule, and makes a record of the audit trail */
	VEC(const char *) tags; /* sorted bytewise */
	example_list examples;
};

/* Whether it has an action or escalates. */
bool rule_enforces(const struct rule *rule);
/* Whether the kernel decides that it matches: it enforces, or has a budget. */
bool rule_is_judged(const struct rule *rule);
/* By its hours. `time` is in nanoseconds since 1970. */
bool rule_holds_at(const struct rule *rule, int64_t time);
/* Even, and never 0. It is pinned, so it must stay the same from release to release. */
uint64_t rule_key(const char *name);
/* All but the action, as a rule would say it: "escalate: frozen, after: 200". Empty if there is nothing. */
const char *response_text(const struct response *response, struct arena *arena);

/* A zeroed struct is empty. */
struct ruleset {
	struct arena arena;
	VEC(struct rule) rules;	  /* in order of first definition, disabled ones too; set by ruleset_finish */
	VEC(const char *) paths;  /* of the files and folders that were read */
	struct fingerprint print; /* of its texts, and of each change from outside them */
	struct loader *loader;
};

/*
 * These return -EINVAL after adding an error, and the rule set may then only be freed. A path that names a
 * directory gives its .yaml and .yml files, sorted by name.
 */
int ruleset_add_file(struct ruleset *set, const char *path, struct diagnostics *diagnostics);
int ruleset_add_text(struct ruleset *set, const char *name, struct str text, struct diagnostics *diagnostics);
/* Reads `text`, and adds `whole`, which stands for the file that it is taken from, to the fingerprint. */
int ruleset_add_part(struct ruleset *set, const char *name, struct str whole, struct str text,
		     struct diagnostics *diagnostics);
/* After the last file. Warns of unused lists and macros. */
int ruleset_finish(struct ruleset *set, struct diagnostics *diagnostics);
/*
 * --deny, after ruleset_finish. A rule's name also enables that rule; "tag:TAG" takes the enabled rules with
 * the tag. It never weakens `kill`. Selecting nothing is an error.
 */
int ruleset_deny(struct ruleset *set, const char *selector, struct diagnostics *diagnostics);
void ruleset_free(struct ruleset *set);
