/* Whether what a call was aimed at lies outside the sandbox. What has gone since the call counts as inside.
 */
#pragma once

#include "bpf/calls.h"
#include "bpf/desk.h"
#include "bpf/listed_sockets.h"

enum {
	RADIX_SLOTS = 64,
	RADIX_DEPTH = 4, /* pids have 22 bits */
	RADIX_NODE_TAG = 2,
};

/* A pod's containers may signal and connect to each other, and not trace each other. */
enum inside {
	INSIDE_SANDBOX,
	INSIDE_POD,
};

struct listener_key {
	__u64 pid, number; /* the address of a struct pid may be used again */
};

/* The sandbox of each process that has listened: a server may fork and leave its socket to the child. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 4096);
	__type(key, struct listener_key);
	__type(value, __u64);
} fence_listeners SEC(".maps");

INLINE bool cgroup_is_outside(const struct cgroup *cgroup, __u64 sandbox, enum inside inside)
{
	const struct sandbox *box = bpf_map_lookup_elem(&sandboxes, &sandbox);

	if (!box || !cgroup)
		return false;
	return inside == INSIDE_POD ? !is_in_pod(cgroup, sandbox, box->depth)
				    : ancestor_id(cgroup, box->depth) != sandbox;
}

/* One that has exited has no record, and one that has left the cgroup has only that. */
ROUTINE int pid_is_outside(__u64 pid, __u64 sandbox, __u32 inside)
{
	const struct task_struct *task = task_of_pid((const struct pid *)pid);
	const __u32 number = (__u32)BPF_CORE_READ(task, tgid);
	const struct process *process = bpf_map_lookup_elem(&processes, &number);

	if (!task || (process && process->sandbox == sandbox))
		return false;
	return cgroup_is_outside(BPF_CORE_READ(task, cgroups, dfl_cgrp), sandbox, inside);
}

/* Looks a number up in the caller's pid namespace, and leaves its struct pid, or 0, in walk.head[0]. */
ROUTINE int find_numbered_pid(struct scratch *s, __u32 number)
{
	const struct pid *own = BPF_CORE_READ((const struct task_struct *)bpf_get_current_task(), thread_pid);
	const struct upid *innermost =
		(const void *)((const char *)own + bpf_core_field_offset(struct pid, numbers) +
			       (__u64)BPF_CORE_READ(own, level) * bpf_core_type_size(struct upid));
	__u64 entry = (__u64)BPF_CORE_READ(innermost, ns, idr.idr_rt.xa_head);

	if (!s)
		return 0;
	s->walk.head[0] = 0;
	for (int depth = 0; depth < RADIX_DEPTH && (entry & 3) == RADIX_NODE_TAG; depth++) {
		const struct xa_node *node = (const struct xa_node *)(entry - RADIX_NODE_TAG);
		const __u32 shift = BPF_CORE_READ(node, shift) & 31;
		const __u64 slot = number >> shift;

		if (slot >= RADIX_SLOTS)
			return 0;
		number -= (__u32)slot << shift;
		bpf_probe_read_kernel(&s->walk.head[0], sizeof(entry),
				      (const char *)node + bpf_core_field_offset(struct xa_node, slots) +
					      slot * sizeof(entry));
		entry = s->walk.head[0];
	}
	return 0;
}

INLINE __u64 numbered_pid(struct scratch *s, __u32 number)
{
	find_numbered_pid(s, number);
	return s->walk.head[0];
}

INLINE __u64 pid_of_proc_inode(const struct inode *inode)
{
	const struct proc_inode *whole =
		(const void *)((const char *)inode - bpf_core_field_offset(struct proc_inode, vfs_inode));

	return BPF_CORE_READ(inode, i_sb, s_magic) == PROC_SUPER_MAGIC ? (__u64)BPF_CORE_READ(whole, pid) : 0;
}

/* A pidfd is a folder of /proc, a file of pidfs, or before Linux 6.9 an anonymous file. */
ROUTINE int pidfd_is_outside(struct scratch *s, __u32 fd, __u32 inside)
{
	if (!s)
		return false;

	const struct file *file = file_of(s, fd);
	const struct inode *inode = BPF_CORE_READ(file, f_inode);
	const __u64 magic = BPF_CORE_READ(inode, i_sb, s_magic);
	__u64 pid = pid_of_proc_inode(inode);

	if (magic == PID_FS_MAGIC)
		pid = (__u64)BPF_CORE_READ(inode, i_private);
	else if (magic == ANON_INODE_FS_MAGIC)
		pid = (__u64)BPF_CORE_READ(file, private_data);
	return pid_is_outside(pid, s->sandbox, inside);
}

INLINE struct listener_key listener_key_of(const struct pid *pid)
{
	return (struct listener_key){ (__u64)pid, (__u64)BPF_CORE_READ(pid, numbers[0].nr) };
}

ROUTINE int note_listener(__u64 sock, __u64 sandbox)
{
	const struct listener_key key =
		listener_key_of(BPF_CORE_READ((const struct sock *)sock, sk_peer_pid));

	if (key.pid)
		bpf_map_update_elem(&fence_listeners, &key, &sandbox, BPF_ANY);
	return 0;
}

/* The far end of a stream is made by the caller, in the caller's cgroup, so its listener is asked for. */
ROUTINE int unix_peer_is_outside(__u64 sock_address, __u64 sandbox)
{
	const struct sock *sock = (const struct sock *)sock_address;
	const struct pid *pid = BPF_CORE_READ(sock, sk_peer_pid);

	if (BPF_CORE_READ(sock, sk_type) == SOCK_DGRAM)
		return bpf_core_type_exists(struct unix_sock) &&
		       cgroup_is_outside(
			       BPF_CORE_READ((const struct unix_sock *)sock, peer, sk_cgrp_data.cgroup),
			       sandbox, INSIDE_POD);

	if (bpf_core_type_exists(struct unix_sock) &&
	    is_desk(sock, BPF_CORE_READ((const struct unix_sock *)sock, peer)))
		return false;

	const struct listener_key key = listener_key_of(pid);
	const __u64 *listened_in = bpf_map_lookup_elem(&fence_listeners, &key);
	const __u64 pod = pod_key(sandbox);

	if (listened_in && (*listened_in == sandbox || (pod && pod == pod_key(*listened_in))))
		return false;
	return pid && (!task_of_pid(pid) || pid_is_outside((__u64)pid, sandbox, INSIDE_POD));
}

ROUTINE int unix_peer_is_listed(struct scratch *s, __u64 sock_address)
{
	if (!s || !bpf_core_type_exists(struct unix_sock))
		return false;

	const __u64 sandbox = s->sandbox;
	const struct sandbox *box = bpf_map_lookup_elem(&sandboxes, &sandbox);

	return box && !box->level &&
	       is_listed_socket(s, terms_of(box)->sockets,
				(__u64)BPF_CORE_READ((const struct unix_sock *)sock_address, peer));
}
