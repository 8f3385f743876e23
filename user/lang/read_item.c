/* Tells the kinds of item apart, and reads lists and macros. */
#include "base/suggest.h"
#include "lang/ascii.h"
#include "lang/keys.h"
#include "lang/loader.h"

/* A list has one key to change, and so has a macro. NULL after an error. */
static struct item *change_part(struct loader *loader, enum item_kind kind, const struct node *node,
				struct keys *keys)
{
	const enum key name_key = kind == ITEM_LIST ? KEY_LIST : KEY_MACRO;
	const uint32_t part = KEY_BIT(kind == ITEM_LIST ? KEY_ITEMS : KEY_CONDITION);
	const uint32_t allowed = KEY_BIT(name_key) | part | KEY_BIT(KEY_APPEND) | KEY_BIT(KEY_OVERRIDE) |
				 (kind == ITEM_MACRO ? KEY_BIT(KEY_SOURCE) : 0);
	struct reporter *reporter = &loader->reporter;

	if (!keys_read(reporter, node, allowed, keys) || !keys_require(reporter, keys, part) ||
	    !keys_read_override(reporter, keys, part, part))
		return NULL;

	const struct node *name = keys->value[name_key];
	const bool appending = keys->legacy_append || keys->appended;

	if (appending && !item_find(loader, kind, name->text)) {
		report(reporter, CODE_ERR_VALIDATE, origin_of(name), "there is no earlier %s to append to%s",
		       key_name(name_key), item_suggest(loader, kind, name->text));
		return NULL;
	}

	struct item *item = item_change(loader, kind, name);

	if (!appending) {
		item->node = name;
		item->parts = (node_list){ 0 };
	}
	return item;
}

static bool read_list(struct loader *loader, const struct node *node)
{
	struct reporter *reporter = &loader->reporter;
	struct keys keys;
	struct item *list = change_part(loader, ITEM_LIST, node, &keys);

	if (!list || !expect_kind(reporter, keys.value[KEY_ITEMS], NODE_SEQUENCE, "items"))
		return false;
	if (strpbrk(list->name.data, " \t\r\n\"'()=,"))
		report(reporter, CODE_INVALID_LIST_NAME, origin_of(keys.value[KEY_LIST]),
		       "no condition can use a name with blanks, quotes, parentheses, '=' or ','");
	for (size_t i = 0; i < keys.value[KEY_ITEMS]->children.count; i++) {
		const struct node *part = keys.value[KEY_ITEMS]->children.items[i];

		if (part->kind == NODE_SCALAR && !part->text.len)
			report(reporter, CODE_WEAK_RULE, origin_of(part),
			       "an empty item adds nothing; the empty text is written '\"\"'");
		else if (expect_text(reporter, part, "a list item"))
			VEC_PUSH(loader->arena, &list->parts, part);
		else
			return false;
	}
	return true;
}

static bool is_macro_name(struct str name)
{
	for (size_t i = 0; i < name.len; i++)
		if (!is_name_byte(name.data[i]))
			return false;
	return is_letter(name.data[0]);
}

static bool read_macro(struct loader *loader, const struct node *node)
{
	struct keys keys;
	struct item *macro = change_part(loader, ITEM_MACRO, node, &keys);

	if (!macro || !expect_text(&loader->reporter, keys.value[KEY_CONDITION], "the condition"))
		return false;
	if (!is_macro_name(macro->name))
		report(&loader->reporter, CODE_INVALID_MACRO_NAME, origin_of(keys.value[KEY_MACRO]),
		       "a condition can only use a name of letters, digits and '_' that starts with a letter");
	VEC_PUSH(loader->arena, &macro->parts, keys.value[KEY_CONDITION]);
	return true;
}

static void read_named(struct loader *loader, enum key key, const struct node *node, const struct node *name)
{
	static const struct {
		enum item_kind kind;
		bool (*read)(struct loader *loader, const struct node *node);
	} readers[] = {
		[KEY_LIST] = { ITEM_LIST, read_list },
		[KEY_MACRO] = { ITEM_MACRO, read_macro },
		[KEY_RULE] = { ITEM_RULE, read_rule },
	};

	if (!expect_text(&loader->reporter, name, "the name"))
		return;
	loader->clock++;
	loader->reporter.subject = (struct subject){ key_name(key), name->text };
	if (!readers[key].read(loader, node))
		item_change(loader, readers[key].kind, name)->broken = true;
	loader->reporter.subject = (struct subject){ 0 };
}

static void pass_over_item(struct loader *loader, const struct node *node)
{
	static const char *const kinds[] = { "rule", "macro", "list", "required_engine_version",
					     "required_plugin_versions" };
	const struct str first = node->children.count ? node->children.items[0]->text : str_of("");

	report(&loader->reporter, CODE_UNKNOWN_ITEM, origin_of(node),
	       "unknown top level item '%.*s' is ignored%s", SHOW(first),
	       suggest_among(loader->arena, first, kinds, ARRAY_SIZE(kinds)));
	refuse_hidden_action(&loader->reporter, node);
}

static void read_item(struct loader *loader, const struct node *node)
{
	struct reporter *reporter = &loader->reporter;
	struct keys keys;

	if (node->kind == NODE_NULL || !expect_kind(reporter, node, NODE_MAPPING, "an item"))
		return;
	for (enum key key = 0; key <= KEY_RULE; key++) {
		const struct node *value = mapping_get(node, key_name(key));

		if (!value)
			continue;
		if (key >= KEY_LIST)
			read_named(loader, key, node, value);
		else if (keys_read(reporter, node, KEY_BIT(key), &keys))
			(key == KEY_ENGINE_VERSION ? check_engine_version : check_plugin_versions)(reporter,
												   value);
		return;
	}
	pass_over_item(loader, node);
}

void read_document(struct loader *loader, const struct node *document)
{
	if (document->kind == NODE_SCALAR || document->kind == NODE_MAPPING) {
		report(&loader->reporter, CODE_ERR_YAML_VALIDATE, origin_of(document),
		       "the top level has to be an array of items, each starting like '- rule: NAME'");
		return;
	}
	for (size_t i = 0; i < document->children.count && !report_is_full(&loader->reporter); i++)
		read_item(loader, document->children.items[i]);
}
