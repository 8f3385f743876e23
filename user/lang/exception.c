/* Reads the exceptions of a rule, and writes each as a condition. */
#include "lang/keys.h"
#include "lang/parser.h"

static bool is_tuple_form(const struct exception *exception)
{
	return exception->fields->kind == NODE_SEQUENCE;
}

static bool check_comp(struct reporter *reporter, const struct node *comp, bool needs_list)
{
	struct comparison comparison;

	if (!expect_text(reporter, comp, "an exception's operator"))
		return false;
	if (!comparison_of(comp->text, &comparison))
		return report(reporter, CODE_ERR_VALIDATE, origin_of(comp), "unknown operator '%.*s'",
			      SHOW(comp->text));
	if (needs_list && !comparison.takes_list)
		return report(
			reporter, CODE_ERR_VALIDATE, origin_of(comp),
			"with a single field, comps is in, pmatch, intersects, or an operator with a modifier");
	return true;
}

/* A field is checked at once, even while the exception has no values. */
static bool check_field(struct loader *loader, struct item *rule, const struct node *field)
{
	if (!expect_text(&loader->reporter, field, "an exception's field"))
		return false;
	if (!rule_is_native(rule))
		return true;

	struct unit unit = { 0 };
	struct item alone = { .kind = ITEM_RULE, .name = rule->name, .node = rule->node, .unit = &unit };
	AUTO(pasted_free) struct pasted pasted = { .loader = loader, .user = &alone };

	paste_plain(&pasted, field, 0, field->text.len);

	struct parser parser = parser_of(&pasted, CODE_ERR_VALIDATE);

	if (pasted.failed || !parse_operand(&parser))
		return false;
	if (unit.fault)
		return report(&loader->reporter, unit.fault->code, unit.fault->origin, "%s",
			      unit.fault->message);
	return !parser_peek(&parser) || parser_expected(&parser, "nothing after the field");
}

static bool check_shape(struct loader *loader, struct item *rule, const struct exception *exception)
{
	struct reporter *reporter = &loader->reporter;
	const struct node *fields = exception->fields;
	const struct node *comps = exception->comps;

	if (!is_tuple_form(exception))
		return check_field(loader, rule, fields) && (!comps || check_comp(reporter, comps, true));
	if (comps && !expect_kind(reporter, comps, NODE_SEQUENCE, "comps, like fields,"))
		return false;
	if (comps && comps->children.count != fields->children.count)
		return report(reporter, CODE_ERR_VALIDATE, origin_of(comps),
			      "fields and comps need equal length");
	for (size_t i = 0; i < fields->children.count; i++)
		if (!check_field(loader, rule, fields->children.items[i]) ||
		    (comps && !check_comp(reporter, comps->children.items[i], false)))
			return false;
	return true;
}

static bool check_tuple(struct reporter *reporter, const struct exception *exception,
			const struct node *tuple)
{
	const size_t wanted = exception->fields->children.count;

	if (tuple->kind != NODE_SEQUENCE || tuple->children.count != wanted || !wanted)
		return report(reporter, CODE_ERR_VALIDATE, origin_of(tuple),
			      "fields and each sequence of values need equal length, which is %zu here",
			      wanted);
	for (size_t i = 0; i < tuple->children.count; i++) {
		const struct node *member = tuple->children.items[i];

		if (member->kind != NODE_SEQUENCE && !expect_text(reporter, member, "an exception's value"))
			return false;
		for (size_t k = 0; k < member->children.count; k++)
			if (!expect_text(reporter, member->children.items[k], "an exception's value"))
				return false;
	}
	return true;
}

static bool add_values(struct loader *loader, struct exception *exception, const struct node *values)
{
	struct reporter *reporter = &loader->reporter;

	if (!values)
		return true;
	if (!expect_kind(reporter, values, NODE_SEQUENCE, "values"))
		return false;
	for (size_t i = 0; i < values->children.count; i++) {
		const struct node *value = values->children.items[i];

		if (is_tuple_form(exception)
			    ? !check_tuple(reporter, exception, value)
			    : !expect_text(reporter, value, "with a single field, each value"))
			return false;
		VEC_PUSH(loader->arena, &exception->values, value);
	}
	return true;
}

/* A null counts as absent. */
static const struct node *given(const struct keys *keys, enum key key)
{
	return keys->value[key] && keys->value[key]->kind != NODE_NULL ? keys->value[key] : NULL;
}

static bool add_exception(struct loader *loader, struct item *rule, const struct keys *keys)
{
	struct exception *exception = NEW(loader->arena, struct exception);
	void **slot = table_slot(loader->arena, &rule->rule->exceptions_by_name, keys->value[KEY_NAME]->text);

	if (!keys_require(&loader->reporter, keys, KEY_BIT(KEY_FIELDS)))
		return false;
	*exception = (struct exception){ .fields = keys->value[KEY_FIELDS], .comps = given(keys, KEY_COMPS) };
	if (!check_shape(loader, rule, exception))
		return false;
	if (!*slot)
		*slot = exception;
	VEC_PUSH(loader->arena, &rule->rule->exceptions, exception);
	return add_values(loader, exception, given(keys, KEY_VALUES));
}

