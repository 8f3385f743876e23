/* The items of the baseline that keep a sandbox from acting on processes outside it. */
#pragma once

#include "bpf/baseline_report.h"
#include "bpf/desk.h"
#include "bpf/listed_sockets.h"

#include <bpf/bpf_tracing.h>

enum {
	PROCESS_TEXT_ROOM = 48,
};

INLINE bool is_within(const struct cgroup *cgroup, const struct sandbox *box)
{
	return ancestor_id(cgroup, box->depth) == box->id;
}

INLINE bool is_socket_of_pod(const struct sock *sock, const struct sandbox *box)
{
	return is_in_pod(BPF_CORE_READ(sock, sk_cgrp_data.cgroup), box->id, box->depth);
}

INLINE bool is_task_of_pod(const struct task_struct *task, const struct sandbox *box)
{
	return is_in_pod(BPF_CORE_READ(task, cgroups, dfl_cgrp), box->id, box->depth);
}

INLINE bool is_member(const struct task_struct *task, const struct sandbox *box)
{
	const __u32 pid = (__u32)BPF_CORE_READ(task, tgid);
	const struct process *process = bpf_map_lookup_elem(&processes, &pid);

	return (process && process->sandbox == box->id) ||
	       is_within(BPF_CORE_READ(task, cgroups, dfl_cgrp), box);
}

/* The number comes first, so that no name can pass for a path. */
INLINE void name_process(struct scratch *s, const struct task_struct *task)
{
	static const char format[] = "pid:%u(%s)";
	const __u64 parts[] = { (__u64)BPF_CORE_READ(task, tgid), (__u64)task->comm };

	set_string(
		&s->texts[TEXT_FD_NAME], FD_NAME_AT,
		bpf_snprintf(s->text + FD_NAME_AT, PROCESS_TEXT_ROOM, format, (__u64 *)parts, sizeof(parts)));
}

INLINE bool refuses_outsider(enum baseline_item item, __u64 task_address, bool quiet)
{
	const struct task_struct *task = (const struct task_struct *)task_address;
	struct sandbox *box = sandbox_refusing(BASELINE_BIT(item));

	if (!box)
		return false;
	/* A pod may share its processes to signal them. To trace one would be to act under its profile. */
	if ((is_member(task, box) || (item == BASELINE_OUTSIDE_SIGNALS && is_task_of_pod(task, box))) &&
	    !is_systemds_fork(task) && !(item == BASELINE_OUTSIDE_PTRACE && is_runtime(task)))
		return false;

	struct scratch *s = quiet ? NULL : begin_breach(box, item, task_address);

	if (s)
		name_process(s, task);
	return end_breach(box, s, item);
}

/*
 * With credentials as the last argument, a USB device signals from an interrupt, and the current task has
 * nothing to do with it. They are read as a number, since the verifier takes a hook's pointers to be set.
 */
SEC("lsm/task_kill")
int BPF_PROG(baseline_signal)
{
	return lsm_verdict(!hook_argument(ctx, 3) &&
			   refuses_outsider(BASELINE_OUTSIDE_SIGNALS, hook_argument(ctx, 0), false));
}

/* A limit on CPU time kills too. */
SEC("lsm/task_setrlimit")
int BPF_PROG(baseline_limit)
{
	return lsm_verdict(refuses_outsider(BASELINE_OUTSIDE_SIGNALS, hook_argument(ctx, 0), false));
}

INLINE bool is_own_number(__u32 number)
{
	const struct task_struct *task = viewed_task();
	const __u32 level = task->thread_pid->level;

	return number ==
		       (__u32)number_of_pid((__u64)BPF_CORE_READ(task, signal, pids[PIDTYPE_TGID]), level) ||
	       number == (__u32)number_of_pid((__u64)BPF_CORE_READ(task, thread_pid), level);
}

/*
 * A descriptor's owner is signalled later, by whoever wakes it, so it is judged when it is named.
 * F_SETOWN_EX names it in memory that another thread can rewrite.
 */
SEC("lsm/file_fcntl")
int BPF_PROG(baseline_owner, const struct file *file, __u32 command, __u64 owner)
{
	const bool may_be_another = command == F_SETOWN_EX ||
				    (command == F_SETOWN && (__u32)owner && !is_own_number((__u32)owner));

	return lsm_verdict(may_be_another && refuses_item(BASELINE_OUTSIDE_SIGNALS));
}

INLINE bool is_opening_environment(void)
{
	const union {
		char text[sizeof(__u64)];
		__u64 whole;
	} environment = { "environ" };
	const struct task_struct *task = bpf_get_current_task_btf();
	__u64 name = 0;

	bpf_probe_read_kernel(&name, sizeof(name), BPF_CORE_READ(task, nameidata, path.dentry, d_name.name));
	return name == environment.whole;
}

/*
 * Two refusals raise no alert, since ps meets them for every process: the check without auditing that blanks
 * fields of /proc/PID/stat, and that on opening /proc/PID/environ.
 */
SEC("lsm/ptrace_access_check")
int BPF_PROG(baseline_ptrace, const struct task_struct *task, __u32 mode)
{
	const bool quiet = mode & PTRACE_MODE_NOAUDIT || is_opening_environment();

	return lsm_verdict(refuses_outsider(BASELINE_OUTSIDE_PTRACE, hook_argument(ctx, 0), quiet));
}

INLINE bool lists_peer(struct sandbox *box, const struct sock *peer)
{
	struct scratch *s = terms_of(box)->sockets && !box->level ? begin_event(box, EVENT_CALL) : NULL;

	if (!s)
		return false;

	const bool listed = is_listed_socket(s, terms_of(box)->sockets, (__u64)peer);

	release_scratch(s);
	return listed;
}

/* A socket belongs to the cgroup in which it was made. */
INLINE bool refuses_peer(const struct sock *peer)
{
	struct sandbox *box = sandbox_refusing(BASELINE_BIT(BASELINE_OUTSIDE_SOCKETS));

	if (!box || is_socket_of_pod(peer, box) || is_desk(peer, peer) || lists_peer(box, peer))
		return false;

	struct scratch *s = begin_breach(box, BASELINE_OUTSIDE_SOCKETS, (__u64)peer);

	if (s)
		name_peer(s, (__u64)peer);
	return end_breach(box, s, BASELINE_OUTSIDE_SOCKETS);
}

SEC("lsm/unix_stream_connect")
int BPF_PROG(baseline_stream)
{
	return lsm_verdict(refuses_peer((const struct sock *)hook_argument(ctx, 1)));
}

/* Asked before a connection is made, and for each datagram: a peer that is already set was inherited or
 * judged. */
SEC("lsm/unix_may_send")
int BPF_PROG(baseline_datagram, const struct socket *socket, const struct socket *other)
{
	const struct unix_sock *own = (const struct unix_sock *)BPF_CORE_READ(socket, sk);
	const struct sock *peer = BPF_CORE_READ(other, sk);
	const bool connected =
		bpf_core_type_exists(struct unix_sock) && peer && BPF_CORE_READ(own, peer) == peer;

	return lsm_verdict(!connected && refuses_peer(peer));
}
