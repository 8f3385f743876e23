/* Follows container runtimes, and holds the start of a workload until the daemon has given it its terms. */
#pragma once

#include "bpf/adopt.h"
#include "bpf/lineage.h"

#include <bpf/bpf_tracing.h>

enum {
	PROGRAM_NAME_ROOM = 40,
	CAPABILITY_SYS_ADMIN = 21,
};

#define WORD4(a, b, c, d) ((__u64)(a) << 24 | (b) << 16 | (c) << 8 | (d))
#define WORD5(a, b, c, d, e) (WORD4(a, b, c, d) << 8 | (e))
#define WORD6(a, b, c, d, e, f) (WORD5(a, b, c, d, e) << 8 | (f))
#define WORD_RUNC WORD4('r', 'u', 'n', 'c')

enum runtime_kind {
	RUNTIME_NONE,
	RUNTIME_PLAIN,
	RUNTIME_OPAQUE,
};

/* The last eight bytes of each word of a name, which '-', '.' and '_' part. */
struct name_words {
	char name[PROGRAM_NAME_ROOM];
	__u64 word, previous;
	__u32 kind;
};

INLINE enum runtime_kind kind_by_word(__u64 word, __u64 previous)
{
	/* containerd-shim-runc-v2 stays outside, and lives as long as the container. */
	if ((word == WORD_RUNC && previous != WORD4('s', 'h', 'i', 'm')) ||
	    word == WORD4('c', 'r', 'u', 'n') || word == WORD5('y', 'o', 'u', 'k', 'i'))
		return RUNTIME_PLAIN;
	if (word == WORD5('r', 'u', 'n', 's', 'c') || word == WORD4('k', 'a', 't', 'a') ||
	    word == (WORD4('e', 'c', 'r', 'a') << 32 | WORD4('c', 'k', 'e', 'r')))
		return RUNTIME_OPAQUE;
	return RUNTIME_NONE;
}

static long read_letter(__u32 turn, void *context)
{
	struct name_words *words = context;
	const char letter = words->name[at_most(turn, PROGRAM_NAME_ROOM - 1)];

	if (letter && letter != '-' && letter != '.' && letter != '_') {
		words->word = words->word << 8 | (__u8)letter;
		return TURN_AGAIN;
	}
	words->kind = kind_by_word(words->word, words->previous) ?: words->kind;
	words->previous = words->word;
	words->word = 0;
	return letter ? TURN_AGAIN : TURN_STOP;
}

ROUTINE int runtime_kind_of(__u64 name)
{
	struct name_words words;

	/*
	 * A failed read leaves zeros that the verifier does not know. Linux 6.1 follows only a loop's first
	 * turn, and would remove every test of a word that it knew to be 0 as dead code.
	 */
	bpf_probe_read_kernel(&words, sizeof(words), NULL);
	bpf_probe_read_kernel_str(words.name, sizeof(words.name), (const void *)name);
	bpf_loop(PROGRAM_NAME_ROOM, read_letter, &words, 0);
	return (int)words.kind;
}

INLINE const void *name_of(const struct linux_binprm *binprm)
{
	return BPF_CORE_READ(binprm, file, f_path.dentry, d_name.name);
}

/* Its first seven bytes, as they lie in memory. */
INLINE __u64 short_name_of(const struct linux_binprm *binprm)
{
	__u64 name = 0;

	bpf_probe_read_kernel_str(&name, sizeof(name), name_of(binprm));
	return name;
}

INLINE bool shares_hosts_pids(void)
{
	return !BPF_CORE_READ(bpf_get_current_task_btf(), thread_pid, level);
}

/* With the daemon dead, nobody could let its successor start. Such a container could disarm picket anyway. */
INLINE bool is_next_daemon(const struct linux_binprm *binprm)
{
	const struct cred *cred = BPF_CORE_READ(bpf_get_current_task_btf(), real_cred);
	__u64 capabilities = 0;

	bpf_probe_read_kernel(&capabilities, sizeof(capabilities), &cred->cap_effective);
	return short_name_of(binprm) == WORD6('t', 'e', 'k', 'c', 'i', 'p') && shares_hosts_pids() &&
	       capabilities >> CAPABILITY_SYS_ADMIN & 1 && !BPF_CORE_READ(cred, user_ns, level);
}

/* The sandbox of a runtime at work, if that is pending. */
INLINE struct sandbox *pending_sandbox(__u64 *id)
{
	struct climb climb = { 0 };

	bpf_loop(SANDBOX_DEPTHS, try_depth, &climb, 0);
	*id = climb.found;

	struct sandbox *box = sandbox_of(climb.found);

	return box && terms_of(box)->selector == SELECTOR_PENDING ? box : NULL;
}

