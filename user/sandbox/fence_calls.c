#include "sandbox/fence_calls.h"

#include <linux/net.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/fanotify.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

enum {
	SOCKET_TYPE_BITS = 0xf,		  /* the others are flags */
	EMPTY_MOUNT_NAMESPACE = 0x100000, /* UNSHARE_EMPTY_MNTNS */
};

/* clang-format off */
#define BITS(argument, mask, value) { mask, value, argument, FENCE_MASKED }
#define IS(argument, value) BITS(argument, UINT32_MAX, value)
#define HAS(argument, flag) BITS(argument, flag, flag)
#define NONZERO(argument) { 0, 0, argument, FENCE_NONZERO }
#define TYPE_IS(type) BITS(1, SOCKET_TYPE_BITS, type)

#define ALL(call, name) { call, { .item = BASELINE_##name } }
#define IF(call, name, ...) { call, { { __VA_ARGS__ }, BASELINE_##name } }

static const struct fence_refusal usual[] = {
	ALL("mount", MOUNTS), ALL("umount", MOUNTS), ALL("umount2", MOUNTS), ALL("pivot_root", MOUNTS),
	ALL("fsopen", MOUNTS), ALL("fsconfig", MOUNTS), ALL("fsmount", MOUNTS), ALL("fspick", MOUNTS),
	ALL("move_mount", MOUNTS), ALL("mount_setattr", MOUNTS), ALL("open_tree", MOUNTS),
	ALL(OPEN_TREE_ATTR, MOUNTS),

	IF("unshare", USER_NAMESPACES, HAS(0, CLONE_NEWUSER)),
	IF("clone", USER_NAMESPACES, HAS(0, CLONE_NEWUSER)),
	ALL("setns", JOIN_NAMESPACES),

	ALL("init_module", MODULES), ALL("finit_module", MODULES), ALL("delete_module", MODULES),
	ALL("kexec_load", MODULES), ALL("kexec_file_load", MODULES),
	ALL("bpf", BPF),
	ALL("io_uring_setup", IO_URING), ALL("io_uring_enter", IO_URING), ALL("io_uring_register", IO_URING),

	IF("socket", RAW_SOCKETS, IS(0, AF_INET), TYPE_IS(SOCK_RAW)),
	IF("socket", RAW_SOCKETS, IS(0, AF_INET6), TYPE_IS(SOCK_RAW)),
	IF("socket", RAW_SOCKETS, IS(0, AF_INET), IS(2, IPPROTO_SCTP)),
	IF("socket", RAW_SOCKETS, IS(0, AF_INET6), IS(2, IPPROTO_SCTP)),
	/* SCTP is the default protocol of this type. */
	IF("socket", RAW_SOCKETS, IS(0, AF_INET), TYPE_IS(SOCK_SEQPACKET)),
	IF("socket", RAW_SOCKETS, IS(0, AF_INET6), TYPE_IS(SOCK_SEQPACKET)),
	IF("socket", RAW_SOCKETS, IS(0, AF_VSOCK)),
	IF("socket", PACKET_SOCKETS, IS(0, AF_PACKET)),
	IF("socket", PACKET_SOCKETS, IS(0, AF_XDP)),
	IF("socket", PACKET_SOCKETS, IS(0, AF_INET), TYPE_IS(SOCK_PACKET)),
	/* Its arguments lie in memory, which seccomp cannot read. */
	IF("socketcall", RAW_SOCKETS, IS(0, SYS_SOCKET)),
	IF("socketcall", PACKET_SOCKETS, IS(0, SYS_SOCKET)),

	/* A limit on CPU time is a signal. Landlock does not look at this call, so it must name no pid. */
	IF("prlimit64", OUTSIDE_SIGNALS, NONZERO(0), NONZERO(2)),

	IF("ioctl", TERMINAL_INPUT, IS(1, TIOCSTI)), IF("ioctl", TERMINAL_INPUT, IS(1, TIOCLINUX)),

	IF("mknod", DEVICES, BITS(1, S_IFMT, S_IFBLK)), IF("mknodat", DEVICES, BITS(2, S_IFMT, S_IFBLK)),
	/* Character device 0 is a whiteout. */
	IF("mknod", DEVICES, BITS(1, S_IFMT, S_IFCHR), NONZERO(2)),
	IF("mknodat", DEVICES, BITS(2, S_IFMT, S_IFCHR), NONZERO(3)),
	ALL("iopl", DEVICES), ALL("ioperm", DEVICES),
};

/* Ways round read-only mounts. If picket's files are permitted, they are refused for another such item. */
static const struct fence_refusal round_mounts[] = {
	/* A mount point only keeps its name against callers in a namespace that has the mount. */
	IF("unshare", PICKET_FILES, HAS(0, EMPTY_MOUNT_NAMESPACE)),
	/* These give descriptors on a mount of the caller's choice, or on one of the host's. */
	ALL("open_by_handle_at", PICKET_FILES),
	IF("fanotify_init", PICKET_FILES, BITS(0, FAN_REPORT_FID | FAN_REPORT_DIR_FID, 0)),
};

static const struct fence_refusal signal_to_all = IF("kill", OUTSIDE_SIGNALS, IS(0, UINT32_MAX));
/* clang-format on */

struct fence_refusals fence_refusals_for(struct arena *arena, uint32_t refused,
					 const struct fence_domain *domain)
{
	const uint32_t read_only = refused & FENCE_READ_ONLY_ITEMS;
	struct fence_refusals refusals = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(usual); i++) {
		if (refused & BASELINE_BIT(usual[i].clause.item))
			VEC_PUSH(arena, &refusals.list, usual[i]);
	}
	for (size_t i = 0; read_only && i < ARRAY_SIZE(round_mounts); i++) {
		struct fence_refusal refusal = round_mounts[i];

		if (!(read_only & BASELINE_BIT(refusal.clause.item)))
			refusal.clause.item = (uint32_t)__builtin_ctz(read_only);
		VEC_PUSH(arena, &refusals.list, refusal);
	}
	if (refused & BASELINE_BIT(BASELINE_OUTSIDE_SIGNALS) && !domain->signals)
		VEC_PUSH(arena, &refusals.list, signal_to_all);
	return refusals;
}
