/* Which rules get the events that the kernel never sees: a secret in the output, and an anomaly. */
#include "compile/plan.h"
#include "compile/walk.h"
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

static struct value own_value(const void *context, const struct field_ref *field, struct arena *arena)
{
	const enum event_kind kind = *(const enum event_kind *)context;

	(void)arena;
	if (supply_of(field, kind).kind == SUPPLY_EVENT_NAME)
		return event_name_value(field, own_event_name(kind));
	return (struct value){ .presence = may_have(field, kind) ? VALUE_UNKNOWN : VALUE_MISSING };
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
	if (interpret(rule->condition, &(struct event_view){ own_value, &kind }, arena) == TRUTH_FALSE) {
		plan_add_gap(arena, plan, GAP_IDLE_CALL, search.name);
		return false;
	}
	if (rule->response.action != ACTION_ALERT)
		plan_add_gap(arena, plan, GAP_UNREFUSABLE, search.name);
	return true;
}

void plan_own_events(struct arena *arena, struct plan *plan)
{
	plan->on_secret = may_match(arena, plan, secret_event_kind());
	plan->on_anomaly = may_match(arena, plan, anomaly_event_kind());
}
