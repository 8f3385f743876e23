/* The evaluator: judges the event in a scratch by its sandbox's images. eval_base.h describes its port. */
#pragma once

#include "bpf/eval_compare.h"
#include "bpf/eval_convert.h"
#include "bpf/eval_fetch.h"
#include "bpf/eval_scan.h"

enum {
	QUICK_NODES_A_TURN = 4,
};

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

INLINE bool is_scanned(const struct scratch *s, const struct scan *scan, const struct node *node)
{
	return scan->recipe == node->arg && s->scanned >> node->source % SCAN_SLOTS & 1;
}

INLINE struct scan *scan_of(struct scratch *s, const struct node *node)
{
	return (struct scan *)moved_by(s->scans, node->source % SCAN_SLOTS * sizeof(struct scan));
}

/* Tells whether the node's recipe has yet to run. */
INLINE bool begin_scan(const struct frame *frame, struct scan *scan, const struct node *node, __u32 wanted)
{
	struct scratch *s = frame->s;
	const struct step *steps = image_at(frame, node->arg);

	*scan = (struct scan){ .recipe = node->arg, .otherwise = ANSWER_MISSING };
	s->slot = node->source % SCAN_SLOTS;
	s->scanned |= 1U << s->slot;

	/* Most recipes only fetch a text and scan it, which needs no loop over steps. */
	if (steps[0].op != STEP_TEXT || steps[1].op != STEP_SCAN || steps[1].depth == DEPTH_EACH) {
		s->scanned_image = 0;
		return true;
	}
	scan->wanted = wanted;
	s->height = 0;
	s->top = WORK_AT;
	if (steps[0].source < EVENT_TEXTS)
		s->grounds.scans[masked(s->grounds.count++, GROUND_SCANS - 1)] =
			(struct text_scan){ s->current.image, steps[1].arg, steps[0].source };
	gather_text(s, steps[0].source, steps[0].depth);
	scan_source(s, steps[1].arg, steps[0].source);
	return false;
}

INLINE enum answer ask_scan(const struct scan *scan, const struct test_set *tests)
{
	if (overlap(&scan->passed, tests))
		return ANSWER_YES;
	if (scan->otherwise != ANSWER_UNKNOWN)
		return (enum answer)scan->otherwise;
	return overlap(&scan->undecided, tests) ? ANSWER_UNKNOWN : ANSWER_NO;
}

INLINE bool is_small(const struct scratch *s, const struct node *node)
{
	const __u64 number = s->facts.number[node->source % FACT_ROOM];

	return number < 32 && node->arg >> number & 1;
}

