#include "compile/foresight.h"

#include "compile/walk.h"
#include "event/hook_table.h"
#include "lang/interpret.h"

#include <sched.h>
#include <sys/ptrace.h>

struct search {
	enum event_kind kind;
	const char *field;
};

static void note_obstacle(const struct test *test, bool wanted, void *context)
{
	struct search *search = context;

	(void)wanted;
	if (!search->field)
		search->field = hook_obstacle(test, search->kind);
}

/* A call of which only the first argument is known. */
struct sample {
	enum event_kind kind;
	uint64_t argument;
};

static struct value sample_value(const void *context, const struct field_ref *field, struct arena *arena)
{
	const struct sample *sample = context;
	const struct supply supply = supply_of(field, sample->kind);
	AUTO(buf_free) struct buf text = { 0 };

	if ((supply.kind != SUPPLY_WORD && supply.kind != SUPPLY_NUMBER) || supply.source != FACT_ARG0)
		return (struct value){ .presence = VALUE_UNKNOWN };
	if (supply.kind == SUPPLY_WORD)
		vocabulary_spell(supply.vocabulary, sample->argument, &text);
	return (struct value){ .presence = VALUE_PRESENT,
			       .text = arena_str(arena, buf_str(&text)),
			       .number = (int64_t)sample->argument };
}

static bool may_match(const struct expr *condition, enum event_kind kind, uint64_t argument)
{
	AUTO(arena_free) struct arena arena = { 0 };

	return interpret(condition, &(struct event_view){ sample_value, &(struct sample){ kind, argument } },
			 &arena) != TRUTH_FALSE;
}

/* Two calls only reach a hook for some of what they do. */
static const char *unhooked_use(const struct expr *condition, enum event_kind kind)
{
	static const uint64_t plain_unshares[] = { 0, CLONE_FILES, CLONE_FS, CLONE_SYSVSEM };
	const uint64_t hooks = hooks_of(kind);

	for (size_t i = 0; hooks & HOOK_BIT(HOOK_TRACE_ME) && i < ptrace_requests.count; i++) {
		const uint64_t request = ptrace_requests.terms[i].number;

		if (request != PTRACE_TRACEME && request != PTRACE_ATTACH && request != PTRACE_SEIZE &&
		    may_match(condition, kind, request))
			return "ptrace has no hook for a process that is traced already; attaching is refused";
	}
	for (size_t i = 0; hooks & HOOK_BIT(HOOK_CLONE) && i < ARRAY_SIZE(plain_unshares); i++)
		if (may_match(condition, kind, plain_unshares[i]))
			return "an unshare that makes no namespace has no hook; one that does is refused";
	return NULL;
}

struct foresight foresight_of(struct specialiser *specialiser, const struct rule *rule, enum event_kind kind,
			      const struct expr *condition, struct specialised kept)
{
	const char *call = event_names(kind).of[0];
	struct search search = { .kind = kind };
	struct foresight foresight = {
		.kind = kind,
		.made = (kept.is_sure ? kept : specialise(specialiser, rule, kind, DOUBT_BEFORE)).condition,
		.kin = !rule_is_judged(rule)
			       ? NULL
			       : (kept.is_sure ? kept : specialise(specialiser, rule, kind, DOUBT_KIN))
					 .condition,
	};

	each_test(condition, note_obstacle, &search);
	if (search.field)
		foresight.blind_spot = arena_printf(
			specialiser->arena, "%s is only known once %s has returned", search.field, call);
	else if (!foresight.made)
		foresight.blind_spot =
			arena_printf(specialiser->arena, "it only matches %s that has failed", call);
	else
		foresight.blind_spot = unhooked_use(condition, kind);
	return foresight;
}
