/* Tests of one value of the event against another: the two items on top of the stack. */
#pragma once

#include "bpf/eval_base.h"

enum {
	NO_RETRY = ~0U,
};

INLINE enum turn conclude(struct scratch *s, enum answer answer)
{
	s->answer = answer;
	return TURN_STOP;
}

static long order_byte(__u32 turn __attribute__((unused)), void *context)
{
	struct scratch *s = ((const struct frame *)context)->s;
	struct cursor *cursor = &s->cursor;
	const int first = cursor->at < cursor->end ? (__u8)*text_at(s, cursor->at++) : -1;
	const int second = cursor->other < cursor->other_end ? (__u8)*text_at(s, cursor->other++) : -1;
	enum order order = ORDER_EQUAL;

	if (first == second && first >= 0)
		return TURN_AGAIN;
	if (first != second)
		order = first < second ? ORDER_LESS : ORDER_GREATER;
	return conclude(s, cursor->kind & order ? ANSWER_YES : ANSWER_NO);
}

/* Lets the latest star, or the free start, take one more byte. */
INLINE enum turn retry(struct scratch *s)
{
	struct cursor *cursor = &s->cursor;

	if (cursor->retry_other == NO_RETRY || cursor->retry_at >= cursor->end)
		return conclude(s, ANSWER_NO);
	cursor->at = ++cursor->retry_at;
	cursor->other = cursor->retry_other;
	return TURN_AGAIN;
}

static long find_byte(__u32 turn __attribute__((unused)), void *context)
{
	struct scratch *s = ((const struct frame *)context)->s;
	struct cursor *cursor = &s->cursor;
	bool any = false;

	if (cursor->other >= cursor->other_end)
		return cursor->kind & FIND_ANY_END || cursor->at == cursor->end ? conclude(s, ANSWER_YES)
										: retry(s);

	char wanted = *text_at(s, cursor->other++);

	if (cursor->kind & FIND_GLOB) {
		if (wanted == '*') {
			cursor->retry_at = cursor->at;
			cursor->retry_other = cursor->other;
			return TURN_AGAIN;
		}
		if (wanted == '[') /* Brackets in a pattern that the workload wrote are not parsed here. */
			return conclude(s, ANSWER_UNKNOWN);
		if (wanted == '\\' && cursor->other == cursor->other_end)
			return conclude(s, ANSWER_NO);
		any = wanted == '?';
		if (wanted == '\\')
			wanted = *text_at(s, cursor->other++);
	}
	if (cursor->at >= cursor->end || (!any && *text_at(s, cursor->at) != wanted))
		return retry(s);
	cursor->at++;
	return TURN_AGAIN;
}

/* Sets s->answer. A search that takes more than TURNS_MOST turns stays unknown. */
ROUTINE int compare(struct scratch *s, __u32 op, __u32 how)
{
	struct frame frame;

	if (!enter(&frame, s))
		return 0;

	const struct item *first = peek(s, 1);
	const struct item *second = peek(s, 0);
	const enum held held = weaker(first->held, second->held);

	s->answer = answer_without(held);
	if (held != HELD_PRESENT || first->cut || second->cut)
		return 0;
	if (op == STEP_ORDER_NUMBERS) {
		enum order order = ORDER_EQUAL;

		if (first->number != second->number)
			order = (__s64)first->number < (__s64)second->number ? ORDER_LESS : ORDER_GREATER;
		s->answer = how & order ? ANSWER_YES : ANSWER_NO;
		return 0;
	}
	s->cursor = (struct cursor){
		.at = first->at,
		.end = first->at + first->len,
		.other = second->at,
		.other_end = second->at + second->len,
		.retry_at = first->at,
		.retry_other = how & FIND_ANY_START ? second->at : NO_RETRY,
		.kind = (__u8)how,
	};
	if (op == STEP_ORDER_TEXTS)
		port_rare_loop(TURNS_MOST, order_byte, &frame);
	else
		port_rare_loop(TURNS_MOST, find_byte, &frame);
	return 0;
}
