/* fd.name of a socket, "client:port->server:port" or only the server, spelt from the event's numbers. */
#pragma once

#include "bpf/eval_base.h"

enum {
	IPV6_GROUPS = 8,
	MAPPED_IPV4 = 0xffff, /* the upper word of the low half */
};

INLINE bool is_ipv4(__u64 high, __u64 low)
{
	return high == 0 && low >> 32 == MAPPED_IPV4;
}

ROUTINE int emit_u16(struct scratch *s, __u32 number, __u32 base)
{
	__u32 worth = base * base * base * base;

	if (!s)
		return 0;
	for (__u32 place = 0; place < 5; place++, worth /= base) {
		const __u32 digit = number / worth % base;

		if (number >= worth || worth == 1)
			emit(s, (__u8)('0' + digit + digit / 10 * ('a' - '0' - 10)));
	}
	return 0;
}

INLINE __u32 group_of(const struct key *address, __u32 group)
{
	return (group < 4 ? address->high : address->low) >> (48 - group % 4 * 16) & 0xffff;
}

/* Leaves the first longest run of two or more zero groups between `at` and `end`. */
static long find_zeros(__u32 group, void *context)
{
	struct scratch *s = ((const struct frame *)context)->s;
	struct cursor *cursor = &s->cursor;

	if (group_of(&s->search.key, group)) {
		cursor->other = group + 1;
	} else if (group > cursor->other && group + 1 - cursor->other > cursor->end - cursor->at) {
		cursor->at = cursor->other;
		cursor->end = group + 1;
	}
	return TURN_AGAIN;
}

ROUTINE int emit_group(struct scratch *s, __u32 group)
{
	if (!s)
		return 0;
	if (group >= s->cursor.at && group < s->cursor.end) {
		if (group == s->cursor.at) {
			emit(s, ':');
			emit(s, ':');
		}
		return 0;
	}
	if (group && group != s->cursor.end)
		emit(s, ':');
	return emit_u16(s, group_of(&s->search.key, group), 16);
}

/* An end that is not chosen yet is all zeros. */
INLINE void emit_end(struct frame *frame, enum fact address, enum fact port)
{
	struct scratch *s = frame->s;
	struct key *key = &s->search.key;

	*key = (struct key){ 0 };
	if (s->facts.held[address] == HELD_PRESENT)
		*key = (struct key){ s->facts.number[address], s->facts.number[address + 1] };
	if (s->facts.number[FACT_FD_TYPE] == FD_IPV4) {
		for (int shift = 24; shift >= 0; shift -= 8) {
			emit_u16(s, key->low >> shift & 0xff, 10);
			emit(s, shift ? '.' : ':');
		}
	} else {
		s->cursor.at = s->cursor.end = s->cursor.other = 0;
		port_rare_loop(IPV6_GROUPS, find_zeros, frame);
		for (__u32 group = 0; group < IPV6_GROUPS; group++)
			emit_group(s, group);
		emit(s, ':');
	}
	emit_u16(s, s->facts.held[port] == HELD_PRESENT ? (__u32)s->facts.number[port] : 0, 10);
}

ROUTINE int spell_socket(struct scratch *s)
{
	struct frame frame = { .s = s };

	if (!s || s->facts.held[FACT_SERVER] != HELD_PRESENT)
		return 0;
	s->cursor.out = FD_NAME_AT;
	if (s->facts.held[FACT_CLIENT] != HELD_MISSING) {
		emit_end(&frame, FACT_CLIENT, FACT_CLIENT_PORT);
		emit(s, '-');
		emit(s, '>');
	}
	emit_end(&frame, FACT_SERVER, FACT_SERVER_PORT);
	s->texts[TEXT_FD_NAME] = text_between(FD_NAME_AT, s->cursor.out);
	return 0;
}
