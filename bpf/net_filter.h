/*
 * Decides which packets leave a sandbox's sockets and reach them. A TCP connection is judged by its first
 * segment, in either direction, and a datagram by its flow.
 */
#pragma once

#include "bpf/net_probes.h"
#include "bpf/net_resolver.h"

enum {
	/* How long a datagram may take from one of the sandbox's sockets, which is then closed, to another.
	 */
	OWN_DATAGRAM_SECONDS = 2,
};

NET_ROUTINE int owner_for_packet(const struct net_view *box, struct __sk_buff *skb,
				 const struct net_end *from, const struct net_end *to)
{
	if (!box)
		return 0;

	return from && to ? (int)owner_of(box, skb, from, to) : OWNER_OUTSIDER;
}

/* Packets leave after address translation. This is the peer that the socket asked for. */
NET_INLINE struct net_end peer_of(const struct bpf_sock *sock)
{
	struct net_end peer = { address_of_ipv4(WORD(sock->dst_ip4)), bpf_ntohs(sock->dst_port), NET_TCP };

	if (WORD(sock->family) == AF_INET6)
		peer.address = IPV6_IN(sock->dst_ip6);
	return peer;
}

NET_INLINE enum net_verdict send_segment(const struct net_view *box, struct __sk_buff *skb,
					 struct net_packet *packet)
{
	struct bpf_sock *sock = socket_of(skb);

	if (!sock)
		return refusal_verdict(box);

	const struct net_end peer = peer_of(sock);

	if (is_resolver(box, &peer)) {
		packet->to = peer;
		return send_segment_to_resolver(box, skb, packet);
	}

	const bool opens = (packet->flags & (TCP_SYN | TCP_ACK)) == TCP_SYN;

	/* Above normal every segment is judged, so that connections which are open are cut too. */
	if (!box->confines || (!opens && (!box->level || answers_probe(box, packet))))
		return NET_PASS;

	struct net_note *note = note_of(sock);

	/* It is noted now, since what an answer has opened may run out before the level is raised. */
	if (note && opens)
		note->spared_by =
			box->has_restricted && is_admitted(box, NET_LIST_RESTRICTED, &peer) ? box->policy : 0;
	if ((!opens && note && box->policy && note->spared_by == box->policy) || is_allowed(box, &peer))
		return NET_PASS;
	if (note && skb->ifindex == LOOPBACK_DEVICE) {
		const enum net_owner owner = owner_for_packet(box, skb, &packet->from, &packet->to);

		/* The server has just closed, or an earlier connection of these ports lingers. */
		if (owner == OWNER_SANDBOX || (owner == OWNER_NOBODY && note->met_own_server))
			return NET_PASS;
	}
	return refuse_peer(box, note, NET_REFUSED_ADDRESS, &peer);
}

/* But for TCP's, a socket's first packet leaves within its sender's call, unless a queue has held it. */
NET_ROUTINE int name_sender(struct __sk_buff *skb, struct net_note *note)
{
	const struct bpf_sock *sock = socket_of(skb);

	if (sock && (sock->type != SOCK_STREAM || sock->protocol != IPPROTO_TCP) &&
	    cgroup_of_socket(sock) == object_behind(callers_cgroup()))
		name_caller(note);
	return 0;
}

NET_INLINE struct net_note *note_of_departure(struct __sk_buff *skb)
{
	struct net_note *note = note_of_packet(skb);

	if (note && !note->pid)
		name_sender(skb, note);
	return note;
}

NET_ROUTINE int refuse_departure(const struct net_view *box, struct __sk_buff *skb, __u32 refusal,
				 const struct net_end *peer)
{
	return refuse_peer(box, note_of_departure(skb), refusal, peer);
}

