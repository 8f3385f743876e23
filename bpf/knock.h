/*
 * Lets a hook run a routine that lies in another program, so that the verifier checks it once for all hooks.
 * The hook leaves word of its scratch with the CPU, and turns preemption on again. answer_knock sits on the
 * entry of the kernel's function for that, where nothing can preempt it, and so the kernel never skips it.
 *
 * The source calls the routines themselves. user/kernel/linker.c puts a call of knock() in their place.
 */
#pragma once

#include "bpf/port.h"

#include "bpf/eval_base.h"
#include "bpf/knock_abi.h"

extern void bpf_preempt_disable(void) __ksym __weak;
extern void bpf_preempt_enable(void) __ksym __weak;

const volatile bool shares_routines = false;
const volatile bool never = false;

/* For user space: whether this set of programs has had answer_knock, and whether it has ever missed it. */
struct {
	bool are_used, went_unanswered;
} knocks = { 0 };

/* The address of the scratch that has an errand, or 0. One word, so that an interrupt finds no half. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u64);
} knockers SEC(".maps");

INLINE volatile __u64 *own_knocker(void)
{
	const __u32 only = 0;

	return bpf_map_lookup_elem(&knockers, &only);
}

/* The links of a set go in any order. While they do, another set holds the rules, or nothing is to. */
INLINE bool is_in_force(void)
{
	return !program_set || guard_state.proved_set == program_set;
}

/* As refuses_unjudged(), which leaves audit mode to carry_out(). */
INLINE bool could_refuse(const struct sandbox *box, const struct scratch *s)
{
	return s->stage >= STAGE_BEFORE || (s->level && s->kind == EVENT_EXEC) ||
	       (s->stage != STAGE_ALERTS && terms_of(box)->enforced & EVENT_BIT(s->kind));
}

/* What the routine would have filled in is an earlier event's, so no later one may run on this scratch. */
ROUTINE int go_unanswered(struct scratch *s, __u32 silence)
{
	if (!s)
		return false;

	const __u64 id = s->sandbox;
	struct sandbox *box = is_in_force() ? bpf_map_lookup_elem(&sandboxes, &id) : NULL;

	knocks.went_unanswered = true;
	if (box && !s->unanswered)
		__sync_fetch_and_add(
			silence == SILENCE_LOSES_REPORT ? &box->counters.lost : &box->counters.unjudged, 1);
	if (silence == SILENCE_LOSES_REPORT)
		return false;
	s->unanswered = s->forward = true;
	s->walk.reached = false;
	s->verdict = box && could_refuse(box, s) ? VERDICT_DENY : VERDICT_ALLOW;
	s->match_count = s->unweighed = s->escalates = 0;
	return silence == SILENCE_MATCHES ? box != NULL : box == NULL;
}

ROUTINE int knock(struct scratch *s, __u64 first, __u64 second, __u32 code)
{
	volatile __u64 *knocker = shares_routines ? own_knocker() : NULL;

	if (!s || !knocker)
		return false;

	volatile struct errand *errand = &s->errand;

	if (!s->unanswered) {
		errand->numbers[0] = first;
		errand->numbers[1] = second;
		errand->routine = ERRAND_ROUTINE(code);
		errand->task = bpf_get_current_task();
		bpf_preempt_disable();
		*knocker = (__u64)s;
		bpf_preempt_enable();
		if (!errand->task)
			return errand->result;
		errand->task = 0;
	}
	return go_unanswered(s, ERRAND_SILENCE(code));
}

/* Has libbpf link knock() into a program. One that does not get here keeps its own routines. */
INLINE void may_knock(struct scratch *s)
{
	if (never)
		knock(s, 0, 0, 0);
}
