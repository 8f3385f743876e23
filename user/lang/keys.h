/* The keys of the mappings in a rule file, and the shapes of their values. */
#pragma once

#include "lang/report.h"

enum key {
	/* The first of these that an item has gives its kind. */
	KEY_ENGINE_VERSION,
	KEY_PLUGIN_VERSIONS,
	KEY_LIST,
	KEY_MACRO,
	KEY_RULE,
	/* A rule can append to these, */
	KEY_CONDITION,
	KEY_DESC,
	KEY_OUTPUT,
	KEY_TAGS,
	KEY_EXCEPTIONS,
	/* and only replace these. */
	KEY_PRIORITY,
	KEY_ENABLED,
	KEY_WARN_EVTTYPES,
	KEY_SKIP_IF_UNKNOWN,
	KEY_CAPTURE,
	KEY_CAPTURE_DURATION,
	KEY_ACTION,
	KEY_ESCALATE,
	KEY_AFTER,
	KEY_PER,
	KEY_DURING,
	KEY_MODE,
	KEY_EXAMPLES, /* appended unless `override` says otherwise */

	KEY_SOURCE,
	KEY_APPEND,
	KEY_OVERRIDE,
	KEY_ITEMS,
	KEY_NAME,
	KEY_FIELDS,
	KEY_COMPS,
	KEY_VALUES,
	KEY_MATCH,
	KEY_EVENT,
	KEY_COUNT,
};

#define KEY_BIT(key) (UINT64_C(1) << (key))
#define KEY_RANGE(first, last) (KEY_BIT((last) + 1) - KEY_BIT(first))

#define KEYS_OF_RESPONSE KEY_RANGE(KEY_ACTION, KEY_MODE)

struct keys {
	const struct node *mapping;
	const struct node *key[KEY_COUNT], *value[KEY_COUNT]; /* NULL when absent */
	uint64_t present;
	uint64_t appended, replaced; /* what `override` lists; set by keys_read_override */
	bool legacy_append;	     /* likewise, for `append: true` */
};

const char *key_name(enum key key);
/* Whether a text that ends in a NUL starts like "desc:". */
bool starts_with_key(struct str text);
/* The value of the first key of that name, or NULL. */
const struct node *mapping_get(const struct node *mapping, const char *name);

/* These all return false after an error. */

/* Warns of keys outside `allowed`, and refuses those by which an action would be lost. */
bool keys_read(struct reporter *reporter, const struct node *mapping, uint64_t allowed, struct keys *keys);
bool keys_read_override(struct reporter *reporter, struct keys *keys, uint64_t appendable,
			uint64_t replaceable);
bool keys_require(struct reporter *reporter, const struct keys *keys, uint64_t required);
/* For a node that is going to be ignored. */
bool refuse_hidden_action(struct reporter *reporter, const struct node *node);

/* `what` names the node in the message. A text is a scalar that is not empty and has no NUL. */
bool expect_text(struct reporter *reporter, const struct node *node, const char *what);
bool expect_kind(struct reporter *reporter, const struct node *node, enum node_kind kind, const char *what);
bool expect_bool(struct reporter *reporter, const struct node *node, const char *what, bool *value);
