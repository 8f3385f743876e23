/* Reads the key `examples`, and checks each field and value. */
#include "lang/keys.h"
#include "lang/limits.h"
#include "lang/parser.h"

static bool read_field(struct loader *loader, const struct node *node, struct field_ref *field)
{
	if (!expect_text(&loader->reporter, node, "a field"))
		return false;

	const struct str text = node->text;
	const size_t open = strcspn(text.data, "[");
	const bool bracketed = open < text.len && text.data[text.len - 1] == ']';
	struct str argument = bracketed ? str_slice(text, open + 1, text.len - 1) : str_of("");
	const char *cause;

	if (argument.len >= 2 && is_quote(argument.data[0]) &&
	    argument.data[argument.len - 1] == argument.data[0])
		argument = str_slice(argument, 1, argument.len - 1);
	if (field_resolve(loader->arena, bracketed ? str_slice(text, 0, open) : text,
			  bracketed ? &argument : NULL, field, &cause) != FIELD_MATCHED)
		return report(&loader->reporter, CODE_ERR_VALIDATE, origin_of(node), "in an example: %s",
			      cause);
	field->text = text.data;
	return field->argument != ARGUMENT_INDEX || !(field_info(field->id)->flags & FLAG_ANCESTORS) ||
	       field->index <= EXAMPLE_ANCESTORS ||
	       report(&loader->reporter, CODE_ERR_LIMIT, origin_of(node),
		      "an example has at most %d ancestors", EXAMPLE_ANCESTORS);
}

static bool read_scalar(struct loader *loader, const struct field_ref *field, const struct node *node,
			struct value *value)
{
	const enum type type = field_type(field);
	const enum field_id id = field->id;

	if (node->kind == NODE_NULL)
		return true;
	if (!expect_kind(&loader->reporter, node, NODE_SCALAR, field->text))
		return false;
	*value = (struct value){ .presence = VALUE_PRESENT, .text = node->text };

	const char *wanted =
		constant_convert(loader->arena, type == TYPE_NETWORK ? TYPE_ADDRESS : type, false, value);

	if (wanted)
		return report(&loader->reporter, CODE_ERR_VALIDATE, origin_of(node),
			      "in an example: %s has to be %s, and '%.*s' is not", field->text,
			      type == TYPE_NETWORK || type == TYPE_ADDRESS ? "one address" : wanted,
			      SHOW(node->text));
	if ((id == FIELD_PROC_NAME || id == FIELD_PROC_PNAME || id == FIELD_PROC_ANAME) &&
	    node->text.len > LONGEST_PROCESS_NAME)
		report(&loader->reporter, CODE_WEAK_RULE, origin_of(node),
		       "in an example: %s is cut to %d bytes, so a real event has '%.*s'", field->text,
		       LONGEST_PROCESS_NAME, LONGEST_PROCESS_NAME, node->text.data);
	return true;
}

static bool read_value(struct loader *loader, const struct node *node, struct given *given)
{
	const enum spread spread = field_spread(&given->field);

	if (node->kind == NODE_NULL || (spread == SPREAD_NONE && field_type(&given->field) != TYPE_LIST))
		return read_scalar(loader, &given->field, node, &given->value);

	const bool several = node->kind == NODE_SEQUENCE;
	const size_t count = several ? node->children.count : 1;
	struct value *items = NEW_ARRAY(loader->arena, struct value, count);

	if (spread == SPREAD_ANCESTORS && count > EXAMPLE_ANCESTORS)
		return report(&loader->reporter, CODE_ERR_LIMIT, origin_of(node),
			      "an example has at most %d ancestors", EXAMPLE_ANCESTORS);
	given->value = (struct value){ .presence = VALUE_PRESENT, .items = items, .count = count };
	for (size_t i = 0; i < count; i++)
		if (!read_scalar(loader, &given->field, several ? node->children.items[i] : node, &items[i]))
			return false;
	return true;
}

static bool read_given(struct loader *loader, const struct node *const entry[2], struct example *example)
{
	struct given given = { 0 };
	size_t type;

	if (!read_field(loader, entry[0], &given.field) || !read_value(loader, entry[1], &given))
		return false;
	if (example_given(example, &given.field))
		return report(&loader->reporter, CODE_ERR_VALIDATE, origin_of(entry[0]),
			      "in an example: %s is given twice", given.field.text);
	if (given.field.id == FIELD_EVT_TYPE) {
		if (!event_type_find(entry[1]->text, &type))
			return report(&loader->reporter, CODE_ERR_VALIDATE, origin_of(entry[1]),
				      "in an example: %s", event_type_unknown(loader->arena, entry[1]->text));
		example->type = event_type_name(type);
	}
	VEC_PUSH(loader->arena, &example->fields, given);
	return true;
}

static bool read_event(struct loader *loader, const struct node *node, struct example *example)
{
	bool good = true;

	if (!expect_kind(&loader->reporter, node, NODE_MAPPING, "the event of an example"))
		return false;
	if (node->children.count / 2 > LIMIT_EXAMPLE_FIELDS)
		return report(&loader->reporter, CODE_ERR_LIMIT, origin_of(node),
			      "an example has at most %d fields", LIMIT_EXAMPLE_FIELDS);
	for (size_t i = 0; i < node->children.count && !report_is_full(&loader->reporter); i += 2)
		good &= read_given(loader, &node->children.items[i], example);
	return good && (example->type || report(&loader->reporter, CODE_ERR_VALIDATE, origin_of(node),
						"an example needs evt.type"));
}

static bool read_example(struct loader *loader, const struct node *node, struct definition *rule)
{
	const uint64_t required = KEY_BIT(KEY_MATCH) | KEY_BIT(KEY_EVENT);
	struct reporter *reporter = &loader->reporter;
	struct example example = { .where = source_locate(node->source, node->start) };
	struct keys keys;

	if (!expect_kind(reporter, node, NODE_MAPPING, "an example") ||
	    !keys_read(reporter, node, required | KEY_BIT(KEY_NAME), &keys) ||
	    !keys_require(reporter, &keys, required) ||
	    (keys.value[KEY_NAME] &&
	     !expect_text(reporter, keys.value[KEY_NAME], "the name of an example")) ||
	    !expect_bool(reporter, keys.value[KEY_MATCH], "match", &example.match) ||
	    !read_event(loader, keys.value[KEY_EVENT], &example))
		return false;
	if (keys.value[KEY_NAME])
		example.name = keys.value[KEY_NAME]->text.data;
	VEC_PUSH(loader->arena, &rule->examples, example);
	return true;
}

bool read_examples(struct loader *loader, struct item *rule, const struct node *node, bool appending)
{
	bool good = true;

	if (!expect_kind(&loader->reporter, node, NODE_SEQUENCE, "examples"))
		return false;
	if (!appending)
		rule->rule->examples.count = 0;
	/* Other sources have other fields. */
	if (!rule_is_native(rule))
		return true;
	for (size_t i = 0; i < node->children.count && !report_is_full(&loader->reporter); i++)
		good &= read_example(loader, node->children.items[i], rule->rule);
	return good;
}
