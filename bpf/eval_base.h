/*
 * What the evaluator's parts share. The file that includes them first defines the port, which is all that
 * differs between the BPF build and the host build:
 *
 *   ROUTINE                              a function that the verifier checks once, on its own
 *   port_arena(s), port_arena_mask(s)    where images lie
 *   port_loop(turns, function, frame)    bpf_loop
 *   port_rare_loop(...)                  the same, slower to run and quicker to load
 *   port_copy(to, size, from), port_read_user(s, to, size, address)
 *   port_process(s), port_program(s, id), port_environment(s, id)
 *   port_gather_numbers(s, fact), port_gather_text(s, source)
 */
#pragma once

#include "bpf/scratch.h"

#define INLINE static inline __attribute__((always_inline))

enum turn {
	TURN_AGAIN,
	TURN_STOP,
};

enum {
	TURNS_MOST = 1 << 20,
	FEW_RANGES = 4, /* are tried one by one */
};

struct frame {
	struct scratch *s;
	const __u8 *arena;
};

INLINE bool enter(struct frame *frame, struct scratch *s)
{
	if (!s)
		return false;
	frame->s = s;
	frame->arena = port_arena(s);
	return frame->arena;
}

/* The compiler would copy the pointer first, which is one instruction in twelve of a scan. */
INLINE const __u8 *moved_by(const void *base, __u64 offset)
{
#ifdef __bpf__
	__asm__("%0 += %1" : "+r"(offset) : "r"(base));
	return (const __u8 *)offset;
#else
	return (const __u8 *)base + offset;
#endif
}

INLINE const void *arena_at(const struct frame *frame, __u32 offset)
{
	return moved_by(frame->arena, offset & port_arena_mask(frame->s));
}

INLINE const void *image_at(const struct frame *frame, __u32 offset)
{
	return arena_at(frame, frame->s->current.image + offset);
}

/* For hot code: an image at hand in registers, where image_at() has to load all three anew. */
struct view {
	const __u8 *arena;
	__u64 mask;
	__u32 image;
};

INLINE struct view view_of(const struct frame *frame)
{
	__u64 mask = port_arena_mask(frame->s);

	/* Keeps it 64 bits wide: the verifier may lose the value of a narrower one that is put on the stack.
	 */
	__asm__("" : "+r"(mask));
	return (struct view){ frame->arena, mask, frame->s->current.image };
}

INLINE const void *seen_at(const struct view *view, __u32 offset)
{
	return moved_by(view->arena, (offset + view->image) & view->mask);
}

INLINE char *text_at(struct scratch *s, __u32 at)
{
	return s->text + masked(at, TEXT_ROOM - 1);
}

/* 0 is the top of the stack. */
INLINE struct item *peek(struct scratch *s, __u32 below)
{
	return &s->stack[masked(s->height - 1U - below, RECIPE_STACK - 1)];
}

INLINE struct item *push(struct scratch *s, enum held held)
{
	s->height++;

	struct item *item = peek(s, 0);

	*item = (struct item){ .held = held, .at = s->top };
	return item;
}

/* Missing outweighs unknown: nothing can be said of the whole once a part has no value. */
INLINE enum held weaker(enum held a, enum held b)
{
	return a < b ? a : b;
}

INLINE enum answer answer_without(enum held held)
{
	return held == HELD_MISSING ? ANSWER_MISSING : ANSWER_UNKNOWN;
}

/* Adds to an item that ends at s->top. What does not fit is cut. */
INLINE void append(struct scratch *s, struct item *item, const void *from, __u32 len)
{
	const __u32 room = s->top < TEXT_ROOM ? TEXT_ROOM - 1 - s->top : 0;
	const __u64 size = at_most(len < room ? len : room, COPY_MOST);

	if (item->cut)
		return;
	if (port_copy(text_at(s, s->top), size, from)) {
		item->held = HELD_UNKNOWN;
		return;
	}
	item->len += size;
	item->cut = size < len;
	s->top += size;
}

INLINE void append_extent(struct scratch *s, struct item *item, const void *from, const struct extent *extent)
{
	item->held = weaker(item->held, extent->held == HELD_UNREAD ? HELD_UNKNOWN : extent->held);
	append(s, item, from, extent->len);
	item->cut |= extent->cut;
}

/* Writing stops short of the end of the buffer; the cursor still moves, so that the caller notices. */
INLINE void emit(struct scratch *s, __u8 byte)
{
	if (s->cursor.out < TEXT_ROOM)
		*text_at(s, s->cursor.out) = (char)byte;
	s->cursor.out++;
}

INLINE struct item text_between(__u32 at, __u32 end)
{
	return (struct item){ .held = HELD_PRESENT, .at = at, .len = end - at };
}

INLINE bool key_less(const struct key *a, const struct key *b)
{
	return a->high < b->high || (a->high == b->high && a->low < b->low);
}

static long halve(__u32 turn __attribute__((unused)), void *context)
{
	const struct frame *frame = context;
	struct search *search = &frame->s->search;
	const __u32 middle = (search->low + search->high) / 2;
	const struct range *range = arena_at(frame, search->ranges + middle * (__u32)sizeof(struct range));

	if (search->low >= search->high)
		return TURN_STOP;
	if (key_less(&search->key, &range->first)) {
		search->high = middle;
	} else if (key_less(&range->last, &search->key)) {
		search->low = middle + 1;
	} else {
		search->found = middle + 1;
		return TURN_STOP;
	}
	return TURN_AGAIN;
}

/* The number, from 1, of the range that holds a key, or 0. `ranges` counts from the start of the arena. */
ROUTINE int find_range(struct scratch *s, __u32 ranges, __u64 high, __u64 low)
{
	struct frame frame;

	if (!enter(&frame, s))
		return 0;

	const struct ranges *head = arena_at(&frame, ranges);
	const struct key key = { high, low };

	if (head->count <= FEW_RANGES) {
		const struct range *range = (const struct range *)(head + 1);

		for (__u32 i = 0; i < FEW_RANGES && i < head->count && !key_less(&key, &range[i].first); i++)
			if (!key_less(&range[i].last, &key))
				return (int)i + 1;
		return 0;
	}
	s->search = (struct search){
		.key = key,
		.ranges = ranges + (__u32)sizeof(*head),
		.high = (__u32)head->count,
	};
	port_loop(32, halve, &frame);
	return (int)s->search.found;
}

_Static_assert(FACT_CALL < 32, "loose_facts has a bit for each before it");

INLINE void note_fact(struct scratch *s, __u32 fact)
{
	if (fact >= FACT_CALL || s->loose_facts >> fact & 1)
		s->grounds.is_peculiar = true;
}

INLINE enum held fact_held(struct scratch *s, __u32 fact)
{
	const __u64 index = masked(fact, FACT_ROOM - 1);

	note_fact(s, fact);
	if (s->facts.held[index] == HELD_UNREAD)
		port_gather_numbers(s, fact);
	return s->facts.held[index] == HELD_UNREAD ? HELD_UNKNOWN : s->facts.held[index];
}

INLINE __u64 fact_number(const struct scratch *s, __u32 fact)
{
	return s->facts.number[masked(fact, FACT_ROOM - 1)];
}
