/* The state of the network's programs. The loader sets the sizes that are left out here. */
#pragma once

#include "bpf/dns.h"
#include "bpf/net_names.h"
#include "bpf/send.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_endian.h>

#define NET_ROUTINE __noinline
#define SECONDS 1000000000ULL

enum net_verdict {
	NET_DROP,
	NET_PASS,
	NET_DROP_QUIETLY, /* on the way out only: to the sender it looks like congestion */
};

/* One end of a flow. */
struct net_end {
	struct net_address address;
	__u32 port;
	__u32 transport; /* NET_TCP, NET_UDP, or 0 for any other */
};

/* The sandbox of the socket in hand, as it stood when the program began. Routines call it `box`. */
struct net_view {
	__u64 id;
	__u64 policy; /* 0 for none */
	__u32 depth, service_count, names_digest;
	__u8 level;
	__u8 confines; /* by its profile or its level */
	__u8 enforces;
	__u8 lists_names;
	__u8 lists_all; /* its profile leaves the network open */
	__u8 has_restricted;
	__u8 unused[6];
};

/*
 * What is known of a socket. A packet has no current task, so the last caller stands for it. A UDP socket
 * that has only connected to a listed peer has no note yet.
 */
struct net_note {
	__u32 pid, tid, uid;
	__u8 is_bound;
	__u8 met_own_server; /* at its last connect */
	__u8 has_asked;	     /* a resolver */
	__u8 told_of_client;
	struct net_end resolver; /* if its last connect or sendto named one */
	union {
		__u64 spared_by;  /* TCP: the policy whose network.restricted had its peer as it connected */
		__u64 first_flow; /* UDP: the first IPv4 peer that it was allowed, by pack_flow() */
	};
	struct net_end told; /* the last peer whose refusal was reported */
};

/* A TCP connection to a resolver. */
struct net_stream {
	__u64 sandbox;
	__u32 checked;	 /* the sequence number up to which what it sends is known to be allowed */
	__u32 announced; /* the length of the question that starts there, if that came by itself */
	__u32 received;	 /* the sequence number up to which answers were read */
	__u32 have;	 /* bytes of the current answer, with the two of its length */
	__u32 length;
	__u32 unused;
	__u8 answer[DNS_SIZE_MOST];
};

/* Room for one run of a program. They can be preempted, so it is claimed, not owned by a CPU. */
struct net_work {
	__u32 busy;
	__u32 at, end; /* in the packet */
	__u32 refusal;
	struct net_view box;
	struct net_end server, client;
	struct net_question_key {
		__u64 sandbox, socket;
		struct net_address resolver;
		__u32 id, type;
		struct dns_name name;
	} question;
	struct net_name_key suffix;
	struct net_opening opening; /* of the question's name */
	__u32 stem_len;		    /* of the part of that name which is being matched */
	__u32 stem_at, stem_count, stems_done;
	__u8 stems[NET_SEARCH_DOMAINS]; /* the lengths that it has without a search domain, shortest first */
	__u64 digest, dots;		/* of a stem */
	struct net_grant_key grant;
	__u64 grant_ends;
	__u32 grants_private;
	__u32 pieces_len;
	struct address_name name;
	struct dns_message message;
	struct report report;
	char pieces[16384]; /* follow the report; twice what they need, for the verifier */
};

struct net_flow_key {
	__u64 sandbox, socket;
	struct net_end peer;
};

