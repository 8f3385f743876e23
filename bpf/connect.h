/* Connecting IPv4 and IPv6 sockets. */
#pragma once

#include "bpf/occasion.h"

#include <bpf/bpf_endian.h>
#include <bpf/bpf_tracing.h>

enum {
	LOOPBACK_IPV4 = 0x7f000001,
	SOCKADDR_IN_LEAST = 16,
	SOCKADDR_IN6_LEAST = 24, /* without the scope id */
};

INLINE void set_address(struct scratch *s, enum fact fact, __u64 high, __u64 low)
{
	set_fact(s, fact, high);
	set_fact(s, fact + 1, low);
}

INLINE void set_ipv4(struct scratch *s, enum fact fact, __be32 address)
{
	set_address(s, fact, 0, (__u64)MAPPED_IPV4 << 32 | bpf_ntohl(address));
}

INLINE __u64 half_of(__be32 first, __be32 second)
{
	return (__u64)bpf_ntohl(first) << 32 | bpf_ntohl(second);
}

INLINE void set_ipv6(struct scratch *s, enum fact fact, const __be32 *words)
{
	set_address(s, fact, half_of(words[0], words[1]), half_of(words[2], words[3]));
}

INLINE bool is_unspecified(const __u64 *address)
{
	return !address[0] && (!address[1] || address[1] == (__u64)MAPPED_IPV4 << 32);
}

INLINE enum protocol protocol_of(__u32 type, __u32 protocol)
{
	if (type == SOCK_RAW)
		return PROTOCOL_RAW;
	if (protocol == IPPROTO_TCP || protocol == IPPROTO_MPTCP)
		return PROTOCOL_TCP;
	if (protocol == IPPROTO_UDP || protocol == IPPROTO_UDPLITE)
		return PROTOCOL_UDP;
	return protocol == IPPROTO_ICMP || protocol == IPPROTO_ICMPV6 ? PROTOCOL_ICMP : PROTOCOL_OTHER;
}

/* Completes the facts once both addresses are set as the socket and the caller gave them. */
INLINE void describe_connection(struct scratch *s, __u32 server_port, __u32 client_port, __u32 protocol)
{
	__u64 *server = &s->facts.number[FACT_SERVER];
	const __u64 *client = &s->facts.number[FACT_CLIENT];
	const bool bound = !is_unspecified(client);

	/* The kernel takes 0.0.0.0 and :: to mean this machine. */
	if (is_unspecified(server)) {
		const bool from_ipv4 = bound && is_ipv4(client[0], client[1]);

		if (server[1] && from_ipv4)
			server[1] = client[1];
		else
			server[1] = server[1] || from_ipv4 ? (__u64)MAPPED_IPV4 << 32 | LOOPBACK_IPV4 : 1;
	}
	if (!bound)
		s->facts.held[FACT_CLIENT] = s->facts.held[FACT_CLIENT_LOW] = HELD_UNKNOWN;
	set_fact(s, FACT_FD_TYPE, is_ipv4(server[0], server[1]) ? FD_IPV4 : FD_IPV6);
	set_fact(s, FACT_PROTOCOL, protocol);
	set_fact(s, FACT_SERVER_PORT, server_port);
	set_fact(s, FACT_CLIENT_PORT, client_port);
	if (!client_port)
		s->facts.held[FACT_CLIENT_PORT] = HELD_UNKNOWN;
}

INLINE void keep_given(struct scratch *s, const void *address, int size)
{
	s->given.size = (__u32)at_most(size > 0 ? (__u32)size : 0, sizeof(struct sockaddr_un));
	s->given.held = address && size > 0 ? HELD_PRESENT : HELD_MISSING;
	bpf_probe_read_kernel(s->given.bytes, at_most(s->given.size, sizeof(s->given.bytes)), address);
}

/*
 * Sets an address from s->given, and tells whether that holds one. To a datagram or a bind, AF_UNSPEC is the
 * socket's own family, except that UDP over IPv6 takes it for no address.
 */
ROUTINE int take_given(struct scratch *s, __u32 fact, __u64 sock_address, __u32 takes_unspecified)
{
	const struct sock *sock = (const struct sock *)sock_address;

	if (!s || s->given.held != HELD_PRESENT)
		return false;

	const struct sockaddr_in *ipv4 = (const void *)s->given.bytes;
	const struct sockaddr_in6 *ipv6 = (const void *)s->given.bytes;
	const enum fact address = at_most(fact, FACT_REMOTE);
	__u32 family = ipv4->sin_family;

	if (family == AF_UNSPEC && takes_unspecified)
		family = BPF_CORE_READ(sock, __sk_common.skc_family);
	if (family == AF_INET && s->given.size >= SOCKADDR_IN_LEAST)
		set_ipv4(s, address, ipv4->sin_addr);
	else if (family == AF_INET6 && s->given.size >= SOCKADDR_IN6_LEAST &&
		 (ipv6->sin6_family || BPF_CORE_READ(sock, sk_type) == SOCK_RAW))
		set_ipv6(s, address, ipv6->sin6_addr);
	else
		return false;
	return true;
}

