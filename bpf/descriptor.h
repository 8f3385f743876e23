/* The fd.* facts of a descriptor that a system call made or used. */
#pragma once

#include "bpf/connect.h"
#include "bpf/opened.h"

/* The first eight bytes of a name, as the number that they are in memory. */
#define NAME_START(a, b, c, d, e, f, g, h)                                                       \
	((__u64)(a) | (__u64)(b) << 8 | (__u64)(c) << 16 | (__u64)(d) << 24 | (__u64)(e) << 32 | \
	 (__u64)(f) << 40 | (__u64)(g) << 48 | (__u64)(h) << 56)

/* Files without a path are told apart by the name that the kernel gives them, or their file system. */
INLINE enum fd_type pathless_type(__u64 start)
{
	const __u64 five = start << 24 >> 24;

	if (five == NAME_START('m', 'e', 'm', 'f', 'd', 0, 0, 0))
		return FD_MEMFD;
	if (five == NAME_START('p', 'i', 'd', 'f', 's', 0, 0, 0) ||
	    five == NAME_START('[', 'p', 'i', 'd', 'f', 0, 0, 0))
		return FD_PIDFD;
	if ((__u32)start == NAME_START('b', 'p', 'f', '-', 0, 0, 0, 0) ||
	    (__u32)start == NAME_START('b', 'p', 'f', '_', 0, 0, 0, 0))
		return FD_BPF;
	switch (start) {
	case NAME_START('[', 'e', 'v', 'e', 'n', 't', 'f', 'd'):
		return FD_EVENT;
	case NAME_START('[', 's', 'i', 'g', 'n', 'a', 'l', 'f'):
		return FD_SIGNALFD;
	case NAME_START('[', 'e', 'v', 'e', 'n', 't', 'p', 'o'):
		return FD_EVENTPOLL;
	case NAME_START('[', 't', 'i', 'm', 'e', 'r', 'f', 'd'):
		return FD_TIMERFD;
	case NAME_START('[', 'u', 's', 'e', 'r', 'f', 'a', 'u'):
		return FD_USERFAULTFD;
	case NAME_START('[', 'i', 'o', '_', 'u', 'r', 'i', 'n'):
		return FD_IO_URING;
	default:
		return five == NAME_START('i', 'n', 'o', 't', 'i', 0, 0, 0) ? FD_INOTIFY : FD_OTHER;
	}
}

ROUTINE int describe_file(struct scratch *s, __u64 file_address, __u32 format)
{
	const struct file *file = (const struct file *)file_address;
	enum fd_type type = format == S_IFDIR ? FD_DIRECTORY : FD_FILE;

	if (!s)
		return 0;
	start_walk(s, BPF_CORE_READ(file, f_path.mnt), BPF_CORE_READ(file, f_path.dentry));
	walk_to_root(s, FD_NAME_AT);
	name_file(s, walked_path(s), format == S_IFDIR);
	if (s->walk.reached && *text_at(s, s->walk.at) != '/')
		type = format == S_IFIFO ? FD_PIPE : pathless_type(*(const __u64 *)text_at(s, s->walk.at));
	set_fact(s, FACT_FD_TYPE, type);
	return 0;
}

/* `size` is that of the whole struct sockaddr_un, which has been copied to FD_NAME_AT. */
INLINE void name_unix_socket(struct scratch *s, __u32 size)
{
	const __u32 at = FD_NAME_AT + sizeof(__u16);
	const __u32 most = sizeof(struct sockaddr_un) - sizeof(__u16);
	const __u32 len = size > sizeof(__u16) ? size - sizeof(__u16) : 0;

	if (len && !s->text[at]) /* An abstract name starts with a NUL, and is shown with an @. */
		s->text[at] = '@';
	*text_at(s, at + (len < most ? len : most)) = 0;
	set_string(&s->texts[TEXT_FD_NAME], at,
		   bpf_probe_read_kernel_str(s->text + WORK_AT, most + 1, s->text + at));
}

/* Tells whether the socket is bound to a file whose real path is known, which then is its name. */
ROUTINE int name_by_socket_file(struct scratch *s, __u64 sock_address)
{
	const struct unix_sock *sock = (const struct unix_sock *)sock_address;
	const struct dentry *dentry = BPF_CORE_READ(sock, path.dentry);

	if (!s || !dentry)
		return false;
	start_walk(s, BPF_CORE_READ(sock, path.mnt), dentry);
	walk_to_root(s, SECOND_PATH_AT);
	if (s->walk.reached)
		s->texts[TEXT_FD_NAME] = walked_path(s);
	return s->walk.reached != 0;
}

