/*
 * The kernel declarations that picket uses, and no more. libbpf finds each field by name in the running
 * kernel's BTF, so neither the order nor the gaps matter. A name with ___ is another layout of the same type.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef unsigned char __u8;
typedef unsigned short __u16;
typedef unsigned int __u32;
typedef unsigned long long __u64;
typedef short __s16;
typedef int __s32;
typedef long long __s64;
typedef __u16 __be16;
typedef __u32 __be32;
typedef __u32 __wsum;

enum {
	BPF_MAP_TYPE_HASH = 1,
	BPF_MAP_TYPE_ARRAY = 2,
	BPF_MAP_TYPE_PROG_ARRAY = 3,
	BPF_MAP_TYPE_PERCPU_ARRAY = 6,
	BPF_MAP_TYPE_LRU_HASH = 9,
	BPF_MAP_TYPE_LPM_TRIE = 11,
	BPF_MAP_TYPE_ARRAY_OF_MAPS = 12,
	BPF_MAP_TYPE_HASH_OF_MAPS = 13,
	BPF_MAP_TYPE_SK_STORAGE = 24,
	BPF_MAP_TYPE_RINGBUF = 27,

	BPF_ANY = 0,
	BPF_NOEXIST = 1,
	BPF_F_NO_PREALLOC = 1 << 0,
	BPF_F_MMAPABLE = 1 << 10,

	BPF_RB_AVAIL_DATA = 0,
	BPF_RB_RING_SIZE = 1,
	BPF_RB_CONS_POS = 2,

	BPF_DEVCG_DEV_BLOCK = 1 << 0,
	BPF_DEVCG_ACC_READ = 1 << 1,
	BPF_DEVCG_ACC_WRITE = 1 << 2,
};

enum {
	EPERM = 1,
	ENOENT = 2,
	EAGAIN = 11,
	EEXIST = 17,
	ERESTARTNOINTR = 513,
	EACCES = 13,
	EBUSY = 16,
	EXDEV = 18,
	EINVAL = 22,
	EROFS = 30,
	SIGKILL = 9,
	SIGSTOP = 19,

	O_ACCMODE = 03,
	O_RDONLY = 00,
	O_WRONLY = 01,
	O_RDWR = 02,
	O_CREAT = 0100,
	O_EXCL = 0200,
	O_TRUNC = 01000,
#ifdef __TARGET_ARCH_arm64
	O_DIRECTORY = 040000,
	O_LARGEFILE = 0400000,
#else
	O_LARGEFILE = 0100000,
	O_DIRECTORY = 0200000,
#endif
	O_CLOEXEC = 02000000,
	O_PATH = 010000000,
	O_TMPFILE_BIT = 020000000,
	O_FOR_EXEC = 040, /* __FMODE_EXEC, which no caller can pass */
	FMODE_OPENED = 1 << 19,
	FMODE_CREATED = 1 << 20,

	S_IFMT = 0170000,
	S_IFSOCK = 0140000,
	S_IFBLK = 0060000,
	S_IFCHR = 0020000,
	S_IFLNK = 0120000,
	S_IFREG = 0100000,
	S_IFDIR = 0040000,
	S_IFIFO = 0010000,
	AT_FDCWD = -100,
	AT_REMOVEDIR = 0x200,
	RENAME_EXCHANGE = 1 << 1,
	S_ISUID = 04000,
	S_ISGID = 02000,

	AF_UNSPEC = 0,
	AF_UNIX = 1,
	AF_NETLINK = 16,
	SOCK_BOUND_BY_HAND = 4 | 8, /* SOCK_BINDADDR_LOCK, SOCK_BINDPORT_LOCK */
	AF_INET = 2,
	AF_INET6 = 10,
	SOCK_STREAM = 1,
	SOCK_DGRAM = 2,
	SOCK_RAW = 3,
	IPPROTO_ICMP = 1,
	IPPROTO_TCP = 6,
	IPPROTO_UDP = 17,
	IPPROTO_ICMPV6 = 58,
	IPPROTO_UDPLITE = 136,
	IPPROTO_MPTCP = 262,
	MSG_FASTOPEN = 0x20000000,

	PIDTYPE_PID = 0,
	PIDTYPE_TGID = 1,
	PIDTYPE_PGID = 2,
	PIDTYPE_SID = 3,

	CLONE_NEWUSER = 0x10000000,
	PTRACE_ATTACH = 16,
	PTRACE_SEIZE = 0x4206,

	MINOR_BITS = 20,
	MEM_MAJOR = 1,
	MEM_MINOR = 1,
	KMEM_MINOR = 2,
	PORT_MINOR = 4,

	ANON_INODE_FS_MAGIC = 0x09041934,
	PID_FS_MAGIC = 0x50494446,
	PROC_SUPER_MAGIC = 0x9fa0,
	OVERLAYFS_SUPER_MAGIC = 0x794c7630,
	TS_COMPAT = 1 << 1,
	X32_SYSCALL_BIT = 1 << 30,
	TIF_32BIT = 22, /* on arm64 */
};

