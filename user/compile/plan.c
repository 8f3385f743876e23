#include "compile/plan.h"

#include "compile/plan_kinds.h"
#include "compile/recipe.h"
#include "compile/walk.h"
#include "event/hook_table.h"

const char *backend_name(enum backend backend)
{
	static const char *const names[BACKEND_COUNT] = {
		[BACKEND_LSM] = "lsm",
		[BACKEND_FMOD_RET] = "fmod_ret",
		[BACKEND_TRACEPOINT] = "tracepoint",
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
		[GAP_EVENT] = ": not supplied",
		[GAP_FIELD] = " is not supplied yet, so tests on it are false",
		[GAP_NO_RUNTIME] = " needs a container runtime, so outside containers tests on it are false",
		[GAP_LATE] = " cannot be judged in the kernel",
		[GAP_UNBOUND] =
			" is unknown until a socket is bound: an alert stays silent, and an enforced rule refuses",
		[GAP_FOLDER] =
			" is the folder's descriptor on calls such as unlinkat; the file is fs.path.name",
		[GAP_SPELLING] = " is judged as the caller spelt it, so a symbolic link gets round it",
		[GAP_IDLE_CALL] = " never matches, since it lacks a field that the rule needs",
		[GAP_UNREFUSABLE] = " can only be reported",
		[GAP_NO_ANOMALY] = " is true of no anomaly",
	};

	const bool is_lacking = gap->kind == GAP_NO_RUNTIME && !runtime_gives(gap->field);

	return arena_printf(arena, "%s%s", gap->what, texts[is_lacking ? GAP_FIELD : gap->kind]);
}

