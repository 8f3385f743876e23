#include "kernel/programs.h"

#include <bpf/bpf.h>
#include <picket.skel.h>

enum {
	HOOKS = 1 << BACKEND_LSM | 1 << BACKEND_FMOD_RET,
	TRACEPOINT = 1 << BACKEND_TRACEPOINT,
	ALL = HOOKS | TRACEPOINT,
};

enum need {
	ALWAYS,
	IF_WATCHED,
	IF_ENFORCED,
	IF_KILLING,
	IF_BASELINE, /* `events` are BASELINE_BITs */
	IF_FEXIT,
	IF_FEXIT_OTHER,
	IF_FEXIT_32,
	IF_NO_FEXIT,
};

enum place {
	ON_HOOK, /* see hooks.h */
	ON_TRACE,
	ON_CGROUP,
	ON_DEMAND,
};

/* Programs on one tracepoint run in this order. */
static const struct use {
	const char *program;
	uint32_t backends;
	enum need need;
	uint32_t events;
	enum place place;
} uses[] = {
	{ "locate", ALL, ALWAYS, 0, ON_DEMAND },
	{ "identify", ALL, ALWAYS, 0, ON_DEMAND },
	{ "trace_exit", ALL, IF_WATCHED, EVENT_BIT(EVENT_EXIT), ON_TRACE },
	{ "track_exit", ALL, ALWAYS, 0, ON_TRACE },
	{ "track_fork", ALL, ALWAYS, 0, ON_TRACE },
	{ "trace_fork", ALL, IF_WATCHED, EVENT_BIT(EVENT_FORK), ON_TRACE },
	{ "trace_exec", ALL, ALWAYS, 0, ON_TRACE },
	{ "lsm_exec", HOOKS, IF_ENFORCED, EVENT_BIT(EVENT_EXEC), ON_HOOK },
	{ "lsm_open", HOOKS, IF_WATCHED, EVENTS_OPEN, ON_HOOK },
	{ "lsm_unopened", HOOKS, IF_ENFORCED, EVENT_BIT(EVENT_CREATE), ON_HOOK },
	{ "lsm_create", HOOKS, IF_ENFORCED, EVENT_BIT(EVENT_CREATE), ON_HOOK },
	{ "lsm_connect", HOOKS, IF_WATCHED, EVENT_BIT(EVENT_CONNECT), ON_HOOK },
	{ "lsm_fast_open", HOOKS, IF_WATCHED, EVENT_BIT(EVENT_CONNECT), ON_HOOK },
	{ "fexit_call", HOOKS, IF_FEXIT, EVENT_BIT(EVENT_CALL), ON_DEMAND },
	{ "fexit_other_call", HOOKS, IF_FEXIT_OTHER, EVENT_BIT(EVENT_CALL), ON_DEMAND },
	{ "fexit_call32", HOOKS, IF_FEXIT_32, EVENT_BIT(EVENT_CALL), ON_TRACE },
	{ "trace_call", ALL, IF_NO_FEXIT, EVENT_BIT(EVENT_CALL), ON_TRACE },
	{ "trace_open", TRACEPOINT, IF_WATCHED, EVENTS_OPEN, ON_TRACE },
	{ "trace_doomed", TRACEPOINT, IF_KILLING, EVENT_BIT(EVENT_CONNECT), ON_TRACE },
	{ "trace_fence", TRACEPOINT, IF_BASELINE, BASELINE_ALL, ON_TRACE },
	{ "cgroup_device", TRACEPOINT, IF_BASELINE, BASELINE_BIT(BASELINE_DEVICES), ON_CGROUP },
	{ "cgroup_connect4", TRACEPOINT, IF_WATCHED, EVENT_BIT(EVENT_CONNECT), ON_CGROUP },
	{ "cgroup_connect6", TRACEPOINT, IF_WATCHED, EVENT_BIT(EVENT_CONNECT), ON_CGROUP },
};

static bool is_needed(const struct use *use, const struct guard *guard)
{
	const uint32_t events[] = {
		[IF_WATCHED] = guard->needs.watched,
		[IF_ENFORCED] = guard->needs.enforced,
		[IF_KILLING] = guard->needs.killing,
		[IF_BASELINE] = guard->needs.baseline,
		[IF_FEXIT] =
			guard->calls_by_fexit && guard->calls[0].functions.count ? guard->needs.watched : 0,
		[IF_FEXIT_OTHER] =
			guard->calls_by_fexit && guard->calls[1].functions.count ? guard->needs.watched : 0,
		[IF_FEXIT_32] = guard->calls_by_fexit && guard->has_32_bit_calls ? guard->needs.watched : 0,
		[IF_NO_FEXIT] = guard->calls_by_fexit ? 0 : guard->needs.watched,
	};

	return use->backends & 1U << guard->backend &&
	       (use->need == ALWAYS || events[use->need] & use->events);
}

static struct bpf_program *program_of(const struct use *use, const struct guard *guard)
{
	return bpf_object__find_program_by_name(guard->bpf->obj, use->program);
}

void programs_choose(struct guard *guard)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, guard->bpf->obj) bpf_program__set_autoload(program, false);
	for (size_t i = 0; i < ARRAY_SIZE(uses); i++)
		bpf_program__set_autoload(program_of(&uses[i], guard), is_needed(&uses[i], guard));
}

static int attach_all(struct guard *guard, enum place place, int target)
{
	for (size_t i = 0; i < ARRAY_SIZE(uses); i++) {
		if (uses[i].place != place || !is_needed(&uses[i], guard))
			continue;

		const struct bpf_program *program = program_of(&uses[i], guard);
		const int link = bpf_link_create(bpf_program__fd(program), target,
						 bpf_program__expected_attach_type(program), NULL);

		if (link < 0)
			return guard_fail(guard, link, "cannot attach to %s",
					  bpf_program__section_name(program));
		VEC_PUSH(&guard->arena, &guard->links, link);
	}
	return 0;
}

int programs_attach(struct guard *guard)
{
	return attach_all(guard, ON_TRACE, 0);
}

int programs_attach_cgroup(struct guard *guard, const struct cgroup *cgroup)
{
	return attach_all(guard, ON_CGROUP, cgroup->fd);
}
