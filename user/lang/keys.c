#include "lang/keys.h"

#include "base/suggest.h"
#include "lang/ascii.h"
#include "lang/level.h"

static const char *const key_names[] = {
	[KEY_ENGINE_VERSION] = "required_engine_version",
	[KEY_PLUGIN_VERSIONS] = "required_plugin_versions",
	[KEY_LIST] = "list",
	[KEY_MACRO] = "macro",
	[KEY_RULE] = "rule",
	[KEY_CONDITION] = "condition",
	[KEY_DESC] = "desc",
	[KEY_OUTPUT] = "output",
	[KEY_TAGS] = "tags",
	[KEY_EXCEPTIONS] = "exceptions",
	[KEY_PRIORITY] = "priority",
	[KEY_ENABLED] = "enabled",
	[KEY_WARN_EVTTYPES] = "warn_evttypes",
	[KEY_SKIP_IF_UNKNOWN] = "skip-if-unknown-filter",
	[KEY_CAPTURE] = "capture",
	[KEY_CAPTURE_DURATION] = "capture_duration",
	[KEY_ACTION] = "action",
	[KEY_ESCALATE] = "escalate",
	[KEY_AFTER] = "after",
	[KEY_PER] = "per",
	[KEY_DURING] = "during",
	[KEY_MODE] = "mode",
	[KEY_EXAMPLES] = "examples",
	[KEY_SOURCE] = "source",
	[KEY_APPEND] = "append",
	[KEY_OVERRIDE] = "override",
	[KEY_ITEMS] = "items",
	[KEY_NAME] = "name",
	[KEY_FIELDS] = "fields",
	[KEY_COMPS] = "comps",
	[KEY_VALUES] = "values",
	[KEY_MATCH] = "match",
	[KEY_EVENT] = "event",
};
_Static_assert(ARRAY_SIZE(key_names) == KEY_COUNT && KEY_COUNT < 64, "unnamed key, or too many for a mask");

const char *key_name(enum key key)
{
	return key_names[key];
}

bool starts_with_key(struct str text)
{
	const size_t len = strcspn(text.data, ":\n");

	return text.data[len] == ':' && index_of(str_slice(text, 0, len), key_names, KEY_COUNT) < KEY_COUNT;
}

const struct node *mapping_get(const struct node *mapping, const char *name)
{
	for (size_t i = 0; i < mapping->children.count; i += 2)
		if (str_is(mapping->children.items[i]->text, name))
			return mapping->children.items[i + 1];
	return NULL;
}

static const char *kind_name(enum node_kind kind)
{
	static const char *const names[] = {
		[NODE_NULL] = "empty or null",
		[NODE_SCALAR] = "a text",
		[NODE_SEQUENCE] = "a sequence",
		[NODE_MAPPING] = "a mapping",
	};

	return names[kind];
}

bool expect_kind(struct reporter *reporter, const struct node *node, enum node_kind kind, const char *what)
{
	return node->kind == kind ||
	       report(reporter, CODE_ERR_YAML_VALIDATE, origin_of(node), "%s has to be %s, but is %s", what,
		      kind_name(kind), kind_name(node->kind));
}

bool expect_text(struct reporter *reporter, const struct node *node, const char *what)
{
	if (!expect_kind(reporter, node, NODE_SCALAR, what))
		return false;
	if (!node->text.len)
		return report(reporter, CODE_ERR_YAML_VALIDATE, origin_of(node), "%s is empty", what);
	if (str_has(node->text, '\0'))
		return report(reporter, CODE_ERR_YAML_VALIDATE,
			      (struct origin){ node, strlen(node->text.data) }, "%s holds a NUL byte", what);
	return true;
}

bool expect_bool(struct reporter *reporter, const struct node *node, const char *what, bool *value)
{
	static const char *const words[] = {
		"false", "true", "False", "True", "FALSE", "TRUE", "no", "yes", "No", "Yes", "NO",
		"YES",	 "off",	 "on",	  "Off",  "On",	   "OFF",  "ON", "n",	"y",  "N",   "Y",
	};
	const size_t at = index_of(node->text, words, ARRAY_SIZE(words));

	if (at == ARRAY_SIZE(words))
		return report(reporter, CODE_ERR_YAML_VALIDATE, origin_of(node), "%s has to be true or false",
			      what);
	*value = at % 2;
	return true;
}

static bool is_enforcing(struct str value)
{
	return str_is_folded(value, "deny") || str_is_folded(value, "kill") || str_is_folded(value, "ask");
}

