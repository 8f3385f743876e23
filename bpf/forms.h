/*
 * Judges a system call at its hook, before it has any effect. A hook serves a family of calls, and io_uring
 * too, so the act is put to the rules in the form of each: first as the call that was made, then as its kin.
 */
#pragma once

#include "bpf/calls.h"
#include "bpf/names.h"

INLINE bool is_hooking(const struct sandbox *box, __u64 hooks)
{
	return terms_of(box)->hooked & hooks || box->level >= LEVEL_FROZEN;
}

INLINE struct sandbox *sandbox_hooking(__u64 hooks)
{
	struct sandbox *box = find_sandbox();

	return box && is_hooking(box, hooks) ? box : NULL;
}

/* Describes a call that succeeds, and has no path or descriptor. */
ROUTINE int restart_call(struct scratch *s)
{
	if (!s)
		return 0;
	restart_event(s, EVENT_CALL);
	clear_call(s, 0);
	s->stage = STAGE_BEFORE;
	s->texts[TEXT_SECOND_PATH].held = s->texts[TEXT_SECOND_TYPED].held = HELD_MISSING;
	s->given.held = HELD_MISSING;
	s->only_made = false;
	return 0;
}

INLINE struct scratch *begin_call(struct sandbox *box)
{
	struct scratch *s = begin_event(box, EVENT_CALL);

	if (s)
		restart_call(s);
	return s;
}

/* What a hook returns when there is no memory to judge in. */
INLINE bool refuses_blindly(const struct sandbox *box)
{
	return terms_of(box)->mode == MODE_ENFORCE;
}

/* Each form gets two turns, of which the call that was made takes the first. Tells whether this one is taken.
 */
ROUTINE int take_form(struct scratch *s, __u32 hook, __u32 turn)
{
	const struct call_form *form =
		&call_forms[at_most(hook, HOOK_COUNT - 1)][masked(turn, FORMS_A_HOOK - 1)];

	if (!s || !form->kind)
		return false;

	const __u64 place = place_of_call(user_registers());
	const struct call_shape *made = shape_at(place);
	const bool is_made = made->kind == form->kind;

	if (is_made != (turn < FORMS_A_HOOK) || (!is_made && (form->only_made || s->only_made)))
		return false;
	s->kind = form->kind;
	s->stage = is_made ? STAGE_BEFORE : STAGE_KIN;
	s->shape = *made;
	read_call(s);
	s->loose_facts = 0;
	if (is_made && !is_packed(place)) {
		set_arguments(s);
	} else {
#pragma unroll
		for (__u32 i = 0; i < ARGUMENTS; i++)
			set_fact(s, FACT_ARG0 + i, (__u64)form->constants[i]);
	}
#pragma unroll
	for (__u32 i = 0; i < ARGUMENTS; i++) {
		if (!form->values[i])
			continue;
		s->facts.number[FACT_ARG0 + i] = s->values.of[masked(form->values[i] - 1U, 3)];
		s->loose_facts &= ~(1U << (FACT_ARG0 + i));
	}
	return true;
}

/* Tells whether there was one more. Most places are empty, and need no call. */
ROUTINE int take_next_form(struct scratch *s, __u32 hook)
{
	const struct call_form *forms = call_forms[at_most(hook, HOOK_COUNT - 1)];

#pragma clang loop unroll(disable)
	for (__u32 turn = 0; s && turn < 2 * FORMS_A_HOOK; turn++) {
		if (forms[masked(turn, FORMS_A_HOOK - 1)].kind && turn >= s->form_turn &&
		    take_form(s, hook, turn)) {
			s->form_turn = turn + 1;
			return true;
		}
	}
	return false;
}

/* For a hook without a file. */
INLINE bool try_forms(struct scratch *s, enum hook hook)
{
	s->form_turn = 0;
#pragma clang loop unroll(disable)
	for (__u32 i = 0; i < FORMS_A_HOOK && take_next_form(s, hook); i++)
		if (matches(s))
			return true;
	return false;
}

/* The forms differ only in their kind and numbers, so the scans of one's texts serve the next. */
INLINE bool try_named_forms(struct scratch *s, enum hook hook, struct naming naming)
{
	s->form_turn = 0;
	s->scans_are_of_used = false;
	s->naming = naming;
#pragma clang loop unroll(disable)
	for (__u32 i = 0; i < FORMS_A_HOOK && take_next_form(s, hook); i++) {
		s->keeps_scans = s->scans_are_of_used;
		if (try_naming(s, naming))
			return true;
	}
	return false;
}

/* Tells whether the hook must refuse. */
INLINE bool end_call(struct sandbox *box, struct scratch *s, bool matched)
{
	s->forward = matched;

	const bool refused = act(box, s, MEANS_REFUSAL);

	release_scratch(s);
	return refused;
}

/* All of a hook that only knows some numbers. With `only_made`, the call has no kin. */
INLINE int judge_numbers(enum hook hook, struct hook_values values, bool only_made)
{
	struct sandbox *box = sandbox_hooking(HOOK_BIT(hook));

	/* One call may ask for several privileges. */
	if (!box ||
	    (hook == HOOK_PRIVILEGE && terms_of(box)->mode == MODE_AUDIT && marked_process(user_registers())))
		return 0;

	struct scratch *s = begin_call(box);

	if (!s)
		return lsm_verdict(refuses_blindly(box));
	s->values = values;
	s->only_made = only_made;
	return lsm_verdict(end_call(box, s, try_forms(s, hook)));
}
