/* What user space tells the programs that hold a profile's network, and how both tell addresses apart. */
#pragma once

#include "bpf/sandbox_abi.h"

#define NET_INLINE static inline __attribute__((always_inline))

/* A report has the server's address, and in TEXT_FD_NAME its name or the one that was asked. */
enum net_refusal {
	NET_REFUSED_ADDRESS,
	NET_REFUSED_PROTOCOL, /* neither TCP nor UDP, or with IP options */
	NET_REFUSED_NAME,     /* TEXT_BUFFER has the name with its search domain, if it had one */
	NET_REFUSED_QUESTION, /* something else than a plain question went to a resolver */
	NET_REFUSED_POSING,   /* a packet from a resolver's address and port */
	NET_REFUSED_CLIENT,
	NET_REFUSED_LEVEL,
	NET_REFUSALS,
};

enum {
	NET_TCP = 1 << 0,
	NET_UDP = 1 << 1,
	NET_RESTRICTED = 1 << 2, /* beside these in a service: it is one of network.restricted */
	NET_SERVICES = 256,
	NET_SERVICE_WORDS = NET_SERVICES / 64,
	NET_SEARCH_DOMAINS = 16,
	NET_WORKS_A_CPU = 4,
	NET_WORKS_IN_REACH = 16,
	DNS_PORT = 53,
	DNS_NAME_ROOM = 256,
};

/* What a step of a loop returns. */
enum net_turn {
	NET_AGAIN,
	NET_STOP,
};

/* In host order. IPv4 is mapped. */
struct net_address {
	__u64 high, low;
};

#define NET_MAPPED (0xffffULL << 32)
#define NET_IPV4(a, b, c, d) ((__u32)(a) << 24 | (b) << 16 | (c) << 8 | (d))

/* The ports of an entry. Entries that have the same share one, and sets of them are bits. */
struct net_service {
	__u16 first_port, last_port;
	__u32 transports;
};

struct net_services {
	__u64 words[NET_SERVICE_WORDS];
};

/* Keyed by a digest of all its entries, so sandboxes share it, and a reload finds it again. */
struct net_policy {
	__u32 service_count;
	__u32 names_digest; /* what an answer has opened stays open while the listed names are the same */
	__u8 confines;	    /* if not, answers are only watched */
	__u8 lists_names;
	__u8 has_restricted;
	__u8 unused[5];
	struct net_services anywhere;	/* of the entries for `*` */
	struct net_services restricted; /* those with NET_RESTRICTED */
	struct net_service services[NET_SERVICES];
};

enum net_list {
	NET_LIST_ALLOW,
	NET_LIST_LISTEN,
	NET_LIST_RESOLVERS,
	NET_LIST_UNUSED,     /* pinned ranges may have it */
	NET_LIST_RESTRICTED, /* has no ranges of its own, but services among those of NET_LIST_ALLOW */
};

/* A trie gives only the longest range, so the value of each has the services of those around it too. */
struct net_range_key {
	__u32 bits;
	__u16 list, is_ipv4;
	__u64 policy;
	__u64 address[2]; /* in network order */
};

enum {
	NET_RANGE_HEAD_BITS = 96,
};

/* In lower case, with dots between its labels and NULs to the end. */
struct dns_name {
	char text[DNS_NAME_ROOM];
} __attribute__((aligned(8)));

struct net_name_key {
	__u64 policy;
	struct dns_name name;
};

struct net_opening {
	struct net_services of_public, of_private;
	__u64 is_quiet; /* if the question is refused, that is not reported */
};

struct net_name {
	struct net_opening itself, below;
	__u64 is_search_domain;
};

/* An answer has opened one service at an address. The value is the time since boot at which that ends. */
struct net_grant_key {
	__u64 sandbox;
	struct net_address address;
	__u32 service, names_digest;
};

