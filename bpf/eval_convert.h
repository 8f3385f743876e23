/* The steps that make one text from others. A result is written at s->top. */
#pragma once

#include "bpf/eval_base.h"

/* A text of more than COPY_MOST bytes is at most a name and a vector, or was made of two texts. */
ROUTINE int append_run(struct scratch *s, __u32 at, __u32 len)
{
	if (!s)
		return 0;

	struct item *item = peek(s, 0);
	const __u32 first = len < COPY_MOST ? len : COPY_MOST;

	append(s, item, text_at(s, at), first);
	if (len > first)
		append(s, item, text_at(s, at + first), len - first);
	return 0;
}

ROUTINE int concatenate(struct scratch *s)
{
	if (!s)
		return 0;

	const struct item *second = peek(s, 0);
	struct item *first = peek(s, 1);

	s->height--;
	first->held = weaker(first->held, second->held);
	if (first->held != HELD_PRESENT)
		return 0;
	if (first->cut) {
		first->tail = TAIL_NONE;
		return 0;
	}
	if (first->at + first->len == second->at) {
		first->len += second->len;
	} else {
		const __u32 at = first->at;
		const __u32 len = first->len;

		first->at = s->top;
		first->len = 0;
		append_run(s, at, len);
		append_run(s, second->at, second->len);
	}
	first->tail = first->cut ? TAIL_NONE : second->tail;
	first->cut |= second->cut;
	return 0;
}

enum {
	BASE64_PADDING = 64,
	BASE64_INVALID = 65,
};

INLINE __u32 base64_digit(__u8 byte)
{
	if (byte >= 'A' && byte <= 'Z')
		return byte - 'A';
	if (byte >= 'a' && byte <= 'z')
		return byte - 'a' + 26;
	if (byte >= '0' && byte <= '9')
		return byte - '0' + 52;
	if (byte == '+' || byte == '/')
		return byte == '+' ? 62 : 63;
	return byte == '=' ? BASE64_PADDING : BASE64_INVALID;
}

/* `memo` holds the bits read so far, and `state` how many of them wait. `letter` is set by padding. */
INLINE void decode_base64(struct scratch *s, __u8 byte)
{
	struct cursor *cursor = &s->cursor;
	const __u32 digit = base64_digit(byte);

	if (digit == BASE64_PADDING && cursor->end - cursor->at < 2) {
		cursor->letter = 1;
		return;
	}
	if (digit >= BASE64_PADDING || cursor->letter) {
		cursor->found = 0;
		cursor->done = 1;
		return;
	}
	cursor->memo = cursor->memo << 6 | digit;
	cursor->state += 6;
	if (cursor->state >= 8) {
		cursor->state -= 8;
		emit(s, (__u8)(cursor->memo >> (cursor->state & 7)));
	}
}

/* `state` counts the bytes of the key that this part has matched; `memo` is set once one has not. */
INLINE void find_variable(const struct frame *frame, __u8 byte)
{
	struct cursor *cursor = &frame->s->cursor;
	const struct word *key = image_at(frame, cursor->table);

	if (cursor->state == key->extent.len) {
		if (byte)
			emit(frame->s, byte);
		cursor->done = !byte;
	} else if (!byte) {
		cursor->state = 0;
		cursor->memo = 0;
	} else if (!cursor->memo && *(const __u8 *)image_at(frame, key->text + cursor->state) == byte) {
		cursor->state++;
	} else {
		cursor->memo = 1;
	}
}

enum getopt_state {
	GETOPT_START,
	GETOPT_DASH,
	GETOPT_TWO_DASHES,
	GETOPT_SKIP,
	GETOPT_LETTERS,
	GETOPT_WANTS_VALUE,
	GETOPT_VALUE_IS_NEXT,
	GETOPT_VALUE,
};

/* Writes an option to the list, or starts afresh if it is the one wanted. Tells whether its value counts. */
INLINE bool begin_option(struct scratch *s, __u8 letter, bool has_value)
{
	struct cursor *cursor = &s->cursor;

	if (!cursor->letter) {
		emit(s, letter);
		emit(s, 0);
		return true;
	}
	if (cursor->letter != letter)
		return false;
	cursor->out = cursor->out_start;
	cursor->found = 1;
	if (!has_value)
		emit(s, letter);
	return true;
}

