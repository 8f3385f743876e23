/* What a level refuses that the network's programs cannot: they never see a socket that was handed in. */
#pragma once

#include "bpf/baseline_outside.h"

/* One that the sandbox has made to a server outside. Those that were handed in carry its output. */
INLINE bool leads_outside(const struct sock *sock, const struct sandbox *box)
{
	const struct task_struct *peer = task_of_pid(BPF_CORE_READ(sock, sk_peer_pid));

	return peer && !is_member(peer, box);
}

/* At `restricted` the sandbox's own IP sockets are left to net_filter.h, which knows the list. */
INLINE bool is_cut(const struct sock *sock)
{
	const __u32 family = BPF_CORE_READ(sock, __sk_common.skc_family);
	/* A network file system sends on the kernel's own, in the name of whoever uses it. */
	const struct sandbox *box = family == AF_NETLINK || BPF_CORE_READ_BITFIELD_PROBED(sock, sk_kern_sock)
					    ? NULL
					    : find_sandbox();

	if (!box || !box->level)
		return false;

	const bool is_own = is_within(BPF_CORE_READ(sock, sk_cgrp_data.cgroup), box);

	if (family == AF_UNIX)
		return is_own && leads_outside(sock, box);
	return box->level >= LEVEL_ISOLATED || (family != AF_INET && family != AF_INET6) || !is_own;
}

SEC("lsm/socket_sendmsg")
int BPF_PROG(level_send, const struct socket *socket)
{
	return lsm_verdict(guard_state.has_raised && is_cut(BPF_CORE_READ(socket, sk)));
}
