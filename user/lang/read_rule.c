/* Reads the definition of a rule, and the ways of changing one. */
#include "base/suggest.h"
#include "lang/ascii.h"
#include "lang/keys.h"
#include "lang/loader.h"

#include <stdio.h>

#define APPENDABLE (KEY_RANGE(KEY_CONDITION, KEY_EXCEPTIONS) | KEY_BIT(KEY_EXAMPLES))
#define REPLACEABLE KEY_RANGE(KEY_CONDITION, KEY_EXAMPLES)
/* Falco does not have these, so `override` need not list them. */
#define OURS (KEYS_OF_RESPONSE | KEY_BIT(KEY_EXAMPLES))
#define REQUIRED (KEY_BIT(KEY_CONDITION) | KEY_BIT(KEY_DESC) | KEY_BIT(KEY_OUTPUT) | KEY_BIT(KEY_PRIORITY))

static const char *const priority_names[] = {
	[PRIORITY_EMERGENCY] = "Emergency",
	[PRIORITY_ALERT] = "Alert",
	[PRIORITY_CRITICAL] = "Critical",
	[PRIORITY_ERROR] = "Error",
	[PRIORITY_WARNING] = "Warning",
	[PRIORITY_NOTICE] = "Notice",
	[PRIORITY_INFORMATIONAL] = "Informational",
	[PRIORITY_DEBUG] = "Debug",
};
_Static_assert(ARRAY_SIZE(priority_names) == PRIORITY_COUNT, "unnamed priority");

const char *priority_name(enum priority priority)
{
	return priority_names[priority];
}

/* The words of other tools, which Falco refuses. */
static const struct {
	const char *word;
	enum priority priority;
} priority_synonyms[] = {
	{ "emerg", PRIORITY_EMERGENCY }, { "crit", PRIORITY_CRITICAL },
	{ "fatal", PRIORITY_CRITICAL },	 { "err", PRIORITY_ERROR },
	{ "high", PRIORITY_ERROR },	 { "warn", PRIORITY_WARNING },
	{ "medium", PRIORITY_WARNING },	 { "moderate", PRIORITY_WARNING },
	{ "low", PRIORITY_NOTICE },	 { "information", PRIORITY_INFORMATIONAL },
};

static bool read_priority(struct loader *loader, const struct node *node, struct definition *rule)
{
	if (!expect_text(&loader->reporter, node, "the priority"))
		return false;
	for (enum priority priority = 0; priority < PRIORITY_COUNT; priority++) {
		if (str_is_folded(node->text, priority_names[priority]) ||
		    (priority == PRIORITY_INFORMATIONAL && str_is_folded(node->text, "info"))) {
			rule->priority = priority;
			return true;
		}
	}
	for (size_t i = 0; i < ARRAY_SIZE(priority_synonyms); i++) {
		if (!str_is_folded(node->text, priority_synonyms[i].word))
			continue;
		rule->priority = priority_synonyms[i].priority;
		report(&loader->reporter, CODE_SPELLING, origin_of(node),
		       "Falco has no priority '%s', so it is read as 'priority: %s'; write that",
		       node->text.data, priority_names[rule->priority]);
		return true;
	}
	return report(
		&loader->reporter, CODE_ERR_YAML_VALIDATE, origin_of(node),
		"the priority '%.*s' is none of Emergency, Alert, Critical, Error, Warning, Notice, Informational and Debug%s",
		SHOW(node->text), suggest_among(loader->arena, node->text, priority_names, PRIORITY_COUNT));
}

/* Indented too far below a block of text, a key becomes a line of that text. */
static void doubt_swallowed(struct reporter *reporter, const struct node *node, const char *key,
			    const char *value)
{
	char line[32];
	const size_t len = (size_t)snprintf(line, sizeof(line), "%s: %s", key, value);
	const char *at = strstr(node->text.data, line);

	if (at && (!at[len] || at[len] == '\n'))
		report(reporter, CODE_WEAK_RULE, (struct origin){ node, (size_t)(at - node->text.data) },
		       "'%s' is part of the text above it, and no key; check its indentation", line);
}

static void doubt_swallowed_keys(struct reporter *reporter, const struct node *node)
{
	for (enum action action = ACTION_ASK; action < ACTION_COUNT; action++)
		doubt_swallowed(reporter, node, "action", action_name(action));
	for (enum level level = LEVEL_RESTRICTED; level < LEVEL_COUNT; level++)
		doubt_swallowed(reporter, node, "escalate", level_name(level));
}

