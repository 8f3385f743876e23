/* The evaluator's port to BPF, but for the two gathering routines. See eval_base.h. */
#pragma once

#include "bpf/maps.h"

#define ROUTINE __noinline

int port_gather_numbers(struct scratch *s, __u32 fact);
int port_gather_text(struct scratch *s, __u32 source);

static __always_inline const __u8 *port_arena(const struct scratch *s)
{
	const __u32 only = 0;

	return bpf_map_lookup_elem(&arena, &only);
}

static __always_inline __u64 port_arena_mask(const struct scratch *s)
{
	return arena_mask;
}

static __always_inline void port_loop(__u32 turns, long (*function)(__u32, void *), void *frame)
{
	bpf_loop(turns, (void *)function, frame, 0);
}

/* Always 0, but the verifier cannot tell. */
volatile __u64 opaque_zero = 0;

/* The verifier follows all that comes later once for each value that it knows a variable to have. */
static __always_inline __u64 opaque(__u64 value)
{
	return value + opaque_zero;
}

/* The kernel inlines a loop whose flags it knows, and copies the whole program to do so. */
static __always_inline void port_rare_loop(__u32 turns, long (*function)(__u32, void *), void *frame)
{
	bpf_loop(turns, (void *)function, frame, opaque_zero);
}

static __always_inline long port_copy(void *to, __u64 size, const void *from)
{
	return bpf_probe_read_kernel(to, size, from);
}

static __always_inline long port_read_user(const struct scratch *s, void *to, __u64 size, __u64 address)
{
	return bpf_probe_read_user(to, size, (const void *)address);
}

/* Linux 6.1 takes no key from the memory that a routine was handed, so keys are copied to the stack. */
static __always_inline const struct process *port_process(const struct scratch *s)
{
	const __u32 pid = s->pid;

	return bpf_map_lookup_elem(&processes, &pid);
}

static __always_inline const struct program *port_program(const struct scratch *s, __u64 id)
{
	return bpf_map_lookup_elem(&programs, &id);
}

static __always_inline const struct environment *port_environment(const struct scratch *s, __u64 id)
{
	return bpf_map_lookup_elem(&environments, &id);
}
