/* What a level refuses that the network's programs cannot: they never see a socket that was handed in. */
#pragma once

#include "bpf/baseline_outside.h"

/* At `restricted` the sandbox's own sockets are left to net_filter.h, which knows the list. */
SEC("lsm/socket_sendmsg")
int BPF_PROG(level_send, const struct socket *socket)
{
	const struct sock *sock = guard_state.has_raised ? BPF_CORE_READ(socket, sk) : NULL;
	const __u32 family = sock ? BPF_CORE_READ(sock, __sk_common.skc_family) : AF_UNIX;
	const struct sandbox *box = family == AF_UNIX || family == AF_NETLINK ? NULL : find_sandbox();

	return lsm_verdict(box && box->level &&
			   (box->level >= LEVEL_ISOLATED || (family != AF_INET && family != AF_INET6) ||
			    !is_within(BPF_CORE_READ(sock, sk_cgrp_data.cgroup), box)));
}
