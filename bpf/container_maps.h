/* The maps about containers, and what every hook asks of them. The loader sets a daemon's sizes. */
#pragma once

#include "bpf/port.h"

#include "bpf/call.h"
#include "bpf/container_abi.h"

/* What a new container's cgroup gets. Unless they hold, containers are not recognised. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, TERMS_SLOTS);
	__type(key, __u32);
	__type(value, struct terms);
} pending_terms SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct runtime_task);
} runtime_tasks SEC(".maps");

/* By pid, the sandbox in which a runtime has been stopped. Whoever continues it removes the entry. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u64);
} held_starts SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1);
	__type(key, __u64);
	__type(value, struct pod_members);
} pod_members SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1);
	__type(key, __u64);
	__type(value, struct pod_legacy);
} pod_legacies SEC(".maps");

/* How many runtime_tasks there are. It spares most system calls a lookup. */
__u64 runtimes_at_work SEC(".data.runtimes") = 0;

/* Nothing judges it, so nobody inside may take it over. */
INLINE bool is_runtime(const struct task_struct *task)
{
	const __u32 pid = (__u32)BPF_CORE_READ(task, tgid);

	return bpf_map_lookup_elem(&runtime_tasks, &pid);
}

INLINE void drop_runtime(__u32 pid)
{
	if (runtimes_at_work && !bpf_map_delete_elem(&runtime_tasks, &pid))
		__sync_fetch_and_add(&runtimes_at_work, -1);
}

/*
 * Whether an exec now would start the workload. runc runs a copy of itself first, and hooks are the host's
 * programs, but both come before the root is changed. What the program is counts for nothing, since an image
 * can name /proc/self/exe. A hook is the child of a runtime in its own cgroup; the workload's parent is
 * outside.
 */
INLINE bool has_entered(const struct runtime_task *runtime)
{
	const struct task_struct *task = bpf_get_current_task_btf();

	return (__u64)BPF_CORE_READ(task, fs, root.dentry) != runtime->root ||
	       ((__u64)BPF_CORE_READ(task, nsproxy, mnt_ns) != runtime->mounts &&
		BPF_CORE_READ(task, real_parent, cgroups, dfl_cgrp) !=
			BPF_CORE_READ(task, cgroups, dfl_cgrp));
}

/* For a caller that is found in this sandbox for the first time. An exec opens its file before any hook of
 * its own. */
ROUTINE int is_runtime_at_work(__u64 sandbox)
{
	const __u32 pid = (__u32)bpf_get_current_task_btf()->tgid;
	struct runtime_task *runtime = bpf_map_lookup_elem(&runtime_tasks, &pid);

	if (!runtime || (!runtime->is_opaque && (!is_exec_call() || !has_entered(runtime))))
		return runtime != NULL;

	const struct sandbox *box = sandbox_of(sandbox);

	if (box && terms_of(box)->selector == SELECTOR_PENDING) {
		runtime->owes_exec = terms_of(box)->mode == MODE_ENFORCE && !runtime->is_opaque;
		return true;
	}
	drop_runtime(pid);
	return false;
}

static long raise_member(__u32 turn, void *context)
{
	const __u64 *arguments = context;
	const struct pod_members *members = bpf_map_lookup_elem(&pod_members, &arguments[0]);
	struct sandbox *box = members ? sandbox_of(members->ids[masked(turn, POD_CONTAINERS - 1)]) : NULL;

	if (box)
		raise_level(box, (enum level)arguments[1]);
	return TURN_AGAIN;
}

/* After its own level has risen, so that a container which joins meanwhile finds that. */
ROUTINE int raise_pod(__u64 sandbox)
{
	const __u64 *pod = bpf_map_lookup_elem(&pod_of, &sandbox);
	const struct sandbox *box = sandbox_of(sandbox);

	if (pod && box && box->level)
		bpf_loop(POD_CONTAINERS, raise_member, (__u64[]){ *pod, box->level }, 0);
	return 0;
}