enum {
	CAP_SYS_MODULE = 16,
	CAP_SYS_RAWIO = 17,
	CAP_SYS_ADMIN = 21,
	CAP_SYS_BOOT = 22,

	AF_PACKET = 17,
	AF_VSOCK = 40,
	AF_XDP = 44,
	SOCK_SEQPACKET = 5,
	IPPROTO_SCTP = 132,

	FMODE_WRITE = 1 << 1,
	PF_IO_WORKER = 1 << 4,
	PF_DUMPCORE = 1 << 9,
	PTRACE_MODE_NOAUDIT = 1 << 2,
	SCSI_GENERIC_MAJOR = 21,

	F_SETOWN = 8,
	F_SETOWN_EX = 15,
	TIOCSTI = 0x5412,
	TIOCLINUX = 0x541c,
	FIOSETOWN = 0x8901,
	SIOCSPGRP = 0x8902,
	FS_IOC_SETFLAGS = 0x40086602,
	FS_IOC32_SETFLAGS = 0x40046602,
	FS_IOC_FSSETXATTR = 0x401c5820,
};

enum {
	BINFMTFS_MAGIC = 0x42494e4d,
	BPF_FS_MAGIC = 0xcafe4a11,
	CGROUP_SUPER_MAGIC = 0x27e0eb,
	CGROUP2_SUPER_MAGIC = 0x63677270,
	CONFIGFS_MAGIC = 0x62656570,
	DEBUGFS_MAGIC = 0x64626720,
	EFIVARFS_MAGIC = 0xde5e81e4,
	FUSE_CTL_SUPER_MAGIC = 0x65735543,
	PSTOREFS_MAGIC = 0x6165676c,
	RDTGROUP_SUPER_MAGIC = 0x7655821,
	SECURITYFS_MAGIC = 0x73636673,
	SELINUX_MAGIC = 0xf97cff8c,
	SMACK_MAGIC = 0x43415d53,
	SYSFS_MAGIC = 0x62656572,
	TRACEFS_MAGIC = 0x74726163,
};

enum {
	ECONNREFUSED = 111,
	IPPROTO_HOPOPTS = 0,
	TCP_USER_TIMEOUT = 18,
	BPF_TCP_SYN_SENT = 2,
	BPF_TCP_LISTEN = 10,
	BPF_F_CURRENT_NETNS = -1,
	BPF_SK_STORAGE_GET_F_CREATE = 1 << 0,
	SKBFL_ZEROCOPY_ENABLE = 1 << 0,
	SKBFL_SHARED_FRAG = 1 << 1,
};

#define CLONE_INTO_CGROUP (1ULL << 33)
#define MNT_NS_INTERNAL ((__u64) - EINVAL)

/* Layouts that are part of the kernel's interface. */

struct sockaddr {
	__u16 sa_family;
};

struct sockaddr_in {
	__u16 sin_family;
	__be16 sin_port;
	__be32 sin_addr;
};

struct sockaddr_in6 {
	__u16 sin6_family;
	__be16 sin6_port;
	__be32 sin6_flowinfo;
	__be32 sin6_addr[4];
};

struct sockaddr_un {
	__u16 sun_family;
	char sun_path[108];
};

struct bpf_sock {
	__u32 bound_dev_if, family, type, protocol, mark, priority;
	__be32 src_ip4, src_ip6[4];
	__u32 src_port;
	__be16 dst_port, unused;
	__be32 dst_ip4, dst_ip6[4];
	__u32 state;
};