/* `memo` is the option that waits for its value. */
ROUTINE int read_options(struct scratch *s, __u32 byte, __u32 option)
{
	if (!s)
		return 0;

	struct cursor *cursor = &s->cursor;
	enum getopt_state state = cursor->state;

	if (state == GETOPT_START) {
		cursor->done = byte != '-';
		state = GETOPT_DASH;
	} else if (!byte && (state == GETOPT_DASH || state == GETOPT_TWO_DASHES)) {
		cursor->done = 1;
	} else if (state == GETOPT_DASH && byte == '-') {
		state = GETOPT_TWO_DASHES;
	} else if (state == GETOPT_TWO_DASHES || state == GETOPT_SKIP) {
		state = byte ? GETOPT_SKIP : GETOPT_START;
	} else if (state == GETOPT_DASH || state == GETOPT_LETTERS) {
		state = byte ? GETOPT_LETTERS : GETOPT_START;
		cursor->memo = byte;
		if (byte && option == OPTION_WITH_VALUE)
			state = GETOPT_WANTS_VALUE;
		else if (byte)
			begin_option(s, option == OPTION_PLAIN ? (__u8)byte : '?', false);
	} else if (state == GETOPT_WANTS_VALUE && !byte) {
		state = GETOPT_VALUE_IS_NEXT;
	} else {
		const bool counts = state == GETOPT_VALUE || begin_option(s, (__u8)cursor->memo, true);

		if (counts && (byte || !cursor->letter))
			emit(s, (__u8)byte);
		state = counts ? GETOPT_VALUE : GETOPT_SKIP;
		if (!byte)
			state = GETOPT_START;
	}
	cursor->state = state;
	return 0;
}

INLINE void join_element(const struct frame *frame, __u8 byte)
{
	struct scratch *s = frame->s;
	const struct word *separator = image_at(frame, s->cursor.table);
	const __u64 size = at_most(separator->extent.len, COPY_MOST);

	if (byte) {
		emit(s, byte);
	} else if (s->cursor.at < s->cursor.end) {
		if (s->cursor.out < TEXT_ROOM)
			port_copy(text_at(s, s->cursor.out), size, image_at(frame, separator->text));
		s->cursor.out += size;
	}
}

static long convert_byte(__u32 turn __attribute__((unused)), void *context)
{
	const struct frame *frame = context;
	struct scratch *s = frame->s;
	struct cursor *cursor = &s->cursor;
	const __u8 byte = (__u8)*text_at(s, cursor->at++);

	switch (cursor->kind) {
	case CONVERT_LOWER:
		emit(s, byte >= 'A' && byte <= 'Z' ? byte + ('a' - 'A') : byte);
		break;
	case CONVERT_UPPER:
		emit(s, byte >= 'a' && byte <= 'z' ? byte - ('a' - 'A') : byte);
		break;
	case CONVERT_SPACES:
		emit(s, byte ? byte : ' ');
		break;
	case CONVERT_SQUEEZE:
		if (byte != '/' || cursor->memo != '/')
			emit(s, byte);
		cursor->memo = byte;
		break;
	case CONVERT_BASENAME:
		emit(s, byte);
		if (byte == '/')
			cursor->out = cursor->out_start;
		break;
	case CONVERT_BASE64:
		decode_base64(s, byte);
		break;
	case CONVERT_NTH:
		if (byte && cursor->state == cursor->table)
			emit(s, byte);
		else if (!byte)
			cursor->done = cursor->state++ == cursor->table;
		break;
	case CONVERT_VARIABLE:
		find_variable(frame, byte);
		break;
	case CONVERT_GETOPT:
		read_options(s, byte, *(const __u8 *)image_at(frame, cursor->table + byte));
		break;
	case CONVERT_JOIN:
		join_element(frame, byte);
		break;
	default: /* CONVERT_TALLY */
		if (!byte)
			emit(s, byte);
		break;
	}
	return cursor->done ? TURN_STOP : TURN_AGAIN;
}

ROUTINE int convert(struct scratch *s, __u32 kind, __u32 arg, __u32 letter)
{
	struct frame frame;

	if (!enter(&frame, s))
		return 0;

	struct item *item = peek(s, 0);
	struct cursor *cursor = &s->cursor;

	if (item->held != HELD_PRESENT)
		return 0;
	if (kind == CONVERT_DROP_FIRST) {
		if (item->len) {
			item->at++;
			item->len--;
		} else if (item->cut) {
			item->held = HELD_UNKNOWN;
		}
		return 0;
	}
	*cursor = (struct cursor){
		.at = item->at,
		.end = item->at + item->len,
		.out = s->top,
		.out_start = s->top,
		.table = arg,
		.kind = (__u8)kind,
		.letter = (__u8)letter,
		.found = kind == CONVERT_BASE64 ? item->len % 4 == 0 : !letter,
	};
	port_loop(item->len, convert_byte, &frame);
	if (kind == CONVERT_GETOPT && cursor->state == GETOPT_VALUE_IS_NEXT)
		begin_option(s, '?', false);

	/* Of a cut text, the first conversions give the start of the true result, and two others may find all
	 * of it. */
	const bool complete = cursor->done && (kind == CONVERT_NTH || kind == CONVERT_VARIABLE);

	if (cursor->out >= TEXT_ROOM || (item->cut && kind > CONVERT_SQUEEZE && !complete)) {
		item->held = HELD_UNKNOWN;
		return 0;
	}
	item->held = cursor->found ? HELD_PRESENT : HELD_MISSING;
	item->cut = item->cut && !complete;
	item->tail = TAIL_NONE;
	item->at = s->top;
	item->len = cursor->out - s->top;
	s->top = cursor->out;
	return 0;
}
