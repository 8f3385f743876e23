#include "compile/plan.h"

#include "compile/recipe.h"
#include "compile/walk.h"

enum {
	MANY_EVENTS = 100, /* a rule that allows more does not name them */
};

const char *backend_name(enum backend backend)
{
	static const char *const names[BACKEND_COUNT] = {
		[BACKEND_LSM] = "lsm", [BACKEND_TRACEPOINT] = "tracepoint"
	};

	return names[backend];
}

const char *strength_name(enum strength strength)
{
	static const char *const names[STRENGTH_COUNT] = {
		[STRENGTH_NONE] = "never matches",
		[STRENGTH_ALERT_ONLY] = "alert only",
		[STRENGTH_KILLED_AFTERWARDS] = "killed afterwards",
		[STRENGTH_KILLED_BEFORE_START] = "killed before start",
		[STRENGTH_REFUSED] = "refused",
	};

	return names[strength];
}

const char *gap_text(const struct gap *gap, struct arena *arena)
{
	static const char *const texts[GAP_KINDS] = {
		[GAP_EVENT] = ": not supplied yet",
		[GAP_FAILURE] = ": not supplied yet",
		[GAP_UNIX] = ": not supplied yet",
		[GAP_FIELD] = " is not supplied yet, so tests on it are false",
		[GAP_NO_RUNTIME] = " needs a container runtime, so tests on it are false",
		[GAP_LATE] = " cannot be judged in the kernel",
		[GAP_UNBOUND] =
			" is unknown until a socket is bound: an alert stays silent, and an enforced rule refuses",
		[GAP_UNREFUSABLE] = " can only be reported",
	};

	return arena_printf(arena, "%s%s", gap->what, texts[gap->kind]);
}

void plan_add_gap(struct arena *arena, struct plan *plan, enum gap_kind kind, const char *what)
{
	VEC_EACH(gap, &plan->gaps)
		if (gap->kind == kind && strcmp(gap->what, what) == 0)
			return;
	VEC_PUSH(arena, &plan->gaps, (struct gap){ kind, what });
}

struct survey {
	struct arena *arena;
	struct plan *plan;
	enum event_kind kind;
};

static void note_absent_field(const struct field_ref *field, void *context)
{
	const struct survey *survey = context;
	const enum supply_kind supply = supply_of(field, survey->kind).kind;

	if (supply == SUPPLY_NO_RUNTIME)
		plan_add_gap(survey->arena, survey->plan, GAP_NO_RUNTIME, field_info(field->id)->name);
	else if (supply == SUPPLY_GAP)
		plan_add_gap(survey->arena, survey->plan, GAP_FIELD, field->text);
	else if (supply == SUPPLY_RESULT || supply == SUPPLY_SERIAL || supply == SUPPLY_EVENT_NAME)
		plan_add_gap(survey->arena, survey->plan, GAP_FIELD,
			     arena_printf(survey->arena, "the exact %s", field->text));
}

static void note_doubt(const struct test *test, bool wanted, void *context)
{
	const struct survey *survey = context;

	(void)wanted;
	if (tests_for_failure(test, survey->kind))
		plan_add_gap(survey->arena, survey->plan, GAP_FAILURE, "failed calls");
	else
		each_field_of_test(test, note_absent_field, context);
}

static bool needs_commit(const struct supply *supply)
{
	if (supply->kind == SUPPLY_TEXT)
		return supply->depth == 0 && (supply->source == TEXT_EXE || supply->source == TEXT_ARGS ||
					      supply->source == TEXT_ENV);
	return supply->vocabulary == &capabilities;
}

static void note_field(const struct field_ref *field, void *context)
{
	const struct survey *survey = context;
	const struct supply supply = supply_of(field, survey->kind);

	if (survey->kind == EVENT_EXEC && !survey->plan->after_commit && needs_commit(&supply))
		survey->plan->after_commit = field->text;
	if ((supply.kind == SUPPLY_ADDRESS && supply.source == FACT_CLIENT) ||
	    (supply.kind == SUPPLY_NUMBER && supply.source == FACT_CLIENT_PORT))
		plan_add_gap(survey->arena, survey->plan, GAP_UNBOUND, field->text);
}

static void note_test(const struct test *test, bool wanted, void *context)
{
	const struct survey *survey = context;
	const char *obstacle = recipe_obstacle(test, survey->kind);

	(void)wanted;
	if (obstacle)
		plan_add_gap(survey->arena, survey->plan, GAP_LATE, obstacle);
	each_field_of_test(test, note_field, context);
}

static bool is_supplied(const char *name)
{
	for (enum event_kind kind = 0; kind < EVENT_COUNT; kind++)
		for (const char *const *supplied = event_names(kind); *supplied; supplied++)
			if (strcmp(*supplied, name) == 0)
				return true;
	return false;
}

/* An event that picket does not see. Only its name is known, and for a connection that its socket is a Unix
 * one. */
static struct value unseen_value(const void *context, const struct field_ref *field, struct arena *arena)
{
	const char *name = context;
	const enum type type = field_type(field);
	struct value value = { .presence = VALUE_PRESENT, .text = str_of(name), .number = 1 };

