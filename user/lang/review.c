/* Derives the event types of a rule, and gives the warnings that need all files to be in. */
#include "base/suggest.h"
#include "lang/ascii.h"
#include "lang/limits.h"
#include "lang/loader.h"

enum {
	MOST_EVENT_TYPES = 100, /* without a warning */
	TYPE_WORDS = EVENT_TYPES_MAX / 64,
	LONG_WORD = 12, /* from here on, two edits are still a near miss */
};

/* The event types on which a condition can be false, and those on which it can be true. */
struct outcomes {
	struct event_types can_be[2];
};

static struct outcomes outcomes_of(bool can_be_false, bool can_be_true)
{
	struct outcomes outcomes;

	memset(&outcomes.can_be[false], can_be_false ? 0xff : 0, sizeof(struct event_types));
	memset(&outcomes.can_be[true], can_be_true ? 0xff : 0, sizeof(struct event_types));
	return outcomes;
}

static bool tests_field(const struct test *test, enum field_id id)
{
	return test->left->kind == OPERAND_FIELD && test->left->field.id == id;
}

static struct outcomes derive_test(const struct test *test, bool fold)
{
	const bool one = test->constants.count == 1;
	const bool is_set = test->op == OP_IN || test->op == OP_INTERSECTS ||
			    (test->op == OP_EQ && test->modifier == MODIFIER_ANYOF);
	const bool inside = test->op != OP_NE;

	if (fold && test->op != OP_EXISTS && !test->right && !test->constants.count)
		return outcomes_of(true, false);
	if (fold && tests_field(test, FIELD_EVT_DIR) && test->op == OP_EQ && one &&
	    !str_is(test->constants.items[0].value.text, "<"))
		return outcomes_of(true, false);
	if (!(tests_field(test, FIELD_EVT_TYPE) ||
	      (tests_field(test, FIELD_SYSCALL_TYPE) && is_set && !test->right)) ||
	    !(is_set || (test->op == OP_NE && one)))
		return outcomes_of(true, true);

	struct outcomes outcomes = outcomes_of(inside, !inside);

	for (size_t i = 0; i < test->constants.count; i++) {
		const struct constant *constant = &test->constants.items[i];
		size_t type = 0;

		if (!event_type_find(constant->value.text, &type))
			continue;
		outcomes.can_be[inside].words[type / 64] |= UINT64_C(1) << (type % 64);
		outcomes.can_be[!inside].words[type / 64] &= ~(UINT64_C(1) << (type % 64));
	}
	return outcomes;
}

/* Falco looks only at evt.type. With `fold`, tests that are always true or always false count too. */
static struct outcomes derive(const struct expr *expr, bool fold)
{
	if (expr->kind == EXPR_TEST)
		return derive_test(&expr->test, fold);
	if (expr->kind == EXPR_NOT) {
		const struct outcomes inner = derive(expr->children.items[0], fold);

		return (struct outcomes){ { inner.can_be[true], inner.can_be[false] } };
	}
	if (!expr->children.count && !fold)
		return outcomes_of(true, true);

	const bool deciding = expr->kind == EXPR_OR;
	struct outcomes outcomes = outcomes_of(deciding, !deciding);

	for (size_t i = 0; i < expr->children.count; i++) {
		const struct expr *child = expr->children.items[i];
		const struct outcomes next = derive(child, fold);

		for (size_t k = 0; k < TYPE_WORDS; k++) {
			outcomes.can_be[deciding].words[k] |= next.can_be[deciding].words[k];
			outcomes.can_be[!deciding].words[k] &= next.can_be[!deciding].words[k];
		}
	}
	return outcomes;
}

/* Sets `types` to the existing ones on which the condition can hold, and counts them. */
static size_t derive_types(const struct expr *condition, bool fold, struct event_types *types)
{
	const size_t existing = event_type_count();
	size_t count = 0;

	*types = derive(condition, fold).can_be[true];
	for (size_t i = 0; i < TYPE_WORDS; i++) {
		if (existing < (i + 1) * 64)
			types->words[i] &= existing > i * 64 ? (UINT64_C(1) << (existing % 64)) - 1 : 0;
		count += (size_t)__builtin_popcountll(types->words[i]);
	}
	return count;
}

static void report_finding(struct loader *loader, const struct finding *finding)
{
	loader->reporter.subject = finding->subject;
	report(&loader->reporter, finding->code, finding->origin, "%s", finding->message);
}

static void report_warnings(struct loader *loader, struct unit *unit)
{
	if (unit->warned)
		return;
	unit->warned = true;
	VEC_EACH(warning, &unit->warnings)
		report_finding(loader, warning);
	VEC_EACH(macro, &unit->macros)
		report_warnings(loader, (*macro)->unit);
}

