/* Which sandbox the caller is in. */
#pragma once

#include "bpf/port.h"

#include "bpf/container_maps.h"
#include "bpf/eval_base.h"

INLINE __u32 current_pid(void)
{
	return (__u32)bpf_get_current_task_btf()->tgid;
}

INLINE const struct task_struct *task_of_pid(const struct pid *pid)
{
	const char *link = (const char *)BPF_CORE_READ(pid, tasks[PIDTYPE_PID].first);

	return link ? (const void *)(link - bpf_core_field_offset(struct task_struct, pid_links)) : NULL;
}

INLINE void count(__u64 *counter)
{
	__sync_fetch_and_add(counter, 1);
}

/*
 * systemd puts its child in the unit's cgroup first, and there it mounts, changes its user and reaches the
 * journal. Until its exec it shares systemd's own struct file, which nobody can get by running the same
 * program.
 */
INLINE bool is_systemds_fork(const struct task_struct *task)
{
	const struct task_struct *parent = BPF_CORE_READ(task, real_parent);
	const union {
		char text[sizeof(__u64)];
		__u64 whole;
	} systemd = { "systemd" };
	__u64 name = 0;

	if (BPF_CORE_READ(parent, tgid) != 1)
		return false;
	bpf_core_read(&name, sizeof(name), &parent->comm);

	const struct file *program = BPF_CORE_READ(task, mm, exe_file);

	return name == systemd.whole && program && program == BPF_CORE_READ(parent, mm, exe_file);
}

/* The exec itself is the unit's first act. */
INLINE bool is_setting_up_unit(void)
{
	const struct task_struct *task = bpf_get_current_task_btf();

	return is_systemds_fork(task) && !BPF_CORE_READ_BITFIELD_PROBED(task, in_execve);
}

struct climb {
	__u64 found;
};

static long try_depth(__u32 depth, void *context)
{
	struct climb *climb = context;
	const __u64 depths = guard_state.depths >> (depth & 63);

	if (!(depths & 1))
		return depths ? TURN_AGAIN : TURN_STOP;

	const __u64 id = bpf_get_current_ancestor_cgroup_id((int)depth);

	if (!id || !sandbox_of(id))
		return id ? TURN_AGAIN : TURN_STOP;
	climb->found = is_setting_up_unit() ? 0 : id;
	return TURN_STOP;
}

/* Under a daemon, what a caller that is in no sandbox counts as: 0 for nothing. */
ROUTINE int outsider_kind(void)
{
	const int parent_depth = (int)guard_state.overflow_depth;

	if (bpf_get_current_ancestor_cgroup_id((int)guard_state.scope_depth) != guard_state.scope ||
	    current_pid() == guard_state.daemon_pid)
		return 0;
	/* Ids only grow. */
	if (guard_state.overflow_from && bpf_get_current_cgroup_id() >= guard_state.overflow_from &&
	    bpf_get_current_ancestor_cgroup_id(parent_depth) == guard_state.overflow_parent)
		return SANDBOX_TURNED_AWAY;
	return SANDBOX_HOST;
}

/*
 * A process belongs to the outermost sandbox in which it was first seen, so leaving the cgroup does not free
 * it.
 */
INLINE struct sandbox *find_sandbox(void)
{
	const __u32 pid = current_pid();
	struct process *process = bpf_map_lookup_elem(&processes, &pid);
	struct sandbox *box = process && process->sandbox ? sandbox_of(process->sandbox) : NULL;
	struct climb climb = { 0 };

	if (box)
		return box;
	bpf_loop(64, try_depth, &climb, 0);
	if (climb.found && runtimes_at_work && is_runtime_at_work(climb.found))
		return NULL;
	if (process)
		process->sandbox = climb.found;
	if (!climb.found) {
		const int kind = guard_state.scope ? outsider_kind() : 0;

		if (!kind)
			return NULL;
		climb.found = kind == SANDBOX_HOST ? HOST_ID : OVERFLOW_ID;
	}
	return bpf_map_lookup_elem(&sandboxes, &climb.found);
}

INLINE bool is_watching(const struct sandbox *box, __u32 events)
{
	return terms_of(box)->watched & events || box->level;
}

INLINE struct sandbox *sandbox_watching(__u32 events)
{
	struct sandbox *box = find_sandbox();

	return box && is_watching(box, events) ? box : NULL;
}
