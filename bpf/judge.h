/* The steps that every hook takes in its sandbox: get a scratch, evaluate, act and report. */
#pragma once

#include "bpf/port.h"

#include "bpf/activity.h"
#include "bpf/eval.h"
#include "bpf/member.h"
#include "bpf/report.h"
#include "bpf/weigh.h"

/* The index of a scratch of the pool that is now the caller's, or -1. */
ROUTINE int claim_from_pool(void)
{
	__u32 index = bpf_get_smp_processor_id() * SCRATCHES_A_CPU;

#pragma clang loop unroll(disable) /* the kernel copies the whole program for each lookup that it inlines */
	for (__u32 i = 0; i < SCRATCHES_IN_REACH; i++, index++) {
		struct scratch *s = bpf_map_lookup_elem(&scratch_pool, &index);

		if (s && !__sync_val_compare_and_swap(&s->busy, 0, 1)) {
			s->unanswered = false;
			return (int)index;
		}
	}
	return -1;
}

INLINE struct scratch *claim_scratch(void)
{
	const int claimed = claim_from_pool();
	__u32 key = claimed < 0 ? 0 : (__u32)claimed;
	struct scratch *s = bpf_map_lookup_elem(&scratch_pool, &key);

	if (claimed >= 0 || !s)
		return s;
	/* An entry needs a first value, and any will do. */
	key = (__u32)bpf_get_current_task_btf()->pid;
	bpf_map_update_elem(&scratch_overflow, &key, s, BPF_ANY);
	s = bpf_map_lookup_elem(&scratch_overflow, &key);
	if (s) {
		s->borrowed = true;
		s->unanswered = false;
	}
	return s;
}

ROUTINE int release_scratch(struct scratch *s)
{
	if (s && s->borrowed)
		bpf_map_delete_elem(&scratch_overflow, &(__u32){ (__u32)bpf_get_current_task_btf()->pid });
	else if (s)
		__sync_lock_test_and_set(&s->busy, 0);
	return 0;
}

/* Forgets what was known of the event, so that the same act can be judged as another. */
ROUTINE int restart_event(struct scratch *s, __u32 kind)
{
	if (!s)
		return 0;
	s->kind = (__u16)kind;
	s->executing = false;
	s->early = s->peeks = false;
	s->stage = STAGE_WHOLE;
	s->route = ROUTE_DIRECT;
	s->excused_count = 0;
	s->keeps_scans = false;
	s->loose_facts = 0;
	__builtin_memset(__builtin_assume_aligned(s->facts.held, 8), HELD_UNREAD, sizeof(s->facts.held));
	for (__u32 i = 0; i < EVENT_TEXTS; i++)
		s->texts[i] = (struct item){ .held = HELD_UNREAD };
	return 0;
}

/* For the hot hooks: the CPU's own scratch without a call, if it is free. */
INLINE struct scratch *claim_own_scratch(void)
{
	const __u32 own = bpf_get_smp_processor_id() * SCRATCHES_A_CPU;
	struct scratch *s = bpf_map_lookup_elem(&scratch_pool, &own);

	if (!s || __sync_val_compare_and_swap(&s->busy, 0, 1))
		return NULL;
	s->unanswered = false;
	return s;
}

INLINE struct scratch *scratch_for(struct sandbox *box)
{
	struct scratch *s = claim_own_scratch() ?: claim_scratch();

	if (!s)
		count(&box->counters.unjudged);
	return s;
}

INLINE void start_event(const struct sandbox *box, struct scratch *s, enum event_kind kind)
{
	const struct terms *terms = terms_of(box);

	s->sandbox = box->id;
	__builtin_memcpy(s->images, terms->images, sizeof(s->images));
	__builtin_memcpy(s->owners, terms->owners, sizeof(s->owners));
	s->level = (__u8)box->level;
	s->unweighed = s->escalates = 0;
	s->weighed.count = 0;
	s->request = 0;
	s->pid = current_pid();
	s->grounds.is_peculiar = s->grounds.count = 0;
	restart_event(s, kind);
}

INLINE struct scratch *begin_event(struct sandbox *box, enum event_kind kind)
{
	struct scratch *s = claim_scratch();

	if (s)
		start_event(box, s, kind);
	else
		count(&box->counters.unjudged);
	return s;
}

/* An event that cannot be judged is refused, if an enforced rule could have matched it. */
INLINE bool refuses_unjudged(const struct sandbox *box, enum event_kind kind)
{
	return terms_of(box)->mode == MODE_ENFORCE && terms_of(box)->enforced & EVENT_BIT(kind);
}

#define FREEZE_PATIENCE (2 * NANOSECONDS_A_SECOND)