INLINE __u16 given_port(const struct scratch *s)
{
	return bpf_ntohs(((const struct sockaddr_in *)s->given.bytes)->sin_port);
}

/* Tells whether s->given is an address that the socket would connect or send to. */
ROUTINE int describe_socket(struct scratch *s, __u64 sock_address, __u32 is_datagram)
{
	const struct sock *sock = (const struct sock *)sock_address;

	if (!s || !take_given(s, FACT_SERVER, sock_address, is_datagram))
		return false;

	__be32 *own = (__be32 *)s->walk.head;

	set_ipv4(s, FACT_CLIENT, BPF_CORE_READ(sock, __sk_common.skc_rcv_saddr));
	if (bpf_core_field_exists(sock->__sk_common.skc_v6_rcv_saddr) &&
	    BPF_CORE_READ(sock, __sk_common.skc_family) == AF_INET6) {
		bpf_core_read(own, sizeof(struct in6_addr), &sock->__sk_common.skc_v6_rcv_saddr);
		set_ipv6(s, FACT_CLIENT, own);
	}
	describe_connection(s, given_port(s), BPF_CORE_READ(sock, __sk_common.skc_num),
			    protocol_of(BPF_CORE_READ(sock, sk_type), BPF_CORE_READ(sock, sk_protocol)));
	return true;
}

/* The same for a connection, and a socket whose type the verifier knows: each field is then one load. */
INLINE bool describe_typed_socket(struct scratch *s, const struct sock *sock)
{
	const struct sockaddr_in *ipv4 = (const void *)s->given.bytes;
	const struct sockaddr_in6 *ipv6 = (const void *)s->given.bytes;

	if (s->given.held != HELD_PRESENT)
		return false;
	if (ipv4->sin_family == AF_INET && s->given.size >= SOCKADDR_IN_LEAST)
		set_ipv4(s, FACT_SERVER, ipv4->sin_addr);
	else if (ipv6->sin6_family == AF_INET6 && s->given.size >= SOCKADDR_IN6_LEAST)
		set_ipv6(s, FACT_SERVER, ipv6->sin6_addr);
	else
		return false;
	set_ipv4(s, FACT_CLIENT, sock->__sk_common.skc_rcv_saddr);
	if (bpf_core_field_exists(sock->__sk_common.skc_v6_rcv_saddr) &&
	    sock->__sk_common.skc_family == AF_INET6) {
		__be32 *own = (__be32 *)s->walk.head;

		bpf_core_read(own, sizeof(struct in6_addr), &sock->__sk_common.skc_v6_rcv_saddr);
		set_ipv6(s, FACT_CLIENT, own);
	}
	describe_connection(s, given_port(s), sock->__sk_common.skc_num,
			    protocol_of(sock->sk_type, sock->sk_protocol));
	return true;
}

/*
 * Whether a socket that is not bound needs no evaluation to connect to a struct sockaddr_in or sockaddr_in6.
 * The subject is the names of the server, which are left in `names`. No precedent is set without an occasion.
 */
INLINE bool is_usual_connection(const struct sandbox *box, struct scratch *s, const struct sock *sock,
				__u64 address, int size, struct item *names)
{
	const __u64 start = size < SOCKADDR_IN_LEAST ? 0 : load_number((const void *)address, sizeof(__u64));
	const __u16 family = (__u16)start;
	struct key server = { 0, (__u64)MAPPED_IPV4 << 32 | bpf_ntohl((__u32)(start >> 32)) };

	if (family == AF_INET6 && size >= SOCKADDR_IN6_LEAST)
		server = (struct key){
			bpf_be64_to_cpu(load_number((const void *)(address + 8), sizeof(__u64))),
			bpf_be64_to_cpu(load_number((const void *)(address + 16), sizeof(__u64)))
		};
	else if (family != AF_INET)
		return false;
	if (sock->__sk_common.skc_num || sock->__sk_common.skc_rcv_saddr || is_unspecified(&server.high))
		return false;
	s->sandbox = box->id;
	if (guard_state.knows_names)
		read_server_names(s, names, server.high, server.low);
	if (names->cut)
		return false;
	set_occasion(s, box->id, SORT_CONNECTION,
		     (__u64)(__u32)start << 16 | protocol_of(sock->sk_type, sock->sk_protocol) << 8 |
			     names->held,
		     server.high, server.low);
	s->subject.at = s->subject.leaf = names->at;
	s->subject.end = names->at + names->len;
	return !box->level && !watches_novelty(box) && (repeats_plain_precedent(s) || finds_precedent(s));
}

