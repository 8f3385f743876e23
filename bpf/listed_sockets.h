/* The Unix sockets outside that a profile lists. user/kernel/listed_sockets.c compiles the list. */
#pragma once

#include "bpf/baseline_abi.h"
#include "bpf/judge.h"

/* By the real path of its file, or else by its address, with an @ for the NUL of an abstract one. */
ROUTINE int name_peer(struct scratch *s, __u64 sock_address)
{
	const struct unix_sock *sock = (const struct unix_sock *)sock_address;

	if (!s || !bpf_core_type_exists(struct unix_sock))
		return 0;

	const struct dentry *dentry = BPF_CORE_READ(sock, path.dentry);
	const struct unix_address *address = BPF_CORE_READ(sock, addr);
	const __u32 size = (__u32)BPF_CORE_READ(address, len);
	const char *name = (const char *)address + bpf_core_field_offset(struct unix_address, name);

	if (dentry) {
		start_walk(s, BPF_CORE_READ(sock, path.mnt), dentry);
		walk_to_root(s, FD_NAME_AT);
		s->texts[TEXT_FD_NAME] = walked_path(s);
	} else if (size > sizeof(__u16)) {
		__u64 len = at_most(size - sizeof(__u16), sizeof(struct sockaddr_un));

		port_copy(s->text + FD_NAME_AT, len, name + sizeof(__u16));
		if (s->text[FD_NAME_AT])
			len--; /* The peer has closed, and let go of its file. A path ends in a NUL. */
		else
			s->text[FD_NAME_AT] = '@';
		s->texts[TEXT_FD_NAME] = text_between(FD_NAME_AT, FD_NAME_AT + (__u32)len);
	}
	return 0;
}

/* A service in a mount namespace of its own has no path here, but its file has one in its file system. */
ROUTINE int name_peer_by_device(struct scratch *s, __u64 sock_address)
{
	if (!s || !bpf_core_type_exists(struct unix_sock))
		return 0;

	const struct dentry *dentry = BPF_CORE_READ((const struct unix_sock *)sock_address, path.dentry);
	const struct device_prefix prefix = { .device = BPF_CORE_READ(dentry, d_sb, s_dev) };

	s->walk.mount = 0;
	s->walk.first = (__u64)dentry;
	s->walk.stop = (__u64)BPF_CORE_READ(dentry, d_sb, s_root);
	walk_to_root(s, FD_NAME_AT);
	if (s->walk.at < FD_NAME_AT + sizeof(prefix))
		s->walk.reached = false;
	if (s->walk.reached) {
		s->walk.at -= sizeof(prefix);
		port_copy(text_at(s, s->walk.at), sizeof(prefix), &prefix);
	}
	s->texts[TEXT_FD_NAME] = walked_path(s);
	return 0;
}

ROUTINE int is_listed_name(struct scratch *s, __u32 list_at)
{
	struct frame frame;

	if (!enter(&frame, s))
		return false;
	s->current.image = list_at;
	s->height = s->slot = 0;
	s->scans[0] = (struct scan){ 0 };
	*push(s, HELD_UNKNOWN) = s->texts[TEXT_FD_NAME];
	scan_text(s, ((const struct socket_list *)image_at(&frame, 0))->automaton);
	return s->scans[0].passed.words[0] != 0;
}

/* `list_at` is sandbox.sockets. The event's TEXT_FD_NAME is left unread. */
ROUTINE int is_listed_socket(struct scratch *s, __u32 list_at, __u64 peer)
{
	if (!s || !list_at)
		return false;
	name_peer(s, peer);

	bool listed = is_listed_name(s, list_at);

	if (!listed) {
		name_peer_by_device(s, peer);
		listed = is_listed_name(s, list_at);
	}
	s->texts[TEXT_FD_NAME] = (struct item){ .held = HELD_UNREAD };
	return listed;
}
