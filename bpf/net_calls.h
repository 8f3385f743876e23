/* Gives a call its error at once, and notes who made it. What leaves is decided in net_filter.h. */
#pragma once

#include "bpf/net_count.h"
#include "bpf/net_local.h"
#include "bpf/net_probes.h"
#include "bpf/net_reach.h"
#include "bpf/net_report.h"

#include <bpf/bpf_tracing.h>

enum {
	/* A refused segment is only dropped, so this is what ends the wait for its answer. */
	RESOLVER_TIMEOUT_MS = 1500,
};

NET_INLINE struct net_note *note_caller(struct bpf_sock *sock)
{
	struct net_note *note = note_of(sock);

	name_caller(note);
	return note;
}

/* getaddrinfo() connects a UDP socket to each of its results to sort them, and sends nothing. */
NET_ROUTINE int may_be_sorting(const struct net_view *box, const struct net_end *peer)
{
	if (!box)
		return 0;

	if (!peer || peer->transport != NET_UDP)
		return false;

	const struct net_end stream = { peer->address, peer->port, NET_TCP };

	return !peer->port || peer->port == LAST_PORT || is_admitted(box, NET_LIST_ALLOW, &stream) ||
	       names_of(box, peer->address);
}

NET_ROUTINE int owner_for_call(const struct net_view *box, struct bpf_sock_addr *call,
			       const struct net_end *peer)
{
	if (!box)
		return 0;

	if (!peer)
		return OWNER_OUTSIDER;

	const struct net_end from = { .address = peer->address };

	return owner_of(box, call, &from, peer);
}

/* Whether a peer that no entry or answer has opened may be tried. */
NET_INLINE enum net_verdict judge_unlisted(const struct net_view *box, struct bpf_sock_addr *call,
					   struct net_note *note, const struct net_end *peer, bool connects)
{
	const bool is_loopback = net_is_loopback(peer->address);

	if (is_loopback ||
	    is_local_address((__u64)object_behind(call->sk), peer->address.high, peer->address.low)) {
		/* A datagram's own packet tells best whom it is for, and its refusal reaches the caller. */
		if (peer->transport == NET_UDP)
			return NET_PASS;

		const enum net_owner owner = owner_for_call(box, call, peer);

		if (owner == OWNER_SANDBOX) {
			note->met_own_server = true;
			return NET_PASS;
		}
		/* Programs wait for their own servers by trying. No packet is sent, lest an outsider be
		 * first. */
		if (owner == OWNER_NOBODY && is_loopback) {
			if (box->enforces)
				bpf_set_retval(-ECONNREFUSED);
			else
				note->told = *peer;
			return refusal_verdict(box);
		}
	}
	if (connects && may_be_sorting(box, peer))
		return NET_PASS;
	return refuse_peer(box, note, NET_REFUSED_ADDRESS, peer);
}

NET_INLINE enum net_verdict judge_resolver(const struct net_view *box, struct bpf_sock_addr *call,
					   struct net_note *note, const struct net_end *peer)
{
	int timeout = RESOLVER_TIMEOUT_MS;

	note->resolver = *peer;
	if (peer->transport == NET_UDP || !box->confines)
		return NET_PASS;
	if (!box->lists_names)
		return refuse_peer(box, note, NET_REFUSED_QUESTION, peer);
	if (box->enforces)
		bpf_setsockopt(call, IPPROTO_TCP, TCP_USER_TIMEOUT, &timeout, sizeof(timeout));
	return NET_PASS;
}

/*
 * Whether a connect needs no note if an entry lists its peer: the first datagram, either way, will find the
 * same entry. A socket that has a port has a note already.
 */
NET_INLINE bool can_wait_for_datagram(const struct sandbox *box, const struct bpf_sock_addr *call,
				      const struct net_end *peer)
{
	return peer->transport == NET_UDP && peer->port != DNS_PORT && !box->level && !call->sk->src_port;
}

NET_INLINE enum net_verdict judge_call(const struct net_view *box, struct bpf_sock_addr *call,
				       const struct net_end *peer, bool connects, bool can_wait)
{
	const bool to_resolver = is_resolver(box, peer);
	const enum net_admission allowance =
		connects && !to_resolver ? allowance_of(box, peer) : NOT_ADMITTED;

	if (can_wait && !box->level && allowance == ADMITTED_BY_ENTRY)
		return NET_PASS;

	struct net_note *note = note_caller(call->sk);

	if (!note) {
		count_unjudged(box);
		return refusal_verdict(box);
	}
	if (box->level >= LEVEL_ISOLATED)
		return refuse_peer(box, note, NET_REFUSED_LEVEL, peer);
	note->met_own_server = false;
	note->resolver.port = 0;
	if (to_resolver)
		return judge_resolver(box, call, note, peer);
	if (!box->confines || !peer->transport)
		return NET_PASS;
	if (peer->transport == NET_UDP) {
		const __u64 socket = bpf_get_socket_cookie(call);

		if (allowance != NOT_ADMITTED)
			keep_flow(box, note, socket, peer);
		else if (connects ? !box->level && has_flow(box, note, socket, peer)
				  : may_exchange(box, note, socket, peer))
			return NET_PASS;
	}
	return allowance != NOT_ADMITTED ? NET_PASS : judge_unlisted(box, call, note, peer, connects);
}

