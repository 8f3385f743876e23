/* Runs an automaton over the text on top of the stack. */
#pragma once

#include "bpf/eval_base.h"

enum {
	BYTES_A_TURN = 32,
	REFILL_AT = TEXT_ROOM - COPY_MOST,
};

INLINE void add_tests(struct test_set *to, const struct test_set *tests)
{
	for (__u32 i = 0; i < AUTOMATON_TESTS / 64; i++)
		to->words[i] |= tests->words[i];
}

INLINE bool overlap(const struct test_set *a, const struct test_set *b)
{
	__u64 common = 0;

	for (__u32 i = 0; i < AUTOMATON_TESTS / 64; i++)
		common |= a->words[i] & b->words[i];
	return common;
}

INLINE struct scan *current_scan(struct scratch *s)
{
	return &s->scans[masked(s->slot, SCAN_SLOTS - 1)];
}

INLINE const struct state *state_at(const struct view *view, const struct automaton *automaton, __u32 state)
{
	return seen_at(view, automaton->states + state * (__u32)sizeof(struct state));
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

INLINE enum turn note_state(struct scratch *s, const struct view *view, const struct state *notable)
{
	struct scan *scan = current_scan(s);

	add_tests(&scan->passed, seen_at(view, notable->passed));
	if (!notable->open)
		return TURN_STOP;
	if (scan->wanted && !overlap(seen_at(view, notable->open), seen_at(view, scan->wanted)))
		return TURN_STOP;
	return TURN_AGAIN;
}

/* An automaton on its way through a text. */
struct pass {
	const __u8 *arena;
	const struct automaton *automaton;
	const __u8 *end; /* of this turn's bytes */
	__u64 mask, rows, row_size;
	__u64 state;
};

/* Takes the byte that lies `back` before the end. Tells whether it leads to a notable state. */
INLINE bool take_byte(struct pass *pass, long back)
{
	const __u64 class = moved_by(pass->automaton, pass->end[-back])[offsetof(struct automaton, class_of)];
	const __u64 cell = pass->state * pass->row_size + pass->rows + class * sizeof(__u16);

	pass->state = *(const __u16 *)moved_by(pass->arena, cell & pass->mask);
	__asm__ volatile("" : "+r"(pass->state));
	return __builtin_expect(pass->state >= STATE_NOTABLE, false);
}

/* The asm keeps the compiler from setting `unread` ahead of each test. */
#define BYTE_CASE(back)                                                  \
	case back:                                                       \
		if (take_byte(pass, back)) {                             \
			unread = (back) - 1;                             \
			__asm__ volatile("" : "+r"(unread) : "i"(back)); \
			break;                                           \
		}                                                        \
		__attribute__((fallthrough))
#define FOUR_BYTE_CASES(back)  \
	BYTE_CASE(back);       \
	BYTE_CASE((back) - 1); \
	BYTE_CASE((back) - 2); \
	BYTE_CASE((back) - 3)

/*
 * Takes `count` bytes, up to a notable state, and tells how many are left. It jumps into an unrolled loop, so
 * that no byte pays for a test of the length.
 */
INLINE __u32 take_bytes(struct pass *pass, __u64 count)
{
	__u32 unread = 0;

	switch (count) {
		FOUR_BYTE_CASES(32);
		FOUR_BYTE_CASES(28);
		FOUR_BYTE_CASES(24);
		FOUR_BYTE_CASES(20);
		FOUR_BYTE_CASES(16);
		FOUR_BYTE_CASES(12);
		FOUR_BYTE_CASES(8);
		FOUR_BYTE_CASES(4);
	default:
		break;
	}
	return unread;
}

static long scan_bytes(__u32 turn __attribute__((unused)), void *context)
{
	const struct frame *frame = context;
	struct scratch *s = frame->s;
	const __u32 at = s->cursor.at;

	if (at == s->cursor.end)
		return refill(s);

	struct view view = view_of(frame);
	const struct automaton *automaton = seen_at(&view, s->cursor.table);
	const __u64 count = ((s->cursor.end - at - 1) & (BYTES_A_TURN - 1)) + 1;
	struct pass pass = {
		.arena = view.arena,
		.automaton = automaton,
		.end = moved_by(s->text, (at & (TEXT_ROOM - 1)) + count),
		.mask = view.mask,
		.rows = view.image + automaton->rows,
		.row_size = automaton->row_size,
		.state = s->cursor.state,
	};

	s->cursor.at = at + (__u32)count;

	const __u32 unread = take_bytes(&pass, count);

	if (pass.state < STATE_NOTABLE) {
		s->cursor.state = (__u32)pass.state;
		return s->cursor.at != s->cursor.end || s->cursor.rest.len ? TURN_AGAIN : TURN_STOP;
	}
	s->cursor.at -= unread;
	s->cursor.state = pass.state % STATE_NOTABLE;
	view.image = s->current.image; /* anew, so that the bytes have its register */
	return note_state(s, &view, state_at(&view, automaton, s->cursor.state));
}

/* Adds to the current slot what a text of the event passes, and what it leaves undecided. Any other `source`
 * stands for the top of the stack. */
ROUTINE int scan_source(struct scratch *s, __u32 automaton_at, __u32 source)
{
	struct frame frame;

	if (!enter(&frame, s))
		return 0;

	const struct item *item = source < EVENT_TEXTS ? &s->texts[masked(source, 15)] : peek(s, 0);
	struct scan *scan = current_scan(s);

	if (item->held != HELD_PRESENT) {
		if (item->held == HELD_MISSING)
			return 0;
		scan->otherwise = ANSWER_UNKNOWN;
		__builtin_memset(&scan->undecided, 0xff, sizeof(scan->undecided));
		return 0;
	}
	if (scan->otherwise == ANSWER_MISSING)
		scan->otherwise = ANSWER_NO;
	s->cursor.at = item->at;
	s->cursor.end = item->at + item->len;
	s->cursor.table = automaton_at;
	s->cursor.state = 0;
	s->cursor.found = true; /* the end of the text is in sight */
	s->cursor.rest.len = 0;
	if (item->cut) {
		s->cursor.found = false;
		if (item->tail)
			s->cursor.rest = s->tails[masked(item->tail, 3)];
	}
	port_loop(8 * TURNS_MOST, scan_bytes, &frame);

	const struct view view = view_of(&frame);
	const struct automaton *automaton = seen_at(&view, automaton_at);
	const struct state *last = state_at(&view, automaton, s->cursor.state);

	if (automaton->passed_at_once)
		add_tests(&scan->passed, seen_at(&view, automaton->passed_at_once));
	if (s->cursor.at == s->cursor.end && s->cursor.found) {
		add_tests(&scan->passed, seen_at(&view, last->at_end));
	} else if (last->open) {
		scan->otherwise = ANSWER_UNKNOWN;
		add_tests(&scan->undecided, seen_at(&view, last->open));
	}
	return 0;
}

INLINE void scan_text(struct scratch *s, __u32 automaton_at)
{
	scan_source(s, automaton_at, EVENT_TEXTS);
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
	if (scan->otherwise == ANSWER_UNKNOWN)
		scan->otherwise = ANSWER_NO;
	return 0;
}
