/* The items of the baseline that refuse a kind of call, whatever it is aimed at. */
#pragma once

#include "bpf/baseline_report.h"

#include <bpf/bpf_tracing.h>

/* BASELINE_ITEMS for none. The kernel also asks for CAP_SYS_MODULE before it loads one by an interface's
 * name. */
INLINE enum baseline_item item_of_capability(int capability)
{
	if (capability == CAP_SYS_MODULE)
		return BASELINE_MODULES;
	if (capability == CAP_SYS_RAWIO)
		return BASELINE_DEVICES;
	if (capability != CAP_SYS_ADMIN && capability != CAP_SYS_BOOT)
		return BASELINE_ITEMS;

	const __u32 items = baseline_call_items[baseline_call()];

	if (capability == CAP_SYS_BOOT)
		return items ? BASELINE_MODULES : BASELINE_ITEMS;
	if (items == BASELINE_BIT(BASELINE_MOUNTS))
		return BASELINE_MOUNTS;
	return items == BASELINE_BIT(BASELINE_JOIN_NAMESPACES) ? BASELINE_JOIN_NAMESPACES : BASELINE_ITEMS;
}

ROUTINE int refuses_any(__u32 item)
{
	return item < BASELINE_ITEMS && refuses_item(item);
}

/* Several of these calls have no hook of their own, but none takes effect without a capability. */
SEC("lsm/capable")
int BPF_PROG(baseline_capable, const void *cred, const void *namespace, int capability)
{
	const enum baseline_item item = item_of_capability(capability);

	return lsm_verdict(item != BASELINE_ITEMS && refuses_any(item));
}

SEC("lsm/userns_create")
int BPF_PROG(baseline_user_namespace)
{
	return lsm_verdict(refuses_item(BASELINE_USER_NAMESPACES));
}

SEC("lsm/bpf")
int BPF_PROG(baseline_bpf)
{
	return lsm_verdict(refuses_item(BASELINE_BPF));
}

/* A new ring gets an inode of this name. */
SEC("lsm/inode_init_security_anon")
int BPF_PROG(baseline_io_uring, const struct inode *inode, const struct qstr *name)
{
	const union {
		char text[sizeof(__u64) + 1];
		__u64 start;
	} ring = { "[io_urin" };
	__u64 start = 0;

	bpf_probe_read_kernel(&start, sizeof(start), BPF_CORE_READ(name, name));
	return lsm_verdict(start == ring.start && refuses_item(BASELINE_IO_URING));
}

INLINE enum baseline_item item_of_socket(int family, int type, int protocol)
{
	if (family == AF_PACKET || family == AF_XDP)
		return BASELINE_PACKET_SOCKETS;
	if (family == AF_VSOCK)
		return BASELINE_RAW_SOCKETS;
	/* Without a protocol, SOCK_SEQPACKET means SCTP. */
	if ((family == AF_INET || family == AF_INET6) &&
	    (type == SOCK_RAW || type == SOCK_SEQPACKET || protocol == IPPROTO_SCTP))
		return BASELINE_RAW_SOCKETS;
	return BASELINE_ITEMS;
}

/* The kernel has already turned AF_INET with SOCK_PACKET into AF_PACKET. */
SEC("lsm/socket_create")
int BPF_PROG(baseline_socket, int family, int type, int protocol, int kernels_own)
{
	const enum baseline_item item = item_of_socket(family, type, protocol);

	return lsm_verdict(!kernels_own && item != BASELINE_ITEMS && refuses_any(item));
}

/* This way into another cgroup opens no file there. */
SEC("lsm/task_alloc")
int BPF_PROG(baseline_clone, const struct task_struct *child, __u64 flags)
{
	return lsm_verdict(flags & CLONE_INTO_CGROUP && refuses_item(BASELINE_LEAVE_CGROUP));
}
