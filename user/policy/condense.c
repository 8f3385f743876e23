#include "policy/condense.h"

/* A member that is added to one of these, and points at anything, has to be copied below. */
_Static_assert(sizeof(struct field_ref) == 32 && sizeof(struct operand) == 88 &&
		       sizeof(struct pattern) == 72 && sizeof(struct constant) == 72 &&
		       sizeof(struct test) == 48 && sizeof(struct expr) == 80 &&
		       sizeof(struct template) == 72 && sizeof(struct template_part) == 32 &&
		       sizeof(struct rule) == 248 && sizeof(struct foresight) == 32 &&
		       sizeof(struct gap) == 24 &&
		       sizeof(struct plan) - sizeof(((struct plan *)0)->conditions) == 96,
	       "see to the new member");

/* Its items may then be changed. */
#define COPY_ITEMS(arena, vec)                                                                              \
	((vec)->room = (vec)->count,                                                                        \
	 (vec)->items =                                                                                     \
		 (__typeof__((vec)->items))((vec)->count ? arena_copy(arena, (const void *)(vec)->items,    \
								      (vec)->count * sizeof(*(vec)->items)) \
							 : NULL))

#define KEEP_ITEMS(condenser, vec)                                                            \
	((vec)->items = (__typeof__((vec)->items))keep(condenser, (const void *)(vec)->items, \
						       (vec)->count * sizeof(*(vec)->items)))

/* A NUL follows the copy. */
static void *keep(struct condenser *condenser, const void *data, size_t size)
{
	if (!data)
		return NULL;

	void **slot = table_slot(&condenser->work, &condenser->by_bytes, (struct str){ data, size });

	if (!*slot)
		*slot = arena_copy(condenser->kept, data, size);
	return *slot;
}

static void keep_text(struct condenser *condenser, const char **text)
{
	*text = *text ? keep(condenser, *text, strlen(*text)) : NULL;
}

static void keep_str(struct condenser *condenser, struct str *text)
{
	text->data = keep(condenser, text->data, text->len);
}

static void keep_texts_of_field(struct condenser *condenser, struct field_ref *field)
{
	keep_text(condenser, &field->key);
	keep_text(condenser, &field->text);
}

static const struct field_ref *keep_field(struct condenser *condenser, const struct field_ref *field)
{
	struct field_ref copy = *field;

	keep_texts_of_field(condenser, &copy);
	return keep(condenser, &copy, sizeof(copy));
}

static const struct operand *keep_operand(struct condenser *condenser, const struct operand *operand)
{
	if (!operand)
		return NULL;

	struct operand copy = *operand;

	keep_texts_of_field(condenser, &copy.field);
	keep_str(condenser, &copy.text);
	COPY_ITEMS(&condenser->work, &copy.args);
	VEC_EACH(arg, &copy.args)
		*arg = keep_operand(condenser, *arg);
	KEEP_ITEMS(condenser, &copy.args);
	return keep(condenser, &copy, sizeof(copy));
}

/* Trees share their parts, so each is copied once. */
static void **copy_of(struct condenser *condenser, const void *original)
{
	const uintptr_t address = (uintptr_t)original;

	return table_slot(&condenser->work, &condenser->by_address, KEY_OF(address));
}

static void *keep_for(struct condenser *condenser, const void *original, const void *copy, size_t size)
{
	void *kept = keep(condenser, copy, size);

	*copy_of(condenser, original) = kept;
	return kept;
}

static const struct pattern *keep_pattern(struct condenser *condenser, const struct pattern *pattern)
{
	const struct pattern *known = pattern ? *copy_of(condenser, pattern) : NULL;

	if (known || !pattern)
		return known;

	struct pattern copy = *pattern;

	COPY_ITEMS(&condenser->work, &copy.parts);
	VEC_EACH(part, &copy.parts)
		*part = keep_pattern(condenser, *part);
	KEEP_ITEMS(condenser, &copy.parts);
	return keep_for(condenser, pattern, &copy, sizeof(copy));
}

/* A constant is never a list. */
static void keep_parts_of_test(struct condenser *condenser, struct test *test)
{
	test->left = keep_operand(condenser, test->left);
	test->right = keep_operand(condenser, test->right);
	COPY_ITEMS(&condenser->work, &test->constants);
	VEC_EACH(constant, &test->constants) {
		keep_str(condenser, &constant->value.text);
		constant->regex = keep_pattern(condenser, constant->regex);
	}
	KEEP_ITEMS(condenser, &test->constants);
}