NET_INLINE __u32 transport_of(__u32 protocol)
{
	if (protocol == IPPROTO_UDP)
		return NET_UDP;
	barrier_var(protocol); /* or UDP pays for all three tests */
	return protocol == IPPROTO_TCP || protocol == IPPROTO_MPTCP ? NET_TCP : 0;
}

NET_INLINE int guard_call(struct bpf_sock_addr *call, struct net_address address, bool connects)
{
	bool is_callers;
	const struct sandbox *box = sandbox_of_call(call->sk, &is_callers);
	const __u32 protocol = WORD(call->protocol);
	const struct net_end peer = {
		.address = net_destination(address),
		.port = bpf_ntohs((__u16)WORD(call->user_port)),
		.transport = transport_of(protocol),
	};
	const bool can_wait = connects && box && is_callers && can_wait_for_datagram(box, call, &peer);
	struct net_view view;

	if (!can_wait || !is_remembered(terms_of(box)->network, NET_LIST_ALLOW, &peer)) {
		if (take_view(box, &view)) {
			if (judge_call(&view, call, &peer, connects, can_wait) == NET_DROP)
				return NET_DROP;
		} else if (connects && protocol == IPPROTO_TCP) {
			note_prober(call->sk);
		}
	}
	count_contact(call, peer.port, box, is_callers, connects ? ACT_CONNECTION : ACT_DATAGRAM);
	return NET_PASS;
}

SEC("cgroup/connect4")
int net_connect4(struct bpf_sock_addr *call)
{
	return guard_call(call, address_of_ipv4(WORD(call->user_ip4)), true);
}

SEC("cgroup/connect6")
int net_connect6(struct bpf_sock_addr *call)
{
	return guard_call(call, IPV6_IN(call->user_ip6), true);
}

SEC("cgroup/sendmsg4")
int net_send4(struct bpf_sock_addr *call)
{
	return guard_call(call, address_of_ipv4(WORD(call->user_ip4)), false);
}

SEC("cgroup/sendmsg6")
int net_send6(struct bpf_sock_addr *call)
{
	return guard_call(call, IPV6_IN(call->user_ip6), false);
}

/* Any address may be bound: who gets in is decided on arrival. */
NET_INLINE int note_bind(struct bpf_sock_addr *call)
{
	struct net_note *note =
		is_held(sandbox_of_cgroup(cgroup_of_socket(call->sk))) ? note_caller(call->sk) : NULL;

	if (note)
		note->is_bound = true;
	return NET_PASS;
}

SEC("cgroup/bind4")
int net_bind4(struct bpf_sock_addr *call)
{
	return note_bind(call);
}

SEC("cgroup/bind6")
int net_bind6(struct bpf_sock_addr *call)
{
	return note_bind(call);
}

/* A routine, so that net_create() saves no registers. */
NET_ROUTINE int note_creator(struct bpf_sock *sock)
{
	if (is_held(sandbox_of_cgroup(cgroup_of_socket(sock))))
		note_caller(sock);
	return 0;
}

/* A UDP socket has no traffic before it has passed one of the programs above. */
SEC("cgroup/sock_create")
int net_create(struct bpf_sock *sock)
{
	if (WORD(sock->type) != SOCK_DGRAM || WORD(sock->protocol) != IPPROTO_UDP)
		note_creator(sock);
	return NET_PASS;
}

/*
 * Stands in for net_create() on the backend that has it. A socket that is neither bound nor connected gets
 * traffic only by listening, or within a call that name_sender() sees.
 */
SEC("lsm/socket_listen")
int BPF_PROG(net_listen, const struct socket *socket)
{
	struct sock *sock = socket->sk;

	if (sock && sock->__sk_common.skc_family != AF_UNIX &&
	    is_held(sandbox_of_cgroup(cgroup_of_socket((const struct bpf_sock *)sock))))
		note_caller((struct bpf_sock *)sock);
	return 0;
}
