/* Which ends a sandbox may reach: those that are listed, those that an answer has opened, and its own. */
#pragma once

#include "bpf/net_memo.h"

enum net_admission {
	NOT_ADMITTED,
	ADMITTED_FOR_NOW, /* by an answer */
	ADMITTED_BY_ENTRY,
};

enum net_owner {
	OWNER_NOBODY,
	OWNER_SANDBOX, /* or another of its pod */
	OWNER_OUTSIDER,
};

NET_INLINE const struct net_services *find_range(const struct net_view *box, enum net_list list,
						 struct net_address address)
{
	const struct net_range_key key = {
		.bits = NET_RANGE_HEAD_BITS + 128,
		.list = (__u16)list,
		.is_ipv4 = net_is_ipv4(address),
		.policy = box->policy,
		.address = { bpf_cpu_to_be64(address.high), bpf_cpu_to_be64(address.low) },
	};

	return bpf_map_lookup_elem(&net_ranges, &key);
}

NET_ROUTINE int is_in_list(const struct net_view *box, __u32 list, const struct net_end *end)
{
	if (!box)
		return 0;

	return end && find_range(box, list, end->address);
}

NET_INLINE bool is_resolver(const struct net_view *box, const struct net_end *end)
{
	return end->port == DNS_PORT && end->transport && is_in_list(box, NET_LIST_RESOLVERS, end);
}

NET_ROUTINE int scope_of(__u64 high, __u64 low)
{
	return net_scope_of((struct net_address){ high, low });
}

NET_INLINE bool has_service(const struct net_services *services, __u32 service)
{
	return services->words[masked(service / 64, NET_SERVICE_WORDS - 1)] >> service % 64 & 1;
}

NET_INLINE bool service_covers(const struct net_service *ports, enum net_list list, const struct net_end *end)
{
	return ports->transports & end->transport && end->port >= ports->first_port &&
	       end->port <= ports->last_port &&
	       !(ports->transports & NET_RESTRICTED) == (list != NET_LIST_RESTRICTED);
}

/* For a service that covers the end's port. */
NET_ROUTINE int admission_by_service(const struct net_view *box, __u32 service, __u32 list,
				     const struct net_end *end, __u32 is_anywhere)
{
	if (!box || !end)
		return NOT_ADMITTED;

	const struct net_services *listed =
		find_range(box, list == NET_LIST_LISTEN ? NET_LIST_LISTEN : NET_LIST_ALLOW, end->address);

	if (listed && has_service(listed, service))
		return ADMITTED_BY_ENTRY;
	if (list == NET_LIST_LISTEN)
		return NOT_ADMITTED;
	if (is_anywhere && scope_of(end->address.high, end->address.low) == NET_PUBLIC)
		return ADMITTED_BY_ENTRY;

	const struct net_grant_key key = { box->id, end->address, service, box->names_digest };
	const __u64 *ends = bpf_map_lookup_elem(&net_grants, &key);

	return ends && *ends > bpf_ktime_get_boot_ns() ? ADMITTED_FOR_NOW : NOT_ADMITTED;
}

struct service_search {
	struct net_end end;
	__u64 list;
	const struct net_view *box;
	const struct net_policy *policy;
	__u64 admission;
};

static long try_service(__u32 service, void *context)
{
	struct service_search *search = context;
	const struct net_policy *policy = search->policy;

	if (!service_covers(&policy->services[masked(service, NET_SERVICES - 1)], search->list, &search->end))
		return NET_AGAIN;
	search->admission = (__u32)admission_by_service(search->box, service, search->list, &search->end,
							has_service(&policy->anywhere, service));
	return again_if(search->admission == NOT_ADMITTED);
}

NET_ROUTINE int admission_of(const struct net_view *box, __u32 list, const struct net_end *end)
{
	if (!box || !end)
		return NOT_ADMITTED;
	if (is_remembered(box->policy, list, end))
		return ADMITTED_BY_ENTRY;

	const struct net_policy *policy = policy_of(box);

	if (!policy)
		return NOT_ADMITTED;

	struct service_search search = { *end, list, box, policy, NOT_ADMITTED };

	bpf_loop(policy->service_count, try_service, &search, 0);
	if (search.admission == ADMITTED_BY_ENTRY)
		remember(box->policy, list, end);
	return (int)search.admission;
}