static bool read_text(struct loader *loader, const struct node *node, enum key key, node_list *parts,
		      bool appending)
{
	if (!expect_text(&loader->reporter, node, key_name(key)))
		return false;
	if (node->style == STYLE_BLOCK && str_has(node->text, ':'))
		doubt_swallowed_keys(&loader->reporter, node);
	if (!appending)
		parts->count = 0;
	VEC_PUSH(loader->arena, parts, node);
	return true;
}

static bool read_tags(struct loader *loader, const struct node *node, node_list *tags, bool appending)
{
	if (!expect_kind(&loader->reporter, node, NODE_SEQUENCE, "tags"))
		return false;
	if (!appending)
		tags->count = 0;
	for (size_t i = 0; i < node->children.count; i++) {
		const struct node *tag = node->children.items[i];

		if (!expect_text(&loader->reporter, tag, "a tag"))
			return false;
		VEC_PUSH(loader->arena, tags, tag);
	}
	return true;
}

static bool apply_key(struct loader *loader, struct item *item, enum key key, const struct node *value,
		      bool appending)
{
	struct reporter *reporter = &loader->reporter;
	struct definition *rule = item->rule;
	uint64_t duration;
	bool capture;

	switch (key) {
	case KEY_CONDITION:
		return read_text(loader, value, key, &item->parts, appending);
	case KEY_DESC:
		return read_text(loader, value, key, &rule->description, appending);
	case KEY_OUTPUT:
		return read_text(loader, value, key, &rule->output, appending);
	case KEY_TAGS:
		return read_tags(loader, value, &rule->tags, appending);
	case KEY_EXCEPTIONS:
		return read_exceptions(loader, item, value, appending);
	case KEY_PRIORITY:
		return read_priority(loader, value, rule);
	case KEY_ENABLED:
		return expect_bool(reporter, value, key_name(key), &rule->enabled);
	case KEY_WARN_EVTTYPES:
		return expect_bool(reporter, value, key_name(key), &rule->warn_evttypes);
	case KEY_SKIP_IF_UNKNOWN:
		return expect_bool(reporter, value, key_name(key), &rule->skip_if_unknown);
	case KEY_CAPTURE:
		return expect_bool(reporter, value, key_name(key), &capture);
	case KEY_CAPTURE_DURATION:
		return read_decimal(value->text, UINT32_MAX, &duration) ||
		       report(reporter, CODE_ERR_YAML_VALIDATE, origin_of(value),
			      "capture_duration has to be a number of milliseconds");
	case KEY_EXAMPLES:
		return read_examples(loader, item, value, appending);
	default:
		if (key <= KEY_AFTER)
			rule->action_origin = origin_of(value);
		return read_response(reporter, key, value, &rule->response);
	}
}

static bool apply(struct loader *loader, struct item *item, const struct keys *keys, uint64_t appended,
		  uint64_t replaced)
{
	bool good = true;

	for (enum key key = 0; key < KEY_COUNT; key++)
		if ((appended | replaced) & keys->present & KEY_BIT(key))
			good &= apply_key(loader, item, key, keys->value[key], appended & KEY_BIT(key));
	if (good && keys->value[KEY_PER] && !item->rule->response.after)
		return report(&loader->reporter, CODE_ERR_YAML_VALIDATE, origin_of(keys->key[KEY_PER]),
			      "'per' needs 'after', the number of matches that pass in each period");
	return good;
}

static bool keep_source(struct loader *loader, const struct item *earlier, struct str source,
			const struct node *where)
{
	return !earlier || earlier->broken || str_equal(earlier->rule->source, source) ||
	       report(&loader->reporter, CODE_ERR_VALIDATE, origin_of(where),
		      "a rule cannot change its source, which is '%.*s'", SHOW(earlier->rule->source));
}

static bool define(struct loader *loader, const struct keys *keys)
{
	const struct node *name = keys->value[KEY_RULE];
	const struct node *given = keys->value[KEY_SOURCE];
	const struct str source = given ? given->text : str_of("syscall");

	if (!keys_require(&loader->reporter, keys, REQUIRED) ||
	    !keep_source(loader, item_find(loader, ITEM_RULE, name->text), source, given ? given : name))
		return false;

	struct item *item = item_change(loader, ITEM_RULE, name);

	if (item->rule->response.action != ACTION_ALERT && !keys->value[KEY_ACTION])
		report(&loader->reporter, CODE_WEAK_RULE, origin_of(name),
		       "this definition drops the earlier 'action: %s'; repeat it, or write 'action: alert'",
		       action_name(item->rule->response.action));
	if (item->rule->response.escalate && !keys->value[KEY_ESCALATE])
		report(&loader->reporter, CODE_WEAK_RULE, origin_of(name),
		       "this definition drops the earlier 'escalate: %s'; repeat it, or write 'escalate: normal'",
		       level_name(item->rule->response.escalate));
	item->node = name;
	*item->rule = (struct definition){ .source = source, .enabled = true, .warn_evttypes = true };
	if (given && !rule_is_native(item))
		VEC_PUSH(loader->arena, &loader->foreign, (struct foreign_rule){ name->text, given });
	return apply(loader, item, keys, 0, REPLACEABLE);
}

