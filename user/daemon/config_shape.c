/* `priority` and append_output: what the configuration changes in the rules. */
#include "daemon/config_reading.h"

#include <errno.h>

enum {

	APPENDED_MOST = 256,
	APPENDED_TERMS_MOST = 2000000, /* parts and fields, for all rules of a set */
};

static const struct template *template_of_output(struct arena *arena, const struct appended_output *appended,
						 struct reporter *reporter)
{
	return template_read(arena, " ", appended->output, reporter);
}

static const struct template *template_of_field(struct arena *arena, const struct extra_field *field,
						struct reporter *reporter)
{
	return template_read(arena, field->key ? "" : "%", field->text, reporter);
}

static void read_tag(struct config_reading *reading, const struct key_value *given)
{
	struct appended_output *appended = given->place;
	const char *tag = text_of(reading, given);

	if (tag)
		VEC_PUSH(reading->arena, &appended->tags, tag);
}

static void read_tags(struct config_reading *reading, const struct key_value *given)
{
	read_each(reading, given, read_tag);
}

static void read_extra_output(struct config_reading *reading, const struct key_value *given)
{
	struct appended_output *appended = given->place;
	AUTO(arena_free) struct arena arena = { 0 };

	if ((given->node->kind == NODE_SCALAR && !given->node->text.len) || !text_of(reading, given))
		return;
	appended->output = given->node;
	template_of_output(&arena, appended, &reading->reporter);
}

static bool is_one_field(const struct template *template)
{
	const struct template_part *part = template->parts.items;

	return template->parts.count == 1 && part->operand && part->operand->kind == OPERAND_FIELD &&
	       !part->width;
}

static void add_field(struct config_reading *reading, struct appended_output *appended,
		      const struct node *key, const struct node *text)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const struct extra_field field = { key ? key->text.data : NULL, text };

	if ((key && !expect_text(&reading->reporter, key, "a key of extra_fields")) ||
	    !expect_text(&reading->reporter, text, "an entry of extra_fields"))
		return;
	if (key && str_starts(key->text, str_of("picket."))) {
		refuse_value(reading, key, "keys that start with 'picket.' are picket's own");
		return;
	}

	const struct template *template = template_of_field(&arena, &field, &reading->reporter);

	if (template && !key && !is_one_field(template))
		refuse_value(reading, text,
			     "an entry of extra_fields is the name of one field, or 'KEY: TEXT'");
	VEC_PUSH(reading->arena, &appended->fields, field);
}

static void read_extra_field(struct config_reading *reading, const struct key_value *given)
{
	const struct node *entry = given->node;

	if (entry->kind != NODE_MAPPING)
		add_field(reading, given->place, NULL, entry);
	else
		for (size_t i = 0; i < entry->children.count; i += 2)
			add_field(reading, given->place, entry->children.items[i],
				  entry->children.items[i + 1]);
}

static void read_extra_fields(struct config_reading *reading, const struct key_value *given)
{
	read_each(reading, given, read_extra_field);
}

/* The container's fields end every output, as they do under Falco's stock file. */
static void read_suggested(struct config_reading *reading, const struct key_value *given)
{
	bool wanted;

	if (expect_bool(&reading->reporter, given->node, given->name, &wanted) && !wanted)
		read_ignored(reading, given);
}

static const struct setting match_settings[] = {
	{ "source", read_nothing, 0, NULL },
	{ "rule", read_text, offsetof(struct appended_output, rule), NULL },
	{ "tags", read_tags, 0, NULL },
	{ 0 },
};

static const struct setting appended_settings[] = {
	{ "match", read_section, 0, match_settings },
	{ "extra_output", read_extra_output, 0, NULL },
	{ "extra_fields", read_extra_fields, 0, NULL },
	{ "suggested_output", read_suggested, 0, NULL },
	{ 0 },
};

/* Its fields are those of a plugin of Falco's. */
static bool is_foreign(const struct node *entry)
{
	const struct node *match = entry->kind == NODE_MAPPING ? mapping_get(entry, "match") : NULL;
	const struct node *source =
		match && match->kind == NODE_MAPPING ? mapping_get(match, "source") : NULL;

	return source && !str_is(source->text, "syscall");
}