static bool append_exception(struct loader *loader, struct item *rule, const struct keys *keys)
{
	struct reporter *reporter = &loader->reporter;
	const struct node *name = keys->value[KEY_NAME];
	const struct node *values = given(keys, KEY_VALUES);
	struct exception *earlier = table_get(&rule->rule->exceptions_by_name, name->text);

	if (!earlier && (!given(keys, KEY_FIELDS) || !values))
		return report(reporter, CODE_ERR_VALIDATE, origin_of(name),
			      "the rule has no exception '%.*s', and a new one needs both fields and values",
			      SHOW(name->text));
	if (earlier && (given(keys, KEY_FIELDS) || given(keys, KEY_COMPS)))
		return report(reporter, CODE_ERR_VALIDATE,
			      origin_of(keys->key[given(keys, KEY_FIELDS) ? KEY_FIELDS : KEY_COMPS]),
			      "only values can be appended to the existing exception '%.*s'",
			      SHOW(name->text));
	if (!values || (values->kind == NODE_SEQUENCE && !values->children.count))
		report(reporter, CODE_APPEND_NO_VALUES, origin_of(name), "no values are appended to '%.*s'",
		       SHOW(name->text));
	return earlier ? add_values(loader, earlier, values) : add_exception(loader, rule, keys);
}

static bool read_exception(struct loader *loader, struct item *rule, const struct node *entry, bool appending,
			   struct table *seen)
{
	struct reporter *reporter = &loader->reporter;
	struct keys keys;

	if (!expect_kind(reporter, entry, NODE_MAPPING, "an exception") ||
	    !keys_read(reporter, entry, KEY_RANGE(KEY_NAME, KEY_VALUES), &keys) ||
	    !keys_require(reporter, &keys, KEY_BIT(KEY_NAME)) ||
	    !expect_text(reporter, keys.value[KEY_NAME], "an exception's name"))
		return false;

	const struct node *name = keys.value[KEY_NAME];
	void **slot = table_slot(loader->arena, seen, name->text);

	if (*slot)
		report(reporter, CODE_EXCEPTION_NAME_NOT_UNIQUE, origin_of(name),
		       "the exception name '%.*s' is used twice", SHOW(name->text));
	*slot = rule;
	return (appending ? append_exception : add_exception)(loader, rule, &keys);
}

bool read_exceptions(struct loader *loader, struct item *rule, const struct node *node, bool appending)
{
	struct reporter *reporter = &loader->reporter;
	struct table seen = { 0 };
	bool good = true;

	if (!appending) {
		rule->rule->exceptions.count = 0;
		rule->rule->exceptions_by_name = (struct table){ 0 };
	}
	if (node->kind != NODE_NULL && !expect_kind(reporter, node, NODE_SEQUENCE, "exceptions"))
		return false;
	for (size_t i = 0; i < node->children.count && !report_is_full(reporter) && !loader->exhausted; i++)
		good &= read_exception(loader, rule, node->children.items[i], appending, &seen);
	return good;
}

static void paste_values(struct pasted *pasted, const struct node *const *values, size_t count,
			 const struct node *near)
{
	paste_glue(pasted, "(", near);
	for (size_t i = 0; i < count && !pasted->failed; i++) {
		if (i)
			paste_glue(pasted, ", ", values[i - 1]);
		paste_value(pasted, values[i]);
	}
	paste_glue(pasted, ")", count ? values[count - 1] : near);
}

/* Gives whether the operator takes a list. */
static bool paste_left(struct pasted *pasted, const struct node *field, const struct node *comp,
		       const char *usual)
{
	struct comparison comparison = { 0 };

	paste_plain(pasted, field, 0, field->text.len);
	paste_glue(pasted, " ", field);
	if (comp)
		paste_plain(pasted, comp, 0, comp->text.len);
	else
		paste_glue(pasted, usual, field);
	paste_glue(pasted, " ", field);
	comparison_of(comp ? comp->text : str_of(usual), &comparison);
	return comparison.takes_list;
}

static void paste_member(struct pasted *pasted, const struct node *member, bool takes_list)
{
	if (member->kind == NODE_SEQUENCE) {
		paste_values(pasted, member->children.items, member->children.count, member);
	} else if (!takes_list) {
		paste_value(pasted, member);
	} else if (member->text.data[0] == '(') {
		paste_condition(pasted, member);
	} else {
		/* "a, b" is two values here, as in Falco. */
		paste_glue(pasted, "(", member);
		(str_has(member->text, ',') ? paste_condition : paste_value)(pasted, member);
		paste_glue(pasted, ")", member);
	}
}

void paste_exception(struct pasted *pasted, const struct exception *exception)
{
	const struct node *fields = exception->fields;

	if (!is_tuple_form(exception)) {
		paste_left(pasted, fields, exception->comps, "in");
		paste_values(pasted, exception->values.items, exception->values.count, fields);
		return;
	}
	for (size_t row = 0; row < exception->values.count && !pasted->failed; row++) {
		const struct node *tuple = exception->values.items[row];

		for (size_t i = 0; i < fields->children.count; i++) {
			const struct node *comp =
				exception->comps ? exception->comps->children.items[i] : NULL;

			if (row || i)
				paste_glue(pasted, i ? " and " : " or ", tuple);
			paste_member(pasted, tuple->children.items[i],
				     paste_left(pasted, fields->children.items[i], comp, "="));
		}
	}
}
