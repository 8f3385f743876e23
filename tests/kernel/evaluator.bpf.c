/* The evaluator's BPF build, run on a scratch that the test has filled. */
#include "bpf/port.h"

#include "bpf/eval.h"

char licence[] SEC("license") = "Dual MIT/GPL";

/* A stage holds all that is known of its event. */
ROUTINE int port_gather_numbers(struct scratch *s, __u32 fact)
{
	return s && fact < FACT_COUNT;
}

ROUTINE int port_gather_text(struct scratch *s, __u32 source)
{
	return s && source < TEXT_COUNT;
}

SEC("syscall")
int evaluate_staged(void *context)
{
	const __u32 only = 0;

	evaluate(bpf_map_lookup_elem(&scratch_pool, &only));
	return 0;
}
