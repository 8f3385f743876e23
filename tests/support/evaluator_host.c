/* The evaluator, built for the host. bpf/eval_base.h describes the port. */
#include "support/evaluator_stage.h"

#define ROUTINE static

static const struct stage *stage_of(const struct scratch *s)
{
	return (const struct stage *)s;
}

static const __u8 *port_arena(const struct scratch *s)
{
	return (const __u8 *)stage_of(s)->arena.data;
}

static __u64 port_arena_mask(const struct scratch *s)
{
	return stage_of(s)->arena_mask;
}

static void port_loop(__u32 turns, long (*function)(__u32, void *), void *frame)
{
	for (__u32 turn = 0; turn < turns && !function(turn, frame); turn++)
		continue;
}

#define port_rare_loop port_loop

static long port_copy(void *to, __u64 size, const void *from)
{
	memmove(to, from, size);
	return 0;
}

static long port_read_user(const struct scratch *s, void *to, __u64 size, __u64 address)
{
	(void)s;
	return port_copy(to, size, (const void *)address);
}

static const struct process *port_process(const struct scratch *s)
{
	return &stage_of(s)->process;
}

static const struct program *port_program(const struct scratch *s, __u64 id)
{
	return id ? &stage_of(s)->programs[id - 1] : NULL;
}

static const struct environment *port_environment(const struct scratch *s, __u64 id)
{
	return id ? &stage_of(s)->environments[id - 1] : NULL;
}

/* A stage holds all that is known of its event. */
#define port_gather_numbers(s, fact) ((void)0)
#define port_gather_text(s, source) ((void)0)

#include "bpf/eval.h"
#include "bpf/precedent.h"

void evaluate_on_host(struct stage *stage)
{
	evaluate(&stage->scratch);
}

enum precedence precedence_on_host(struct stage *stage)
{
	if (repeats_precedent(&stage->scratch))
		return PRECEDENCE_REPEATED;
	return finds_precedent(&stage->scratch) ? PRECEDENCE_FOUND : PRECEDENCE_NONE;
}

void note_precedent_on_host(struct stage *stage)
{
	note_precedent(&stage->scratch, NAME_TEXTS);
}