ROUTINE int name_by_address(struct scratch *s, __u64 address)
{
	if (!s || !bpf_core_type_exists(struct unix_address))
		return 0;

	const __u32 size = (__u32)BPF_CORE_READ((const struct unix_address *)address, len);

	bpf_probe_read_kernel(s->text + FD_NAME_AT, at_most(size, sizeof(struct sockaddr_un)),
			      (const char *)address + bpf_core_field_offset(struct unix_address, name));
	name_unix_socket(s, size);
	return 0;
}

/* By the peer's file, or else by the address that the call gave, or else by the peer's or its own. */
ROUTINE int describe_unix(struct scratch *s, __u64 sock_address)
{
	const struct unix_sock *sock = (const struct unix_sock *)sock_address;

	if (!s)
		return 0;

	const bool given = s->given.held != HELD_MISSING && s->given.size > sizeof(__u16);

	set_fact(s, FACT_FD_TYPE, FD_UNIX);
	set_fact(s, FACT_FAMILY, FAMILY_UNIX);
	if (given && s->given.held == HELD_PRESENT) {
		port_copy(s->text + FD_NAME_AT, sizeof(struct sockaddr_un), s->given.bytes);
		name_unix_socket(s, s->given.size);
	} else if (given) {
		s->texts[TEXT_FD_NAME].held = HELD_UNKNOWN;
	}
	if (!bpf_core_type_exists(struct unix_sock))
		return 0;

	const struct unix_sock *peer = (const struct unix_sock *)BPF_CORE_READ(sock, peer);
	const struct unix_address *address = BPF_CORE_READ(peer, addr);

	set_fact(s, FACT_CONNECTED, peer != NULL);
	if (name_by_socket_file(s, (__u64)peer) || given)
		return 0;
	if (!address && name_by_socket_file(s, sock_address))
		return 0;
	return name_by_address(s, (__u64)(address ?: BPF_CORE_READ(sock, addr)));
}

/* An end is three facts in a row: the two halves of its address, and its port. */
INLINE void copy_end(struct scratch *s, enum fact to, enum fact from)
{
	for (__u32 i = 0; i < 3; i++) {
		s->facts.number[to + i] = s->facts.number[from + i];
		s->facts.held[to + i] = s->facts.held[from + i];
	}
}

INLINE void drop_end(struct scratch *s, enum fact end)
{
	for (__u32 i = 0; i < 3; i++)
		s->facts.held[end + i] = HELD_MISSING;
}

ROUTINE int read_ends(struct scratch *s, __u64 sock_address, __u32 family)
{
	const struct sock *sock = (const struct sock *)sock_address;

	if (!s)
		return 0;

	__be32 *words = (__be32 *)s->walk.head;

	set_ipv4(s, FACT_LOCAL, BPF_CORE_READ(sock, __sk_common.skc_rcv_saddr));
	set_ipv4(s, FACT_REMOTE, BPF_CORE_READ(sock, __sk_common.skc_daddr));
	if (bpf_core_field_exists(sock->__sk_common.skc_v6_daddr) && family == AF_INET6) {
		bpf_core_read(words, sizeof(struct in6_addr), &sock->__sk_common.skc_v6_rcv_saddr);
		set_ipv6(s, FACT_LOCAL, words);
		bpf_core_read(words, sizeof(struct in6_addr), &sock->__sk_common.skc_v6_daddr);
		set_ipv6(s, FACT_REMOTE, words);
	}
	set_fact(s, FACT_LOCAL_PORT, BPF_CORE_READ(sock, __sk_common.skc_num));
	set_fact(s, FACT_REMOTE_PORT, bpf_ntohs(BPF_CORE_READ(sock, __sk_common.skc_dport)));
	set_fact(s, FACT_PROTOCOL,
		 protocol_of(BPF_CORE_READ(sock, sk_type), BPF_CORE_READ(sock, sk_protocol)));
	return 0;
}

