#include "cli/survey.h"

#include "event/calls.h"

static void add_type(struct event_types *types, size_t type)
{
	types->words[type / 64] |= UINT64_C(1) << (type % 64);
}

static void add_names(struct event_types *types, enum event_kind kind)
{
	const struct event_names names = event_names(kind);
	size_t type;

	for (const char *const *name = names.of; *name; name++)
		if (event_type_find(str_of(*name), &type))
			add_type(types, type);
}

static struct plan plan_denial(const struct expr *condition, const struct event_types *types,
			       struct arena *arena)
{
	const struct rule rule = {
		.name = "",
		.condition = condition,
		.types = *types,
		.response.action = ACTION_DENY,
		.enabled = true,
	};

	return plan_rule(&(struct specialiser){ .arena = arena }, arena_copy(arena, &rule, sizeof(rule)));
}

/* Whether `FIELD exists` can be enforced on this event. */
static bool holds_on(const struct field_ref *field, size_t type)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const struct operand operand = { .kind = OPERAND_FIELD, .type = field_type(field), .field = *field };
	const struct expr exists = { .kind = EXPR_TEST, .test = { .left = &operand, .op = OP_EXISTS } };
	struct event_types types = { 0 };
	const char *why;

	add_type(&types, type);

	const struct plan plan = plan_denial(&exists, &types, &arena);

	return plan_strength(&plan, BACKEND_LSM, &arena, &why) > STRENGTH_ALERT_ONLY;
}

/* A field that needs an argument is tried with the commonest. */
static struct field_ref sample_of(enum field_id id)
{
	const struct field_info *info = field_info(id);
	const struct field_ref bare = { .id = id, .text = info->name };

	if (info->takes != TAKES_KEY && info->takes != TAKES_EITHER && info->takes != TAKES_DOTTED)
		return bare;
	return (struct field_ref){ .id = id, .argument = ARGUMENT_KEY, .key = "flags", .text = info->name };
}

/* An event has evt.arg if it has any argument. */
static enum supply_kind best_supply(struct field_ref field, enum event_kind kind)
{
	if (field.id != FIELD_EVT_ARG)
		return supply_of(&field, kind).kind;
	for (const struct call_argument *argument = arguments_of(kind); argument && argument->name;
	     argument++) {
		field.key = argument->name;

		const enum supply_kind supply = supply_of(&field, kind).kind;

		if (supply != SUPPLY_GAP && supply != SUPPLY_MISSING)
			return supply;
	}
	return SUPPLY_MISSING;
}

struct field_survey survey_field(enum field_id id, struct arena *arena)
{
	const struct field_ref field = sample_of(id);
	struct field_survey survey = { .info = field_info(id) };
	const char *absence = "on no event";
	struct event_types seen = { 0 };
	struct event_types supplied = { 0 };

	for (enum event_kind kind = 0; kind < EVENT_KINDS; kind++) {
		const enum supply_kind supply = best_supply(field, kind);

		add_names(&seen, kind);
		if (supply == SUPPLY_GAP || (supply == SUPPLY_NO_RUNTIME && !runtime_gives(id)))
			absence = "not supplied yet";
		else if (supply != SUPPLY_MISSING)
			add_names(&supplied, kind);
	}
	for (size_t type = 0; type < event_type_count(); type++) {
		if (event_types_has(&supplied, type)) {
			VEC_PUSH(arena, &survey.events, event_type_name(type));
			survey.enforceable = survey.enforceable || holds_on(&field, type);
		} else if (event_types_has(&seen, type)) {
			VEC_PUSH(arena, &survey.other_events, event_type_name(type));
		}
	}
	/* The kernel knows that an event has a number, but not which. */
	survey.enforceable &= supply_of(&field, EVENT_EXEC).kind != SUPPLY_SERIAL;
	survey.absence = survey.events.count ? NULL : absence;
	return survey;
}

struct event_survey survey_event(size_t type)
{
	AUTO(arena_free) struct arena arena = { 0 };
	struct event_survey survey = { .name = event_type_name(type) };
	const struct expr always = { .kind = EXPR_AND };
	struct event_types types = { 0 };
	const char *why;

	add_type(&types, type);

	const struct plan plan = plan_denial(&always, &types, &arena);

	for (enum backend backend = 0; backend < BACKEND_COUNT; backend++)
		survey.strengths[backend] = own_event_name((enum event_kind)(EVENT_CALL + type))
						    ? STRENGTH_ALERT_ONLY
						    : plan_strength(&plan, backend, &arena, &why);
	return survey;
}
