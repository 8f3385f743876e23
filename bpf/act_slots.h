/* The quick way to count an act, for both objects. The loader puts the first's slots in the place of the
 * second's. */
#pragma once

#include "bpf/activity_abi.h"
#include "bpf/state.h"

struct act_slot act_slots[ACT_SLOTS] SEC(".data.acts") = { 0 };

/* Tells whether the sandbox has its slot. `act` is a constant. */
static __always_inline bool add_in_slot(__u64 sandbox, enum act act)
{
	struct act_slot *slot = &act_slots[act_place(sandbox)];

	if (!sandbox || slot->sandbox != sandbox)
		return false;
	__sync_fetch_and_add(&slot->acts[act], 1);
	return true;
}

/* For a sandbox that has a row. A run that has joined may be of a build that reads only that. */
static __always_inline void take_slot(const struct sandbox *box)
{
	struct act_slot *slot = &act_slots[act_place(box->id)];

	if (!slot->sandbox && box->kind != SANDBOX_JOINED)
		__sync_val_compare_and_swap(&slot->sandbox, 0, box->id);
}
