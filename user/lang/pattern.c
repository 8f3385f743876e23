#include "lang/pattern.h"

enum state_kind {
	STATE_BYTE,
	STATE_FORK, /* goes on to `next` and to `other`, either of which may be NULL */
	STATE_BEGIN,
	STATE_END,
	STATE_ACCEPT,
};

/* A position in the pattern with its repeats written out. */
struct state {
	enum state_kind kind;
	const struct byte_set *set;
	struct state *next, *other;
	size_t reached; /* one more than the latest offset of the text at which it was reached */
};

struct run {
	struct arena arena;
	VEC(struct state *) pending; /* reached at this offset, and not followed yet */
	VEC(struct state *) waiting; /* those that need a byte */
};

static struct state *new_state(struct run *run, struct state state)
{
	return arena_copy(&run->arena, &state, sizeof(state));
}

static struct state *fork_to(struct run *run, struct state *next, struct state *other)
{
	return new_state(run, (struct state){ .kind = STATE_FORK, .next = next, .other = other });
}

static struct state *build(struct run *run, const struct pattern *pattern, struct state *next);

static struct state *build_repeat(struct run *run, const struct pattern *pattern, struct state *next)
{
	const struct pattern *part = pattern->parts.items[0];
	struct state *first = next;
	uint32_t needed = pattern->least;

	if (pattern->most == PATTERN_UNBOUNDED) {
		struct state *loop = fork_to(run, NULL, next);

		/* The loop's body is also the last needed copy: otherwise each nested + would double the
		 * size. */
		loop->next = build(run, part, loop);
		first = needed ? loop->next : loop;
		needed -= needed > 0;
	} else {
		for (uint32_t i = pattern->least; i < pattern->most; i++)
			first = fork_to(run, build(run, part, first), next);
	}
	for (; needed; needed--)
		first = build(run, part, first);
	return first;
}

/* The state that matches `pattern` and then goes on to `next`. */
static struct state *build(struct run *run, const struct pattern *pattern, struct state *next)
{
	struct state *first = NULL;

	switch (pattern->kind) {
	case PATTERN_BYTE:
		return new_state(run,
				 (struct state){ .kind = STATE_BYTE, .set = &pattern->set, .next = next });
	case PATTERN_BEGIN:
		return new_state(run, (struct state){ .kind = STATE_BEGIN, .next = next });
	case PATTERN_END:
		return new_state(run, (struct state){ .kind = STATE_END, .next = next });
	case PATTERN_REPEAT:
		return build_repeat(run, pattern, next);
	case PATTERN_SEQUENCE:
		for (size_t i = pattern->parts.count; i > 0; i--)
			next = build(run, pattern->parts.items[i - 1], next);
		return next;
	case PATTERN_CHOICE:
		for (size_t i = 0; i < pattern->parts.count; i++)
			first = fork_to(run, build(run, pattern->parts.items[i], next), first);
		break;
	}
	return first;
}

static void reach(struct run *run, struct state *state, size_t offset)
{
	if (!state || state->reached == offset + 1)
		return;
	state->reached = offset + 1;
	VEC_PUSH(&run->arena, &run->pending, state);
}

static void follow_pending(struct run *run, size_t offset, size_t end)
{
	run->waiting.count = 0;
	while (run->pending.count) {
		struct state *state = run->pending.items[--run->pending.count];

		if (state->kind == STATE_BYTE) {
			VEC_PUSH(&run->arena, &run->waiting, state);
		} else if (state->kind == STATE_FORK || (state->kind == STATE_BEGIN && offset == 0) ||
			   (state->kind == STATE_END && offset == end)) {
			reach(run, state->next, offset);
			reach(run, state->other, offset);
		}
	}
}

static void run_free(struct run *run)
{
	arena_free(&run->arena);
}

bool pattern_matches(const struct pattern *pattern, struct str text)
{
	AUTO(run_free) struct run run = { 0 };
	struct state *accept = new_state(&run, (struct state){ .kind = STATE_ACCEPT });

	reach(&run, build(&run, pattern, accept), 0);
	follow_pending(&run, 0, text.len);
	for (size_t at = 0; at < text.len && run.waiting.count; at++) {
		VEC_EACH(state, &run.waiting)
			if (byte_set_has((*state)->set, (uint8_t)text.data[at]))
				reach(&run, (*state)->next, at + 1);
		follow_pending(&run, at + 1, text.len);
	}
	return accept->reached == text.len + 1;
}
