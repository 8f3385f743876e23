/* What a level refuses that the network's programs cannot: they never see a socket that was handed in. */
#pragma once

#include "bpf/baseline_outside.h"

/* All far ends of a listener's connections share its address, and keep that and its pid from being reused. */
struct server_key {
	__u64 sandbox, address, pid;
};

/* The listeners outside to which sandboxes have connected. The value means nothing. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 4096);
	__type(key, struct server_key);
	__type(value, __u8);
} outside_servers SEC(".maps");

/* Takes the listener twice, or both ends of a connection. */
INLINE struct server_key server_key_of(const struct sandbox *box, const struct sock *near,
				       const struct sock *far)
{
	return (struct server_key){ box->id, (__u64)BPF_CORE_READ((const struct unix_sock *)far, addr),
				    (__u64)BPF_CORE_READ(near, sk_peer_pid) };
}

/* The far end of a stream is made by the caller, in the caller's cgroup: only now is the listener's known. */
SEC("lsm/unix_stream_connect")
int BPF_PROG(level_stream)
{
	const struct sock *listener = (const struct sock *)hook_argument(ctx, 1);
	const struct sandbox *box = bpf_core_type_exists(struct unix_sock) ? find_sandbox() : NULL;

	if (!box || box->kind == SANDBOX_HOST)
		return 0;

	const struct server_key key = server_key_of(box, listener, listener);

	if (is_socket_of_pod(listener, box))
		bpf_map_delete_elem(&outside_servers, &key);
	else
		bpf_map_update_elem(&outside_servers, &key, &(__u8){ 0 }, BPF_ANY);
	return 0;
}

/* One that the sandbox has made to a server outside. Those that were handed in carry its output. */
INLINE bool leads_outside(const struct sock *sock, const struct sandbox *box)
{
	if (bpf_core_type_exists(struct unix_sock)) {
		const struct sock *far = BPF_CORE_READ((const struct unix_sock *)sock, peer);
		const struct server_key key = server_key_of(box, sock, far);

		if (is_desk(sock, far))
			return false;
		if (far && (!is_socket_of_pod(far, box) || bpf_map_lookup_elem(&outside_servers, &key)))
			return true;
	}

	/* For a connection that is older than the sandbox, or that the map has forgotten. */
	const struct task_struct *server = task_of_pid(BPF_CORE_READ(sock, sk_peer_pid));

	return server && !is_member(server, box) && !is_task_of_pod(server, box);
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

	const bool is_own = is_socket_of_pod(sock, box);

	if (family == AF_UNIX)
		return is_own && leads_outside(sock, box);
	return box->level >= LEVEL_ISOLATED || (family != AF_INET && family != AF_INET6) || !is_own;
}

SEC("lsm/socket_sendmsg")
int BPF_PROG(level_send, const struct socket *socket)
{
	return lsm_verdict(guard_state.has_raised && is_cut(BPF_CORE_READ(socket, sk)));
}