void plan_add_gap(struct arena *arena, struct plan *plan, enum gap_kind kind, const char *what)
{
	VEC_EACH(gap, &plan->gaps)
		if (gap->kind == kind && strcmp(gap->what, what) == 0)
			return;
	VEC_PUSH(arena, &plan->gaps, (struct gap){ .kind = kind, .what = what });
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

	if (supply == SUPPLY_GAP)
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
		survey->plan->tests_failure = true;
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
	if (rule_is_judged(survey->plan->rule) && survey->kind >= EVENT_CALL && supply.kind == SUPPLY_TEXT &&
	    supply.source <= TEXT_FILENAME && call_shape_of(survey->kind).fd &&
	    call_shape_of(survey->kind).folders[0])
		plan_add_gap(survey->arena, survey->plan, GAP_FOLDER, field->text);
	if (rule_is_judged(survey->plan->rule) && supply.kind == SUPPLY_TEXT &&
	    (supply.source == TEXT_TYPED_PATH || supply.source == TEXT_PATH) &&
	    hooks_of(survey->kind) & HOOK_BIT(HOOK_MOUNT))
		plan_add_gap(survey->arena, survey->plan, GAP_SPELLING, field->text);
	if (supply.kind == SUPPLY_NO_RUNTIME) {
		const size_t count = survey->plan->gaps.count;

		plan_add_gap(survey->arena, survey->plan, GAP_NO_RUNTIME, field_name(field->id));
		if (survey->plan->gaps.count > count)
			survey->plan->gaps.items[count].field = field->id;
	}
	if (survey->kind == EVENT_CONNECT &&
	    ((supply.kind == SUPPLY_ADDRESS && supply.source == FACT_CLIENT) ||
	     (supply.kind == SUPPLY_NUMBER && supply.source == FACT_CLIENT_PORT)))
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

static bool is_connect_call(enum event_kind kind)
{
	return kind >= EVENT_CALL && call_shape_of(kind).flags & CALL_CONNECTS;
}

/* The condition, and also that a field has a value. */
static const struct expr *and_also(struct arena *arena, const struct expr *condition, enum field_id id,
				   struct value value)
{
	const struct field_ref field = { .id = id, .text = field_name(id) };
	const struct operand left = { .kind = OPERAND_FIELD, .type = field_type(&field), .field = field };
	struct expr test = { .kind = EXPR_TEST,
			     .test = { .left = arena_copy(arena, &left, sizeof(left)), .op = OP_EQ } };
	struct expr both = { .kind = EXPR_AND };

	value.presence = VALUE_PRESENT;
	value.prefix = 0;
	VEC_PUSH(arena, &test.test.constants, (struct constant){ .value = value });
	VEC_PUSH(arena, &both.children, arena_copy(arena, &test, sizeof(test)));
	VEC_PUSH(arena, &both.children, condition);
	return arena_copy(arena, &both, sizeof(both));
}

static void note_result(const struct field_ref *field, void *mentioned)
{
	*(bool *)mentioned |=
		field->id == FIELD_EVT_RES || field->id == FIELD_EVT_RAWRES || field->id == FIELD_EVT_FAILED;
}

static bool mentions_result(const struct expr *condition)
{
	bool mentioned = false;

	each_field(condition, note_result, &mentioned);
	return mentioned;
}

/* A match of such a rule may let the act go on, so it must not be seen twice. */
static bool counts_matches(const struct rule *rule)
{
	const struct response *response = &rule->response;

	return response->after || response->audits || response->action == ACTION_ALERT;
}

/* `kill` punishes the attempt. */
static bool waits_for_success(const struct rule *rule)
{
	return rule_is_judged(rule) && (rule->response.action != ACTION_KILL || counts_matches(rule));
}

/*
 * A hook has judged every IP connection already, and a call that failed leaves nothing to deny. A rule only
 * gets those events if it asks for a failure.
 */
static const struct expr *narrowed(struct arena *arena, const struct plan *plan, enum event_kind kind,
				   const struct expr *condition)
{

	if (!condition || kind < EVENT_CALL || plan->tests_failure)
		return condition;
	if (is_connect_call(kind))
		condition = and_also(arena, condition, FIELD_FD_SOCKFAMILY,
				     (struct value){ .text = str_of("unix") });
	if (waits_for_success(plan->rule) && !mentions_result(condition))
		condition = and_also(arena, condition, FIELD_EVT_FAILED,
				     (struct value){ .text = str_of("false") });
	return condition;
}

static bool is_left_out(const struct plan *plan, enum event_kind kind)
{
	if (kind < EVENT_CALL || plan->tests_failure)
		return false;
	return is_connect_call(kind) ? !plan->on_unix : is_failure_kind(kind) && rule_is_judged(plan->rule);
}

static void note_idle_call(struct arena *arena, struct plan *plan, enum event_kind kind)
{
	if (kind < EVENT_CALL || !rule_is_judged(plan->rule) || plan->is_broad || is_failure_kind(kind))
		return;

	const char *name = event_names(kind).of[0];

	if (may_match_unseen(plan->rule, name))
		plan_add_gap(arena, plan, GAP_IDLE_CALL, name);
}

static void plan_kind(struct specialiser *specialiser, struct plan *plan, enum event_kind kind)
{
	struct arena *arena = specialiser->arena;
	const struct rule *rule = plan->rule;
	struct survey survey = { arena, plan, kind };
	const struct specialised kept = specialise(specialiser, rule, kind, DOUBT_KEEP);

	if (kept.condition && !kept.is_sure)
		each_test(kept.condition, note_doubt, &survey);

	const struct expr *condition =
		narrowed(arena, plan, kind,
			 (kept.is_sure ? kept : specialise(specialiser, rule, kind, DOUBT_DROP)).condition);

	if (!condition) {
		note_idle_call(arena, plan, kind);
		return;
	}
	plan->conditions[kind] = condition;
	VEC_PUSH(arena, &plan->kinds, kind);
	each_test(condition, note_test, &survey);
	if (hooks_of(kind))
		VEC_PUSH(arena, &plan->foresights, foresight_of(specialiser, rule, kind, condition, kept));
	if (rule_is_judged(rule) && !plan_enforces(plan, kind))
		plan_add_gap(arena, plan, GAP_UNREFUSABLE,
			     kind < EVENT_CALL ? event_names(kind).of[0] : "a failed call");
}

struct plan plan_rule(struct specialiser *specialiser, const struct rule *rule)
{
	struct arena *arena = specialiser->arena;
	struct plan plan = { .rule = rule };
	bool kinds[EVENT_KINDS];
	size_t connect;

	plan_choose_kinds(arena, &plan, kinds);
	plan_own_events(arena, &plan);
	plan.on_unix = event_type_find(str_of("connect"), &connect) &&
		       event_types_has(&rule->types, connect) && may_match_unseen(rule, "connect");
	/* Hooks come first, and tell whether the rule tests for a failure. */
	for (const bool *at = kinds; (at = memchr(at, true, (size_t)(kinds + EVENT_KINDS - at))); at++)
		if (!is_left_out(&plan, (enum event_kind)(at - kinds)))
			plan_kind(specialiser, &plan, (enum event_kind)(at - kinds));
	return plan;
}

/* Whether `deny` can stop such an event, or kill for it. */
static bool can_deny(const struct plan *plan, enum event_kind kind)
{
	if (!plan->conditions[kind] || kind < EVENT_CALL)
		return plan->conditions[kind] && EVENT_BIT(kind) & EVENTS_REFUSABLE;
	return is_connect_call(kind) ? plan->on_unix : !is_failure_kind(kind);
}

bool plan_enforces(const struct plan *plan, enum event_kind kind)
{
	if (!plan->conditions[kind] || !rule_is_judged(plan->rule))
		return false;
	return can_deny(plan, kind) || (plan->rule->response.action == ACTION_KILL && kind >= EVENT_CALL);
}

const struct foresight *plan_foresight(const struct plan *plan, enum event_kind kind)
{
	VEC_EACH(foresight, &plan->foresights)
		if (foresight->kind == kind)
			return foresight;
	return NULL;
}

bool plan_rechecks(const struct plan *plan, enum event_kind kind)
{
	const struct foresight *foresight = plan_foresight(plan, kind);

	return !foresight || foresight->blind_spot || hook_is_rechecked(kind);
}

bool plan_waits(const struct plan *plan, enum event_kind kind)
{
	return kind >= EVENT_CALL && rule_is_judged(plan->rule) && counts_matches(plan->rule) &&
	       plan_rechecks(plan, kind);
}

bool plan_observes(const struct plan *plan, enum event_kind kind)
{
	return !waits_for_success(plan->rule) || plan_rechecks(plan, kind) || plan->tests_failure ||
	       mentions_result(plan->rule->condition);
}

static struct value sandbox_value(const void *identity, const struct field_ref *field, struct arena *arena)
{
	const enum supply_kind supply = supply_of(field, EVENT_EXEC).kind;

	if (supply == SUPPLY_SANDBOX || supply == SUPPLY_NO_RUNTIME)
		return identity_value(identity, field, arena);
	return (struct value){ .presence = VALUE_UNKNOWN };
}

bool plan_reaches(const struct plan *plan, const struct identity *identity)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const struct event_view view = { sandbox_value, identity };

	VEC_EACH(kind, &plan->kinds)
		if (interpret(plan->conditions[*kind], &view, &arena) != TRUTH_FALSE)
			return true;
	return (plan->on_secret || plan->on_anomaly) &&
	       interpret(plan->rule->condition, &view, &arena) != TRUTH_FALSE;
}