/* `is_hot`: the address is a plain number, and the way of connecting is common enough for precedents. */
INLINE bool refuses_connection(const struct sock *sock, const void *address, int size, bool is_hot)
{
	struct sandbox *box = sandbox_watching(EVENT_BIT(EVENT_CONNECT));
	struct item names = { .held = HELD_UNREAD };
	bool refused = false;

	if (!box)
		return false;

	struct scratch *s = scratch_for(box);

	if (!s)
		return refuses_unjudged(box, EVENT_CONNECT);
	s->occasion.sandbox = 0;
	if (!is_hot || !is_usual_connection(box, s, sock, (__u64)address, size, &names)) {
		start_event(box, s, EVENT_CONNECT);
		s->texts[TEXT_SERVER_NAMES] = names;
		keep_given(s, address, size);
		if (describe_typed_socket(s, sock)) {
			refused = judge(box, s, MEANS_REFUSAL);
			/* Another thread may have bound the socket meanwhile. */
			if (is_hot && s->occasion.sandbox && s->facts.held[FACT_CLIENT] == HELD_UNKNOWN &&
			    s->facts.held[FACT_CLIENT_PORT] == HELD_UNKNOWN)
				note_precedent(s, TEXT_BIT(TEXT_SERVER_NAMES));
		}
	}
	release_scratch(s);
	return refused;
}

enum {
	CONNECTOR_SLOTS = 1024,
};

/*
 * Threads whose `connect` is on a socket of another family than Unix, which spares the call's return a search
 * for the socket. Only a thread itself writes its id, so one that has lost its slot is merely searched for.
 */
__u32 connectors[CONNECTOR_SLOTS] = { 0 };

INLINE void note_connector(bool is_unix)
{
	const __u32 thread = (__u32)bpf_get_current_task_btf()->pid;

	connectors[thread % CONNECTOR_SLOTS] = is_unix ? 0 : thread;
}

/* Tells it once. */
INLINE bool was_connector(void)
{
	const __u32 thread = (__u32)bpf_get_current_task_btf()->pid;
	__u32 *slot = &connectors[thread % CONNECTOR_SLOTS];

	if (*slot != thread)
		return false;
	*slot = 0;
	return true;
}

SEC("lsm/socket_connect")
int BPF_PROG(lsm_connect, const struct socket *socket, const struct sockaddr *address, int size)
{
	const struct sock *sock = socket->sk;

	note_connector(!sock || sock->__sk_common.skc_family == AF_UNIX);
	return lsm_verdict(sock && refuses_connection(sock, (const void *)hook_argument(ctx, 1), size, true));
}

enum {
	CGROUP_REFUSE,
	CGROUP_ALLOW,
};

/* The context must be read a word at a time, at fixed offsets. */
#define WORD(field) (*(const volatile __u32 *)&(field))

/* Keeps the peer in s->given, and gives the address of the socket. */
INLINE __u64 keep_cgroup_peer(struct scratch *s, const struct bpf_sock_addr *call, bool ipv6)
{
	struct sockaddr_in *peer4 = (void *)s->given.bytes;
	struct sockaddr_in6 *peer6 = (void *)s->given.bytes;

	s->given.held = HELD_PRESENT;
	s->given.size = sizeof(*peer6);
	peer4->sin_family = ipv6 ? AF_INET6 : AF_INET;
	peer4->sin_port = (__be16)WORD(call->user_port);
	if (ipv6) {
		peer6->sin6_addr[0] = WORD(call->user_ip6[0]);
		peer6->sin6_addr[1] = WORD(call->user_ip6[1]);
		peer6->sin6_addr[2] = WORD(call->user_ip6[2]);
		peer6->sin6_addr[3] = WORD(call->user_ip6[3]);
	} else {
		peer4->sin_addr = WORD(call->user_ip4);
	}
	/* Read back as a plain number. */
	s->walk.head[0] = (__u64)call->sk;
	return *(volatile __u64 *)s->walk.head;
}

INLINE int guard_connection(const struct bpf_sock_addr *call, bool ipv6)
{
	struct sandbox *box = sandbox_watching(EVENT_BIT(EVENT_CONNECT));

	if (!box)
		return CGROUP_ALLOW;

	struct scratch *s = begin_event(box, EVENT_CONNECT);

	if (!s)
		return refuses_unjudged(box, EVENT_CONNECT) ? CGROUP_REFUSE : CGROUP_ALLOW;
	describe_socket(s, keep_cgroup_peer(s, call, ipv6), false);
	return end_event(box, s, MEANS_REFUSAL_ONLY) ? CGROUP_REFUSE : CGROUP_ALLOW;
}

SEC("cgroup/connect4")
int cgroup_connect4(const struct bpf_sock_addr *call)
{
	return guard_connection(call, false);
}

SEC("cgroup/connect6")
int cgroup_connect6(const struct bpf_sock_addr *call)
{
	return guard_connection(call, true);
}

/* Kills, on its way out of the refused call, a process that a cgroup program has doomed. */
SEC("tp_btf/sys_exit")
int BPF_PROG(trace_doomed, const struct pt_regs *regs, long result)
{
	const __u32 pid = current_pid();
	const struct process *process = bpf_map_lookup_elem(&processes, &pid);

	if (process && process->doomed)
		kill_caller();
	return 0;
}
