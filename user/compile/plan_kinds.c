#include "compile/plan_kinds.h"

#include "compile/walk.h"
#include "event/hook_table.h"

enum {
	MANY_EVENTS = 100, /* a rule that allows more does not name them */
};

/* An event of which only the name is known, and for a connection that its socket is a Unix one. */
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
		 field_spread(field) == SPREAD_NAMES)
		value.presence = VALUE_MISSING;
	else
		value.presence = VALUE_UNKNOWN;
	return value;
}

bool may_match_unseen(const struct rule *rule, const char *name)
{
	AUTO(arena_free) struct arena arena = { 0 };

	return interpret(rule->condition, &(struct event_view){ unseen_value, name }, &arena) != TRUTH_FALSE;
}

static void choose_kind(bool *kinds, const char *name)
{
	enum event_kind kind;

	if (call_kind(name, &kind))
		kinds[kind] = true;
}

static void choose_named_kinds(const struct test *test, bool wanted, void *kinds)
{
	const enum field_id field = test->left->field.id;

	if (wanted == (test->op == OP_NE) || test->left->kind != OPERAND_FIELD ||
	    (field != FIELD_EVT_TYPE && field != FIELD_SYSCALL_TYPE))
		return;
	VEC_EACH(constant, &test->constants)
		choose_kind(kinds, constant->value.text.data);
}

/* Moves on to the first of the set from `*type` on. False if there is none. */
static bool find_type(const struct event_types *set, size_t *type)
{
	for (; *type < EVENT_TYPES_MAX; *type = (*type | 63) + 1) {
		const uint64_t rest = set->words[*type / 64] >> *type % 64;

		if (rest) {
			*type += (size_t)__builtin_ctzll(rest);
			return *type < event_type_count();
		}
	}
	return false;
}

void plan_choose_kinds(struct arena *arena, struct plan *plan, bool kinds[static EVENT_KINDS])
{
	const struct rule *rule = plan->rule;
	AUTO(buf_free) struct buf unseen = { 0 };
	size_t count = 0;

	for (size_t type = 0; find_type(&rule->types, &type); type++)
		count++;
	memset(kinds, false, EVENT_KINDS);
	memset(kinds, true, EVENT_CALL);
	if (count > MANY_EVENTS) {
		enum event_kind socket;

		for (enum event_kind kind = EVENT_CALL; kind < EVENT_KINDS; kind++)
			kinds[kind] = is_usual_kind(kind);
		/* A new socket has no peer yet, so it would fail every list of allowed addresses. */
		if (rule_is_judged(rule) && call_kind("socket", &socket))
			kinds[socket] = false;
		each_test(rule->condition, choose_named_kinds, kinds);
		plan->is_broad = true;
		plan_add_gap(arena, plan, GAP_EVENT,
			     "reads, writes and other calls that the rule does not name");
		return;
	}
	for (size_t type = 0; find_type(&rule->types, &type); type++) {
		const char *name = event_type_name(type);
		enum event_kind kind;

		if (strcmp(name, "procexit") == 0 || own_event_name((enum event_kind)(EVENT_CALL + type)))
			continue;
		if (!call_kind(name, &kind)) {
			if (may_match_unseen(rule, name))
				buf_printf(&unseen, "%s%s", unseen.len ? ", " : "", name);
			continue;
		}

		const struct event_names names = event_names(kind);

		for (size_t i = 0; names.of[i]; i++)
			choose_kind(kinds, names.of[i]);
	}
	if (unseen.len)
		plan_add_gap(arena, plan, GAP_EVENT, arena_str(arena, buf_str(&unseen)).data);
}