NET_ROUTINE int send_datagram(const struct net_view *box, struct __sk_buff *skb, struct net_packet *packet)
{
	if (!box)
		return 0;

	struct net_note *note = note_of_departure(skb);
	const __u64 socket = bpf_get_socket_cookie(skb);

	if (!packet || !note)
		return refusal_verdict(box);
	/* Docker translates the port of its resolver. */
	if (note->resolver.port && same_address(&note->resolver, &packet->to) && !packet->to.address.high &&
	    packet->to.address.low == (NET_MAPPED | NET_IPV4(127, 0, 0, 11)))
		packet->to.port = DNS_PORT;
	if (is_resolver(box, &packet->to))
		return send_datagram_to_resolver(box, skb, packet);
	if (!box->confines)
		return NET_PASS;

	const enum net_owner owner = skb->ifindex == LOOPBACK_DEVICE
					     ? owner_for_packet(box, skb, &packet->from, &packet->to)
					     : OWNER_OUTSIDER;

	if (owner == OWNER_SANDBOX) {
		open_flow(box, 0, &packet->from);
		/* It spares each reply a search for its sender. */
		if (!note->first_flow && !box->level &&
		    is_remembered(box->policy, NET_LIST_ALLOW, &packet->to))
			note->first_flow = pack_flow(&packet->to);
		return NET_PASS;
	}
	if (may_exchange(box, note, socket, &packet->to))
		return NET_PASS;
	/* As when a server answers a client that has gone. */
	if (owner == OWNER_NOBODY)
		return box->enforces ? NET_DROP_QUIETLY : NET_PASS;
	if (!box->enforces)
		open_flow(box, socket, &packet->to);
	return refuse_peer(box, note, NET_REFUSED_ADDRESS, &packet->to);
}

NET_INLINE bool is_local_ping(const struct __sk_buff *skb, const struct net_packet *packet)
{
	return (packet->protocol == IPPROTO_ICMP || packet->protocol == IPPROTO_ICMPV6) &&
	       !packet->has_options && skb->ifindex == LOOPBACK_DEVICE && net_is_loopback(packet->to.address);
}

NET_INLINE enum net_verdict judge_departure(const struct net_view *box, struct __sk_buff *skb,
					    const struct bpf_sock *sock, struct net_packet *packet)
{
	if (box->level >= LEVEL_ISOLATED)
		return refuse_departure(box, skb, NET_REFUSED_LEVEL, &packet->to);
	/* A raw socket writes its own headers. */
	if (!packet->to.transport || packet->has_options || sock->type == SOCK_RAW) {
		if (!box->confines || is_local_ping(skb, packet))
			return NET_PASS;
		return refuse_departure(box, skb, NET_REFUSED_PROTOCOL, &packet->to);
	}
	if (box->confines && is_resolver(box, &packet->from) &&
	    refuse_departure(box, skb, NET_REFUSED_POSING, &packet->from) == NET_DROP)
		return NET_DROP;
	return packet->to.transport == NET_TCP ? send_segment(box, skb, packet)
					       : send_datagram(box, skb, packet);
}

SEC("cgroup_skb/egress")
int net_egress(struct __sk_buff *skb)
{
	struct bpf_sock *sock = socket_of(skb);

	if (!sock)
		return NET_PASS;

	const struct sandbox *box = sandbox_of_packet(sock);

	if (!is_held(box)) {
		if (sock->state == BPF_TCP_SYN_SENT)
			note_probe(skb);
		return NET_PASS;
	}
	/* Most packets end here, without a look at the policy. */
	if (!box->level && is_later_segment(skb, sock) && bpf_ntohs(sock->dst_port) != DNS_PORT)
		return NET_PASS;

	struct net_packet packet = { 0 };
	struct net_view view;

	if (!take_view(box, &view))
		return NET_PASS;
	read_packet(skb, &packet);
	return (int)masked(judge_departure(&view, skb, sock, &packet), NET_PASS | NET_DROP_QUIETLY);
}

NET_ROUTINE int is_from_sandbox(const struct net_view *box, struct __sk_buff *skb,
				const struct net_packet *packet)
{
	if (!box)
		return 0;

	if (!packet || skb->ingress_ifindex != LOOPBACK_DEVICE)
		return false;

	const enum net_owner owner = owner_for_packet(box, skb, &packet->to, &packet->from);

	if (owner != OWNER_NOBODY)
		return owner == OWNER_SANDBOX;

	const __u64 *sent = find_flow(box, 0, &packet->from);

	return sent && *sent + OWN_DATAGRAM_SECONDS * SECONDS > bpf_ktime_get_boot_ns();
}