/* What a hook can do to an operation. */
enum means {
	MEANS_NONE,
	MEANS_REFUSAL,	    /* return an error, and signal */
	MEANS_REFUSAL_ONLY, /* return an error; a cgroup program may not signal */
	MEANS_SIGNAL,	    /* the operation is done: kill the caller before it learns the result */
};

/* The signal waits for an interrupt when preemption is off, and there is room for only one on each CPU. */
ROUTINE int kill_caller(void)
{
	for (int attempt = 0; attempt < 4; attempt++)
		if (!bpf_send_signal(SIGKILL))
			return true;
	return false;
}

INLINE bool doom_caller(const struct scratch *s)
{
	const __u32 pid = s->pid;
	struct process *process = bpf_map_lookup_elem(&processes, &pid);

	if (process)
		process->doomed = true;
	return process;
}

/* The call has been reported, so its return is not news. */
ROUTINE int note_refusal(__u32 pid)
{
	struct process *process = bpf_map_lookup_elem(&processes, &pid);

	if (!process)
		return 0;
	process->refused = (__u32)bpf_get_current_task_btf()->pid;
	process->refused_call = (__u16)NUMBER_REGISTER(user_registers());
	return 0;
}

/*
 * A frozen sandbox may do nothing more, and a killed one dies at its next act, whether or not user space has
 * seen to its cgroup. Where an act cannot be refused, user space gets a moment to freeze before it costs a
 * life.
 */
ROUTINE int is_past_patience(__u64 sandbox, __u32 means)
{
	const struct sandbox *box = sandbox_of(sandbox);

	return box && (box->level == LEVEL_KILLED ||
		       (means == MEANS_SIGNAL && bpf_ktime_get_boot_ns() - box->raised > FREEZE_PATIENCE));
}

/* Inline, so that a cgroup program holds no call that signals: the verifier would refuse it. */
INLINE bool halt(struct scratch *s, enum means means)
{
	if (means != MEANS_NONE && is_past_patience(s->sandbox, means))
		means == MEANS_REFUSAL_ONLY ? doom_caller(s) : kill_caller();
	return means != MEANS_NONE;
}

/* Tells whether the hook must refuse. A lost report changes no verdict. */
INLINE bool carry_out(struct sandbox *box, struct scratch *s, enum means means)
{
	enum outcome outcome = OUTCOME_ALLOWED;
	bool kill_failed = false;

	/* While one release takes over from another, the old programs must not pass a proof for the new. */
	if (box->kind == SANDBOX_PROOF && guard_state.program_set != program_set)
		return false;
	if (s->escalates)
		escalate(s);
	if (s->verdict == VERDICT_ALLOW || means == MEANS_NONE) {
		outcome = OUTCOME_ALLOWED;
	} else if (terms_of(box)->mode == MODE_AUDIT) {
		outcome = OUTCOME_WOULD_DENY;
	} else if (s->verdict == VERDICT_KILL || means == MEANS_SIGNAL) {
		outcome = OUTCOME_KILLED;
		kill_failed = means == MEANS_REFUSAL_ONLY ? !doom_caller(s) : !kill_caller();
	} else {
		outcome = OUTCOME_DENIED;
	}
	if (means != MEANS_SIGNAL && outcome != OUTCOME_ALLOWED &&
	    (outcome != OUTCOME_WOULD_DENY || s->stage >= STAGE_BEFORE))
		note_refusal(s->pid);
	send_report(s, outcome, kill_failed);
	return outcome == OUTCOME_DENIED || outcome == OUTCOME_KILLED;
}

/* Acts on the verdict and the level, and reports. Tells whether the hook must refuse. */
INLINE bool act(struct sandbox *box, struct scratch *s, enum means means)
{
	const bool refused = (s->forward || s->unanswered) && carry_out(box, s, means);

	return (s->level >= LEVEL_FROZEN && halt(s, means)) || refused;
}

INLINE bool judge(struct sandbox *box, struct scratch *s, enum means means)
{
	evaluate(s);
	settle(s);
	s->forward |= s->kind == EVENT_CONNECT && watches_novelty(box);
	return act(box, s, means);
}

/* For an argument whose place differs between kernels or backends. The loader finds it: see hooks_argument().
 */
INLINE __u64 hook_argument(void *context, __u32 place)
{
	__u64 value = 0;

	bpf_get_func_arg(context, place, &value);
	return value;
}

/*
 * The verifier has to see a constant on each path, where the compiler would compute one from the flag. An
 * earlier program's refusal need not be passed on: the trampoline stops at the first.
 */
INLINE int lsm_verdict(bool refused)
{
	long verdict = 0;

	if (refused) {
		verdict = -EPERM;
		barrier_var(verdict);
	}
	return (int)verdict;
}

INLINE bool end_event(struct sandbox *box, struct scratch *s, enum means means)
{
	const bool refused = judge(box, s, means);

	release_scratch(s);
	return refused;
}