/* The entry comes first, so that no stopped process is without one. */
INLINE bool hold_start(__u64 sandbox)
{
	const __u32 pid = current_pid();

	if (bpf_map_update_elem(&held_starts, &pid, &sandbox, BPF_ANY))
		return false;
	wake_daemon(sandbox);
	for (int attempt = 0; attempt < 4; attempt++)
		if (!bpf_send_signal(SIGSTOP))
			return true;
	return false;
}

/* Makes the caller a workload, unless it has to wait. Gives the sandbox in which it has to, or 0. */
INLINE __u64 start_workload(const struct linux_binprm *binprm, bool can_wait)
{
	const __u32 pid = current_pid();
	const struct runtime_task *runtime = bpf_map_lookup_elem(&runtime_tasks, &pid);
	__u64 id = 0;

	if (!runtime || !has_entered(runtime))
		return 0;

	const struct sandbox *box = pending_sandbox(&id);
	const bool is_alone = !guard_state.daemon_pid;

	if (box && is_alone && is_next_daemon(binprm)) {
		if (!bpf_map_delete_elem(&sandboxes, &id))
			__sync_fetch_and_add(&guard_state.sandbox_count, -1);
	} else if (can_wait && (box ? terms_of(box)->mode == MODE_ENFORCE : runtime->owes_exec && id) &&
		   !(is_alone && short_name_of(binprm) == WORD5('e', 's', 'u', 'a', 'p'))) {
		/* A pod, the daemon's too, needs its pause container. The pending terms let that do nothing.
		 */
		return id;
	}
	drop_runtime(pid);
	bpf_map_delete_elem(&held_starts, &pid);
	return 0;
}

/* The call starts again once the process is continued, so nothing of the workload has run, or goes unjudged.
 */
SEC("lsm/bprm_creds_for_exec")
int BPF_PROG(hold_exec, const struct linux_binprm *binprm)
{
	const __u64 sandbox = start_workload(binprm, true);
	long verdict = 0;

	if (sandbox && hold_start(sandbox)) {
		verdict = -ERESTARTNOINTR;
		barrier_var(verdict);
	} else if (sandbox) {
		verdict = -EPERM;
		barrier_var(verdict);
	}
	return (int)verdict;
}

/*
 * Without hooks a runtime is held at each of its calls. One that may turn out to start the next daemon is
 * not, and if it starts anything else, the pending terms kill that.
 */
SEC("tp_btf/sys_exit")
int BPF_PROG(hold_call)
{
	if (!runtimes_at_work)
		return 0;

	const __u32 pid = current_pid();
	__u64 id = 0;
	const struct sandbox *box = bpf_map_lookup_elem(&runtime_tasks, &pid) ? pending_sandbox(&id) : NULL;

	if (box && terms_of(box)->mode == MODE_ENFORCE && (guard_state.daemon_pid || !shares_hosts_pids()))
		hold_start(id);
	return 0;
}

INLINE void add_runtime(__u32 pid, const struct runtime_task *runtime)
{
	if (!bpf_map_update_elem(&runtime_tasks, &pid, runtime, BPF_NOEXIST))
		count(&runtimes_at_work);
}

/* Attached before trace_exec. Only a program that the host has started can be a runtime. */
SEC("tp_btf/sched_process_exec")
int BPF_PROG(runtime_exec, const struct task_struct *task, int old_pid, const struct linux_binprm *binprm)
{
	const int kind = runtime_kind_of((__u64)name_of(binprm));
	const struct sandbox *box = kind ? find_sandbox() : NULL;
	/* With no sandbox it is outside the scope, as containerd is when that is kubepods.slice. */
	const bool is_new = kind && (!box || box->kind == SANDBOX_HOST);

	if (is_new)
		add_runtime(current_pid(),
			    &(struct runtime_task){ .root = (__u64)BPF_CORE_READ(task, fs, root.dentry),
						    .mounts = (__u64)BPF_CORE_READ(task, nsproxy, mnt_ns),
						    .is_opaque = kind == RUNTIME_OPAQUE });
	start_workload(binprm, false);
	return 0;
}

SEC("tp_btf/sched_process_fork")
int BPF_PROG(runtime_fork, const struct task_struct *parent, const struct task_struct *child)
{
	const __u32 parent_pid = (__u32)parent->tgid;
	const __u32 pid = (__u32)child->tgid;

	if (pid == parent_pid)
		return 0;
	drop_runtime(pid); /* in case the exit of this pid's last owner was missed */

	const struct runtime_task *runtime = bpf_map_lookup_elem(&runtime_tasks, &parent_pid);

	if (runtime)
		add_runtime(pid, &(struct runtime_task){ .root = runtime->root,
							 .mounts = runtime->mounts,
							 .is_opaque = runtime->is_opaque });
	return 0;
}

SEC("tp_btf/sched_process_exit")
int BPF_PROG(runtime_exit, const struct task_struct *task)
{
	const __u32 pid = (__u32)task->tgid;

	if (is_last_thread(task)) {
		drop_runtime(pid);
		bpf_map_delete_elem(&held_starts, &pid);
	}
	return 0;
}
