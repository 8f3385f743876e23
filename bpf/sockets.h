/* The hooks of calls on sockets. connect.h has the connections of IP sockets. */
#pragma once

#include "bpf/forms.h"

INLINE enum fd_type socket_type_of(int family)
{
	if (family == AF_INET || family == AF_INET6)
		return family == AF_INET ? FD_IPV4 : FD_IPV6;
	if (family == AF_UNIX)
		return FD_UNIX;
	return family == AF_NETLINK ? FD_NETLINK : FD_OTHER;
}

INLINE enum protocol protocol_asked(int type, int protocol)
{
	if (protocol || type == SOCK_RAW)
		return protocol_of((__u32)type, (__u32)protocol);
	return type == SOCK_STREAM ? PROTOCOL_TCP : type == SOCK_DGRAM ? PROTOCOL_UDP : PROTOCOL_OTHER;
}

SEC("lsm/socket_create")
int BPF_PROG(lsm_socket, int family, int type, int protocol, int for_kernel)
{
	struct sandbox *box = for_kernel ? NULL : sandbox_hooking(HOOK_BIT(HOOK_SOCKET));

	if (!box)
		return 0;

	struct scratch *s = begin_call(box);
	const enum fd_type kind = socket_type_of(family);

	if (!s)
		return lsm_verdict(refuses_blindly(box));
	s->values = VALUES(family, type, protocol);
	describe_plain_descriptor(s, 0);
	s->texts[TEXT_FD_NAME] = text_between(FD_NAME_AT, FD_NAME_AT);
	set_fact(s, FACT_FD_TYPE, kind);
	if (kind == FD_UNIX) {
		set_fact(s, FACT_FAMILY, FAMILY_UNIX);
	} else if (kind == FD_IPV4 || kind == FD_IPV6) {
		set_fact(s, FACT_FAMILY, FAMILY_IP);
		set_fact(s, FACT_PROTOCOL, protocol_asked(type, protocol));
	}
	return lsm_verdict(end_call(box, s, try_forms(s, HOOK_SOCKET)));
}

/* `flags` are those of the call's shape. The address, if any, has been kept in s->given. */
INLINE bool try_socket_call(struct scratch *s, enum hook hook, __u64 sock, __u8 flags)
{
	s->shape = (struct call_shape){ .flags = flags };
	describe_plain_descriptor(s, 0);
	describe_sock(s, sock);
	return try_forms(s, hook);
}

INLINE bool is_unix_path(const struct scratch *s)
{
	const struct sockaddr_un *address = (const void *)s->given.bytes;

	return s->given.size > sizeof(address->sun_family) && address->sun_family == AF_UNIX &&
	       address->sun_path[0];
}

/* A Unix socket's path is left to the hook that makes its file. */
SEC("lsm/socket_bind")
int BPF_PROG(lsm_bind, const struct socket *socket, const struct sockaddr *address, int size)
{
	struct sandbox *box = sandbox_hooking(HOOK_BIT(HOOK_BIND));

	if (!box)
		return 0;

	struct scratch *s = begin_call(box);

	if (!s)
		return lsm_verdict(refuses_blindly(box));
	keep_given(s, address, size);
	return lsm_verdict(
		end_call(box, s,
			 !(BPF_CORE_READ(socket, sk, __sk_common.skc_family) == AF_UNIX && is_unix_path(s)) &&
				 try_socket_call(s, HOOK_BIND, (__u64)BPF_CORE_READ(socket, sk),
						 CALL_SERVES | CALL_BINDS)));
}

SEC("lsm/socket_listen")
int BPF_PROG(lsm_listen, const struct socket *socket, int backlog)
{
	struct sandbox *box = sandbox_hooking(HOOK_BIT(HOOK_LISTEN));

	if (!box)
		return 0;

	struct scratch *s = begin_call(box);

	if (!s)
		return lsm_verdict(refuses_blindly(box));
	s->values = VALUES(backlog);
	return lsm_verdict(end_call(
		box, s,
		try_socket_call(s, HOOK_LISTEN, (__u64)BPF_CORE_READ(socket, sk), CALL_SERVES | CALL_BINDS)));
}

/* A datagram that names its peer is a connection to the rules on those. */
INLINE bool try_datagram(struct sandbox *box, struct scratch *s, __u64 sock)
{
	if (!(terms_of(box)->hooked & HOOK_BIT(HOOK_DATAGRAMS)))
		return false;
	restart_event(s, EVENT_CONNECT);
	s->stage = STAGE_BEFORE;
	s->route = ROUTE_DATAGRAM;
	return describe_socket(s, sock, true) && matches(s);
}

