/* The headers of a packet. */
#pragma once

#include "bpf/net_maps.h"

enum {
	IPV4_HEADER = 20,
	IPV6_HEADER = 40,
	JUMBO_OPTION = 8,
	UDP_HEADER = 8,
	TCP_HEADER = 20,
	TCP_FLAGS_AT = 13,
	LOOPBACK_DEVICE = 1, /* in every network namespace; all that is for this machine goes through it */

	TCP_SYN = 0x02,
	TCP_ACK = 0x10,
	TCP_URG = 0x20,
};

struct net_packet {
	struct net_end from, to;
	__u32 protocol;
	__u32 has_options; /* of IPv4, which can route it elsewhere. Those of IPv6 count as its protocol */
	__u32 data;	   /* where its payload starts */
	__u32 sequence, flags;
	__u32 unused;
};

NET_INLINE void read_transport(struct __sk_buff *skb, struct net_packet *packet, __u32 at)
{
	struct {
		__be16 from, to;
		__be32 sequence, acknowledged;
		__u8 words, flags;
	} header = { 0 };
	__u32 transport = 0;

	if (packet->protocol == IPPROTO_TCP && !bpf_skb_load_bytes(skb, at, &header, sizeof(header))) {
		transport = NET_TCP;
		packet->data = at + (header.words >> 4) * 4;
	} else if (packet->protocol == IPPROTO_UDP && !bpf_skb_load_bytes(skb, at, &header, UDP_HEADER)) {
		transport = NET_UDP;
		packet->data = at + UDP_HEADER;
	}
	packet->from.port = bpf_ntohs(header.from);
	packet->to.port = bpf_ntohs(header.to);
	packet->from.transport = packet->to.transport = transport;
	packet->sequence = bpf_ntohl(header.sequence);
	packet->flags = header.flags;
}

/* What it cannot read stays zero. The hooks see a datagram whole, before it is split and after it is joined.
 */
NET_ROUTINE int read_packet(struct __sk_buff *skb, struct net_packet *packet)
{
	union {
		__u8 bytes[IPV6_HEADER];
		__be32 words[IPV6_HEADER / 4];
	} ip = { 0 };

	if (!packet || bpf_skb_load_bytes(skb, 0, &ip, IPV4_HEADER))
		return 0;
	if (ip.bytes[0] >> 4 == 4) {
		const __u32 size = (ip.bytes[0] & 0xf) * 4;

		packet->from.address = address_of_ipv4(ip.words[3]);
		packet->to.address = address_of_ipv4(ip.words[4]);
		packet->protocol = ip.bytes[9];
		packet->has_options = size != IPV4_HEADER;
		read_transport(skb, packet, size);
	} else if (!bpf_skb_load_bytes(skb, 0, &ip, IPV6_HEADER)) {
		packet->from.address = address_of_ipv6(ip.words[2], ip.words[3], ip.words[4], ip.words[5]);
		packet->to.address = address_of_ipv6(ip.words[6], ip.words[7], ip.words[8], ip.words[9]);
		packet->protocol = ip.bytes[6];

		/* The kernel itself puts this option on a TCP packet of over 64 KiB, which has a length of 0.
		 */
		const bool is_jumbo = packet->protocol == IPPROTO_HOPOPTS && !ip.bytes[4] && !ip.bytes[5];

		if (is_jumbo && !bpf_skb_load_bytes(skb, IPV6_HEADER, &ip, 2) && ip.bytes[0] == IPPROTO_TCP &&
		    !ip.bytes[1])
			packet->protocol = IPPROTO_TCP;
		/* On the wire such an address is not the IPv4 one that it would be taken for. */
		if (!net_is_ipv4(packet->from.address) && !net_is_ipv4(packet->to.address))
			read_transport(skb, packet, IPV6_HEADER + is_jumbo * JUMBO_OPTION);
	}
	return 0;
}

/* The start of the TCP header of a plain packet whose headers can be read in place, or NULL. */
NET_INLINE const __u8 *plain_tcp_header(const struct __sk_buff *skb)
{
	const __u8 *ip = (const __u8 *)(__u64)WORD(skb->data);
	const __u8 *end = (const __u8 *)(__u64)WORD(skb->data_end);
	const __be32 *words = (const __be32 *)ip;
	const __be32 mapped = bpf_htonl(NET_MAPPED >> 32);

	if (ip + IPV4_HEADER + TCP_HEADER > end)
		return NULL;
	if (ip[0] == (4 << 4 | IPV4_HEADER / 4))
		return ip[9] == IPPROTO_TCP ? ip + IPV4_HEADER : NULL;
	if (ip + IPV6_HEADER + TCP_HEADER > end || ip[0] >> 4 != 6 || ip[6] != IPPROTO_TCP)
		return NULL;
	return words[4] == mapped || words[8] == mapped ? NULL : ip + IPV6_HEADER;
}

/* Whether it is sure to be a segment that neither opens a connection nor comes from a resolver's port. */
NET_INLINE bool is_later_segment(const struct __sk_buff *skb, const struct bpf_sock *sock)
{
	const __u8 *tcp = plain_tcp_header(skb);

	return tcp && (tcp[TCP_FLAGS_AT] & (TCP_SYN | TCP_ACK)) != TCP_SYN &&
	       *(const __be16 *)tcp != bpf_htons(DNS_PORT) && sock->type != SOCK_RAW;
}

NET_INLINE struct bpf_sock *socket_of(const struct __sk_buff *skb)
{
	struct bpf_sock *sock = skb->sk;

	return sock ? bpf_sk_fullsock(sock) : NULL;
}

NET_INLINE struct net_note *note_of_packet(const struct __sk_buff *skb)
{
	struct bpf_sock *sock = socket_of(skb);

	return sock ? note_of(sock) : NULL;
}
