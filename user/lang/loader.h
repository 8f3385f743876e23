/*
 * The loader's own state. Reading a file changes items, which keep their YAML nodes. After each file, the
 * items that changed, and those that use them, are compiled again.
 */
#pragma once

#include "base/table.h"
#include "lang/keys.h"
#include "lang/ruleset.h"

typedef VEC(const struct node *) node_list;

enum item_kind {
	ITEM_LIST,
	ITEM_MACRO,
	ITEM_RULE,
	ITEM_KIND_COUNT,
};

/* A diagnostic that waits until it is known to matter. */
struct finding {
	enum code code;
	struct origin origin;
	struct subject subject;
	const char *message;
	bool unknown_filter; /* skip-if-unknown-filter excuses it */
	bool reported;
};

/* An unquoted constant, which may be a misspelt list. */
struct word {
	struct str text;
	struct origin origin;
};

enum unit_state {
	UNIT_STALE,
	UNIT_BUSY, /* being compiled, or for a list, being pasted */
	UNIT_READY,
	UNIT_FAILED, /* the cause has been reported */
};

/* What compiling an item gave. */
struct unit {
	enum unit_state state;
	const struct expr *condition;
	const struct template *output;
	size_t terms, nesting; /* with its macros written out */
	/* Its first error of names, types or size. Unlike one of syntax, that is harmless in an unused macro.
	 */
	struct finding *fault;
	VEC(struct finding *) later_faults; /* of other tests, and only ever reported beside the first */
	VEC(struct finding) warnings;
	VEC(struct finding) doubts; /* warnings that only an enforced rule gets */
	VEC(struct word) words;
	VEC(struct item *) macros;
	bool warned, doubted, faulted;
};

struct exception {
	const struct node *fields; /* a scalar in the single form, and a sequence in the tuple form */
	const struct node *comps;  /* likewise, or NULL */
	node_list values;
};

/* All that a full definition of a rule replaces, but for its condition. */
struct definition {
	node_list description, output, tags;
	VEC(struct exception *) exceptions;
	struct table exceptions_by_name;
	example_list examples;
	struct str source;
	enum priority priority;
	struct response response;
	struct origin action_origin; /* or that of `escalate` or `after` */
	bool enabled, warn_evttypes, skip_if_unknown;
};

struct item {
	enum item_kind kind;
	struct str name;
	const struct node *node; /* the name in its latest full definition */
	node_list parts;	 /* a list's items, or a condition and what was appended to it */
	struct definition *rule;
	size_t first, latest; /* the loader's clock at its first definition and at its latest change */
	bool broken;	      /* an error in it has been reported, so those who use it fail quietly */
	bool queued;
	struct unit *unit;
	struct rule *loaded; /* after ruleset_finish; NULL for a rule that was skipped */
};

/* A compilation that depends on a name. It is out of date once the item has another unit. */
struct use {
	struct item *item;
	const struct unit *unit;
};

/* Every unquoted word counts as one, since a later file may define a list of that name. */
struct name {
	struct item *item;
	VEC(struct use) uses;
};

struct foreign_rule {
	struct str name;
	const struct node *source;
};

struct loader {
	struct arena *arena;
	struct reporter reporter;
	struct table names[ITEM_KIND_COUNT];	   /* of struct name */
	VEC(struct item *) items[ITEM_KIND_COUNT]; /* in order of first definition */
	VEC(struct item *) queue;		   /* changed since the last compilation */
	VEC(struct foreign_rule) foreign; /* those of the file at hand that are skipped for their source */
	size_t clock;
	size_t yaml_bytes, pasted_bytes, parsed_terms, near_checks, suggested_bytes,
		later_faults; /* against the limits */
	bool exhausted;	      /* a limit on all files together is passed, and reported */
};

/* item.c */
struct name *name_of(struct loader *loader, enum item_kind kind, struct str text);
struct item *item_find(const struct loader *loader, enum item_kind kind, struct str name);
/* Finds or makes the item that `name` names, and queues it for compilation. */
struct item *item_change(struct loader *loader, enum item_kind kind, const struct node *name);
/* The item of that name, or NULL. `user` will be compiled again when the name changes its meaning. */
struct item *item_use(struct loader *loader, enum item_kind kind, struct str name, struct item *user);
bool item_is_used(const struct loader *loader, const struct item *item);
struct subject item_subject(const struct item *item);
/* "; did you mean 'x'?" or "". */
const char *item_suggest(struct loader *loader, enum item_kind kind, struct str name);
/* Whether a rule's source is one that picket has. */
bool rule_is_native(const struct item *rule);

/* read_file.c: reads and compiles. */
void read_rule_file(struct loader *loader, const char *name, struct str bytes);
/* read_item.c */
void read_document(struct loader *loader, const struct node *document);
/* read_rule.c */
bool read_rule(struct loader *loader, const struct node *node);
/* response.c: `key` is one of KEYS_OF_RESPONSE. */
bool read_response(struct reporter *reporter, enum key key, const struct node *value,
		   struct response *response);
/* The first key that makes the kernel judge the rule, with its value, or NULL. */
const char *response_reason(const struct response *response, struct arena *arena);
/* version.c */
bool check_engine_version(struct reporter *reporter, const struct node *version);
bool check_plugin_versions(struct reporter *reporter, const struct node *plugins);
/* exception.c: `appending` also allows more values under a name that the rule has. */
bool read_exceptions(struct loader *loader, struct item *rule, const struct node *node, bool appending);
/* read_example.c */
bool read_examples(struct loader *loader, struct item *rule, const struct node *node, bool appending);

/* unit.c */
void compile_queue(struct loader *loader);
/* Does nothing unless it is stale. `nesting` is that of the place where it is used. */
void compile_macro(struct loader *loader, struct item *macro, size_t nesting);

/* review.c: the warnings that need all files to be in. */
void review_rule(struct loader *loader, struct item *rule);
void review_enforced(struct loader *loader, struct item *rule);
void review_unused(struct loader *loader);
