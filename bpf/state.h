/* What picket.bpf.c and network.bpf.c share. The loader puts the first's in the place of the second's. */
#pragma once

#include "bpf/sandbox_abi.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

struct guard_state guard_state SEC(".data.state") = { 0 };

/* The loader sets a daemon's size. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 16);
	__type(key, __u64);
	__type(value, struct sandbox);
} sandboxes SEC(".maps");

/* From the id of a container's sandbox to a key, never 0, that the containers of its pod share. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 65536);
	__type(key, __u64);
	__type(value, __u64);
} pod_of SEC(".maps");

/* 0 if the cgroup is not that deep. */
static __always_inline __u64 ancestor_id(const struct cgroup *cgroup, __u32 depth)
{
	const __u64 offset = bpf_core_field_offset(struct cgroup, ancestors) + depth * sizeof(__u64);
	const struct cgroup *ancestor = NULL;

	if ((__u32)BPF_CORE_READ(cgroup, level) < depth)
		return 0;
	bpf_probe_read_kernel((void *)&ancestor, sizeof(__u64), (const char *)cgroup + offset);
	return BPF_CORE_READ(ancestor, kn, id);
}

/* 0 for a sandbox that is in no pod. */
static __always_inline __u64 pod_key(__u64 sandbox)
{
	const __u64 *key = bpf_map_lookup_elem(&pod_of, &sandbox);

	return key ? *key : 0;
}

/* Whether a cgroup lies in that sandbox or in another of its pod, whose cgroups are all equally deep. */
static __always_inline bool is_in_pod(const struct cgroup *cgroup, __u64 sandbox, __u32 depth)
{
	const __u64 other = ancestor_id(cgroup, depth);

	if (other == sandbox)
		return true;

	const __u64 pod = pod_key(sandbox);

	return pod && pod == pod_key(other);
}

static __always_inline __u64 current_slot(void)
{
	return guard_state.generation % TERMS_SLOTS;
}

/* Those in force. The others are not written again until every run that could have read them has ended. */
static __always_inline const struct terms *terms_of(const struct sandbox *box)
{
	return &box->terms[current_slot()];
}

/* NULL unless that cgroup is a sandbox. */
static __always_inline struct sandbox *sandbox_of(__u64 id)
{
	struct sandbox *box = bpf_map_lookup_elem(&sandboxes, &id);

	return box && terms_of(box)->holds ? box : NULL;
}

/* Each lost exchange means that another CPU has changed it. */
static __always_inline void raise_level(struct sandbox *box, enum level level)
{
	guard_state.has_raised = true;
	for (int attempt = 0; attempt < 2 * LEVEL_COUNT; attempt++) {
		const __u32 old = *(volatile __u32 *)&box->level;

		if (old >= level)
			return;
		box->raised = bpf_ktime_get_boot_ns();
		if (__sync_val_compare_and_swap(&box->level, old, level) == old)
			return;
	}
}