/*
 * The key of a response that this one is, or is a slip away from; or NULL. Other tools have keys of their
 * own, so a value that fits excuses a greater slip. `action` is left to means_action().
 */
static const char *response_key_like(const struct node *key, const struct node *value)
{
	enum level level;
	const size_t slips[] = {
		[KEY_ESCALATE] = level_find(value->text, &level) ? 3 : 1,
		[KEY_AFTER] = is_digit(*value->text.data),
		[KEY_PER] = 0,
		[KEY_DURING] = 1,
		[KEY_MODE] = str_is(value->text, "audit"),
	};

	for (enum key each = KEY_ESCALATE; each <= KEY_MODE; each++)
		if (edit_distance(str_trim(key->text), str_of(key_names[each]), slips[each]) <= slips[each] &&
		    (each != KEY_MODE || slips[each]))
			return key_names[each];
	return NULL;
}

static bool means_escalation(const struct node *key, const struct node *value)
{
	enum level level;

	return level_find(value->text, &level) && response_key_like(key, value) == key_names[KEY_ESCALATE];
}

static bool means_action(const struct node *key, const struct node *value)
{
	const size_t most = is_enforcing(value->text) ? 3 : 1;

	return edit_distance(str_trim(key->text), str_of("action"), most) <= most ||
	       str_starts(key->text, str_of("action:"));
}

/* `merged` holds within the value of a merge key, whose keys were meant for the item itself. */
static const struct node *find_action(const struct node *node, bool merged)
{
	for (size_t i = 0; i < node->children.count; i++) {
		const struct node *child = node->children.items[i];
		const bool is_key = node->kind == NODE_MAPPING && i % 2 == 0;

		if (is_key && (merged ? response_key_like(child, node->children.items[i + 1]) != NULL
				      : means_escalation(child, node->children.items[i + 1])))
			return child;
		if (is_key && means_action(child, node->children.items[i + 1]) &&
		    (merged || is_enforcing(node->children.items[i + 1]->text)))
			return child;

		const struct node *found = find_action(child, merged);

		if (found)
			return found;
	}
	return NULL;
}

bool refuse_hidden_action(struct reporter *reporter, const struct node *node)
{
	const struct node *key = find_action(node, false);

	return !key || report(reporter, CODE_ERR_ENFORCE, origin_of(key),
			      "an action has no effect here; it belongs beside the key 'rule'");
}

static const char *suggest_key(struct arena *arena, struct str word, uint64_t allowed)
{
	struct suggestion near = { .word = word };

	for (enum key key = 0; key < KEY_COUNT; key++)
		if (allowed & KEY_BIT(key))
			suggest_offer(&near, key_names[key]);
	return suggest_phrase(arena, &near);
}

static bool pass_over(struct reporter *reporter, const struct node *key, const struct node *value,
		      uint64_t allowed)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const struct origin origin = origin_of(key);
	const bool in_rule = allowed & KEY_BIT(KEY_ACTION);

	if (str_is(key->text, "<<")) {
		const struct node *lost = find_action(value, true);

		if (lost)
			return report(
				reporter, CODE_ERR_ENFORCE, origin,
				"merge keys are not understood, so '%.*s' would be lost; write it in the rule",
				SHOW(lost->text));
		report(reporter, CODE_UNKNOWN_KEY, origin,
		       "merge keys are not understood, so '<<' is ignored");
		return true;
	}
	if (in_rule && response_key_like(key, value))
		return report(reporter, CODE_ERR_ENFORCE, origin, "unknown key '%.*s'; did you mean '%s'?",
			      SHOW(key->text), response_key_like(key, value));
	if (in_rule && means_action(key, value))
		return report(reporter, CODE_ERR_ENFORCE, origin,
			      "unknown key '%.*s'; did you mean 'action'?", SHOW(key->text));
	if (means_action(key, value) || means_escalation(key, value))
		return report(reporter, CODE_ERR_ENFORCE, origin,
			      "an action has no effect here; it belongs beside the key 'rule'");
	if (!refuse_hidden_action(reporter, value))
		return false;
	report(reporter, CODE_UNKNOWN_KEY, origin, "unknown key '%.*s' is ignored%s", SHOW(key->text),
	       in_rule && is_enforcing(value->text) ? "; did you mean 'action'?"
						    : suggest_key(&arena, key->text, allowed));
	return true;
}