static void review_skipped(struct loader *loader, const struct item *rule)
{
	const struct definition *definition = rule->rule;
	const struct finding *fault = rule->unit->fault;
	const char *reason = response_reason(&definition->response, loader->arena);

	if (fault)
		report(&loader->reporter, CODE_UNKNOWN_FILTER, fault->origin, "skipped: %s", fault->message);
	if (reason && definition->enabled)
		report(&loader->reporter, CODE_ERR_ENFORCE, definition->action_origin,
		       "'%s' cannot hold, because the rule is skipped for its unknown %s", reason,
		       fault ? "field or event type" : "source");
}

void review_rule(struct loader *loader, struct item *rule)
{
	struct reporter *reporter = &loader->reporter;
	const struct definition *definition = rule->rule;

	reporter->subject = item_subject(rule);
	if (!rule->loaded) {
		review_skipped(loader, rule);
		return;
	}

	const size_t types = derive_types(rule->loaded->condition, false, &rule->loaded->types);

	if (definition->warn_evttypes && (types == 0 || types > MOST_EVENT_TYPES))
		report(reporter, CODE_NO_EVTTYPE, origin_of(rule->parts.items[0]), "%s",
		       types ? "the condition allows too many kinds of event; narrow it with evt.type"
			     : "its evt.type tests leave no kind of event, so it never matches");
	if (rule_enforces(rule->loaded) && !definition->enabled)
		report(reporter, CODE_WEAK_RULE, definition->action_origin,
		       "the rule is disabled, so '%s' does nothing",
		       response_reason(&definition->response, loader->arena));
	report_warnings(loader, rule->unit);
	if (rule_enforces(rule->loaded) && definition->enabled)
		review_enforced(loader, rule);
}

static bool afford_near_checks(struct loader *loader, const struct word *word)
{
	if (loader->near_checks == SIZE_MAX)
		return false;
	loader->near_checks += loader->items[ITEM_LIST].count * (1 + (word->text.len / LONG_WORD));
	if (loader->near_checks <= LIMIT_NEAR_CHECKS)
		return true;
	loader->near_checks = SIZE_MAX;
	return report(&loader->reporter, CODE_WEAK_RULE, word->origin,
		      "there are too many values and lists to check the rest for misspelt list names");
}

static bool is_item_of(struct loader *loader, const struct item *list, const struct word *word)
{
	for (size_t i = 0; i < list->parts.count; i++) {
		const struct node *part = list->parts.items[i];

		if (part == word->origin.node)
			return true;
		loader->near_checks++;
	}
	return false;
}

/* A name that is no list is just a text, so Falco loads the mistake and the rule matches less. */
static void doubt_word(struct loader *loader, const struct word *word)
{
	const size_t most = word->text.len < LONG_WORD ? 1 : 2;

	if (!afford_near_checks(loader, word) || item_find(loader, ITEM_LIST, word->text))
		return;
	VEC_EACH(entry, &loader->items[ITEM_LIST]) {
		const struct item *list = *entry;

		/* The list `shells` may well hold `shell`. */
		if (edit_distance(word->text, list->name, most) > most || is_item_of(loader, list, word))
			continue;
		report(&loader->reporter, CODE_WEAK_RULE, word->origin,
		       "'%s' is no list, so it is plain text; did you mean '%s'? If not, put it in quotes",
		       word->text.data, list->name.data);
		return;
	}
}

static void report_doubts(struct loader *loader, const struct item *item)
{
	struct unit *unit = item->unit;

	if (unit->doubted)
		return;
	unit->doubted = true;
	VEC_EACH(doubt, &unit->doubts)
		report_finding(loader, doubt);
	loader->reporter.subject = item_subject(item);
	VEC_EACH(word, &unit->words)
		doubt_word(loader, word);
	VEC_EACH(macro, &unit->macros)
		report_doubts(loader, *macro);
}

void review_enforced(struct loader *loader, struct item *rule)
{
	struct event_types types;

	loader->reporter.subject = item_subject(rule);
	if (!rule->unit->doubted && !derive_types(rule->loaded->condition, true, &types))
		report(&loader->reporter, CODE_WEAK_RULE, origin_of(rule->parts.items[0]),
		       "the condition can never be true, so nothing is enforced; look for an empty list or a placeholder macro");
	report_doubts(loader, rule);
}

void review_unused(struct loader *loader)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	struct table nested = { 0 };

	VEC_EACH(list, &loader->items[ITEM_LIST])
		VEC_EACH(part, &(*list)->parts)
			if (!str_equal((*part)->text, (*list)->name) &&
			    item_find(loader, ITEM_LIST, (*part)->text))
				*table_slot(&scratch, &nested, (*part)->text) = *list;
	for (enum item_kind kind = ITEM_LIST; kind <= ITEM_MACRO; kind++) {
		VEC_EACH(item, &loader->items[kind]) {
			if (item_is_used(loader, *item) ||
			    (kind == ITEM_LIST && table_get(&nested, (*item)->name)))
				continue;
			loader->reporter.subject = item_subject(*item);
			report(&loader->reporter, kind == ITEM_LIST ? CODE_UNUSED_LIST : CODE_UNUSED_MACRO,
			       origin_of((*item)->node), "nothing uses it");
		}
	}
}
