/*
 * The items of the baseline that protect files: the kernel's by their file system, devices by their number,
 * and picket's by their inodes. None depends on a path.
 */
#pragma once

#include "bpf/baseline_abi.h"
#include "bpf/baseline_report.h"
#include "bpf/file_key.h"

#include <bpf/bpf_tracing.h>

#define FILE_ITEMS                                                                      \
	(BASELINE_BIT(BASELINE_LEAVE_CGROUP) | BASELINE_BIT(BASELINE_KERNEL_SETTINGS) | \
	 BASELINE_BIT(BASELINE_DEVICES) | BASELINE_BIT(BASELINE_PICKET_FILES))

const volatile __u32 setattr_dentry_place = 0;

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 16384);
	__type(key, struct own_key);
	__type(value, struct own_file);
} own_files SEC(".maps");

struct ascent {
	const struct dentry *dentry;
	__u64 owner, mount;
	__u32 least; /* the least role that counts, for the first dentry */
	bool reached_top;
};

static long try_folder(__u32 turn, void *context)
{
	struct ascent *ascent = context;
	const struct dentry *dentry = ascent->dentry;
	struct own_key key = { ascent->owner, file_key_of(BPF_CORE_READ(dentry, d_inode)) };
	const struct own_file *own = bpf_map_lookup_elem(&own_files, &key);

	if (own && own->role >= (turn ? OWN_WHOLE : ascent->least)) {
		ascent->mount = own->mount;
		return TURN_STOP;
	}
	ascent->dentry = BPF_CORE_READ(dentry, d_parent);
	key.file = (struct file_key){ .device = BPF_CORE_READ(dentry, d_sb, s_dev) };
	ascent->reached_top = ascent->dentry == dentry || (!turn && !bpf_map_lookup_elem(&own_files, &key));
	return ascent->reached_top ? TURN_STOP : TURN_AGAIN;
}

/* A folder too deep to climb out of counts as picket's. */
INLINE bool is_own(__u64 owner, __u64 dentry, enum own_role least, __u64 *mount)
{
	struct ascent ascent = { .dentry = (const struct dentry *)dentry, .owner = owner, .least = least };

	bpf_loop(WALK_TURNS, try_folder, &ascent, 0);
	*mount = ascent.mount;
	return !ascent.reached_top;
}

/* The entries below /proc/PID are the only ones that have a process. */
INLINE bool is_of_process(const struct dentry *dentry)
{
	const __u64 inode = (__u64)BPF_CORE_READ(dentry, d_inode);

	return BPF_CORE_READ(
		(const struct proc_inode *)(inode - bpf_core_field_offset(struct proc_inode, vfs_inode)),
		pid);
}

/* The item that protects all of a file system, or BASELINE_ITEMS. */
ROUTINE int item_of_file_system(__u64 dentry_address)
{
	const struct dentry *dentry = (const struct dentry *)dentry_address;

	switch ((__u32)BPF_CORE_READ(dentry, d_sb, s_magic)) {
	case CGROUP_SUPER_MAGIC:
	case CGROUP2_SUPER_MAGIC:
		return BASELINE_LEAVE_CGROUP;
	case BPF_FS_MAGIC:
		return BASELINE_PICKET_FILES;
	case PROC_SUPER_MAGIC:
		return is_of_process(dentry) ? BASELINE_ITEMS : BASELINE_KERNEL_SETTINGS;
	case SYSFS_MAGIC:
	case DEBUGFS_MAGIC:
	case TRACEFS_MAGIC:
	case SECURITYFS_MAGIC:
	case SELINUX_MAGIC:
	case SMACK_MAGIC:
	case CONFIGFS_MAGIC:
	case EFIVARFS_MAGIC:
	case PSTOREFS_MAGIC:
	case RDTGROUP_SUPER_MAGIC:
	case FUSE_CTL_SUPER_MAGIC:
	case BINFMTFS_MAGIC:
		return BASELINE_KERNEL_SETTINGS;
	default:
		return BASELINE_ITEMS;
	}
}

/* `mount` is a struct vfsmount, or 0 if none is known; the file then goes without a name. */
ROUTINE int breach_of_file(struct sandbox *box, __u32 item, __u64 mount, __u64 dentry)
{
	if (!box || !(terms_of(box)->baseline >> (item & 31) & 1))
		return false;

	struct scratch *s = begin_breach(box, item, dentry);

	if (s && mount) {
		start_walk(s, (const struct vfsmount *)mount, (const struct dentry *)dentry);
		walk_to_root(s, FD_NAME_AT);
		s->texts[TEXT_FD_NAME] = walked_path(s);
	}
	return end_breach(box, s, item);
}

/* `least` is OWN_WAY if the act takes the file's name away, and otherwise OWN_WHOLE. */
ROUTINE int refuses_change(struct sandbox *box, __u64 mount, __u64 dentry, __u32 least)
{
	__u32 item = (__u32)item_of_file_system(dentry);
	__u64 own_mount = 0;

	if (!box)
		return false;
	if (item == BASELINE_ITEMS) {
		const struct terms *terms = terms_of(box);

		if (!(terms->baseline & BASELINE_BIT(BASELINE_PICKET_FILES)) ||
		    !(is_own(terms->owners[0], dentry, least, &own_mount) ||
		      (terms->owners[1] && is_own(terms->owners[1], dentry, least, &own_mount))))
			return false;
		item = BASELINE_PICKET_FILES;
	}
	return breach_of_file(box, item, mount ? mount : own_mount, dentry);
}

