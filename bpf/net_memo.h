/*
 * The ends that a policy's entries were last found to list. A policy's key is a digest of its entries, so
 * nothing here can go stale: a reload or a widening brings another key, and levels and what answers have
 * opened are never kept.
 */
#pragma once

#include "bpf/net_maps.h"

enum {
	MEMO_BITS = 6,
};

struct net_memo {
	__u32 version; /* odd while it is being written */
	__u32 service; /* the list, the transport and the port */
	__u64 policy;
	struct net_address address;
};

/* Programs on one CPU can interrupt each other, but see each other's writes in order. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1 << MEMO_BITS);
	__type(key, __u32);
	__type(value, struct net_memo);
} net_memos SEC(".maps");

NET_INLINE __u32 memo_service(enum net_list list, const struct net_end *end)
{
	return list << 24 | end->transport << 16 | end->port;
}

NET_INLINE volatile struct net_memo *memo_for(__u64 policy, __u32 service, struct net_address address)
{
	const __u32 place = (policy + service + address.low) * SPREAD >> (64 - MEMO_BITS);

	return bpf_map_lookup_elem(&net_memos, &place);
}

NET_INLINE bool is_remembered(__u64 policy, enum net_list list, const struct net_end *end)
{
	const __u32 service = memo_service(list, end);
	const volatile struct net_memo *memo = memo_for(policy, service, end->address);

	if (!memo)
		return false;

	const __u32 version = memo->version & ~1U;

	return memo->service == service && memo->policy == policy && memo->address.low == end->address.low &&
	       memo->address.high == end->address.high && memo->version == version;
}

NET_INLINE void remember(__u64 policy, enum net_list list, const struct net_end *end)
{
	const __u32 service = memo_service(list, end);
	volatile struct net_memo *memo = memo_for(policy, service, end->address);

	if (!memo)
		return;

	const __u32 version = memo->version & ~1U;

	if (__sync_val_compare_and_swap(&memo->version, version, version + 1) != version)
		return;
	memo->service = service;
	memo->policy = policy;
	memo->address.high = end->address.high;
	memo->address.low = end->address.low;
	memo->version = version + 2;
}
