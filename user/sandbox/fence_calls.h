/* The system calls that the fence refuses. One list makes both the filter and the table that reports them. */
#pragma once

#include "base/arena.h"
#include "bpf/fence_abi.h"
#include "sandbox/fence_domain.h"

/* The items that read-only mounts hold. */
#define FENCE_READ_ONLY_ITEMS                                                           \
	(BASELINE_BIT(BASELINE_LEAVE_CGROUP) | BASELINE_BIT(BASELINE_KERNEL_SETTINGS) | \
	 BASELINE_BIT(BASELINE_PICKET_FILES))

/* libseccomp 2.5.4 does not know this call. It has one number in all tables. */
#define OPEN_TREE_ATTR "open_tree_attr"
enum {
	OPEN_TREE_ATTR_NUMBER = 467,
};

struct fence_refusal {
	const char *call;
	struct fence_clause clause;
};

struct fence_refusals {
	VEC(struct fence_refusal) list;
};

struct fence_refusals fence_refusals_for(struct arena *arena, uint32_t refused,
					 const struct fence_domain *domain);
