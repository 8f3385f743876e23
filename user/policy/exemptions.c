#include "policy/exemptions.h"

#include "compile/walk.h"

struct search {
	struct arena arena;
	enum event_kind kind;
	struct table seen;
	VEC(const char *) fields;
	bool names_caller; /* and not only the path that it typed */
};

static void note_field(const struct field_ref *field, void *context)
{
	struct search *search = context;
	const struct supply supply = supply_of(field, search->kind);
	/* Whether evt.arg is a typed path depends on the call. */
	const bool is_typed = supply.kind == SUPPLY_TEXT &&
			      (supply.source == TEXT_TYPED_PATH || supply.source == TEXT_SECOND_TYPED);

	if (!is_typed && !(field_info(field->id)->flags & FLAG_CHOSEN))
		return;

	const char *name = is_typed ? field->text : field_name(field->id);
	void **seen = table_slot(&search->arena, &search->seen, str_of(name));

	if (!*seen)
		VEC_PUSH(&search->arena, &search->fields, name);
	*seen = search;
	search->names_caller |= !is_typed;
}

static void note_test(const struct test *test, bool wanted, void *context)
{
	const bool can_hold = test->op == OP_EXISTS || test->constants.count || test->right;

	if (can_hold && wanted == (test->op == OP_NE))
		each_field_of_test(test, note_field, context);
}

static void warn_of_rule(const struct plan *plan, struct diagnostics *diagnostics)
{
	struct search search = { 0 };
	AUTO(buf_free) struct buf fields = { 0 };

	VEC_EACH(kind, &plan->kinds) {
		search.kind = *kind;
		if (plan_enforces(plan, *kind))
			each_test(plan->conditions[*kind], note_test, &search);
	}
	for (size_t i = 0; i < search.fields.count; i++) {
		if (i)
			buf_add_text(&fields, i + 1 < search.fields.count ? ", " : " and ");
		buf_add_text(&fields, search.fields.items[i]);
	}
	if (fields.len)
		diagnose(diagnostics, CODE_WEAK_RULE, &plan->rule->where,
			 "rule '%s' exempts by %s, which any process can choose; exempt by %s instead",
			 plan->rule->name, buf_str(&fields).data,
			 search.names_caller ? "proc.exepath or user.uid"
					     : "the real path, proc.exepath or user.uid");
	arena_free(&search.arena);
}

void warn_of_exemptions(const struct policy *policy, struct diagnostics *diagnostics)
{
	VEC_EACH(plan, &policy->plans)
		if (plan->rule->enabled)
			warn_of_rule(plan, diagnostics);
}