static const char *first_gap(const struct plan *plan, uint32_t kinds, struct arena *arena)
{
	VEC_EACH(gap, &plan->gaps)
		if (kinds & 1U << gap->kind)
			return gap_text(gap, arena);
	return NULL;
}

/* Why such a call is only judged once it has had its effect, or NULL. */
static const char *lateness_of(const struct plan *plan, enum event_kind kind, enum backend backend,
			       struct arena *arena)
{
	const struct foresight *foresight = plan_foresight(plan, kind);
	const char *call = event_names(kind).of[0];

	if (foresight && backend_uses_hooks(backend) && !foresight->blind_spot && plan_waits(plan, kind))
		return arena_printf(
			arena, "%s does not always reach its hook, and so is counted once it has returned",
			call);
	if (foresight && backend_uses_hooks(backend))
		return foresight->blind_spot;
	if (is_connect_call(kind) && plan->on_unix)
		call = "connect on a Unix socket, which `fd.sockfamily = ip` would leave out,";
	return arena_printf(arena, "%s %s seen once it has returned, by the caller's own arguments", call,
			    foresight ? "is" : "has no hook, and is");
}

enum strength plan_strength(const struct plan *plan, enum backend backend, struct arena *arena,
			    const char **why)
{
	const char *lateness = NULL;
	bool has_calls = false;
	uint32_t events = 0;

	for (size_t i = 0; i < plan->kinds.count; i++) {
		const enum event_kind kind = plan->kinds.items[i];

		events |= EVENT_BIT(kind);
		if (kind < EVENT_CALL || !(can_deny(plan, kind) || plan_enforces(plan, kind)))
			continue;
		has_calls = true;
		if (!lateness)
			lateness = lateness_of(plan, kind, backend, arena);
	}
	if (!events && (plan->on_secret || plan->on_anomaly)) {
		const bool holds = rule_is_judged(plan->rule) && plan->rule->response.action == ACTION_ALERT;

		if (plan->on_secret)
			*why = holds ? "picket sees output once it is written"
				     : "output has no process to refuse or kill; such a rule can escalate";
		else
			*why = holds ? "an anomaly is found once it has happened"
				     : "an anomaly has happened already, and cannot be refused; such a rule can escalate";
		return holds ? STRENGTH_KILLED_AFTERWARDS : STRENGTH_ALERT_ONLY;
	}
	if (!events) {
		*why = first_gap(plan, UINT32_MAX, arena);
		if (!*why)
			*why = "its condition is false for every event";
		return STRENGTH_NONE;
	}
	*why = first_gap(plan, 1U << GAP_FIELD | 1U << GAP_LATE, arena);
	if (!*why && !has_calls && !(events & EVENTS_REFUSABLE))
		*why = "a fork, an exit or a failed call can only be reported";
	if (*why)
		return STRENGTH_ALERT_ONLY;
	if (lateness) {
		*why = lateness;
		return STRENGTH_KILLED_AFTERWARDS;
	}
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
	return "the tracepoint backend refuses only TCP and UDP, on sockets made in the sandbox's cgroup, which root can leave";
}
