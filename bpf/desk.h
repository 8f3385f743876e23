/* The sockets on which picket answers `picket why`, and which every sandbox may reach. See user/why/desk.h.
 */
#pragma once

#include "bpf/judge.h"

/*
 * Takes a listener twice, or the caller's end of a connection and then the far one. The name that the server
 * bound and its credentials both outlast it. A container can bind that name in a root of its own, but lacks
 * the host's CAP_SYS_ADMIN.
 */
INLINE bool is_desk(const struct sock *near, const struct sock *far)
{
	const union {
		char text[2 * sizeof(__u64)];
		__u64 words[2];
	} folder = { "/run/picket/why/" };
	__u64 words[2] = { 0 };
	__u64 capabilities = 0;

	if (!bpf_core_type_exists(struct unix_sock))
		return false;

	const struct unix_address *address = BPF_CORE_READ((const struct unix_sock *)far, addr);
	const struct cred *server = BPF_CORE_READ(near, sk_peer_cred);

	if (!server || (__u32)BPF_CORE_READ(address, len) <= sizeof(__u16) + sizeof(words))
		return false;
	bpf_probe_read_kernel(words, sizeof(words),
			      (const char *)address + bpf_core_field_offset(struct unix_address, name) +
				      sizeof(__u16));
	bpf_probe_read_kernel(&capabilities, sizeof(capabilities), &server->cap_effective);
	return words[0] == folder.words[0] && words[1] == folder.words[1] &&
	       capabilities >> CAP_SYS_ADMIN & 1 && !BPF_CORE_READ(server, user_ns, level);
}
