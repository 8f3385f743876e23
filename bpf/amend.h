/* Changes a part of a sandbox for user space, whose own update would replace the whole, counts and all. */
#pragma once

#include "bpf/judge.h"

/* Returns 0, or why nothing was changed. */
SEC("syscall")
int amend(const struct amendment *context)
{
	const struct amendment amendment = *context;
	struct sandbox *box = bpf_map_lookup_elem(&sandboxes, &amendment.sandbox);

	if (!box)
		return ENOENT;
	if (amendment.kind == AMEND_TERMS) {
		box->terms[masked(amendment.slot, TERMS_SLOTS - 1)] = amendment.terms;
		note_change();
		return 0;
	}
	if (amendment.kind == AMEND_RAISE)
		raise_level(box, amendment.level);
	else if (amendment.kind == AMEND_DROP_REQUEST)
		__sync_fetch_and_add(&box->requests, -1);
	else if (__sync_val_compare_and_swap(&box->level, amendment.expected, amendment.level) !=
		 amendment.expected)
		return EAGAIN;
	return 0;
}