/* These two are picket.bpf.c's, which the loader puts in their place. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, __u32);
	__type(value, struct process);
} processes SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, __u64);
	__type(value, struct program);
} programs SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 2048);
	__type(key, __u64);
	__type(value, struct net_policy);
} net_policies SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_LPM_TRIE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1 << 20);
	__type(key, struct net_range_key);
	__type(value, struct net_services);
} net_ranges SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 16384);
	__type(key, struct net_name_key);
	__type(value, struct net_name);
} net_names SEC(".maps");

/* The value is when it was sent. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__type(key, struct net_question_key);
	__type(value, __u64);
} net_questions SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__type(key, struct net_grant_key);
	__type(value, __u64);
} net_grants SEC(".maps");

/*
 * The peers with which a UDP socket may exchange datagrams, beside its note's. With socket 0: an end of the
 * sandbox's own that sent to another of them, and when.
 */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__type(key, struct net_flow_key);
	__type(value, __u64);
} net_flows SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_SK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct net_note);
} net_notes SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_SK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct net_stream);
} net_streams SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, __u32);
	__type(value, struct net_work);
} net_works SEC(".maps");

/* The verifier has to see that a step returns 0 or 1, whatever a routine gave it. */
NET_INLINE long again_if(bool condition)
{
	return (long)masked(!condition, NET_STOP);
}

/* The kernel's object behind a pointer that the verifier lets no program add to. Negation makes it a number.
 */
NET_INLINE const void *object_behind(const void *pointer)
{
	__asm__ volatile("%0 = -%0\n%0 = -%0" : "+r"(pointer));
	return pointer;
}

NET_INLINE const struct net_policy *policy_of(const struct net_view *box)
{
	const __u64 key = box->policy;

	return bpf_map_lookup_elem(&net_policies, &key);
}

/* Routines are handed its index: Linux 6.1 takes no map key from memory that is an argument. */
NET_INLINE struct net_work *work_at(__u32 index)
{
	return bpf_map_lookup_elem(&net_works, &index);
}

NET_INLINE void count_unjudged(const struct net_view *view)
{
	struct sandbox *box = sandbox_of(view->id);

	if (box)
		__sync_fetch_and_add(&box->counters.unjudged, 1);
}

/* An index at which there is none, if all in reach are busy. */
NET_ROUTINE int claim_work(const struct net_view *box)
{
	if (!box)
		return -1;

	const __u32 first = bpf_get_smp_processor_id() * NET_WORKS_A_CPU;

	for (__u32 i = 0; i < NET_WORKS_IN_REACH; i++) {
		struct net_work *work = work_at(first + i);

		if (work && !__sync_val_compare_and_swap(&work->busy, 0, 1)) {
			work->box = *box;
			return (int)(first + i);
		}
	}
	count_unjudged(box);
	return -1;
}

NET_INLINE void release_work(struct net_work *work)
{
	__sync_lock_test_and_set(&work->busy, 0);
}

NET_INLINE const struct known_names *names_of(const struct net_view *box, struct net_address address)
{
	const struct address_name_key key = { box->id, address.high, address.low };

	return bpf_map_lookup_elem(&address_names, &key);
}

NET_INLINE struct net_note *note_of(struct bpf_sock *sock)
{
	return bpf_sk_storage_get(&net_notes, sock, NULL, BPF_SK_STORAGE_GET_F_CREATE);
}

NET_INLINE enum net_verdict refusal_verdict(const struct net_view *box)
{
	return box->enforces ? NET_DROP : NET_PASS;
}

NET_INLINE bool same_address(const struct net_end *a, const struct net_end *b)
{
	return a->address.high == b->address.high && a->address.low == b->address.low;
}

NET_INLINE struct net_address address_of_ipv4(__be32 address)
{
	return (struct net_address){ 0, NET_MAPPED | bpf_ntohl(address) };
}

NET_INLINE struct net_address address_of_ipv6(__be32 a, __be32 b, __be32 c, __be32 d)
{
	return (struct net_address){ (__u64)bpf_ntohl(a) << 32 | bpf_ntohl(b),
				     (__u64)bpf_ntohl(c) << 32 | bpf_ntohl(d) };
}

/* A context or a socket must be read a word at a time, at fixed offsets. */
#define WORD(field) (*(const volatile __u32 *)&(field))
#define IPV6_IN(words) address_of_ipv6(WORD((words)[0]), WORD((words)[1]), WORD((words)[2]), WORD((words)[3]))
