/* The addresses of a socket's own network namespace, which in a container is not picket's. */
#pragma once

#include "bpf/net_maps.h"

enum {
	LOCAL_TURNS = 8192, /* devices and addresses */
};

/* No lock is held. A list that changes meanwhile only decides which error a call gets. */
struct local_search {
	struct net_address wanted;
	__u64 devices_head, device_link;
	__u64 addresses_end, address;
	__u64 is_found;
};

NET_INLINE __u64 next_link(__u64 link)
{
	return (__u64)BPF_CORE_READ((const struct list_head *)link, next);
}

NET_INLINE void enter_device(struct local_search *search)
{
	const struct net_device *device =
		(const void *)(search->device_link - bpf_core_field_offset(struct net_device, dev_list));

	search->address = search->addresses_end = 0;
	if (net_is_ipv4(search->wanted)) {
		search->address = (__u64)BPF_CORE_READ(device, ip_ptr, ifa_list);
	} else if (bpf_core_type_exists(struct inet6_ifaddr)) {
		search->addresses_end = (__u64)BPF_CORE_READ(device, ip6_ptr) +
					bpf_core_field_offset(struct inet6_dev, addr_list);
		search->address = next_link(search->addresses_end);
	}
}

NET_INLINE struct net_address take_address(struct local_search *search)
{
	const struct in_ifaddr *ipv4 = (const void *)search->address;
	__be32 words[4] = { 0 };

	if (net_is_ipv4(search->wanted) || !bpf_core_type_exists(struct inet6_ifaddr)) {
		search->address = (__u64)BPF_CORE_READ(ipv4, ifa_next);
		return address_of_ipv4(BPF_CORE_READ(ipv4, ifa_local));
	}

	const struct inet6_ifaddr *ipv6 =
		(const void *)(search->address - bpf_core_field_offset(struct inet6_ifaddr, if_list));

	bpf_core_read(words, sizeof(words), &ipv6->addr);
	search->address = next_link(search->address);
	return address_of_ipv6(words[0], words[1], words[2], words[3]);
}

/* Tells whether to go on. */
NET_ROUTINE int search_further(struct local_search *search)
{
	if (!search)
		return false;
	if (search->address && search->address != search->addresses_end) {
		const struct net_address address = take_address(search);

		search->is_found = address.high == search->wanted.high && address.low == search->wanted.low;
		return !search->is_found;
	}
	search->device_link = next_link(search->device_link);
	if (!search->device_link || search->device_link == search->devices_head)
		return false;
	enter_device(search);
	return true;
}

static long local_step(__u32 turn, void *search)
{
	return again_if(search_further(search));
}

NET_ROUTINE int is_local_address(__u64 sock, __u64 high, __u64 low)
{
	const __u64 head = (__u64)BPF_CORE_READ((const struct sock *)sock, __sk_common.skc_net.net) +
			   bpf_core_field_offset(struct net, dev_base_head);
	struct local_search search = { .wanted = { high, low }, .devices_head = head, .device_link = head };

	bpf_loop(LOCAL_TURNS, local_step, &search, 0);
	return search.is_found != 0;
}
