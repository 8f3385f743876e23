/* The evaluator: judges the event in a scratch by its sandbox's images. eval_base.h describes its port. */
#pragma once

#include "bpf/eval_compare.h"
#include "bpf/eval_convert.h"
#include "bpf/eval_fetch.h"
#include "bpf/eval_scan.h"

INLINE void begin_recipe(struct scratch *s)
{
	s->step = s->recipe;
	s->height = 0;
	s->top = WORK_AT;
}

/* After a scan of one ancestor's text, starts the recipe again for the next. */
INLINE enum turn next_ancestor(struct scratch *s)
{
	const struct process *process = port_process(s);

	/* One turn past the last on record finds either that there are no more, or that they are unknown. */
	if (!process || s->ancestor >= process->count)
		return TURN_STOP;
	s->ancestor++;
	begin_recipe(s);
	return TURN_AGAIN;
}

INLINE void measure(struct item *item)
{
	if (item->held == HELD_PRESENT && item->cut)
		item->held = HELD_UNKNOWN;
	item->number = item->len;
}

INLINE enum answer in_ranges(struct scratch *s, __u32 ranges, __u64 high, __u64 low)
{
	return find_range(s, s->current.image + ranges, high, low) ? ANSWER_YES : ANSWER_NO;
}

INLINE const struct binding *binding_of(const struct frame *frame)
{
	return arena_at(frame, frame->s->current.binding);
}

static long take_step(__u32 turn __attribute__((unused)), void *context)
{
	const struct frame *frame = context;
	struct scratch *s = frame->s;
	const struct step *step = image_at(frame, s->step);

	s->step += sizeof(*step);
	switch (step->op) {
	case STEP_TEXT:
		fetch_text(s, step->source, step->depth == DEPTH_EACH ? s->ancestor : step->depth);
		return TURN_AGAIN;
	case STEP_NUMBER: {
		struct item *item = push(s, fact_held(s, step->source));

		item->number = fact_number(s, step->source);
		return TURN_AGAIN;
	}
	case STEP_PID:
		fetch_pid(s, step->depth);
		return TURN_AGAIN;
	case STEP_CONSTANT:
		fetch_word(s, s->current.image, s->current.image + step->arg);
		return TURN_AGAIN;
	case STEP_WORD:
		look_up_word(frame, s->current.image, step->arg);
		return TURN_AGAIN;
	case STEP_BOUND_WORD: {
		const __u32 place = binding_of(frame)->dictionaries + step->arg * (__u32)sizeof(__u32);

		look_up_word(frame, s->current.binding,
			     *(const __u32 *)arena_at(frame, s->current.binding + place));
		return TURN_AGAIN;
	}
	case STEP_FLAGS:
		spell_flags(s, step->arg, step->source);
		return TURN_AGAIN;
	case STEP_CONCAT:
		concatenate(s);
		return TURN_AGAIN;
	case STEP_LENGTH:
		measure(peek(s, 0));
		return TURN_AGAIN;
	case STEP_CONVERT:
		convert(s, step->source, step->arg, step->depth);
		return TURN_AGAIN;
	case STEP_SCAN:
		scan_text(s, step->arg);
		return step->depth == DEPTH_EACH ? next_ancestor(s) : TURN_STOP;
	case STEP_ALIKE:
		scan_both(s, step->arg);
		return TURN_STOP;
	case STEP_IN_RANGES: {
		const struct item *item = peek(s, 0);

		if (item->held != HELD_PRESENT)
			return conclude(s, answer_without(item->held));
		return conclude(s, in_ranges(s, step->arg, 0, NUMBER_KEY(item->number)));
	}
	default:
		compare(s, step->op, step->source);
		return TURN_STOP;
	}
}

/* Inline, and called in one place: the verifier allows eight frames, and those below need six. */
INLINE void run_recipe(const struct frame *frame, __u32 recipe)
{
	struct scratch *s = frame->s;

	s->recipe = recipe;
	s->ancestor = 1;
	s->answer = ANSWER_UNKNOWN;
	begin_recipe(s);
	port_loop(TURNS_MOST, take_step, (void *)frame);
}

INLINE bool overlap(const struct test_set *a, const struct test_set *b)
{
	__u64 common = 0;

	for (__u32 i = 0; i < AUTOMATON_TESTS / 64; i++)
		common |= a->words[i] & b->words[i];
	return common;
}

INLINE struct scan *scan_of(struct scratch *s, const struct node *node)
{
	return &s->scans[masked(node->source, SCAN_SLOTS - 1)];
}

/* Tells whether the node's recipe has yet to run. */
INLINE bool prepare_scan(const struct frame *frame, const struct node *node)
{
	struct scratch *s = frame->s;
	const __u64 slot = masked(node->source, SCAN_SLOTS - 1);
	struct scan *scan = scan_of(s, node);

	if (s->scanned >> slot & 1 && scan->recipe == node->arg)
		return false;
	*scan = (struct scan){ .recipe = node->arg, .missing = true };
	s->slot = (__u8)slot;
	s->scanned |= 1U << slot;

	const struct step *steps = image_at(frame, node->arg);

	/* Most recipes only fetch a text and scan it, which needs no loop over steps. */
	if (steps[0].op != STEP_TEXT || steps[1].op != STEP_SCAN || steps[1].depth == DEPTH_EACH)
		return true;
	s->height = 0;
	s->top = WORK_AT;
	fetch_text(s, steps[0].source, steps[0].depth);
	scan_text(s, steps[1].arg);
	return false;
}