/* picket's own keys take effect beside every form of change. */
static bool change(struct loader *loader, const struct keys *keys, uint64_t appended, uint64_t replaced)
{
	const struct node *name = keys->value[KEY_RULE];
	const struct node *source = keys->value[KEY_SOURCE];
	const struct item *earlier = item_find(loader, ITEM_RULE, name->text);

	replaced |= KEYS_OF_RESPONSE;
	appended |= KEY_BIT(KEY_EXAMPLES) & ~replaced;
	if (!earlier && source && !str_is(source->text, "syscall") && !(keys->present & KEYS_OF_RESPONSE)) {
		VEC_PUSH(loader->arena, &loader->foreign, (struct foreign_rule){ name->text, source });
		return true;
	}
	if (!earlier)
		return report(&loader->reporter, CODE_ERR_VALIDATE, origin_of(name),
			      "there is no earlier rule of this name to change%s",
			      item_suggest(loader, ITEM_RULE, name->text));
	if (source && !keep_source(loader, earlier, source->text, source))
		return false;
	for (enum key key = 0; key < KEY_COUNT; key++)
		if (keys->present & REPLACEABLE & ~(appended | replaced) & KEY_BIT(key))
			report(&loader->reporter, CODE_WEAK_RULE, origin_of(keys->key[key]),
			       "'%s' is ignored in this form of change; use 'override'", key_name(key));
	return earlier->broken ||
	       apply(loader, item_change(loader, ITEM_RULE, name), keys, appended, replaced);
}

static bool override(struct loader *loader, const struct keys *keys)
{
	const uint64_t unlisted = keys->present & REPLACEABLE & ~(keys->appended | keys->replaced);

	for (enum key key = 0; key < KEY_ACTION; key++)
		if (unlisted & KEY_BIT(key))
			return report(&loader->reporter, CODE_ERR_YAML_VALIDATE, origin_of(keys->key[key]),
				      "'%s' is not listed under override", key_name(key));
	return change(loader, keys, keys->appended, keys->replaced);
}

static bool append(struct loader *loader, const struct keys *keys)
{
	const uint64_t taken = KEY_BIT(KEY_CONDITION) | KEY_BIT(KEY_EXCEPTIONS);

	if (!(keys->present & (taken | OURS)))
		return report(&loader->reporter, CODE_ERR_VALIDATE, origin_of(keys->key[KEY_APPEND]),
			      "'append: true' needs a condition or exceptions to append");
	return change(loader, keys, taken, 0);
}

/* An item with none of the keys that a definition needs. */
static bool switch_rule(struct loader *loader, const struct keys *keys)
{
	if ((keys->present & REPLACEABLE & ~OURS) == KEY_BIT(KEY_EXCEPTIONS)) {
		report(&loader->reporter, CODE_SPELLING, origin_of(keys->key[KEY_EXCEPTIONS]),
		       "these exceptions are appended; for Falco, add 'override: {exceptions: append}'");
		return change(loader, keys, KEY_BIT(KEY_EXCEPTIONS), 0);
	}
	if (keys->key[KEY_ENABLED])
		report(&loader->reporter, CODE_DEPRECATED_ITEM, origin_of(keys->key[KEY_ENABLED]),
		       "'enabled' on its own is deprecated; add 'override: {enabled: replace}'");
	else if (keys->present & REPLACEABLE & ~OURS || !(keys->present & OURS))
		return report(
			&loader->reporter, CODE_ERR_YAML_VALIDATE, origin_of(keys->mapping),
			"a rule without a condition can set only 'enabled', 'exceptions' and picket's own keys, such as 'action'; list other keys under 'override'");
	return change(loader, keys, 0, KEY_BIT(KEY_ENABLED));
}

bool read_rule(struct loader *loader, const struct node *node)
{
	struct reporter *reporter = &loader->reporter;
	struct keys keys;

	if (!keys_read(reporter, node, KEY_RANGE(KEY_RULE, KEY_OVERRIDE), &keys) ||
	    !keys_read_override(reporter, &keys, APPENDABLE, REPLACEABLE) ||
	    (keys.value[KEY_SOURCE] && !expect_text(reporter, keys.value[KEY_SOURCE], "the source")))
		return false;
	if (keys.appended | keys.replaced)
		return override(loader, &keys);
	if (keys.legacy_append)
		return append(loader, &keys);
	return keys.present & REQUIRED ? define(loader, &keys) : switch_rule(loader, &keys);
}
