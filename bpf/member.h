/* Which sandbox the caller is in. */
#pragma once

#include "bpf/port.h"

#include "bpf/container_maps.h"
#include "bpf/direct.h"
#include "bpf/epoch.h"

enum {
	THREAD_NOTES = 1024,
};

#define OUTSIDE_BIT (1ULL << 62) /* which no cgroup's id has */

enum finding_life {
	FOUND_FOR_NOW,
	FOUND_ON_RECORD, /* for the epoch, while that sandbox lasts */
	FOUND_NONE,	 /* for the epoch, while the thread stays in its cgroup. Only without a daemon */
};

/* What the last thread with such an id has found out. Threads may write one at once, so each part is sealed.
 */
struct {
	__u64 sandbox, seal;	/* of its id, or for 0 that of the thread's cgroup */
	__u64 dentry, creation; /* see open.h */
} thread_notes[THREAD_NOTES] = { 0 };

typedef __typeof__(thread_notes[0])
	thread_note; /* The skeleton would have to know a struct that has a name. */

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
ROUTINE int is_setting_up_unit(void)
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
	climb->found = id;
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
 * it. The id is left in `found`, and the answer tells how long it holds.
 */
ROUTINE int search_sandbox(struct climb *climb)
{
	const __u32 pid = current_pid();
	struct process *process = bpf_map_lookup_elem(&processes, &pid);

	if (!climb)
		return FOUND_FOR_NOW;
	climb->found = process ? process->sandbox : 0;
	if (climb->found && sandbox_of(climb->found))
		return FOUND_ON_RECORD;

	struct climb up = { 0 };

	climb->found = 0;
	bpf_loop(64, try_depth, &up, 0);

	/* It lies in a sandbox, and does not count as in it yet. */
	const bool is_excused = up.found && is_setting_up_unit();

	if (is_excused)
		up.found = 0;
	if (up.found && runtimes_at_work && is_runtime_at_work(up.found))
		return FOUND_FOR_NOW;
	if (process && process->sandbox != up.found) {
		process->sandbox = up.found;
		note_change();
	}
	climb->found = up.found;
	if (up.found)
		return FOUND_FOR_NOW;
	if (!guard_state.scope)
		return LOADS_KEEP_ORDER && !is_excused ? FOUND_NONE : FOUND_FOR_NOW;

	const int kind = outsider_kind();

	climb->found = !kind ? 0 : kind == SANDBOX_HOST ? HOST_ID : OVERFLOW_ID;
	return FOUND_FOR_NOW;
}

INLINE thread_note *note_of_thread(const struct task_struct *task)
{
	return &thread_notes[(__u32)task->pid % THREAD_NOTES];
}

/* Stands for this thread, in this epoch, and for `about`. */
INLINE __u64 seal_of(const struct task_struct *task, __u64 epoch, __u64 about)
{
	return ((task->start_boottime * SPREAD ^ (__u32)task->pid ^ epoch << 32) * SPREAD ^ about) * SPREAD |
	       1;
}

/* The id that find_sandbox() would try first, or 0. That sandbox may be gone. */
INLINE __u64 noted_sandbox(void)
{
	const struct task_struct *task = bpf_get_current_task_btf();
	const thread_note *note = note_of_thread(task);
	const __u64 id = KEPT(note->sandbox);

	return KEPT(note->seal) == seal_of(task, current_epoch(), id) ? id : 0;
}

INLINE struct sandbox *find_sandbox(void)
{
	const struct task_struct *task = bpf_get_current_task_btf();
	thread_note *note = note_of_thread(task);
	const __u64 epoch = current_epoch();
	struct climb climb = { .found = KEPT(note->sandbox) };
	const __u64 cgroup = climb.found ? 0 : bpf_get_current_cgroup_id() | OUTSIDE_BIT;

	if (KEPT(note->seal) == seal_of(task, epoch, climb.found | cgroup)) {
		struct sandbox *box = climb.found ? sandbox_of(climb.found) : NULL;

		if (box || !climb.found)
			return box;
	}

	const enum finding_life life = search_sandbox(&climb);

	if (life != FOUND_FOR_NOW) {
		const bool holds = climb.found || cgroup == (bpf_get_current_cgroup_id() | OUTSIDE_BIT);

		note->sandbox = climb.found;
		note->seal = holds ? seal_of(task, epoch, climb.found ?: cgroup) : 0;
	}
	return climb.found ? bpf_map_lookup_elem(&sandboxes, &climb.found) : NULL;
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
