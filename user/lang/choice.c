#include "lang/choice.h"

#include "base/suggest.h"
#include "lang/ascii.h"
#include "lang/loader.h"

#include <errno.h>

static const char *const kind_names[] = {
	[CHOICE_ENABLE] = "enable", [CHOICE_DISABLE] = "disable", [CHOICE_AUDIT] = "audit",
	[CHOICE_DENY] = "deny",	    [CHOICE_SET] = "set",
};
_Static_assert(ARRAY_SIZE(kind_names) == CHOICE_KINDS, "unnamed choice");

static bool read_part(struct reporter *reporter, struct rule_choice *choice, const struct node *name,
		      const struct node *value)
{
	struct response unused = { 0 };

	if (str_is(name->text, "rule") || str_is(name->text, "tag")) {
		*(str_is(name->text, "rule") ? &choice->rule : &choice->tag) = value->text.data;
		return expect_text(reporter, value, name->text.data);
	}
	for (enum key key = KEY_ACTION; choice->kind == CHOICE_SET && key <= KEY_MODE; key++)
		if (str_is(name->text, key_name(key)))
			return read_response(reporter, key, value, &unused);
	return report(reporter, CODE_ERR_YAML_VALIDATE, origin_of(name),
		      "'%s' takes 'rule' or 'tag'%s, and not '%.*s'", kind_names[choice->kind],
		      choice->kind == CHOICE_SET ? ", with action, escalate, after, per, during or mode" : "",
		      SHOW(name->text));
}

static bool read_choice(struct reporter *reporter, struct arena *arena, const struct node *entry,
			struct rule_choice *choice)
{
	if (entry->kind != NODE_MAPPING || entry->children.count != 2)
		return report(reporter, CODE_ERR_YAML_VALIDATE, origin_of(entry),
			      "an entry of 'rules' has one key, as in '- disable: {rule: NAME}'");

	const struct node *word = entry->children.items[0];

	choice->kind = (enum choice_kind)index_of(word->text, kind_names, CHOICE_KINDS);
	choice->node = entry->children.items[1];
	if (choice->kind == CHOICE_KINDS)
		return report(reporter, CODE_ERR_YAML_VALIDATE, origin_of(word),
			      "'%.*s' is none of enable, disable, audit, deny and set%s", SHOW(word->text),
			      suggest_among(arena, word->text, kind_names, CHOICE_KINDS));
	if (!expect_kind(reporter, choice->node, NODE_MAPPING, word->text.data))
		return false;
	for (size_t i = 0; i < choice->node->children.count; i += 2)
		if (!read_part(reporter, choice, choice->node->children.items[i],
			       choice->node->children.items[i + 1]))
			return false;
	return !choice->rule != !choice->tag || report(reporter, CODE_ERR_YAML_VALIDATE, origin_of(word),
						       "'%s' needs either 'rule' or 'tag'", word->text.data);
}

bool read_rule_choices(struct reporter *reporter, struct arena *arena, const struct node *node,
		       rule_choices *list)
{
	bool good = node->kind == NODE_NULL || expect_kind(reporter, node, NODE_SEQUENCE, "rules");

	for (size_t i = 0; node->kind == NODE_SEQUENCE && i < node->children.count; i++) {
		struct rule_choice choice = { 0 };

		if (read_choice(reporter, arena, node->children.items[i], &choice))
			VEC_PUSH(arena, list, choice);
		else
			good = false;
	}
	return good;
}

struct rule_choice choice_of_flag(enum choice_kind kind, const char *text)
{
	const struct str prefix = str_of("tag:");

	if (str_starts(str_of(text), prefix))
		return (struct rule_choice){ .kind = kind, .tag = text + prefix.len };
	return (struct rule_choice){ .kind = kind, .rule = text };
}

static bool name_fits(const char *pattern, const char *name)
{
	const char *star = NULL;
	const char *resume = NULL;

	while (*name) {
		if (*pattern == '*') {
			star = ++pattern;
			resume = name;
		} else if (*pattern == *name) {
			pattern++;
			name++;
		} else if (star) {
			pattern = star;
			name = ++resume;
		} else {
			return false;
		}
	}
	return !pattern[strspn(pattern, "*")];
}

static bool selects(const struct rule_choice *choice, const struct rule *rule, struct suggestion *near)
{
	if (choice->rule) {
		suggest_offer(near, rule->name);
		return name_fits(choice->rule, rule->name);
	}
	VEC_EACH(tag, &rule->tags) {
		suggest_offer(near, *tag);
		if (strcmp(*tag, choice->tag) == 0)
			return true;
	}
	return false;
}

static void apply(struct reporter *reporter, const struct rule_choice *choice, struct rule *rule)
{
	struct response *response = &rule->response;

	if (choice->kind <= CHOICE_DISABLE)
		rule->enabled = choice->kind == CHOICE_ENABLE;
	response->audits |= choice->kind == CHOICE_AUDIT;
	if (choice->kind == CHOICE_DENY)
		response->action = MAX(response->action, ACTION_DENY);
	for (enum key key = KEY_ACTION; choice->kind == CHOICE_SET && key <= KEY_MODE; key++)
		if (mapping_get(choice->node, key_name(key)))
			read_response(reporter, key, mapping_get(choice->node, key_name(key)), response);
	if (choice->kind == CHOICE_SET && mapping_get(choice->node, "per") && !response->after)
		report(reporter, CODE_ERR_YAML_VALIDATE, origin_of(choice->node),
		       "'per' needs 'after', which the rule '%s' lacks", rule->name);
}

/* As with --deny, to enforce a rule by its own name enables it; a tag or wildcard takes those that are
 * enabled. */
int ruleset_choose(struct ruleset *set, const struct rule_choice *choice, struct diagnostics *diagnostics)
{
	struct reporter reporter = { .out = diagnostics };
	struct suggestion near = { .word = str_of(choice->rule ?: choice->tag) };
	const bool enforces = choice->kind >= CHOICE_DENY;
	size_t taken = 0;

	fingerprint_add_text(&set->print, kind_names[choice->kind]);
	fingerprint_add_text(&set->print, choice->rule);
	fingerprint_add_text(&set->print, choice->tag);
	for (size_t i = 0; choice->node && i < choice->node->children.count; i++)
		fingerprint_add(&set->print, choice->node->children.items[i]->text);
	VEC_EACH(rule, &set->rules) {
		rule->enabled |= enforces && choice->rule && strcmp(choice->rule, rule->name) == 0;
		if (!selects(choice, rule, &near) || (enforces && !rule->enabled))
			continue;
		apply(&reporter, choice, rule);
		taken++;
	}
	if (!taken)
		report(&reporter, choice->kind <= CHOICE_DISABLE ? CODE_WEAK_RULE : CODE_ERR_ENFORCE,
		       origin_of(choice->node), "%s: no %srule has the %s '%.*s'%s", kind_names[choice->kind],
		       enforces ? "enabled " : "", choice->rule ? "name" : "tag", SHOW(near.word),
		       suggest_phrase(&set->arena, &near));
	return reporter.errors ? -EINVAL : 0;
}

void ruleset_only_alerts(struct ruleset *set)
{
	VEC_EACH(rule, &set->rules) {
		rule->response.action = ACTION_ALERT;
		rule->response.escalate = LEVEL_NORMAL;
		rule->response.audits = false;
	}
}

void ruleset_audit_all(struct ruleset *set)
{
	VEC_EACH(rule, &set->rules)
		rule->response.audits = true;
}