static const struct expr *keep_expr(struct condenser *condenser, const struct expr *expr)
{
	const struct expr *known = expr ? *copy_of(condenser, expr) : NULL;

	if (known || !expr)
		return known;

	struct expr copy = *expr;

	keep_parts_of_test(condenser, &copy.test);
	COPY_ITEMS(&condenser->work, &copy.children);
	VEC_EACH(child, &copy.children)
		*child = keep_expr(condenser, *child);
	KEEP_ITEMS(condenser, &copy.children);
	return keep_for(condenser, expr, &copy, sizeof(copy));
}

static const struct template *keep_template(struct condenser *condenser, const struct template *template)
{
	const struct template *known = *copy_of(condenser, template);

	if (known)
		return known;

	struct template copy = *template;

	COPY_ITEMS(&condenser->work, &copy.parts);
	VEC_EACH(part, &copy.parts) {
		keep_str(condenser, &part->literal);
		part->operand = keep_operand(condenser, part->operand);
	}
	KEEP_ITEMS(condenser, &copy.parts);
	COPY_ITEMS(&condenser->work, &copy.fields);
	VEC_EACH(field, &copy.fields)
		*field = keep_field(condenser, *field);
	KEEP_ITEMS(condenser, &copy.fields);
	COPY_ITEMS(&condenser->work, &copy.named);
	VEC_EACH(named, &copy.named) {
		keep_text(condenser, &named->key);
		named->value = keep_template(condenser, named->value);
	}
	KEEP_ITEMS(condenser, &copy.named);
	return keep_for(condenser, template, &copy, sizeof(copy));
}

static void keep_parts_of_rule(struct condenser *condenser, struct rule *rule)
{
	keep_text(condenser, &rule->name);
	keep_text(condenser, &rule->description);
	keep_text(condenser, &rule->where.file);
	keep_str(condenser, &rule->where.snippet);
	rule->condition = keep_expr(condenser, rule->condition);
	rule->output = keep_template(condenser, rule->output);
	COPY_ITEMS(&condenser->work, &rule->tags);
	VEC_EACH(tag, &rule->tags)
		keep_text(condenser, tag);
	KEEP_ITEMS(condenser, &rule->tags);
	rule->examples = (example_list){ 0 };
}

static void keep_parts_of_plan(struct condenser *condenser, struct plan *plan)
{
	for (enum event_kind kind = 0; kind < EVENT_KINDS; kind++)
		if (plan->conditions[kind])
			plan->conditions[kind] = keep_expr(condenser, plan->conditions[kind]);
	COPY_ITEMS(&condenser->work, &plan->kinds);
	KEEP_ITEMS(condenser, &plan->kinds);
	COPY_ITEMS(&condenser->work, &plan->gaps);
	VEC_EACH(gap, &plan->gaps)
		keep_text(condenser, &gap->what);
	KEEP_ITEMS(condenser, &plan->gaps);
	COPY_ITEMS(&condenser->work, &plan->foresights);
	VEC_EACH(foresight, &plan->foresights) {
		foresight->made = keep_expr(condenser, foresight->made);
		foresight->kin = keep_expr(condenser, foresight->kin);
		keep_text(condenser, &foresight->blind_spot);
	}
	KEEP_ITEMS(condenser, &plan->foresights);
	keep_text(condenser, &plan->after_commit);
}

static void keep_needs(struct condenser *condenser, struct binding_needs *needs)
{
	COPY_ITEMS(condenser->kept, &needs->tests);
	VEC_EACH(test, &needs->tests) {
		struct test copy = **test;

		keep_parts_of_test(condenser, &copy);
		*test = keep(condenser, &copy, sizeof(copy));
	}
	COPY_ITEMS(condenser->kept, &needs->dictionaries);
	VEC_EACH(wanted, &needs->dictionaries)
		wanted->field = keep_field(condenser, wanted->field);
}

void condense(struct condenser *condenser, struct ruleset *set, struct policy *policy)
{
	const struct rule *first = set->rules.items;

	VEC_PUSH(&condenser->work, &condenser->drafts, set->arena);
	VEC_PUSH(&condenser->work, &condenser->drafts, policy->arena);
	set->arena = policy->arena = (struct arena){ 0 };
	set->loader = NULL;
	COPY_ITEMS(condenser->kept, &set->paths);
	VEC_EACH(path, &set->paths)
		keep_text(condenser, path);
	COPY_ITEMS(condenser->kept, &set->rules);
	VEC_EACH(rule, &set->rules)
		keep_parts_of_rule(condenser, rule);
	COPY_ITEMS(condenser->kept, &policy->plans);
	VEC_EACH(plan, &policy->plans) {
		plan->rule = &set->rules.items[plan->rule - first];
		keep_parts_of_plan(condenser, plan);
	}
	keep_needs(condenser, &policy->needs);
}

void condenser_finish(struct condenser *condenser)
{
	VEC_EACH(draft, &condenser->drafts)
		arena_free(draft);
	arena_free(&condenser->work);
}
