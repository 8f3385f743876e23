/* All of picket's programs. The loader picks those that the backend and the rules need. */
#include "bpf/adopt.h"
#include "bpf/amend.h"
#include "bpf/calls.h"
#include "bpf/connect.h"
#include "bpf/containers.h"
#include "bpf/counting.h"
#include "bpf/exec.h"
#include "bpf/fence.h"
#include "bpf/file_key.h"
#include "bpf/limits.h"
#include "bpf/lineage.h"
#include "bpf/mapping.h"
#include "bpf/moves.h"
#include "bpf/net_names.h"
#include "bpf/open.h"
#include "bpf/opened.h"
#include "bpf/sockets.h"
#include "bpf/system.h"
#include "bpf/tasks.h"

#include "bpf/baseline.h"
#include "bpf/level.h"

#include "bpf/knock_answer.h"

char licence[] SEC("license") = "Dual MIT/GPL";

enum {
	STACKED_MOUNTS_MOST = 16,
};

/* The top of a mount namespace is reached from its root through mounts alone, without a name. */
INLINE bool is_chrooted(const struct task_struct *task)
{
	const struct mount *mount = mount_of(BPF_CORE_READ(task, fs, root.mnt));
	const struct dentry *dentry = BPF_CORE_READ(task, fs, root.dentry);

	for (int i = 0; i < STACKED_MOUNTS_MOST && mount != BPF_CORE_READ(mount, mnt_parent); i++) {
		if (dentry != BPF_CORE_READ(mount, mnt.mnt_root))
			break;
		dentry = BPF_CORE_READ(mount, mnt_mountpoint);
		mount = BPF_CORE_READ(mount, mnt_parent);
	}
	return dentry != BPF_CORE_READ(mount, mnt.mnt_root);
}

/* Run by picket on itself: namespaces can hide both answers from user space. */
SEC("syscall")
int locate(struct whereabouts *answer)
{
	const struct task_struct *task = bpf_get_current_task_btf();
	const struct cgroup *cgroup = BPF_CORE_READ(task, cgroups, dfl_cgrp);

	answer->top_mount = (__u64)BPF_CORE_READ(task, nsproxy, mnt_ns, root);
	answer->top_root = (__u64)BPF_CORE_READ(task, nsproxy, mnt_ns, root, mnt.mnt_root);
	if (is_chrooted(task))
		answer->chroot_dentry = (__u64)BPF_CORE_READ(task, fs, root.dentry);
	answer->pid = (__u32)task->tgid;
	answer->cgroup_level = (__u32)BPF_CORE_READ(cgroup, level);
	answer->cgroup_id = BPF_CORE_READ(cgroup, kn, id);
	return 0;
}

/* Run by picket on a descriptor of its own. Returns 0 if it is open. */
SEC("syscall")
int identify(struct file_query *query)
{
	struct scratch *s = claim_scratch();

	if (!s)
		return 1;

	const struct file *file = file_of(s, (__u32)query->fd);
	const struct file_key key = file_key_of(BPF_CORE_READ(file, f_inode));

	start_walk(s, BPF_CORE_READ(file, f_path.mnt), BPF_CORE_READ(file, f_path.dentry));
	walk_to_root(s, FD_NAME_AT);
	query->key.ino = key.ino;
	query->key.device = key.device;
	query->key.generation = key.generation;
	query->mount = (__u64)BPF_CORE_READ(file, f_path.mnt);
	query->mounts = s->walk.mounts;
	release_scratch(s);

	const struct unix_sock *sock = (const struct unix_sock *)sock_of(file);
	const struct kernfs_node *node = BPF_CORE_READ(file, f_inode, i_private);
	const struct cgroup *cgroup = BPF_CORE_READ(node, priv);

	if (bpf_core_type_exists(struct unix_sock))
		query->peer_cgroup = BPF_CORE_READ(sock, peer, sk_cgrp_data.cgroup, kn, id);
	query->depth = (__u32)BPF_CORE_READ(cgroup, level);
	return !file;
}