enum net_scope {
	NET_PUBLIC,
	NET_PRIVATE,   /* loopback too */
	NET_FORBIDDEN, /* link-local, metadata, multicast, reserved: only an entry for the address opens it */
};

NET_INLINE bool net_is_ipv4(struct net_address address)
{
	return !address.high && address.low >> 32 == NET_MAPPED >> 32;
}

NET_INLINE bool net_is_loopback(struct net_address address)
{
	return !address.high && (address.low == 1 || address.low >> 24 == (NET_MAPPED >> 24 | 127));
}

/* The kernel takes 0.0.0.0 and :: to mean this machine. */
NET_INLINE struct net_address net_destination(struct net_address address)
{
	if (!address.high && !address.low)
		address.low = 1;
	else if (!address.high && address.low == NET_MAPPED)
		address.low |= NET_IPV4(127, 0, 0, 1);
	return address;
}

NET_INLINE bool net_within(__u32 address, __u32 first, int prefix)
{
	return address >> (32 - prefix) == first >> (32 - prefix);
}

NET_INLINE enum net_scope net_scope_of_ipv4(__u32 address)
{
	if (net_within(address, 0, 8) || net_within(address, NET_IPV4(169, 254, 0, 0), 16) ||
	    net_within(address, NET_IPV4(224, 0, 0, 0), 3) ||
	    address == NET_IPV4(100, 100, 100, 200) || /* Alibaba */
	    address == NET_IPV4(168, 63, 129, 16) ||   /* Azure */
	    address == NET_IPV4(192, 0, 0, 192))       /* Oracle */
		return NET_FORBIDDEN;
	if (net_within(address, NET_IPV4(10, 0, 0, 0), 8) ||
	    net_within(address, NET_IPV4(100, 64, 0, 0), 10) ||
	    net_within(address, NET_IPV4(127, 0, 0, 0), 8) ||
	    net_within(address, NET_IPV4(172, 16, 0, 0), 12) ||
	    net_within(address, NET_IPV4(192, 0, 0, 0), 24) ||
	    net_within(address, NET_IPV4(192, 168, 0, 0), 16) ||
	    net_within(address, NET_IPV4(198, 18, 0, 0), 15))
		return NET_PRIVATE;
	return NET_PUBLIC;
}

/* An IPv6 address that leads to an IPv4 one counts as the more guarded of the two. */
NET_INLINE enum net_scope net_scope_of(struct net_address address)
{
	const __u32 top = (__u32)(address.high >> 32);
	const __u32 third = (__u32)(address.low >> 32);
	enum net_scope scope = NET_PUBLIC;
	__u32 inner = (__u32)address.low;

	if (net_is_ipv4(address) || (address.high == 0x0064ff9bULL << 32 && !third)) /* NAT64 */
		return net_scope_of_ipv4(inner);
	if (!address.high && address.low == 1)
		return NET_PRIVATE;
	/* The metadata of AWS and of Google, and Teredo. */
	if (top == 0xfd000ec2 || top == 0xfd2000ce || top == 0x20010000)
		return NET_FORBIDDEN;

	const bool is_local_nat64 = address.high >> 16 == 0x0064ff9b0001;

	if (is_local_nat64 || net_within(top, 0xfc000000, 7) || net_within(top, 0xfec00000, 10))
		scope = NET_PRIVATE;
	else if (!net_within(top, 0x20000000, 3))
		return NET_FORBIDDEN;
	if (top >> 16 == 0x2002) /* 6to4 */
		inner = (__u32)(address.high >> 16);
	else if (!is_local_nat64 && (third & ~0x03000000U) != 0x5efe) /* ISATAP */
		return scope;

	const enum net_scope embedded = net_scope_of_ipv4(inner);

	return embedded > scope ? embedded : scope;
}

_Static_assert(sizeof(struct net_policy) == 2128, "hidden padding");
_Static_assert(sizeof(struct net_range_key) == 32, "hidden padding");
