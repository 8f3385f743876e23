/* Counts connections and datagrams, in place of counting.h's programs, which would find the sandbox again. */
#pragma once

#include "bpf/act_slots.h"
#include "bpf/net_maps.h"

enum {
	LAST_PORT = 65535,
};

/* It is picket.bpf.c's, which the loader puts in its place. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, __u64);
	__type(value, struct activity);
} activities SEC(".maps");

bool counts_contacts = false;

NET_INLINE __u64 counted_id(const struct sandbox *box)
{
	return box && box->kind != SANDBOX_PROOF ? box->id : 0;
}

NET_INLINE bool add_contact(__u64 sandbox, enum act act)
{
	struct activity *activity = bpf_map_lookup_elem(&activities, &sandbox);

	if (activity)
		__sync_fetch_and_add(&activity->acts[masked(act, ACT_ROOM - 1)], 1);
	return activity;
}

/* For a socket from another cgroup than its caller's, or in no sandbox, and for a sandbox's first act. */
NET_ROUTINE int add_callers_contact(__u64 sockets_sandbox, __u32 act)
{
	static const struct activity none;
	const __u32 pid = (__u32)bpf_get_current_task_btf()->tgid;
	const struct process *process = bpf_map_lookup_elem(&processes, &pid);

	if (process && (process->is_launcher || !process->sandbox))
		return 0;

	const __u64 sandbox = process ? counted_id(sandbox_of(process->sandbox)) : sockets_sandbox;

	if (sandbox && !add_contact(sandbox, act)) {
		bpf_map_update_elem(&activities, &sandbox, &none, BPF_NOEXIST);
		add_contact(sandbox, act);
	}
	return 0;
}

/*
 * For a call that the network lets pass. The return value has the verdict of the rules' programs, which come
 * first. getaddrinfo() connects to two ports that nobody serves, only to sort its results.
 */
NET_INLINE void count_contact(const struct bpf_sock_addr *call, __u32 port, const struct sandbox *box,
			      bool is_callers, enum act act)
{
	if (!counts_contacts || bpf_get_retval() ||
	    ((!port || port == LAST_PORT) && WORD(call->type) != SOCK_STREAM))
		return;
	if (!box || !is_callers) {
		add_callers_contact(counted_id(box), act);
		return;
	}
	if (add_in_slot(box->id, act))
		return;
	if (add_contact(box->id, act))
		take_slot(box);
	else
		add_callers_contact(counted_id(box), act);
}