ROUTINE int describe_ip(struct scratch *s, __u64 sock_address, __u32 family)
{
	const struct sock *sock = (const struct sock *)sock_address;

	if (!s)
		return 0;
	read_ends(s, sock_address, family);

	const bool binds = s->shape.flags & CALL_BINDS;

	if (binds && take_given(s, FACT_LOCAL, sock_address, true))
		set_fact(s, FACT_LOCAL_PORT, given_port(s));

	const __u64 *number = s->facts.number;
	const bool connects = s->shape.flags & CALL_CONNECTS;
	const bool connected = number[FACT_REMOTE_PORT] && !(connects && number[FACT_FAILED]);
	const bool named = !binds && (connects || number[FACT_PROTOCOL] != PROTOCOL_TCP) &&
			   take_given(s, FACT_REMOTE, sock_address, !connects);
	/* An accepted socket has its listener's backlog. */
	const bool accepted = BPF_CORE_READ(sock, sk_max_ack_backlog) ||
			      (s->shape.flags & CALL_SERVES && s->shape.fd == RESULT_ARG);
	/* One that only got its port by sending is a client, also when it reads the reply. */
	const bool bound = BPF_CORE_READ_BITFIELD_PROBED(sock, sk_userlocks) & SOCK_BOUND_BY_HAND;
	const bool serves = connected ? accepted : !named || (s->shape.flags & CALL_SERVES && bound);
	const __u64 *shown = connected || named ? &number[FACT_REMOTE] : &number[FACT_LOCAL];

	if (named)
		set_fact(s, FACT_REMOTE_PORT, given_port(s));
	set_fact(s, FACT_FAMILY, FAMILY_IP);
	set_fact(s, FACT_FD_TYPE, is_ipv4(shown[0], shown[1]) ? FD_IPV4 : FD_IPV6);
	set_fact(s, FACT_CONNECTED, connected);
	set_fact(s, FACT_NEW_PEER, named && !connected);
	set_fact(s, FACT_IS_SERVER, serves && (binds || number[FACT_LOCAL_PORT]));
	if (!connected && !named) {
		if (binds || number[FACT_LOCAL_PORT]) {
			copy_end(s, FACT_SERVER, FACT_LOCAL);
			s->texts[TEXT_FD_NAME].held = HELD_UNREAD;
		} else {
			drop_end(s, FACT_LOCAL);
		}
		drop_end(s, FACT_REMOTE);
		return 0;
	}
	s->texts[TEXT_FD_NAME].held = HELD_UNREAD; /* spelt from the ends */
	if (serves) {
		copy_end(s, FACT_SERVER, FACT_LOCAL);
		copy_end(s, FACT_CLIENT, FACT_REMOTE);
		return 0;
	}
	/* A datagram's source is chosen for each packet. As 0.0.0.0 it would fail Falco's `outbound` macro.
	 */
	if (is_unspecified(&number[FACT_LOCAL]))
		s->facts.held[FACT_LOCAL] = s->facts.held[FACT_LOCAL_LOW] = HELD_UNKNOWN;
	copy_end(s, FACT_SERVER, FACT_REMOTE);
	copy_end(s, FACT_CLIENT, FACT_LOCAL);
	return 0;
}

INLINE const struct sock *sock_of(const struct file *file)
{
	const struct socket *socket = BPF_CORE_READ(file, private_data);

	return (BPF_CORE_READ(file, f_inode, i_mode) & S_IFMT) == S_IFSOCK ? BPF_CORE_READ(socket, sk) : NULL;
}

/* The call used a descriptor that another thread has closed since. Missing facts would let it pass. */
INLINE void lose_descriptor(struct scratch *s)
{
	for (__u32 fact = FACT_FD_TYPE; fact <= FACT_FD_NUMBER; fact++)
		s->facts.held[fact] = HELD_UNKNOWN;
	s->texts[TEXT_FD_NAME].held = s->texts[TEXT_DIRECTORY].held = s->texts[TEXT_FILENAME].held =
		HELD_UNKNOWN;
}

INLINE void describe_plain_descriptor(struct scratch *s, __u32 fd)
{
	set_fact(s, FACT_FD_NUMBER, fd);
	set_fact(s, FACT_PROTOCOL, PROTOCOL_OTHER);
	set_fact(s, FACT_IS_SERVER, false);
	set_fact(s, FACT_CONNECTED, false);
	set_fact(s, FACT_NEW_PEER, false);
}

INLINE int describe_sock(struct scratch *s, __u64 sock_address)
{
	const __u32 family = BPF_CORE_READ((const struct sock *)sock_address, __sk_common.skc_family);

	s->texts[TEXT_FD_NAME] = text_between(FD_NAME_AT, FD_NAME_AT);
	if (family == AF_INET || family == AF_INET6)
		return describe_ip(s, sock_address, family);
	if (family == AF_UNIX)
		return describe_unix(s, sock_address);
	set_fact(s, FACT_FD_TYPE, family == AF_NETLINK ? FD_NETLINK : FD_OTHER);
	return 0;
}

/* All fd.* facts are missing until this finds them. */
ROUTINE int describe_open_descriptor(struct scratch *s, __u32 fd)
{
	if (!s)
		return 0;

	const struct file *file = file_of(s, fd);
	const struct inode *inode = BPF_CORE_READ(file, f_inode);
	const struct sock *sock = sock_of(file);

	if (!file) {
		/* A folder's descriptor need not be open, since it may go unused; and -1 stands for none. */
		if (!s->facts.number[FACT_FAILED] && !s->shape.folders[0] && (int)fd >= 0)
			lose_descriptor(s);
		return 0;
	}
	s->inode = (__u64)inode;
	describe_plain_descriptor(s, fd);
	if (!sock)
		return describe_file(s, (__u64)file, BPF_CORE_READ(inode, i_mode) & S_IFMT);
	return describe_sock(s, (__u64)sock);
}