bool keys_read(struct reporter *reporter, const struct node *mapping, uint64_t allowed, struct keys *keys)
{
	const bool has_action = allowed & KEY_BIT(KEY_ACTION) &&
				(mapping_get(mapping, "action") || mapping_get(mapping, "escalate"));
	bool good = true;

	*keys = (struct keys){ .mapping = mapping };
	for (size_t i = 0; i < mapping->children.count; i += 2) {
		const struct node *name = mapping->children.items[i];
		const struct node *value = mapping->children.items[i + 1];
		const size_t key = index_of(name->text, key_names, KEY_COUNT);

		if (key == KEY_COUNT || !(allowed & KEY_BIT(key))) {
			good &= pass_over(reporter, name, value, allowed);
		} else if (keys->key[key]) {
			/* A missing dash joins two rules, and would put the action of one on the other. */
			report(reporter, has_action ? CODE_ERR_ENFORCE : CODE_WEAK_RULE, origin_of(name),
			       "the key '%s' is already on line %u, and only that one would count",
			       key_names[key], source_line(name->source, keys->key[key]->start.line));
			good &= !has_action;
		} else {
			keys->key[key] = name;
			keys->value[key] = value;
			keys->present |= KEY_BIT(key);
		}
	}
	return good;
}

bool keys_require(struct reporter *reporter, const struct keys *keys, uint64_t required)
{
	AUTO(buf_free) struct buf names = { 0 };
	const uint64_t lacking = required & ~keys->present;
	const bool several = lacking & (lacking - 1);

	for (enum key key = 0; key < KEY_COUNT; key++)
		if (lacking & KEY_BIT(key))
			buf_printf(&names, "%s'%s'", names.len ? ", " : "", key_names[key]);
	return !lacking ||
	       report(reporter, CODE_ERR_YAML_VALIDATE, origin_of(keys->mapping), "the key%s %s %s missing",
		      several ? "s" : "", names.data, several ? "are" : "is");
}

static bool read_change(struct reporter *reporter, struct keys *keys, const struct node *const entry[2],
			uint64_t appendable, uint64_t replaceable)
{
	static const char *const ways[] = { "append", "replace" };
	AUTO(arena_free) struct arena arena = { 0 };
	const struct str name = entry[0]->text;
	const size_t key = index_of(name, key_names, KEY_COUNT);
	const size_t way = index_of(entry[1]->text, ways, ARRAY_SIZE(ways));

	if (!(replaceable & KEY_BIT(key)))
		return report(reporter, CODE_ERR_YAML_VALIDATE, origin_of(entry[0]),
			      "override cannot change '%.*s'%s", SHOW(name),
			      suggest_key(&arena, name, replaceable));
	if (way == ARRAY_SIZE(ways))
		return report(reporter, CODE_ERR_YAML_VALIDATE, origin_of(entry[1]),
			      "override takes 'append' or 'replace', not '%.*s'%s", SHOW(entry[1]->text),
			      suggest_among(&arena, entry[1]->text, ways, ARRAY_SIZE(ways)));
	if (way == 0 && !(appendable & KEY_BIT(key)))
		return report(reporter, CODE_ERR_YAML_VALIDATE, origin_of(entry[1]),
			      "'%s' cannot be appended to; use 'replace'", name.data);
	if (!keys->key[key])
		return report(reporter, CODE_ERR_YAML_VALIDATE, origin_of(entry[0]),
			      "override lists '%s', but the item has no such key", name.data);
	*(way == 0 ? &keys->appended : &keys->replaced) |= KEY_BIT(key);
	if (keys->appended & keys->replaced)
		return report(reporter, CODE_ERR_YAML_VALIDATE, origin_of(entry[0]),
			      "override both appends to '%s' and replaces it", name.data);
	return true;
}

bool keys_read_override(struct reporter *reporter, struct keys *keys, uint64_t appendable,
			uint64_t replaceable)
{
	const struct node *override = keys->value[KEY_OVERRIDE];

	if (keys->value[KEY_APPEND]) {
		if (!expect_bool(reporter, keys->value[KEY_APPEND], "append", &keys->legacy_append))
			return false;
		if (keys->legacy_append && override && override->children.count)
			return report(reporter, CODE_ERR_YAML_VALIDATE, origin_of(keys->key[KEY_APPEND]),
				      "'append: true' and 'override' exclude each other");
		if (keys->legacy_append)
			report(reporter, CODE_DEPRECATED_ITEM, origin_of(keys->key[KEY_APPEND]),
			       "the key 'append' is deprecated; use 'override'");
	}
	if (!override || override->kind == NODE_NULL)
		return true;
	if (!expect_kind(reporter, override, NODE_MAPPING, "override"))
		return false;
	for (size_t i = 0; i < override->children.count; i += 2)
		if (!read_change(reporter, keys, &override->children.items[i], appendable, replaceable))
			return false;
	return true;
}
