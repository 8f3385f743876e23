/* What a thread has found out about its sandbox and its rules holds for one epoch. */
#pragma once

#include "bpf/port.h"

#include "bpf/eval_base.h"

/* A section of its own, which all builds share: a run may go on with the programs of an earlier one. */
__u64 changes SEC(".data.changes") = 0;

/* To be read before what it vouches for. */
INLINE __u64 current_epoch(void)
{
	return *(const volatile __u64 *)&changes + *(const volatile __u64 *)&guard_state.generation;
}

/* Follows a change of a sandbox's terms, or of the sandbox on a process's record. */
INLINE void note_change(void)
{
	__sync_fetch_and_add(&changes, 1);
}
