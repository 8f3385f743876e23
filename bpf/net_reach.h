/* Which ends a sandbox may reach: those that are listed, those that an answer has opened, and its own. */
#pragma once

#include "bpf/net_maps.h"

enum net_owner {
	OWNER_NOBODY,
	OWNER_SANDBOX,
	OWNER_OUTSIDER,
};

NET_INLINE const struct net_services *find_range(enum net_list list, struct net_address address)
{
	const struct net_range_key key = {
		.bits = NET_RANGE_HEAD_BITS + 128,
		.list = (__u16)list,
		.is_ipv4 = net_is_ipv4(address),
		.sandbox = this_sandbox()->id,
		.address = { bpf_cpu_to_be64(address.high), bpf_cpu_to_be64(address.low) },
	};

	return bpf_map_lookup_elem(&net_ranges, &key);
}

NET_ROUTINE int is_in_list(__u32 list, const struct net_end *end)
{
	return end && find_range(list, end->address);
}

NET_INLINE bool is_resolver(const struct net_end *end)
{
	return end->port == DNS_PORT && end->transport && is_in_list(NET_LIST_RESOLVERS, end);
}

NET_ROUTINE int scope_of(__u64 high, __u64 low)
{
	return net_scope_of((struct net_address){ high, low });
}

NET_INLINE bool has_service(const struct net_services *services, __u32 service)
{
	return services->words[masked(service / 64, NET_SERVICE_WORDS - 1)] >> service % 64 & 1;
}

NET_ROUTINE int service_admits(__u32 service, __u32 list, const struct net_end *end)
{
	const struct net_sandbox *box = this_sandbox();
	const struct net_service *ports = &box->services[masked(service, NET_SERVICES - 1)];

	if (!end || !(ports->transports & end->transport) || end->port < ports->first_port ||
	    end->port > ports->last_port)
		return false;

	const struct net_services *listed = find_range(list, end->address);

	if (listed && has_service(listed, service))
		return true;
	if (list != NET_LIST_ALLOW)
		return false;
	if (has_service(&box->anywhere, service) &&
	    scope_of(end->address.high, end->address.low) == NET_PUBLIC)
		return true;

	const struct net_grant_key key = { box->id, end->address, service };
	const __u64 *ends = bpf_map_lookup_elem(&net_grants, &key);

	return ends && *ends > bpf_ktime_get_boot_ns();
}

struct service_search {
	struct net_end end;
	__u64 list;
};

static long try_service(__u32 service, void *context)
{
	const struct service_search *search = context;

	return again_if(service < this_sandbox()->service_count &&
			!service_admits(service, search->list, &search->end));
}

NET_ROUTINE int is_admitted(__u32 list, const struct net_end *end)
{
	if (!end)
		return false;

	struct service_search search = { *end, list };
	/* The last turn is past all services, so a search that ends sooner has found one. */
	const long turns = bpf_loop(NET_SERVICES + 1, try_service, &search, 0);

	return turns > 0 && turns <= this_sandbox()->service_count;
}

NET_INLINE __u64 *find_flow(__u64 socket, const struct net_end *peer)
{
	const struct net_flow_key key = { this_sandbox()->id, socket, *peer };

	return bpf_map_lookup_elem(&net_flows, &key);
}

NET_ROUTINE int open_flow(__u64 socket, const struct net_end *peer)
{
	if (!peer)
		return 0;

	const struct net_flow_key key = { this_sandbox()->id, socket, *peer };
	const __u64 now = bpf_ktime_get_boot_ns();
	__u64 *known = bpf_map_lookup_elem(&net_flows, &key);

	if (known)
		*known = now;
	else
		bpf_map_update_elem(&net_flows, &key, &now, BPF_ANY);
	return 0;
}

/* A UDP flow stays open for as long as its socket, as a TCP connection does. */
NET_ROUTINE int may_reach(__u64 socket, const struct net_end *peer)
{
	if (!peer)
		return false;
	if (peer->transport == NET_UDP && find_flow(socket, peer))
		return true;
	if (!is_admitted(NET_LIST_ALLOW, peer))
		return false;
	if (peer->transport == NET_UDP)
		open_flow(socket, peer);
	return true;
}

NET_INLINE bool is_of_sandbox(const struct sock *sock)
{
	const struct net_sandbox *box = this_sandbox();
	const struct cgroup *cgroup = BPF_CORE_READ(sock, sk_cgrp_data.cgroup);
	const __u64 offset = bpf_core_field_offset(struct cgroup, ancestors) + box->level * sizeof(__u64);
	const struct cgroup *ancestor = NULL;

	if ((__u32)BPF_CORE_READ(cgroup, level) < box->level)
		return false;
	bpf_probe_read_kernel((void *)&ancestor, sizeof(__u64), (const char *)cgroup + offset);
	return BPF_CORE_READ(ancestor, kn, id) == box->id;
}

NET_INLINE void spell_ipv6(__be32 *words, struct net_address address)
{
	words[0] = bpf_htonl((__u32)(address.high >> 32));
	words[1] = bpf_htonl((__u32)address.high);
	words[2] = bpf_htonl((__u32)(address.low >> 32));
	words[3] = bpf_htonl((__u32)address.low);
}

/* Whose socket would get a packet. It takes `to` for an address of this machine. */
NET_INLINE enum net_owner owner_of(void *context, const struct net_end *from, const struct net_end *to)
{
	struct bpf_sock_tuple tuple;
	struct bpf_sock *sock;
	__u32 size = sizeof(tuple.ipv6);

	__builtin_memset(&tuple, 0, sizeof(tuple));
	if (net_is_ipv4(to->address)) {
		tuple.ipv4.saddr = bpf_htonl((__u32)from->address.low);
		tuple.ipv4.daddr = bpf_htonl((__u32)to->address.low);
		tuple.ipv4.sport = bpf_htons((__u16)from->port);
		tuple.ipv4.dport = bpf_htons((__u16)to->port);
		size = sizeof(tuple.ipv4);
	} else {
		spell_ipv6(tuple.ipv6.saddr, from->address);
		spell_ipv6(tuple.ipv6.daddr, to->address);
		tuple.ipv6.sport = bpf_htons((__u16)from->port);
		tuple.ipv6.dport = bpf_htons((__u16)to->port);
	}
	if (to->transport == NET_TCP)
		sock = bpf_sk_lookup_tcp(context, &tuple, size, BPF_F_CURRENT_NETNS, 0);
	else
		sock = bpf_sk_lookup_udp(context, &tuple, size, BPF_F_CURRENT_NETNS, 0);
	if (!sock)
		return OWNER_NOBODY;

	const bool is_own = is_of_sandbox(object_behind(sock));

	bpf_sk_release(sock);
	return is_own ? OWNER_SANDBOX : OWNER_OUTSIDER;
}
