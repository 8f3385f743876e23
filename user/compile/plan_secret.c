/* Which rules get the event of `run --redact`. */
#include "compile/plan.h"
#include "compile/walk.h"
#include "event/calls.h"
#include "event/event.h"
#include "event/supply.h"

/* It has no process and no file. */
static struct value secret_value(const void *context, const struct field_ref *field, struct arena *arena)
{
	const enum supply_kind supply = supply_of(field, secret_event_kind()).kind;
	const bool is_known = supply == SUPPLY_TEXT
				      ? field->id == FIELD_EVT_ARG
				      : supply == SUPPLY_LATE || supply == SUPPLY_SANDBOX ||
						supply == SUPPLY_NO_RUNTIME || supply == SUPPLY_CONSTANT ||
						supply == SUPPLY_SERIAL;

	(void)context;
	(void)arena;
	if (supply == SUPPLY_EVENT_NAME)
		return event_name_value(field, SECRET_EVENT);
	return (struct value){ .presence = is_known ? VALUE_UNKNOWN : VALUE_MISSING };
}

static void note_secret_named(const struct test *test, bool wanted, void *is_named)
{
	if (wanted == (test->op == OP_NE) || test->left->kind != OPERAND_FIELD ||
	    test->left->field.id != FIELD_EVT_TYPE)
		return;
	VEC_EACH(constant, &test->constants)
		*(bool *)is_named |= str_is(constant->value.text, SECRET_EVENT);
}

void plan_secret(struct arena *arena, struct plan *plan)
{
	const struct rule *rule = plan->rule;
	bool is_named = false;

	if (!event_types_has(&rule->types, (size_t)secret_event_kind() - EVENT_CALL))
		return;
	each_test(rule->condition, note_secret_named, &is_named);
	if (!is_named)
		return;
	plan->on_secret =
		interpret(rule->condition, &(struct event_view){ secret_value, NULL }, arena) != TRUTH_FALSE;
	if (!plan->on_secret)
		plan_add_gap(arena, plan, GAP_IDLE_CALL, SECRET_EVENT);
	else if (rule->response.action != ACTION_ALERT)
		plan_add_gap(arena, plan, GAP_UNREFUSABLE, SECRET_EVENT);
}