struct bpf_sock_tuple {
	union {
		struct {
			__be32 saddr, daddr;
			__be16 sport, dport;
		} ipv4;
		struct {
			__be32 saddr[4], daddr[4];
			__be16 sport, dport;
		} ipv6;
	};
};

struct __sk_buff {
	__u32 len, before_ingress_ifindex[8], ingress_ifindex, ifindex, before_data[8];
	__u32 data, data_end, before_sk[21];
	struct bpf_sock *sk;
	__u32 gso_size;
};

struct bpf_sock_addr {
	__u32 user_family;
	__be32 user_ip4, user_ip6[4];
	__u32 user_port;
	__u32 family, type, protocol;
	__be32 msg_src_ip4, msg_src_ip6[4];
	struct bpf_sock *sk;
};

struct bpf_cgroup_dev_ctx {
	__u32 access_type, major, minor;
};

struct open_how {
	__u64 flags, mode;
};

typedef struct {
	__u32 val;
} kuid_t;

typedef struct {
	__u32 val;
} kgid_t;

/* Two 32-bit words before Linux 6.3, and the same bytes. */
typedef struct {
	__u64 val;
} kernel_cap_t;

typedef struct {
	int counter;
} atomic_t;

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

#ifdef __TARGET_ARCH_arm64
struct pt_regs {
	__u64 regs[31], pc, orig_x0;
	__s32 syscallno;
};

struct thread_info {
	unsigned long flags;
};
#else
struct pt_regs {
	unsigned long bx, cx, dx, si, di, bp, r8, r9, r10, orig_ax, ip;
};

struct thread_info {
	__u32 status;
};
#endif

struct hlist_node {
	struct hlist_node *next;
};

struct hlist_head {
	struct hlist_node *first;
};

struct seqcount {
	unsigned int sequence;
};

struct seqcount_spinlock {
	struct seqcount seqcount;
};

struct qstr {
	__u32 len;
	const unsigned char *name;
};

struct file_system_type {
	const char *name;
};

struct super_block {
	__u32 s_dev;
	unsigned long s_magic;
	struct dentry *s_root;
	struct file_system_type *s_type;
};

struct timespec64 {
	__s64 tv_sec;
	long tv_nsec;
};

struct inode {
	__u16 i_mode;
	kuid_t i_uid;
	kgid_t i_gid;
	struct super_block *i_sb;
	unsigned long i_ino;
	__u32 i_generation;
	__u32 i_rdev;
	void *i_private;
	struct hlist_head i_dentry;
	__s64 i_mtime_sec, i_ctime_sec;
	__u32 i_mtime_nsec, i_ctime_nsec;
};

/* Before Linux 6.6. */
struct inode___timespec {
	struct timespec64 i_mtime, i_ctime;
};

/* Linux 6.6 hid i_ctime, 6.7 i_mtime, and 6.11 split them. */
struct inode___hidden {
	struct timespec64 __i_mtime, __i_ctime;
};

struct proc_inode {
	struct pid *pid;
	struct inode vfs_inode;
};

struct dentry {
	struct seqcount_spinlock d_seq;
	struct dentry *d_parent;
	struct qstr d_name;
	struct inode *d_inode;
	unsigned char d_iname[32];
	struct super_block *d_sb;
	union {
		struct hlist_node d_alias;
	} d_u;
};

/* Since Linux 6.14. */
union shortname_store {
	unsigned char string[40];
};

struct dentry___short_name {
	union shortname_store d_shortname;
};

struct vfsmount {
	struct dentry *mnt_root;
};

struct mnt_namespace {
	struct mount *root;
};

struct mount {
	struct mount *mnt_parent;
	struct dentry *mnt_mountpoint;
	struct vfsmount mnt;
	struct mnt_namespace *mnt_ns;
};

struct path {
	struct vfsmount *mnt;
	struct dentry *dentry;
};

struct file {
	struct path f_path;
	struct inode *f_inode;
	unsigned int f_flags;
	unsigned int f_mode;
	void *private_data;
};

struct fdtable {
	unsigned int max_fds;
	struct file **fd;
};

struct files_struct {
	struct fdtable *fdt;
};

struct fs_struct {
	struct path root, pwd;
};

struct filename {
	const char *name;
};

struct nameidata {
	struct path path;
	struct filename *name;
};

struct nsproxy {
	struct mnt_namespace *mnt_ns;
};

