/* Runs an automaton over the text on top of the stack. */
#pragma once

#include "bpf/eval_base.h"

enum {
	BYTES_A_TURN = 16,
	REFILL_AT = TEXT_ROOM - COPY_MOST,
};

INLINE void add_tests(struct test_set *to, const struct test_set *tests)
{
	for (__u32 i = 0; i < AUTOMATON_TESTS / 64; i++)
		to->words[i] |= tests->words[i];
}

INLINE struct scan *current_scan(struct scratch *s)
{
	return &s->scans[masked(s->slot, SCAN_SLOTS - 1)];
}

INLINE const struct state *state_at(const struct frame *frame, const struct automaton *automaton, __u32 state)
{
	return image_at(frame, automaton->states + state * (__u32)sizeof(struct state));
}

/* Brings in the next part of a vector that was too long to keep. The scan owns all of the work area by now.
 */
INLINE enum turn refill(struct scratch *s)
{
	struct cursor *cursor = &s->cursor;
	const __u64 size = at_most(cursor->rest.len, COPY_MOST - 1);

	if (!size || port_read_user(s, s->text + REFILL_AT, size, cursor->rest.at))
		return TURN_STOP;
	cursor->at = REFILL_AT;
	cursor->end = REFILL_AT + (__u32)size;
	cursor->rest.at += size;
	cursor->rest.len -= size;
	cursor->found = !cursor->rest.len;
	return TURN_AGAIN;
}

INLINE enum turn end_turn(const struct frame *frame, __u64 left, __u64 state)
{
	struct scratch *s = frame->s;

	s->cursor.at = s->cursor.end - (__u32)left;
	s->cursor.state = state % STATE_NOTABLE;
	if (state < STATE_NOTABLE)
		return left || s->cursor.rest.len ? TURN_AGAIN : TURN_STOP;

	const struct state *notable = state_at(frame, image_at(frame, s->cursor.table), s->cursor.state);

	add_tests(&current_scan(s)->passed, image_at(frame, notable->passed));
	return notable->open ? TURN_AGAIN : TURN_STOP;
}

static long scan_bytes(__u32 turn __attribute__((unused)), void *context)
{
	const struct frame *frame = context;
	const struct frame *volatile parked = frame; /* on the stack, so that the loop has every register */
	struct scratch *s = frame->s;
	__u64 left = s->cursor.end - s->cursor.at;

	if (!left)
		return refill(s);

	const struct automaton *automaton = image_at(frame, s->cursor.table);
	const __u8 *text = (const __u8 *)text_at(s, s->cursor.at);
	const __u8 *base = frame->arena;
	const __u64 mask = port_arena_mask(s);
	const __u64 rows = s->current.image + automaton->rows;
	const __u64 row_size = automaton->row_size;
	__u64 state = s->cursor.state;

#pragma clang loop unroll(full)
	for (__u32 i = 0; i < BYTES_A_TURN; i++) {
		const __u64 cell = rows + state * row_size + automaton->class_of[text[i]] * sizeof(__u16);

		state = *(const __u16 *)(base + (cell & mask));
		left--;
		__asm__ volatile("" : "+r"(left), "+r"(state));
		if (state >= STATE_NOTABLE || !left)
			break;
	}
	return end_turn(parked, left, state);
}

/* Adds to the current slot what the text passes, and what it leaves undecided. */
ROUTINE int scan_text(struct scratch *s, __u32 automaton_at)
{
	struct frame frame;

	if (!enter(&frame, s))
		return 0;

	const struct automaton *automaton = image_at(&frame, automaton_at);
	const struct item *item = peek(s, 0);
	struct scan *scan = current_scan(s);

	if (item->held == HELD_MISSING)
		return 0;
	scan->missing = false;
	if (item->held != HELD_PRESENT) {
		scan->in_doubt = true;
		__builtin_memset(&scan->undecided, 0xff, sizeof(scan->undecided));
		return 0;
	}
	s->cursor.at = item->at;
	s->cursor.end = item->at + item->len;
	s->cursor.table = automaton_at;
	s->cursor.state = 0;
	s->cursor.found = !item->cut; /* the end of the text is in sight */
	s->cursor.rest = (struct user_span){ 0 };
	if (item->cut && item->tail)
		s->cursor.rest = s->tails[masked(item->tail, 3)];
	if (automaton->passed_at_once)
		add_tests(&scan->passed, image_at(&frame, automaton->passed_at_once));
	port_loop(8 * TURNS_MOST, scan_bytes, &frame);

	const struct state *last = state_at(&frame, automaton, s->cursor.state);

	if (s->cursor.found && s->cursor.at == s->cursor.end) {
		add_tests(&scan->passed, image_at(&frame, last->at_end));
	} else if (last->open) {
		scan->in_doubt = true;
		add_tests(&scan->undecided, image_at(&frame, last->open));
	}
	return 0;
}

/* Passes the tests that the two texts on top of the stack answer alike, whatever follows both. */
ROUTINE int scan_both(struct scratch *s, __u32 automaton_at)
{
	if (!s)
		return 0;

	struct scan *scan = current_scan(s);
	const bool known = peek(s, 0)->held == HELD_PRESENT && peek(s, 1)->held == HELD_PRESENT;

	scan_text(s, automaton_at);

	const __u32 first_state = s->cursor.state;

	s->first_passed = scan->passed;
	scan->passed = (struct test_set){ 0 };
	s->height--;
	scan_text(s, automaton_at);

	const __u64 alike = known && s->cursor.state == first_state ? ~0ULL : 0;

	for (__u32 i = 0; i < AUTOMATON_TESTS / 64; i++)
		scan->passed.words[i] = ~(scan->passed.words[i] ^ s->first_passed.words[i]) & alike;
	scan->in_doubt = false;
	return 0;
}
