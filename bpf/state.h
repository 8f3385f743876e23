/* What picket.bpf.c and network.bpf.c share. The loader puts the first's in the place of the second's. */
#pragma once

#include "bpf/abi.h"

#include <bpf/bpf_helpers.h>

struct guard_state guard_state SEC(".data.state") = { .last_program = LINEAGE_ROOM };

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 16);
	__type(key, __u64);
	__type(value, struct sandbox);
} sandboxes SEC(".maps");

/* Those in force. The others are not written again until every run that could have read them has ended. */
static inline __attribute__((always_inline)) const struct terms *terms_of(const struct sandbox *box)
{
	return &box->terms[guard_state.generation % TERMS_SLOTS];
}

/* Tells whether it was lower. Each lost exchange means that another CPU has changed it. */
static inline __attribute__((always_inline)) bool raise_level(struct sandbox *box, enum level level)
{
	for (int attempt = 0; attempt < 2 * LEVEL_COUNT; attempt++) {
		const __u32 old = *(volatile __u32 *)&box->level;

		if (old >= level)
			return false;
		if (__sync_val_compare_and_swap(&box->level, old, level) == old)
			return true;
	}
	return false;
}