static void read_appended(struct config_reading *reading, const struct key_value *given)
{
	struct appended_output appended = { 0 };

	if (is_foreign(given->node))
		report(&reading->reporter, CODE_UNKNOWN_SOURCE, origin_of(given->node),
		       "this entry of append_output is skipped, since picket has only the source 'syscall'");
	else if (read_mapping(
			 reading,
			 &(struct key_value){ .name = given->name, .node = given->node, .place = &appended },
			 appended_settings))
		VEC_PUSH(reading->arena, &reading->config->appended, appended);
}

void read_append_output(struct config_reading *reading, const struct key_value *given)
{
	const struct node *list = given->node;

	if (list->kind == NODE_SEQUENCE && list->children.count > APPENDED_MOST)
		refuse_value(reading, list->children.items[APPENDED_MOST],
			     "append_output has at most %d entries", APPENDED_MOST);
	else
		read_each(reading, given, read_appended);
}

static bool has_tag(const struct rule *rule, const char *wanted)
{
	VEC_EACH(tag, &rule->tags)
		if (strcmp(*tag, wanted) == 0)
			return true;
	return false;
}

static bool applies_to(const struct appended_output *appended, const struct rule *rule)
{
	VEC_EACH(tag, &appended->tags)
		if (!has_tag(rule, *tag))
			return false;
	return !appended->rule || strcmp(appended->rule, rule->name) == 0;
}

static void add_fields(struct arena *arena, struct template *to, const struct template *from)
{
	VEC_EACH(field, &from->fields)
		VEC_PUSH(arena, &to->fields, *field);
}

static void add_template(struct arena *arena, struct template *to, const struct template *from)
{
	VEC_EACH(part, &from->parts)
		VEC_PUSH(arena, &to->parts, *part);
	VEC_EACH(named, &from->named)
		VEC_PUSH(arena, &to->named, *named);
	add_fields(arena, to, from);
}

/* All that an entry adds. Its texts were checked when they were read. */
static struct template addition_of(struct arena *arena, const struct appended_output *appended)
{
	AUTO(diagnostics_free) struct diagnostics repeated = { 0 };
	struct reporter reporter = { .out = &repeated };
	struct template addition = { 0 };

	if (appended->output)
		add_template(arena, &addition, template_of_output(arena, appended, &reporter));
	VEC_EACH(field, &appended->fields) {
		const struct template *value = template_of_field(arena, field, &reporter);

		if (field->key)
			VEC_PUSH(arena, &addition.named,
				 (struct named_template){ arena_str(arena, str_of(field->key)).data, value });
		else
			add_fields(arena, &addition, value);
	}
	return addition;
}

static int extend_output(const struct config *config, const struct template *additions, struct rule *rule,
			 struct arena *arena, size_t *terms)
{
	struct template *output = NULL;

	for (size_t i = 0; i < config->appended.count; i++) {
		const struct template *more = &additions[i];
		const size_t size = more->parts.count + more->fields.count + more->named.count;

		if (!size || !applies_to(&config->appended.items[i], rule))
			continue;
		*terms += size;
		if (*terms > APPENDED_TERMS_MOST)
			return -EINVAL;
		if (!output) {
			output = NEW(arena, struct template);
			add_template(arena, output, rule->output);
			rule->output = output;
		}
		add_template(arena, output, more);
	}
	return 0;
}

int config_shape_rules(const struct config *config, struct ruleset *set, struct diagnostics *diagnostics)
{
	struct template *additions = NEW_ARRAY(&set->arena, struct template, config->appended.count);
	size_t terms = 0;

	for (size_t i = 0; i < config->appended.count; i++)
		additions[i] = addition_of(&set->arena, &config->appended.items[i]);
	VEC_EACH(rule, &set->rules) {
		if (rule->priority > config->priority && !rule_is_judged(rule))
			rule->enabled = false;
		if (extend_output(config, additions, rule, &set->arena, &terms) < 0) {
			diagnose(
				diagnostics, CODE_ERR_LIMIT, &rule->where,
				"append_output adds more than %d fields and texts to the rules up to this one",
				APPENDED_TERMS_MOST);
			return -EINVAL;
		}
	}
	return 0;
}