	(void)arena;
	if (field->id == FIELD_EVT_TYPE || field->id == FIELD_SYSCALL_TYPE || field->id == FIELD_EVT_NUM)
		return value;
	if (strcmp(name, "connect") != 0)
		return (struct value){ .presence = VALUE_UNKNOWN };
	if (field->id == FIELD_FD_TYPECHAR)
		value.text = str_of("u");
	else if (field->id == FIELD_FD_TYPE || field->id == FIELD_FD_SOCKFAMILY)
		value.text = str_of("unix");
	else if (field->id == FIELD_FD_L4PROTO)
		value.text = str_of("<NA>");
	else if (type == TYPE_ADDRESS || type == TYPE_NETWORK || type == TYPE_PORT ||
		 field->id == FIELD_FD_SIP_NAME)
		value.presence = VALUE_MISSING;
	else
		value.presence = VALUE_UNKNOWN;
	return value;
}

static bool may_match_unseen(const struct rule *rule, const char *name)
{
	AUTO(arena_free) struct arena arena = { 0 };

	return interpret(rule->condition, &(struct event_view){ unseen_value, name }, &arena) != TRUTH_FALSE;
}

static void note_unseen_events(struct arena *arena, struct plan *plan)
{
	const struct rule *rule = plan->rule;
	AUTO(buf_free) struct buf names = { 0 };
	size_t count = 0;
	size_t type;

	if (event_type_find(str_of("connect"), &type) && event_types_has(&rule->types, type) &&
	    may_match_unseen(rule, "connect"))
		plan_add_gap(arena, plan, GAP_UNIX, "connect on Unix sockets");
	for (type = 0; type < event_type_count() && count <= MANY_EVENTS; type++) {
		const char *name = event_type_name(type);

		if (event_types_has(&rule->types, type) && !is_supplied(name) && may_match_unseen(rule, name))
			buf_printf(&names, "%s%s", count++ ? ", " : "", name);
	}
	if (count > MANY_EVENTS)
		plan_add_gap(arena, plan, GAP_EVENT, "all events but open, exec, connect, fork and exit");
	else if (count)
		plan_add_gap(arena, plan, GAP_EVENT, arena_str(arena, buf_str(&names)).data);
}

struct plan plan_rule(struct specialiser *specialiser, const struct rule *rule)
{
	struct plan plan = { .rule = rule };

	note_unseen_events(specialiser->arena, &plan);
	for (enum event_kind kind = 0; kind < EVENT_COUNT; kind++) {
		struct survey survey = { specialiser->arena, &plan, kind };
		const struct expr *doubtful = specialise(specialiser, rule, kind, DOUBT_KEEP);

		if (doubtful)
			each_test(doubtful, note_doubt, &survey);
		plan.conditions[kind] = specialise(specialiser, rule, kind, DOUBT_DROP);
		if (!plan.conditions[kind])
			continue;
		each_test(plan.conditions[kind], note_test, &survey);
		if (rule->action != ACTION_ALERT && !(EVENT_BIT(kind) & EVENTS_REFUSABLE))
			plan_add_gap(specialiser->arena, &plan, GAP_UNREFUSABLE, event_names(kind)[0]);
	}
	return plan;
}

bool plan_enforces(const struct plan *plan, enum event_kind kind)
{
	return plan->conditions[kind] && plan->rule->action != ACTION_ALERT &&
	       EVENT_BIT(kind) & EVENTS_REFUSABLE;
}

static struct value sandbox_value(const void *identity, const struct field_ref *field, struct arena *arena)
{
	if (supply_of(field, EVENT_EXEC).kind == SUPPLY_SANDBOX)
		return identity_value(identity, field, arena);
	return (struct value){ .presence = VALUE_UNKNOWN };
}

bool plan_reaches(const struct plan *plan, const struct identity *identity)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const struct event_view view = { sandbox_value, identity };

	for (enum event_kind kind = 0; kind < EVENT_COUNT; kind++)
		if (plan->conditions[kind] && interpret(plan->conditions[kind], &view, &arena) != TRUTH_FALSE)
			return true;
	return false;
}

static const char *first_gap(const struct plan *plan, uint32_t kinds, struct arena *arena)
{
	VEC_EACH(gap, &plan->gaps)
		if (kinds & 1U << gap->kind)
			return gap_text(gap, arena);
	return NULL;
}

enum strength plan_strength(const struct plan *plan, enum backend backend, struct arena *arena,
			    const char **why)
{
	uint32_t events = 0;

	for (enum event_kind kind = 0; kind < EVENT_COUNT; kind++)
		events |= plan->conditions[kind] ? EVENT_BIT(kind) : 0;
	if (!events) {
		*why = first_gap(plan, UINT32_MAX, arena);
		if (!*why)
			*why = "its condition is false for every event";
		return STRENGTH_NONE;
	}
	*why = first_gap(plan, 1U << GAP_FIELD | 1U << GAP_LATE, arena);
	if (!*why && !(events & EVENTS_REFUSABLE))
		*why = "a fork or an exit can only be reported";
	if (*why)
		return STRENGTH_ALERT_ONLY;
	if (backend == BACKEND_TRACEPOINT && events & EVENTS_OPEN) {
		*why = "the tracepoint backend sees an open once it is done, and none that io_uring makes";
		return STRENGTH_KILLED_AFTERWARDS;
	}
	if (backend == BACKEND_TRACEPOINT && events & EVENT_BIT(EVENT_EXEC))
		*why = "the tracepoint backend sees an exec once it has committed";
	else if (plan->after_commit)
		*why = arena_printf(arena, "%s is only known once the exec has committed",
				    plan->after_commit);
	return *why ? STRENGTH_KILLED_BEFORE_START : STRENGTH_REFUSED;
}

const char *plan_caveat(const struct plan *plan, enum backend backend)
{
	if (backend != BACKEND_TRACEPOINT || !plan->conditions[EVENT_CONNECT])
		return NULL;
	return "the tracepoint backend refuses only on sockets made in the sandbox's cgroup, which root can leave";
}