INLINE enum answer ask_scan(const struct frame *frame, const struct node *node)
{
	const struct scan *scan = scan_of(frame->s, node);
	const struct test_set *tests = image_at(frame, node->tests);

	if (overlap(&scan->passed, tests))
		return ANSWER_YES;
	if (scan->in_doubt && overlap(&scan->undecided, tests))
		return ANSWER_UNKNOWN;
	return scan->missing ? ANSWER_MISSING : ANSWER_NO;
}

INLINE enum answer ask_fact(struct scratch *s, const struct node *node)
{
	const enum held held = fact_held(s, node->source);
	const __u64 number = fact_number(s, node->source);

	if (held != HELD_PRESENT)
		return answer_without(held);
	if (node->op == NODE_SMALL)
		return number < 32 && node->arg >> number & 1 ? ANSWER_YES : ANSWER_NO;
	if (node->op == NODE_NUMBER)
		return in_ranges(s, node->arg, 0, NUMBER_KEY(number));
	return in_ranges(s, node->arg, number, fact_number(s, node->source + 1U));
}

ROUTINE int is_excused(struct scratch *s, __u32 rule, __u32 certain)
{
	for (__u32 i = 0; s && i < MATCH_ROOM && i < s->excused_count; i++)
		if (s->excused[i].rule == rule && s->excused[i].image == s->image_index)
			return s->excused[i].certain >= certain;
	return false;
}

/* A rule that only may match refuses, but never kills. One that is weighed has no verdict yet. */
INLINE void note_match(struct scratch *s, const struct node *node)
{
	const bool is_weighed = node->source & MATCH_IS_WEIGHED && s->match_count < MATCH_ROOM;
	enum verdict verdict = is_weighed ? VERDICT_ALLOW : node->source & ~MATCH_IS_WEIGHED;

	if ((s->early && !node->certain) || (s->excused_count && is_excused(s, node->arg, node->certain)))
		return;
	if (!s->match_count)
		s->moved_kind = (__u16)node->tests;
	if (verdict == VERDICT_KILL && !node->certain)
		verdict = VERDICT_DENY;
	if (verdict > s->verdict)
		s->verdict = verdict;
	s->unweighed |= is_weighed;
	s->may_refuse |= node->source & ~MATCH_IS_WEIGHED;
	if (s->match_count < MATCH_ROOM)
		s->matches[masked(s->match_count++, MATCH_ROOM - 1)] = (struct match){
			.rule = node->arg,
			.image = s->image_index,
			.certain = (__u8)node->certain,
			.fate = is_weighed ? FATE_UNWEIGHED : FATE_REFUSES,
		};
}

static long visit_node(__u32 turn __attribute__((unused)), void *context)
{
	const struct frame *frame = context;
	struct scratch *s = frame->s;
	const struct node *node = image_at(frame, s->node);
	enum answer answer = ANSWER_YES;

	if (node->op == NODE_SCAN ? prepare_scan(frame, node) : node->op == NODE_RECIPE)
		run_recipe(frame, node->arg);
	if (node->op == NODE_SCAN) {
		answer = ask_scan(frame, node);
	} else if (node->op <= NODE_ADDRESS) {
		answer = ask_fact(s, node);
	} else if (node->op == NODE_BOUND) {
		answer = *(const __u8 *)arena_at(frame,
						 s->current.binding + binding_of(frame)->answers + node->arg);
	} else if (node->op == NODE_RECIPE) {
		answer = s->answer;
	} else if (node->op == NODE_MATCH) {
		note_match(s, node);
	} else {
		s->forward = true;
	}
	s->node = node->next[masked(answer, ANSWER_COUNT - 1)];
	return s->node ? TURN_AGAIN : TURN_STOP;
}

/* An image is too small to hold TURNS_MOST nodes, and edges only lead forward, so a program always ends. */
INLINE void run_program(struct frame *frame, __u32 first)
{
	frame->s->node = first;
	if (first)
		port_loop(TURNS_MOST, visit_node, frame);
}

/* Sets `verdict` and `matches` by the enforced rules, and `forward` if any rule may match. */
ROUTINE int evaluate(struct scratch *s)
{
	struct frame frame;

	if (!enter(&frame, s))
		return 0;
	s->verdict = VERDICT_ALLOW;
	s->match_count = 0;
	s->forward = s->unweighed = false;
	for (__u32 i = 0; i < SANDBOX_IMAGES; i++) {
		if (!s->images[i].image)
			continue;
		s->image_index = (__u8)i;
		s->current = s->images[i];
		s->scanned = 0;

		const struct image *image = image_at(&frame, 0);
		const struct entry *entry =
			image_at(&frame, (__u32)(offsetof(struct image, entries) + s->kind * sizeof(*entry)));

		run_program(&frame, s->stage < STAGE_MOVE ? entry->enforced[masked(s->stage, 7)]
							  : image->moves[masked(s->stage - STAGE_MOVE, 7)]);
		s->forward |= s->verdict != VERDICT_ALLOW;
		if (!s->forward && !s->early && s->stage < STAGE_BEFORE)
			run_program(&frame, entry->alerts);
	}
	return 0;
}