/* A connect to a listed peer leaves its flow to the first datagram, which may be the peer's. */
NET_INLINE bool is_from_allowed_peer(const struct net_view *box, const struct __sk_buff *skb,
				     const struct net_end *from)
{
	const struct bpf_sock *sock = socket_of(skb);

	if (!sock || !sock->dst_port || box->lists_all || from->port == DNS_PORT)
		return false;

	const struct net_end peer = peer_of(sock);

	return peer.port == from->port && same_address(&peer, from) && is_allowed(box, from);
}

/* Outsiders choose how often they try, so each socket reports one. */
NET_ROUTINE int judge_client(const struct net_view *box, struct __sk_buff *skb,
			     const struct net_packet *packet)
{
	if (!box)
		return 0;

	if (!packet)
		return refusal_verdict(box);

	const bool is_udp = packet->to.transport == NET_UDP;

	if ((!is_udp && is_probe(box, packet)) || is_from_sandbox(box, skb, packet))
		return NET_PASS;

	const bool is_listed = (!box->level && is_admitted(box, NET_LIST_LISTEN, &packet->to)) ||
			       (is_udp && is_from_allowed_peer(box, skb, &packet->from));

	if (is_udp && (is_listed || !box->enforces))
		open_flow(box, bpf_get_socket_cookie(skb), &packet->from);
	if (is_listed)
		return NET_PASS;

	struct net_note *note = note_of_packet(skb);

	if (note && !note->told_of_client && (!is_udp || note->is_bound)) {
		note->told_of_client = true;
		report_ends(box, note, NET_REFUSED_CLIENT, &packet->to, &packet->from);
	}
	return refusal_verdict(box);
}

NET_INLINE enum net_verdict judge_arrival(const struct net_view *box, struct __sk_buff *skb,
					  struct bpf_sock *sock, struct net_packet *packet)
{
	const bool is_local = skb->ingress_ifindex == LOOPBACK_DEVICE;

	if (box->level >= LEVEL_ISOLATED)
		return NET_DROP;
	if (!packet->to.transport || sock->type == SOCK_RAW)
		return is_local && (packet->protocol == IPPROTO_ICMP || packet->protocol == IPPROTO_ICMPV6)
			       ? NET_PASS
			       : refusal_verdict(box);
	if (packet->to.transport == NET_TCP) {
		/* With SYN cookies, a listener takes a connection whose first segment it never saw. */
		if ((packet->flags & (TCP_SYN | TCP_ACK)) == TCP_SYN ||
		    (sock->state == BPF_TCP_LISTEN && !is_local))
			return box->confines ? judge_client(box, skb, packet) : NET_PASS;
		return is_resolver(box, &packet->from) ? receive_segment_from_resolver(box, skb, packet)
						       : NET_PASS;
	}

	const struct net_note *note = bpf_sk_storage_get(&net_notes, sock, NULL, 0);

	if (note && note->has_asked && is_resolver(box, &packet->from))
		return receive_datagram_from_resolver(box, skb, packet);
	if (!box->confines || has_flow(box, note, bpf_get_socket_cookie(skb), &packet->from))
		return NET_PASS;
	return judge_client(box, skb, packet);
}

SEC("cgroup_skb/ingress")
int net_ingress(struct __sk_buff *skb)
{
	struct bpf_sock *sock = socket_of(skb);

	if (!sock)
		return NET_PASS;

	const struct sandbox *box = sandbox_of_packet(sock);

	if (!is_held(box) || (!box->level && is_later_segment(skb, sock) && sock->state != BPF_TCP_LISTEN))
		return NET_PASS;

	struct net_packet packet = { 0 };
	struct net_view view;

	if (!take_view(box, &view))
		return NET_PASS;
	read_packet(skb, &packet);
	return (int)masked(judge_arrival(&view, skb, sock, &packet), NET_PASS);
}