struct user_namespace {
	int level;
};

struct cred {
	struct user_namespace *user_ns;
	kuid_t uid, euid, suid;
	kgid_t gid, egid, sgid;
	kernel_cap_t cap_inheritable, cap_permitted, cap_effective;
};

struct mm_struct {
	unsigned long start_code, end_code, arg_start, arg_end, env_start, env_end;
	struct file *exe_file;
};

struct vm_area_struct {
	struct file *vm_file;
};

struct xa_node {
	unsigned char shift;
	void *slots[1];
};

struct xarray {
	void *xa_head;
};

struct idr {
	struct xarray idr_rt;
};

struct pid_namespace {
	struct idr idr;
};

struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct pid {
	unsigned int level;
	struct hlist_head tasks[4];
	struct upid numbers[1];
};

struct tty_driver {
	int major, minor_start;
};

struct tty_struct {
	struct tty_driver *driver;
	int index;
};

struct signal_struct {
	atomic_t live;
	struct pid *pids[4];
	struct tty_struct *tty;
};

struct kernfs_node {
	const char *name;
	void *priv;
	__u64 id;
};

struct cgroup_root {
	int hierarchy_id;
};

struct cgroup {
	int level;
	struct kernfs_node *kn;
	struct cgroup_root *root;
	struct cgroup *ancestors[1];
};

struct css_set {
	struct cgroup *dfl_cgrp;
};

struct task_struct {
	struct thread_info thread_info;
	struct mm_struct *mm;
	unsigned int flags;
	unsigned int personality;
	unsigned int in_execve : 1;
	int pid, tgid;
	struct task_struct *group_leader, *real_parent;
	struct pid *thread_pid;
	struct hlist_node pid_links[4];
	__u64 start_boottime, self_exec_id;
	const struct cred *real_cred, *cred;
	char comm[16];
	struct nameidata *nameidata;
	struct fs_struct *fs;
	struct files_struct *files;
	struct nsproxy *nsproxy;
	struct signal_struct *signal;
	kuid_t loginuid;
	struct css_set *cgroups;
};

struct linux_binprm {
	struct file *file;
	const char *filename, *interp, *fdpath;
	char buf[256];
};

struct in6_addr {
	__u8 bytes[16];
};

struct list_head {
	struct list_head *next;
};

struct in_ifaddr {
	struct in_ifaddr *ifa_next;
	__be32 ifa_local;
};

struct in_device {
	struct in_ifaddr *ifa_list;
};

struct inet6_ifaddr {
	struct in6_addr addr;
	struct list_head if_list;
};

struct inet6_dev {
	struct list_head addr_list;
};

struct net_device {
	struct list_head dev_list;
	struct in_device *ip_ptr;
	struct inet6_dev *ip6_ptr;
};

struct net {
	struct list_head dev_base_head;
};

typedef struct {
	struct net *net;
} possible_net_t;

enum {
	SOCK_LINGER = 4, /* a bit of skc_flags */
};

struct sock_common {
	possible_net_t skc_net;
	unsigned long skc_flags;
	__be32 skc_rcv_saddr, skc_daddr;
	__be16 skc_dport;
	__u16 skc_num;
	unsigned char skc_state;
	unsigned short skc_family;
	struct in6_addr skc_v6_rcv_saddr, skc_v6_daddr;
};

struct sock_cgroup_data {
	struct cgroup *cgroup;
};

struct sock {
	struct sock_common __sk_common;
	__u16 sk_type, sk_protocol;
	__u32 sk_max_ack_backlog;
	struct pid *sk_peer_pid;
	const struct cred *sk_peer_cred;
	struct sock_cgroup_data sk_cgrp_data;
	__u8 sk_kern_sock : 1;
	__u8 sk_userlocks : 4;
};

struct sk_buff {
	unsigned int data_len, end;
	unsigned char *head;
};

struct skb_shared_info {
	__u8 flags;
};

struct unix_address {
	int len;
	struct sockaddr_un name[1];
};

struct unix_sock {
	struct unix_address *addr;
	struct path path;
	struct sock *peer;
};

struct socket {
	struct sock *sk;
};

struct msghdr {
	void *msg_name;
	int msg_namelen;
	unsigned int msg_flags;
};

#pragma clang attribute pop
