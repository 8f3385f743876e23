/* The steps that put a value on the stack. */
#pragma once

#include "bpf/eval_socket.h"

/* NULL if the relative is not on record; `held` then tells whether it exists. */
INLINE const struct relative *relative_at(struct scratch *s, __u32 depth, enum held *held)
{
	*held = HELD_UNKNOWN;
	if (depth == 0 && s->executing)
		return &s->self;

	const struct process *process = port_process(s);

	if (!process)
		return NULL;
	if (depth < process->count)
		return &process->line[masked(process->first + depth, LINEAGE_ROOM - 1)];
	if (!process->cut)
		*held = HELD_MISSING;
	return NULL;
}

ROUTINE int fetch_pid(struct scratch *s, __u32 depth)
{
	enum held absent;

	if (!s)
		return 0;

	const struct relative *relative = relative_at(s, depth, &absent);
	struct item *item = push(s, relative ? HELD_PRESENT : absent);

	if (relative)
		item->number = relative->pid;
	return 0;
}

/* Names are asked for often, and are short enough to be copied without a helper. */
INLINE void take_name(struct scratch *s, struct item *item, const struct relative *relative)
{
	item->held = HELD_UNKNOWN;
	if (relative->name_extent.held != HELD_PRESENT || s->top >= TEXT_ROOM - NAME_ROOM)
		return;
	__builtin_memcpy(text_at(s, s->top), relative->name, NAME_ROOM);
	item->held = HELD_PRESENT;
	item->len = relative->name_extent.len;
	s->top += item->len;
}

ROUTINE int fetch_relative_text(struct scratch *s, __u32 source, __u32 depth)
{
	enum held absent;

	if (!s)
		return 0;

	const struct relative *relative = relative_at(s, depth, &absent);
	struct item *item = push(s, absent);
	const bool fresh = depth == 0 && s->executing;

	if (!relative)
		return 0;
	if (source == TEXT_NAME) {
		take_name(s, item, relative);
		return 0;
	}
	if (source == TEXT_ENV) {
		const struct environment *env =
			fresh ? &s->environment : port_environment(s, relative->program);

		if (!env)
			return 0;
		item->held = HELD_PRESENT;
		append_extent(s, item, env->text, &env->extent);
		item->tail = fresh && item->len == env->extent.len ? TAIL_ENV : TAIL_NONE;
		return 0;
	}

	const struct program *program = fresh ? &s->program : port_program(s, relative->program);

	if (!program)
		return 0;
	item->held = HELD_PRESENT;
	if (source == TEXT_EXE) {
		append_extent(s, item, program->exe, &program->exe_extent);
	} else if (source == TEXT_EXEPATH) {
		append_extent(s, item, program->exepath, &program->exepath_extent);
	} else {
		append_extent(s, item, program->args, &program->args_extent);
		item->tail = fresh && item->len == program->args_extent.len ? TAIL_ARGS : TAIL_NONE;
	}
	return 0;
}

/* Leaves a text of the event in s->texts, unless it cannot be had; any other is pushed. */
INLINE void gather_text(struct scratch *s, __u32 source, __u32 depth)
{
	if (source >= EVENT_TEXTS)
		fetch_relative_text(s, source, depth);
	else if (s->texts[masked(source, 15)].held != HELD_UNREAD)
		return;
	else if (source == TEXT_FD_NAME)
		spell_socket(s);
	else
		port_gather_text(s, source);
}

/* A text of the event is not copied: the item points at its place below WORK_AT. */
INLINE void fetch_text(struct scratch *s, __u32 source, __u32 depth)
{
	gather_text(s, source, depth);
	if (source >= EVENT_TEXTS)
		return;

	const struct item *text = &s->texts[masked(source, 15)];
	struct item *item = push(s, HELD_UNKNOWN);

	s->grounds.is_peculiar = true;
	if (text->held != HELD_UNREAD)
		*item = *text;
}

/* `word` and `base`, from which its text's offset counts, both count from the start of the arena. */
ROUTINE int fetch_word(struct scratch *s, __u32 base, __u32 word_at)
{
	struct frame frame;

	if (!enter(&frame, s))
		return 0;

	const struct word *word = arena_at(&frame, word_at);
	struct item *item = push(s, HELD_PRESENT);

	item->number = word->number;
	append_extent(s, item, arena_at(&frame, base + word->text), &word->extent);
	return 0;
}

INLINE void look_up_word(const struct frame *frame, __u32 base, __u32 dictionary_at)
{
	struct scratch *s = frame->s;
	const struct dictionary *dictionary = arena_at(frame, base + dictionary_at);
	const struct item *number = peek(s, 0);

	if (number->held != HELD_PRESENT)
		return;

	const __u32 found = (__u32)find_range(s, base + dictionary->ranges, 0, NUMBER_KEY(number->number));
	const __u32 index = found ? found - 1 : dictionary->count;

	s->height--;
	fetch_word(s, base, base + dictionary->words + index * (__u32)sizeof(struct word));
}

static long add_flag(__u32 turn, void *context)
{
	const struct frame *frame = context;
	struct scratch *s = frame->s;
	const struct word *word = image_at(frame, s->cursor.table + turn * (__u32)sizeof(struct word));
	struct item *item = peek(s, 0);

	if (turn < s->cursor.end ? (item->number & word->mask) != word->number : item->len != 0)
		return TURN_AGAIN;
	if (item->len)
		append(s, item, &s->cursor.letter, 1);
	append(s, item, image_at(frame, word->text), word->extent.len);
	return TURN_AGAIN;
}

ROUTINE int spell_flags(struct scratch *s, __u32 dictionary_at, __u32 separator)
{
	struct frame frame;

	if (!enter(&frame, s))
		return 0;

	const struct dictionary *dictionary = image_at(&frame, dictionary_at);
	struct item *item = peek(s, 0);

	if (item->held != HELD_PRESENT)
		return 0;
	item->at = s->top;
	s->cursor.table = dictionary->words;
	s->cursor.end = dictionary->count;
	s->cursor.letter = (__u8)separator;
	port_loop(dictionary->count + 1, add_flag, &frame);
	return 0;
}
