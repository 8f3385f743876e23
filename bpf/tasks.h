/* The hooks of calls that act on a process: tracing, signals, its ids and its namespaces. */
#pragma once

#include "bpf/forms.h"

enum {
	PTRACE_MODE_ATTACH = 2,
	CLONE_NAMESPACES = 0x7e020080, /* every CLONE_NEW* */
};

/* As the caller knows it. */
INLINE int number_of(const struct pid *pid)
{
	return number_of_pid((__u64)pid, bpf_get_current_task_btf()->thread_pid->level);
}

/* The kernel also asks this before it shows a process in /proc, in a mode that gives no control over it. */
SEC("lsm/ptrace_access_check")
int BPF_PROG(lsm_attach, const struct task_struct *target, __u32 mode)
{
	if (!(mode & PTRACE_MODE_ATTACH))
		return 0;
	return judge_numbers(HOOK_ATTACH, VALUES(number_of(BPF_CORE_READ(target, thread_pid))), false);
}

SEC("lsm/ptrace_traceme")
int BPF_PROG(lsm_trace_me)
{
	return judge_numbers(HOOK_TRACE_ME, NO_VALUES, false);
}

/* raise() and thread libraries signal their own process, which is not what a rule on `kill` means. */
SEC("lsm/task_kill")
int BPF_PROG(lsm_signal, const struct task_struct *target, const void *info, int signal)
{
	/*
	 * With credentials the kernel sends it for somebody else, from whichever process is running. They are
	 * read as a number, since the verifier takes a hook's pointers never to be NULL, and drops the other
	 * branch.
	 */
	if (hook_argument(ctx, 3))
		return 0;
	return judge_numbers(HOOK_SIGNAL,
			     VALUES(number_of(BPF_CORE_READ(target, signal, pids[PIDTYPE_TGID])),
				    number_of(BPF_CORE_READ(target, thread_pid)), signal),
			     (__u32)target->tgid == current_pid());
}

struct ids {
	__u32 real, effective, saved;
};

/* The last value is the id that the process gains. */
INLINE int judge_ids(enum hook hook, struct ids new, struct ids old)
{
	const __u32 other = new.real != old.real ? new.real : new.saved;
	const bool same = new.real == old.real &&new.effective == old.effective &&new.saved == old.saved;

	return judge_numbers(hook,
			     VALUES(new.real, new.effective, new.saved,
				    new.effective != old.effective ? new.effective : other),
			     same);
}

SEC("lsm/task_fix_setuid")
int BPF_PROG(lsm_set_user, const struct cred *new, const struct cred *old)
{
	return judge_ids(HOOK_SET_USER, (struct ids){ new->uid.val, new->euid.val, new->suid.val },
			 (struct ids){ old->uid.val, old->euid.val, old->suid.val });
}

SEC("lsm/task_fix_setgid")
int BPF_PROG(lsm_set_group, const struct cred *new, const struct cred *old)
{
	return judge_ids(HOOK_SET_GROUP, (struct ids){ new->gid.val, new->egid.val, new->sgid.val },
			 (struct ids){ old->gid.val, old->egid.val, old->sgid.val });
}

/* A clone that makes namespaces is an unshare by another route. */
SEC("lsm/task_alloc")
int BPF_PROG(lsm_clone, const struct task_struct *child, __u64 flags)
{
	return flags & CLONE_NAMESPACES ? judge_numbers(HOOK_CLONE, VALUES(flags & CLONE_NAMESPACES), false)
					: 0;
}

SEC("lsm/userns_create")
int BPF_PROG(lsm_user_namespace)
{
	return judge_numbers(HOOK_PRIVILEGE, NO_VALUES, true);
}

/* unshare, setns and delete_module have no hook of their own, but each asks for a capability first. */
SEC("lsm/capable")
int BPF_PROG(lsm_privilege, const struct cred *cred, const void *namespace, int capability)
{
	if (capability != CAP_SYS_ADMIN && capability != CAP_SYS_MODULE)
		return 0;
	return judge_numbers(HOOK_PRIVILEGE, NO_VALUES, true);
}