NET_INLINE bool is_admitted(const struct net_view *box, enum net_list list, const struct net_end *end)
{
	return admission_of(box, list, end) != NOT_ADMITTED;
}

/* network.restricted only ever narrows what is allowed. */
NET_INLINE enum net_admission allowance_of(const struct net_view *box, const struct net_end *end)
{
	if (box->level && !is_admitted(box, NET_LIST_RESTRICTED, end))
		return NOT_ADMITTED;
	return box->lists_all ? ADMITTED_BY_ENTRY : admission_of(box, NET_LIST_ALLOW, end);
}

NET_INLINE bool is_allowed(const struct net_view *box, const struct net_end *end)
{
	return allowance_of(box, end) != NOT_ADMITTED;
}

/* The ends that are a sandbox's own are its whole pod's. */
NET_INLINE __u64 flow_holder(const struct net_view *box, __u64 socket)
{
	return (socket ? 0 : pod_key(box->id)) ?: box->id;
}

NET_INLINE __u64 *find_flow(const struct net_view *box, __u64 socket, const struct net_end *peer)
{
	const struct net_flow_key key = { flow_holder(box, socket), socket, *peer };

	return bpf_map_lookup_elem(&net_flows, &key);
}

NET_ROUTINE int open_flow(const struct net_view *box, __u64 socket, const struct net_end *peer)
{
	if (!box)
		return 0;

	if (!peer)
		return 0;

	const struct net_flow_key key = { flow_holder(box, socket), socket, *peer };
	const __u64 now = bpf_ktime_get_boot_ns();
	__u64 *known = bpf_map_lookup_elem(&net_flows, &key);

	if (known)
		*known = now;
	else
		bpf_map_update_elem(&net_flows, &key, &now, BPF_ANY);
	return 0;
}

/* An IPv4 end in one word, which is never 0. Any other gives 0. */
NET_INLINE __u64 pack_flow(const struct net_end *peer)
{
	return net_is_ipv4(peer->address) ? peer->address.low << 16 | peer->port : 0;
}

/* Most sockets have one peer, and so need no entry in net_flows. */
NET_INLINE bool has_flow(const struct net_view *box, const struct net_note *note, __u64 socket,
			 const struct net_end *peer)
{
	return (note && note->first_flow && note->first_flow == pack_flow(peer)) ||
	       find_flow(box, socket, peer);
}

/* A UDP flow stays open for as long as its socket, as a TCP connection does. */
NET_INLINE void keep_flow(const struct net_view *box, struct net_note *note, __u64 socket,
			  const struct net_end *peer)
{
	const __u64 flow = pack_flow(peer);

	if (flow && !note->first_flow)
		note->first_flow = flow;
	if (!flow || note->first_flow != flow)
		open_flow(box, socket, peer);
}

NET_ROUTINE int may_exchange(const struct net_view *box, struct net_note *note, __u64 socket,
			     const struct net_end *peer)
{
	if (!box || !note || !peer)
		return false;
	if (!box->level && has_flow(box, note, socket, peer))
		return true;
	if (!is_allowed(box, peer))
		return false;
	keep_flow(box, note, socket, peer);
	return true;
}

NET_INLINE bool is_of_sandbox(const struct net_view *box, const struct sock *sock)
{
	return is_in_pod(BPF_CORE_READ(sock, sk_cgrp_data.cgroup), box->id, box->depth);
}

NET_INLINE void spell_ipv6(__be32 *words, struct net_address address)
{
	words[0] = bpf_htonl((__u32)(address.high >> 32));
	words[1] = bpf_htonl((__u32)address.high);
	words[2] = bpf_htonl((__u32)(address.low >> 32));
	words[3] = bpf_htonl((__u32)address.low);
}

/* Whose socket would get a packet. It takes `to` for an address of this machine. */
NET_INLINE enum net_owner owner_of(const struct net_view *box, void *context, const struct net_end *from,
				   const struct net_end *to)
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

	const bool is_own = is_of_sandbox(box, object_behind(sock));

	bpf_sk_release(sock);
	return is_own ? OWNER_SANDBOX : OWNER_OUTSIDER;
}