INLINE bool refuses_sending(const struct socket *socket, const struct msghdr *message)
{
	const struct sock *sock = socket->sk;

	if (!sock)
		return false;

	const __u32 family = sock->__sk_common.skc_family;
	const bool is_tcp = protocol_of(sock->sk_type, sock->sk_protocol) == PROTOCOL_TCP;
	const bool names_peer = BPF_CORE_READ(message, msg_name) && (family == AF_INET || family == AF_INET6);
	struct sandbox *box = find_sandbox();

	if (!box)
		return false;
	/* TCP Fast Open connects without passing socket_connect. Otherwise TCP ignores the address. */
	if (names_peer && is_tcp && message->msg_flags & MSG_FASTOPEN &&
	    refuses_connection(sock, BPF_CORE_READ(message, msg_name), message->msg_namelen, false))
		return true;

	const __u64 is_datagram =
		opaque(names_peer && !is_tcp && terms_of(box)->hooked & HOOK_BIT(HOOK_DATAGRAMS));

	/* A Unix datagram is left to the hook that knows where it goes. */
	if ((!opaque(is_datagram) && !(terms_of(box)->hooked & HOOK_BIT(HOOK_SEND))) ||
	    (family == AF_UNIX && sock->sk_type == SOCK_DGRAM))
		return false;

	struct scratch *s = begin_call(box);

	if (!s)
		return refuses_blindly(box);

	keep_given(s, BPF_CORE_READ(message, msg_name), message->msg_namelen);
	return end_call(box, s,
			(terms_of(box)->hooked & HOOK_BIT(HOOK_SEND) &&
			 try_socket_call(s, HOOK_SEND, (__u64)BPF_CORE_READ(socket, sk), 0)) ||
				(is_datagram && try_datagram(box, s, (__u64)BPF_CORE_READ(socket, sk))));
}

SEC("lsm/socket_sendmsg")
int BPF_PROG(lsm_send, const struct socket *socket, const struct msghdr *message)
{
	return lsm_verdict((guard_state.judges_sends || message->msg_namelen) &&
			   refuses_sending(socket, message));
}

INLINE int guard_datagram(const struct bpf_sock_addr *call, bool ipv6)
{
	struct sandbox *box = sandbox_hooking(HOOK_BIT(HOOK_DATAGRAMS) | HOOK_BIT(HOOK_SEND));

	if (!box)
		return CGROUP_ALLOW;

	struct scratch *s = begin_call(box);

	if (!s)
		return refuses_blindly(box) ? CGROUP_REFUSE : CGROUP_ALLOW;

	const __u64 sock = keep_cgroup_peer(s, call, ipv6);

	s->peeks = true; /* The call is judged again when it returns. */

	const bool refused = (try_socket_call(s, HOOK_SEND, sock, 0) || try_datagram(box, s, sock)) &&
			     act(box, s, MEANS_REFUSAL_ONLY);

	release_scratch(s);
	return refused ? CGROUP_REFUSE : CGROUP_ALLOW;
}

SEC("cgroup/sendmsg4")
int cgroup_send4(const struct bpf_sock_addr *call)
{
	return guard_datagram(call, false);
}

SEC("cgroup/sendmsg6")
int cgroup_send6(const struct bpf_sock_addr *call)
{
	return guard_datagram(call, true);
}

/* Tells whether the peer has a name at all. If its file is in another mount namespace, it goes by the address
 * that it was bound to, and by its homes. */
ROUTINE int describe_unix_peer(struct scratch *s)
{
	if (!s || !bpf_core_type_exists(struct unix_sock))
		return false;

	const struct unix_sock *peer = (const struct unix_sock *)s->values.of[0];
	const struct dentry *dentry = BPF_CORE_READ(peer, path.dentry);

	describe_plain_descriptor(s, 0);
	set_fact(s, FACT_FD_TYPE, FD_UNIX);
	set_fact(s, FACT_FAMILY, FAMILY_UNIX);
	set_fact(s, FACT_CONNECTED, true);
	find_place(s, 0, BPF_CORE_READ(peer, path.mnt), dentry);
	if (s->walk.reached)
		return true;
	name_by_address(s, (__u64)BPF_CORE_READ(peer, addr));
	s->places[0].name =
		(struct name){ .path = s->texts[TEXT_FD_NAME], .leaf = s->texts[TEXT_FD_NAME].at + 1 };
	return BPF_CORE_READ(peer, addr) != NULL;
}

INLINE int judge_unix_peer(const struct sock *peer, __u64 hooks, bool is_connected)
{
	struct sandbox *box = sandbox_hooking(hooks);

	if (!box)
		return 0;

	struct scratch *s = begin_call(box);
	const struct naming naming = { .file = 1 };

	if (!s)
		return lsm_verdict(refuses_blindly(box));
	s->values.of[0] = (__u64)peer;

	const bool is_named = describe_unix_peer(s);

	return lsm_verdict(end_call(
		box, s,
		(hooks & HOOK_BIT(HOOK_SEND) && try_named_forms(s, HOOK_SEND, naming)) ||
			(is_named && !is_connected && try_named_forms(s, HOOK_UNIX_CONNECT, naming))));
}

SEC("lsm/unix_stream_connect")
int BPF_PROG(lsm_unix_connect, const struct sock *sock, const struct sock *peer)
{
	return judge_unix_peer(peer, HOOK_BIT(HOOK_UNIX_CONNECT), false);
}

/* The kernel asks this when a datagram socket connects, and for each datagram. */
SEC("lsm/unix_may_send")
int BPF_PROG(lsm_unix_send, const struct socket *socket, const struct socket *other)
{
	const struct sock *peer = BPF_CORE_READ(other, sk);
	const struct unix_sock *own = (const struct unix_sock *)BPF_CORE_READ(socket, sk);

	return judge_unix_peer(peer, HOOK_BIT(HOOK_UNIX_CONNECT) | HOOK_BIT(HOOK_SEND),
			       bpf_core_type_exists(struct unix_sock) && BPF_CORE_READ(own, peer) == peer);
}