INLINE enum answer ask_fact(struct scratch *s, const struct node *node)
{
	const enum held held = fact_held(s, node->source);
	const __u64 number = fact_number(s, node->source);

	if (held != HELD_PRESENT)
		return answer_without(held);
	if (node->op == NODE_SMALL)
		return is_small(s, node) ? ANSWER_YES : ANSWER_NO;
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

	s->grounds.is_peculiar = true;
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

INLINE enum answer ask_binding(const struct frame *frame, const struct node *node)
{
	return *(const __u8 *)arena_at(frame,
				       frame->s->current.binding + binding_of(frame)->answers + node->arg);
}

/* Any node. Returns the next. */
INLINE __u32 visit_node(const struct frame *frame, const struct node *node)
{
	struct scratch *s = frame->s;
	const enum node_op op = node->op;
	struct scan *scan = scan_of(s, node);
	bool runs_recipe = op == NODE_RECIPE;
	enum answer answer = ANSWER_YES;

	if (op == NODE_SCAN) {
		const bool is_new = !is_scanned(s, scan, node);

		/* A scan that has stopped short of these tests is done again, to the end. */
		if (is_new ||
		    (scan->wanted && ask_scan(scan, image_at(frame, node->tests)) == ANSWER_UNKNOWN))
			runs_recipe =
				begin_scan(frame, scan, node, is_new && node->may_stop ? node->tests : 0);
	}
	if (runs_recipe)
		run_recipe(frame, node->arg);
	if (op == NODE_SCAN)
		answer = ask_scan(scan, image_at(frame, node->tests));
	else if (op <= NODE_ADDRESS)
		answer = ask_fact(s, node);
	else if (op == NODE_BOUND)
		answer = ask_binding(frame, node);
	else if (op == NODE_RECIPE)
		answer = s->answer;
	else if (op == NODE_MATCH)
		note_match(s, node);
	else
		s->forward = true;
	return node->next[masked(answer, ANSWER_COUNT - 1)];
}

/* Takes the edge of a node whose answer is at hand, as most are. Tells whether it was. */
INLINE bool visit_quickly(struct scratch *s, const struct view *view, const struct node *node, __u32 *next)
{
	if (node->op == NODE_SMALL) {
		if (s->facts.held[node->source % FACT_ROOM] != HELD_PRESENT)
			return false;
		note_fact(s, node->source);
		*next = is_small(s, node) ? node->next[ANSWER_YES] : node->next[ANSWER_NO];
		return true;
	}
	if (node->op != NODE_SCAN) {
		if (node->op != NODE_BOUND)
			return false;
		*next = node->next[masked(ask_binding(&(struct frame){ s, view->arena }, node),
					  ANSWER_COUNT - 1)];
		return true;
	}

	const struct scan *scan = scan_of(s, node);

	if (!is_scanned(s, scan, node))
		return false;
	if (overlap(&scan->passed, seen_at(view, node->tests)))
		*next = node->next[ANSWER_YES];
	else if (scan->otherwise == ANSWER_NO)
		*next = node->next[ANSWER_NO];
	else
		return false;
	return true;
}

/* Starts on an image that the sandbox has. Tells whether it has a program for the event. */
INLINE bool begin_image(const struct frame *frame, __u32 index)
{
	struct scratch *s = frame->s;
	const __u64 stage = s->stage;
	__u32 first, alerts = 0;

	s->current = s->images[index];
	if (stage >= STAGE_MOVE) {
		first = ((const struct image *)image_at(frame, 0))->moves[masked(stage - STAGE_MOVE, 7)];
	} else {
		const struct entry *entry =
			image_at(frame, (__u32)(offsetof(struct image, entries) + s->kind * sizeof(*entry)));

		first = entry->enforced[masked(stage, 7)];
		if (stage < STAGE_BEFORE && !s->early && !s->forward)
			alerts = entry->alerts;
	}
	if (!first && !alerts)
		return false;
	s->image_index = (__u8)index;
	s->node = first ? first : alerts;
	s->alerts = first ? alerts : 0;
	if (s->scanned_image != s->current.image)
		s->scanned = 0;
	s->scanned_image = s->current.image;
	return true;
}

/* Starts on the first image from there on that has a program for the event. Tells whether one has. */
INLINE bool begin_next_image(const struct frame *frame, __u32 from)
{
	for (__u32 i = 0; i < SANDBOX_IMAGES; i++)
		if (i >= from && frame->s->images[i].image && begin_image(frame, i))
			return true;
	return false;
}

/* Runs each image's enforced rules and then its alert rules: in one loop, which the verifier checks once. */
static long visit_nodes(__u32 turn __attribute__((unused)), void *context)
{
	const struct frame *frame = context;
	struct scratch *s = frame->s;
	const struct view view = view_of(frame);
	__u32 next = s->node;

#pragma clang loop unroll(full)
	for (__u32 i = 0; i <= QUICK_NODES_A_TURN && next; i++) {
		const struct node *node = seen_at(&view, next);

		if (i == QUICK_NODES_A_TURN || !visit_quickly(s, &view, node, &next)) {
			next = visit_node(frame, node);
			break;
		}
	}
	s->node = next;
	if (next)
		return TURN_AGAIN;
	if (s->verdict != VERDICT_ALLOW)
		s->forward = true;
	if (s->forward || !s->alerts)
		return begin_next_image(frame, s->image_index + 1U) ? TURN_AGAIN : TURN_STOP;
	s->node = s->alerts;
	s->alerts = 0;
	return TURN_AGAIN;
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
	if (!s->keeps_scans)
		s->scanned_image = 0;
	s->keeps_scans = s->scans_are_of_used = false;
	/* An image is too small to hold TURNS_MOST nodes, and edges only lead forward, so a program always
	 * ends. */
	if (begin_next_image(&frame, 0))
		port_loop(2 * SANDBOX_IMAGES * TURNS_MOST, visit_nodes, &frame);
	return 0;
}
