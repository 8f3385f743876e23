/* The programs that only count. Their names start with "count_", by which user space knows them. */
#pragma once

#include "bpf/connect.h"
#include "bpf/opened.h"

enum {
	HIGHEST_PORT = 65535,
};

/* This one and the next stand in for lsm_open and trace_open where no rule is about opens. */
SEC("lsm/file_open")
int BPF_PROG(count_opening, const struct file *file)
{
	if (!(file->f_flags & O_FOR_EXEC) && !is_kernels_own(file))
		count_open(find_sandbox(), flags_of(file), (__u64)file->f_inode);
	return 0;
}

SEC("tp_btf/sys_exit")
int BPF_PROG(count_return, const struct pt_regs *regs, long result)
{
	if (result >= 0 && is_open_call(call_in(regs)))
		count_descriptor(find_sandbox(), (__u32)result);
	else
		count_if_deleted(regs, result);
	return 0;
}

/* It follows picket's own hooks, and the file's permissions. overlayfs comes again with other credentials. */
SEC("lsm/inode_unlink")
int BPF_PROG(count_unlink)
{
	const struct task_struct *task = bpf_get_current_task_btf();

	if (task->cred == task->real_cred)
		count_own_act(ACT_DELETION);
	return 0;
}

/*
 * These are for a run without the network's programs. They are attached after those that refuse, whose
 * verdict is then in the return value. getaddrinfo() connects to two ports that nobody serves, only to sort
 * its results.
 */
INLINE int count_contact(const struct bpf_sock_addr *call, enum act act)
{
	const __u16 port = bpf_ntohs((__u16)WORD(call->user_port));

	if (!bpf_get_retval() && (WORD(call->type) == SOCK_STREAM || (port && port != HIGHEST_PORT)))
		count_act(find_sandbox(), act);
	return CGROUP_ALLOW;
}

SEC("cgroup/connect4")
int count_connect4(const struct bpf_sock_addr *call)
{
	return count_contact(call, ACT_CONNECTION);
}

SEC("cgroup/connect6")
int count_connect6(const struct bpf_sock_addr *call)
{
	return count_contact(call, ACT_CONNECTION);
}

SEC("cgroup/sendmsg4")
int count_send4(const struct bpf_sock_addr *call)
{
	return count_contact(call, ACT_DATAGRAM);
}

SEC("cgroup/sendmsg6")
int count_send6(const struct bpf_sock_addr *call)
{
	return count_contact(call, ACT_DATAGRAM);
}

/* Every system call of the host passes here, but for those that seccomp has refused. */
SEC("tp_btf/sys_enter")
int BPF_PROG(count_call, const struct pt_regs *regs)
{
	const __u32 number = call_number(regs);
	const struct sandbox *box = number < CALL_NUMBERS ? find_sandbox() : NULL;

	if (!is_counted(box) || !(terms_of(box)->watched & WATCH_EVERY_CALL))
		return 0;

	struct call_counts *counts = counts_in(&call_counts, box->id);

	if (counts)
		count(&counts->of[masked(is_32_bit_call(), 1)][masked(number, CALL_NUMBERS - 1)]);
	return 0;
}
