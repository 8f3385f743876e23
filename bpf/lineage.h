/* Remembers each process of a sandbox, its ancestors and the programs that they run. */
#pragma once

#include "bpf/judge.h"

#include <bpf/bpf_tracing.h>

/* For a process that was moved into a sandbox: nothing is known of it, or of its ancestors. */
static const struct process stranger = { .count = 1, .cut = true };

ROUTINE int hold_program(__u64 id)
{
	struct program *program = bpf_map_lookup_elem(&programs, &id);

	if (program)
		__sync_fetch_and_add(&program->users, 1);
	return 0;
}

ROUTINE int drop_program(__u64 id)
{
	struct program *program = bpf_map_lookup_elem(&programs, &id);

	if (program && __sync_fetch_and_add(&program->users, -1) == 1) {
		bpf_map_delete_elem(&programs, &id);
		bpf_map_delete_elem(&environments, &id);
	}
	return 0;
}

INLINE struct relative *relative_of(struct process *process, __u32 depth)
{
	return &process->line[masked(process->first + depth, LINEAGE_ROOM - 1)];
}

/* Threads that exit together all come here, and the exchange picks one. */
ROUTINE int forget_process(__u32 pid)
{
	struct process *process = bpf_map_lookup_elem(&processes, &pid);

	if (!process || __sync_val_compare_and_swap(&process->pid, pid, 0) != pid)
		return 0;
	for (__u32 depth = 0; depth < LINEAGE_ROOM && depth < process->count; depth++)
		drop_program(relative_of(process, depth)->program);
	bpf_map_delete_elem(&processes, &pid);
	return 0;
}

INLINE struct process *remember_process(__u32 pid, const struct process *model, __u64 sandbox)
{
	if (bpf_map_update_elem(&processes, &pid, model, BPF_ANY))
		return NULL;

	struct process *process = bpf_map_lookup_elem(&processes, &pid);

	if (process) {
		process->pid = pid;
		process->sandbox = sandbox;
		process->doomed = false;
	}
	return process;
}

/* The current process's record, made if there is none. */
INLINE struct process *own_process(struct sandbox *box)
{
	const __u32 pid = current_pid();
	struct process *process = bpf_map_lookup_elem(&processes, &pid);

	if (process)
		return process;
	process = remember_process(pid, &stranger, box->id < HOST_ID ? box->id : 0);
	if (process)
		relative_of(process, 0)->pid = pid;
	else
		count(&box->counters.untracked);
	note_change();
	return process;
}

/* The child has not run yet. picket's own children are followed too: its command is one of them. */
SEC("tp_btf/sched_process_fork")
int BPF_PROG(track_fork, const struct task_struct *parent, const struct task_struct *child)
{
	const __u32 parent_pid = (__u32)parent->tgid;
	const __u32 pid = (__u32)child->tgid;

	if (pid == parent_pid)
		return 0;
	forget_process(pid); /* in case the exit of this pid's last owner was missed */

	struct sandbox *box = find_sandbox();
	const struct process *model = box ? own_process(box) : bpf_map_lookup_elem(&processes, &parent_pid);

	count_act(box, ACT_PROCESS);
	if (!model)
		return 0;

	struct process *process = remember_process(pid, model, model->sandbox);

	if (!process) {
		if (box)
			count(&box->counters.untracked);
		return 0;
	}
	process->first = (process->first + LINEAGE_ROOM - 1) % LINEAGE_ROOM;
	if (process->count < LINEAGE_ROOM)
		process->count++;
	else
		process->cut = true;
	*relative_of(process, 0) = *relative_of(process, 1);
	relative_of(process, 0)->pid = pid;
	for (__u32 depth = 0; depth < LINEAGE_ROOM && depth < process->count; depth++)
		hold_program(relative_of(process, depth)->program);
	return 0;
}

/* Judged in the parent. */
SEC("tp_btf/sched_process_fork")
int BPF_PROG(trace_fork, const struct task_struct *parent, const struct task_struct *child)
{
	struct sandbox *box = sandbox_watching(EVENT_BIT(EVENT_FORK));
	struct scratch *s = box ? begin_event(box, EVENT_FORK) : NULL;

	if (!s)
		return 0;
	set_fact(s, FACT_RESULT,
		 number_of_pid((__u64)BPF_CORE_READ(child, thread_pid), parent->thread_pid->level));
	end_event(box, s, MEANS_NONE);
	return 0;
}

INLINE bool is_last_thread(const struct task_struct *task)
{
	return task->signal->live.counter == 0;
}

/* Attached before track_exit, which forgets what this one reports. */
SEC("tp_btf/sched_process_exit")
int BPF_PROG(trace_exit, const struct task_struct *task)
{
	struct sandbox *box = is_last_thread(task) ? sandbox_watching(EVENT_BIT(EVENT_EXIT)) : NULL;
	struct scratch *s = box ? begin_event(box, EVENT_EXIT) : NULL;

	if (s)
		end_event(box, s, MEANS_NONE);
	return 0;
}

SEC("tp_btf/sched_process_exit")
int BPF_PROG(track_exit, const struct task_struct *task)
{
	if (!is_last_thread(task))
		return 0;
	forget_process((__u32)task->tgid);
	if ((__u32)task->tgid == guard_state.daemon_pid)
		guard_state.daemon_pid = 0;
	return 0;
}
