/*
 * Lets kubelet's probes into a pod. Other traffic has the node's address too, so a probe is known by the
 * sequence number of its first segment, which is noted as that leaves kubelet's socket.
 */
#pragma once

#include "bpf/net_member.h"
#include "bpf/net_packet.h"

enum {
	PROBE_SECONDS = 5, /* from kubelet to the pod, with the search for a neighbour */
	PROGRAM_NAME_WORDS = 2,
};

/* The sockets that kubelet has connected. The value means nothing. */
struct {
	__uint(type, BPF_MAP_TYPE_SK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, __u64);
} net_probers SEC(".maps");

/*
 * With sandbox 0: a sequence number, the server, and when that was sent. Otherwise a probe that got in: the
 * server's port, the client, and that number. The loader sets a daemon's size.
 */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1);
	__type(key, struct net_flow_key);
	__type(value, __u64);
} net_probes SEC(".maps");

union program_name {
	char text[PROGRAM_NAME_WORDS * sizeof(__u64)];
	__u64 words[PROGRAM_NAME_WORDS];
};

NET_INLINE bool is_named(const union program_name *name, union program_name other)
{
	return name->words[0] == other.words[0] && name->words[1] == other.words[1];
}

/* K3s and MicroK8s have the API server and its proxy in the same program. Only a probe lingers. */
NET_INLINE bool runs_kubelet(const struct task_struct *task, const struct sock *sock)
{
	union program_name name = { .words = { 0 } };

	bpf_probe_read_kernel_str(name.text, sizeof(name),
				  BPF_CORE_READ(task, mm, exe_file, f_path.dentry, d_name.name));
	if (is_named(&name, (union program_name){ "kubelet" }))
		return true;
	return (is_named(&name, (union program_name){ "k3s" }) ||
		is_named(&name, (union program_name){ "kubelite" })) &&
	       BPF_CORE_READ(sock, __sk_common.skc_flags) >> SOCK_LINGER & 1;
}

/* Whether the caller is the host's root, runs kubelet, and has never been in a sandbox. */
NET_ROUTINE int is_kubelet(__u64 sock)
{
	const struct task_struct *task = (const struct task_struct *)bpf_get_current_task();
	const __u32 pid = (__u32)BPF_CORE_READ(task, tgid);

	if (!guard_state.scope || BPF_CORE_READ(task, real_cred, euid.val) ||
	    !runs_kubelet(task, (const struct sock *)sock))
		return false;

	const struct process *process = bpf_map_lookup_elem(&processes, &pid);

	return !(process && process->sandbox) && !sandbox_of_cgroup(BPF_CORE_READ(task, cgroups, dfl_cgrp));
}

NET_INLINE void note_prober(struct bpf_sock *sock)
{
	if (is_kubelet((__u64)object_behind(sock)))
		bpf_sk_storage_get(&net_probers, sock, NULL, BPF_SK_STORAGE_GET_F_CREATE);
}

/* For a socket that is opening a connection. */
NET_ROUTINE int note_probe(struct __sk_buff *skb)
{
	struct bpf_sock *sock = socket_of(skb);
	struct net_packet packet = { 0 };

	if (!sock || !bpf_sk_storage_get(&net_probers, sock, NULL, 0))
		return 0;
	read_packet(skb, &packet);

	const struct net_flow_key sent = { 0, packet.sequence, packet.to };
	const __u64 now = bpf_ktime_get_boot_ns();

	if (packet.flags & TCP_SYN)
		bpf_map_update_elem(&net_probes, &sent, &now, BPF_ANY);
	return 0;
}

NET_INLINE struct net_flow_key probe_flow(const struct net_view *box, const struct net_end *server,
					  const struct net_end *client)
{
	return (struct net_flow_key){ box->id, server->port, *client };
}

/* For a segment that arrives at a listener. A new connection of the same ends takes a probe's place. */
NET_ROUTINE int is_probe(const struct net_view *box, const struct net_packet *packet)
{
	if (!box || !packet || !pod_key(box->id))
		return false;

	const struct net_flow_key flow = probe_flow(box, &packet->to, &packet->from);
	const __u64 *known = bpf_map_lookup_elem(&net_probes, &flow);
	const __u64 sequence = packet->sequence;

	if ((packet->flags & (TCP_SYN | TCP_ACK)) != TCP_SYN)
		return known != NULL;
	if (known && *known == sequence)
		return true;
	if (known)
		bpf_map_delete_elem(&net_probes, &flow);

	const struct net_flow_key sent = { 0, sequence, packet->to };
	const __u64 *when = bpf_map_lookup_elem(&net_probes, &sent);

	if (!when || *when + PROBE_SECONDS * SECONDS < bpf_ktime_get_boot_ns())
		return false;
	bpf_map_delete_elem(&net_probes, &sent);
	return !bpf_map_update_elem(&net_probes, &flow, &sequence, BPF_ANY);
}

NET_ROUTINE int answers_probe(const struct net_view *box, const struct net_packet *packet)
{
	if (!box || !packet)
		return false;

	const struct net_flow_key flow = probe_flow(box, &packet->from, &packet->to);

	return bpf_map_lookup_elem(&net_probes, &flow) != NULL;
}
