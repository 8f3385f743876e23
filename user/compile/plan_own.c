/* Which rules get the events that the kernel never sees: a secret in the output, and an anomaly. */
#include "compile/plan.h"
#include "compile/walk.h"
#include "event/anomaly.h"
#include "event/calls.h"
#include "event/event.h"
#include "event/supply.h"

/* Neither has a file, and a secret has no process. */
static bool may_have(const struct field_ref *field, enum event_kind kind)
{
	const enum supply_kind supply = supply_of(field, kind).kind;

	if (kind == anomaly_event_kind())
		return supply != SUPPLY_GAP && supply != SUPPLY_MISSING;
	if (supply == SUPPLY_TEXT)
		return field->id == FIELD_EVT_ARG;
	return supply == SUPPLY_LATE || supply == SUPPLY_SANDBOX || supply == SUPPLY_NO_RUNTIME ||
	       supply == SUPPLY_CONSTANT || supply == SUPPLY_SERIAL;
}

/* An event of which only the kind is known. */
struct outline {
	enum event_kind kind;
	enum anomaly_kind anomaly; /* if it is one */
};

static bool is_argument(const struct field_ref *field, enum text_source source)
{
	const struct supply supply = supply_of(field, anomaly_event_kind());

	return supply.kind == SUPPLY_TEXT && supply.source == source && field->id == FIELD_EVT_ARG;
}

static bool is_of_process(const struct field_ref *field)
{
	const struct str name = str_of(field_info(field->id)->name);

	return str_starts(name, str_of("proc.")) || str_starts(name, str_of("user."));
}

static struct value own_value(const void *context, const struct field_ref *field, struct arena *arena)
{
	const struct outline *outline = context;
	const bool is_anomaly = outline->kind == anomaly_event_kind();
	const bool is_of_counts = outline->anomaly == ANOMALY_JUMP || outline->anomaly == ANOMALY_NEW_SYSCALL;

	(void)arena;
	if (supply_of(field, outline->kind).kind == SUPPLY_EVENT_NAME)
		return event_name_value(field, own_event_name(outline->kind));
	if (is_anomaly && is_argument(field, TEXT_ANOMALY_KIND))
		return value_of_text(anomaly_kind_name(outline->anomaly));
	if (is_anomaly && is_of_counts && is_of_process(field))
		return (struct value){ .presence = VALUE_MISSING };
	return (struct value){ .presence = may_have(field, outline->kind) ? VALUE_UNKNOWN : VALUE_MISSING };
}

static bool fits_some(const struct expr *condition, enum event_kind kind, struct arena *arena)
{
	for (struct outline outline = { .kind = kind }; outline.anomaly < ANOMALY_KINDS; outline.anomaly++)
		if (interpret(condition, &(struct event_view){ own_value, &outline }, arena) != TRUTH_FALSE)
			return true;
	return false;
}

struct word_search {
	struct arena *arena;
	struct plan *plan;
	bool names_calls;
};

static bool is_anomaly_kind(struct str word)
{
	for (enum anomaly_kind kind = 0; kind < ANOMALY_KINDS; kind++)
		if (str_is(word, anomaly_kind_name(kind)))
			return true;
	return false;
}

static bool is_signal(struct str word)
{
	for (enum signal signal = 0; signal < SIGNAL_COUNT; signal++)
		if (str_is(word, signal_name(signal)))
			return true;
	return false;
}

/* A secret has a kind too, of other names. */
static void check_words(const struct test *test, bool wanted, void *context)
{
	struct word_search *search = context;

	if (test->left->kind != OPERAND_FIELD ||
	    (test->op != OP_EQ && test->op != OP_NE && test->op != OP_IN))
		return;

	const bool is_kind = is_argument(&test->left->field, TEXT_ANOMALY_KIND);

	if (!is_kind && !is_argument(&test->left->field, TEXT_ANOMALY_SIGNAL))
		return;
	VEC_EACH(constant, &test->constants) {
		const struct str word = constant->value.text;

		if (is_kind ? !is_anomaly_kind(word) && !search->plan->on_secret : !is_signal(word))
			plan_add_gap(search->arena, search->plan, GAP_NO_ANOMALY,
				     arena_printf(search->arena, "evt.arg.%s = %.*s",
						  is_kind ? "kind" : "signal", (int)word.len, word.data));
		search->names_calls |= wanted != (test->op == OP_NE) &&
				       str_is(word, is_kind ? anomaly_kind_name(ANOMALY_NEW_SYSCALL)
							    : signal_name(SIGNAL_SYSCALLS));
	}
}

struct name_search {
	const char *name;
	bool found;
};

static void look_for_name(const struct test *test, bool wanted, void *context)
{
	struct name_search *search = context;

	if (wanted == (test->op == OP_NE) || test->left->kind != OPERAND_FIELD ||
	    test->left->field.id != FIELD_EVT_TYPE)
		return;
	VEC_EACH(constant, &test->constants)
		search->found |= str_is(constant->value.text, search->name);
}

static bool may_match(struct arena *arena, struct plan *plan, enum event_kind kind)
{
	const struct rule *rule = plan->rule;
	struct name_search search = { .name = own_event_name(kind) };

	if (!event_types_has(&rule->types, (size_t)kind - EVENT_CALL))
		return false;
	each_test(rule->condition, look_for_name, &search);
	if (!search.found)
		return false;

	const size_t gaps = plan->gaps.count;
	struct word_search words = { .arena = arena, .plan = plan };

	if (kind == anomaly_event_kind())
		each_test(rule->condition, check_words, &words);
	if (!fits_some(rule->condition, kind, arena)) {
		if (plan->gaps.count == gaps)
			plan_add_gap(arena, plan, GAP_IDLE_CALL, search.name);
		return false;
	}
	plan->on_call_anomaly |= words.names_calls;
	if (rule->response.action != ACTION_ALERT)
		plan_add_gap(arena, plan, GAP_UNREFUSABLE, search.name);
	return true;
}

void plan_own_events(struct arena *arena, struct plan *plan)
{
	plan->on_secret = may_match(arena, plan, secret_event_kind());
	plan->on_anomaly = may_match(arena, plan, anomaly_event_kind());
}