INLINE __u64 mount_argument(void *context, __u32 place)
{
	const struct path *path = (const struct path *)hook_argument(context, place);

	return (__u64)BPF_CORE_READ(path, mnt);
}

/* For the hooks that are given a folder, and then a name in it. */
INLINE bool refuses_entry(void *context)
{
	struct sandbox *box = sandbox_refusing(FILE_ITEMS);

	return box && refuses_change(box, mount_argument(context, 0), hook_argument(context, 1), OWN_WAY);
}

INLINE bool refuses_attribute(__u64 dentry)
{
	struct sandbox *box = sandbox_refusing(FILE_ITEMS);

	return box && refuses_change(box, 0, dentry, OWN_WHOLE);
}

/* Disks, also as generic SCSI devices, and /dev/mem, /dev/kmem and /dev/port. */
INLINE bool is_disk_or_memory(const struct inode *inode)
{
	const __u32 format = inode->i_mode & S_IFMT;

	if (format != S_IFCHR)
		return format == S_IFBLK;

	const __u32 major = inode->i_rdev >> MINOR_BITS;
	const __u32 minor = inode->i_rdev & ((1 << MINOR_BITS) - 1);

	return major == SCSI_GENERIC_MAJOR ||
	       (major == MEM_MAJOR && (minor == MEM_MINOR || minor == KMEM_MINOR || minor == PORT_MINOR));
}

/* Most opens only read an ordinary file, and leave before the sandbox is looked for. */
SEC("lsm/file_open")
int BPF_PROG(baseline_open, const struct file *file)
{
	const bool device = is_disk_or_memory(file->f_inode);

	if (!device && !(file->f_mode & FMODE_WRITE))
		return 0;

	struct sandbox *box = sandbox_refusing(FILE_ITEMS);

	if (!box)
		return 0;

	const __u64 mount = (__u64)BPF_CORE_READ(file, f_path.mnt);
	const __u64 dentry = (__u64)BPF_CORE_READ(file, f_path.dentry);

	return lsm_verdict(device ? breach_of_file(box, BASELINE_DEVICES, mount, dentry)
				  : refuses_change(box, mount, dentry, OWN_WHOLE));
}

/*
 * An open with O_CREAT asks here before it has looked for the name. Of the kernel's file systems only bpffs
 * lets anything be made this way, so the others are left to file_open. Character device 0 is a whiteout.
 */
SEC("lsm/path_mknod")
int BPF_PROG(baseline_mknod, const struct path *folder, const struct dentry *entry, __u16 mode, __u32 number)
{
	struct sandbox *box =
		sandbox_refusing(BASELINE_BIT(BASELINE_DEVICES) | BASELINE_BIT(BASELINE_PICKET_FILES));

	if (!box)
		return 0;

	const __u64 mount = mount_argument(ctx, 0);
	const __u64 dentry = hook_argument(ctx, 1);
	const bool device = (mode & S_IFMT) == S_IFBLK || ((mode & S_IFMT) == S_IFCHR && number);

	if (device && breach_of_file(box, BASELINE_DEVICES, mount, dentry))
		return lsm_verdict(true);

	const int item = item_of_file_system(dentry);

	return lsm_verdict((item == BASELINE_ITEMS || item == BASELINE_PICKET_FILES) &&
			   refuses_change(box, mount, dentry, OWN_WHOLE));
}

SEC("lsm/path_mkdir")
int BPF_PROG(baseline_mkdir)
{
	return lsm_verdict(refuses_entry(ctx));
}

SEC("lsm/path_rmdir")
int BPF_PROG(baseline_rmdir)
{
	return lsm_verdict(refuses_entry(ctx));
}

SEC("lsm/path_unlink")
int BPF_PROG(baseline_unlink)
{
	return lsm_verdict(refuses_entry(ctx));
}

SEC("lsm/path_symlink")
int BPF_PROG(baseline_symlink)
{
	return lsm_verdict(refuses_entry(ctx));
}

/* A link does not cross mounts, so the new name's is the old one's too. */
SEC("lsm/path_link")
int BPF_PROG(baseline_link)
{
	struct sandbox *box = sandbox_refusing(FILE_ITEMS);
	const __u64 mount = mount_argument(ctx, 1);

	return lsm_verdict(box && (refuses_change(box, mount, hook_argument(ctx, 0), OWN_WHOLE) ||
				   refuses_change(box, mount, hook_argument(ctx, 2), OWN_WHOLE)));
}

/* Both names are judged alike, which covers an exchange. */
SEC("lsm/path_rename")
int BPF_PROG(baseline_rename)
{
	struct sandbox *box = sandbox_refusing(FILE_ITEMS);
	const __u64 mount = mount_argument(ctx, 0);

	return lsm_verdict(box && (refuses_change(box, mount, hook_argument(ctx, 1), OWN_WAY) ||
				   refuses_change(box, mount, hook_argument(ctx, 3), OWN_WAY)));
}

/* Size, mode, owner and times. */
SEC("lsm/inode_setattr")
int BPF_PROG(baseline_setattr)
{
	return lsm_verdict(refuses_attribute(hook_argument(ctx, setattr_dentry_place)));
}

/* File capabilities, and before Linux 6.2 access lists. */
SEC("lsm/inode_setxattr")
int BPF_PROG(baseline_setxattr)
{
	return lsm_verdict(refuses_attribute(hook_argument(ctx, 1)));
}

SEC("lsm/inode_set_acl")
int BPF_PROG(baseline_set_acl)
{
	return lsm_verdict(refuses_attribute(hook_argument(ctx, 1)));
}
