/* The one program that holds the routines which the hooks share. See knock.h. */
#pragma once

#include "bpf/baseline.h"
#include "bpf/calls.h"
#include "bpf/exec.h"
#include "bpf/knock.h"

/* As a plain number. */
volatile __u64 pool_address = 0;

/* The verifier takes no address from another program, so the scratch is looked up wherever one can lie. */
INLINE struct scratch *scratch_at(__u64 address)
{
	__u32 key = 0;

	if (!pool_address)
		pool_address = (__u64)bpf_map_lookup_elem(&scratch_pool, &key);
	key = (__u32)((address - pool_address) / sizeof(struct scratch));

	struct scratch *s = bpf_map_lookup_elem(&scratch_pool, &key);

	if ((__u64)s == address)
		return s;
	key = (__u32)bpf_get_current_pid_tgid();
	s = bpf_map_lookup_elem(&scratch_overflow, &key);
	if ((__u64)s == address)
		return s;
	s = bpf_map_lookup_elem(&held_creations, &key);
	return (__u64)s == address ? s : NULL;
}

#define ERRAND_ARGUMENTS_0 s
#define ERRAND_ARGUMENTS_1 s, s->errand.numbers[0]
#define ERRAND_ARGUMENTS_2 s, s->errand.numbers[0], s->errand.numbers[1]
#define ERRAND_CASE(name, numbers, silence) \
	case SHARED_##name:                 \
		return name(ERRAND_ARGUMENTS_##numbers);

/* Inline, since the routines need all other frames. */
INLINE int run_errand(struct scratch *s)
{
	switch ((enum shared_routine)s->errand.routine) {
		SHARED_ROUTINES(ERRAND_CASE)
	}
	return 0;
}

/* Any other BPF program of the host that turns preemption on passes here too, and finds no knocker. */
SEC("fentry/bpf_preempt_enable")
int BPF_PROG(answer_knock)
{
	volatile __u64 *knocker = own_knocker();
	const __u64 address = knocker ? *knocker : 0;

	if (!address)
		return 0;
	*knocker = 0;

	struct scratch *s = scratch_at(address);

	/* A knock that went unanswered has left its word behind. */
	if (!s || s->errand.task != bpf_get_current_task())
		return 0;
	s->errand.result = run_errand(s);
	s->errand.task = 0;
	return 0;
}
