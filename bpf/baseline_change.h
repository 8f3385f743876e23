/*
 * The items of the baseline that protect files: the kernel's by their file system, devices by their number,
 * and picket's by their inodes. None depends on a path.
 */
#pragma once

#include "bpf/baseline_abi.h"
#include "bpf/baseline_report.h"
#include "bpf/file_key.h"

#define FILE_ITEMS                                                                      \
	(BASELINE_BIT(BASELINE_LEAVE_CGROUP) | BASELINE_BIT(BASELINE_KERNEL_SETTINGS) | \
	 BASELINE_BIT(BASELINE_DEVICES) | BASELINE_BIT(BASELINE_PICKET_FILES))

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

INLINE __u32 device_of(const struct dentry *dentry)
{
	const struct super_block *system = LOAD(dentry, d_sb);

	return LOAD(system, s_dev);
}

/* A routine, since the verifier would follow the loop through each state of the ascent. */
ROUTINE int ascend(struct ascent *ascent, __u32 turn)
{
	if (!ascent)
		return TURN_STOP;

	const struct dentry *dentry = ascent->dentry;
	const struct inode *inode = LOAD(dentry, d_inode);
	struct own_key key = { .owner = ascent->owner };

	if (inode && may_be_noted(inode)) {
		key.file = file_key_of(inode);

		const struct own_file *own = bpf_map_lookup_elem(&own_files, &key);

		if (own && own->role >= (turn ? OWN_WHOLE : ascent->least)) {
			ascent->mount = own->mount;
			return TURN_STOP;
		}
	}
	ascent->dentry = LOAD(dentry, d_parent);
	if (!turn)
		key.file = (struct file_key){ .device = device_of(dentry) };
	ascent->reached_top = ascent->dentry == dentry || (!turn && !bpf_map_lookup_elem(&own_files, &key));
	return ascent->reached_top ? TURN_STOP : TURN_AGAIN;
}

static long try_folder(__u32 turn, void *context)
{
	return (long)masked((__u32)ascend(context, turn), TURN_STOP);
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

INLINE enum baseline_item item_of_magic(__u32 magic)
{
	switch (magic) {
	case CGROUP_SUPER_MAGIC:
	case CGROUP2_SUPER_MAGIC:
		return BASELINE_LEAVE_CGROUP;
	case BPF_FS_MAGIC:
		return BASELINE_PICKET_FILES;
	case PROC_SUPER_MAGIC:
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

/* The item that protects all of a file system, or BASELINE_ITEMS. */
ROUTINE int item_of_file_system(__u64 dentry_address)
{
	const struct dentry *dentry = (const struct dentry *)dentry_address;
	const struct super_block *system = LOAD(dentry, d_sb);
	const __u32 magic = (__u32)LOAD(system, s_magic);

	return magic == PROC_SUPER_MAGIC && is_of_process(dentry) ? BASELINE_ITEMS
								  : (int)item_of_magic(magic);
}

/* False for most files of which refuses_change() would say no. The verifier has to know the pointer's type.
 */
INLINE bool may_be_protected(const struct dentry *dentry)
{
	const struct super_block *system = dentry->d_sb;
	const struct inode *inode = dentry->d_inode;

	return has_home_bit(device_bit(system->s_dev)) || (inode && has_home_bit(home_bit(inode->i_ino))) ||
	       item_of_magic((__u32)system->s_magic) != BASELINE_ITEMS;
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

	return (__u64)LOAD(path, mnt);
}

/* For the hooks that are given a folder, and then a name in it. */
INLINE bool breaches_by_entry(struct sandbox *box, void *context)
{
	return terms_of(box)->baseline & FILE_ITEMS &&
	       refuses_change(box, mount_argument(context, 0), hook_argument(context, 1), OWN_WAY);
}

/* A link does not cross mounts, so the new name's is the old one's too. */
INLINE bool breaches_by_link(struct sandbox *box, void *context)
{
	const __u64 mount = mount_argument(context, 1);

	return terms_of(box)->baseline & FILE_ITEMS &&
	       (refuses_change(box, mount, hook_argument(context, 0), OWN_WHOLE) ||
		refuses_change(box, mount, hook_argument(context, 2), OWN_WHOLE));
}

/* Both names are judged alike, which covers an exchange. */
INLINE bool breaches_by_rename(struct sandbox *box, void *context)
{
	const __u64 mount = mount_argument(context, 0);

	return terms_of(box)->baseline & FILE_ITEMS &&
	       (refuses_change(box, mount, hook_argument(context, 1), OWN_WAY) ||
		refuses_change(box, mount, hook_argument(context, 3), OWN_WAY));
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

/* Most opens only read an ordinary file. */
INLINE bool may_breach(const struct file *file)
{
	return is_disk_or_memory(file->f_inode) ||
	       (file->f_mode & FMODE_WRITE && may_be_protected(file->f_path.dentry));
}

INLINE bool breaches_by_open(struct sandbox *box, const struct file *file)
{
	if (!(terms_of(box)->baseline & FILE_ITEMS))
		return false;

	const __u64 mount = (__u64)LOAD(file, f_path.mnt);
	const __u64 dentry = (__u64)LOAD(file, f_path.dentry);

	return is_disk_or_memory(file->f_inode) ? breach_of_file(box, BASELINE_DEVICES, mount, dentry)
						: refuses_change(box, mount, dentry, OWN_WHOLE);
}

/*
 * An open with O_CREAT asks path_mknod before it has looked for the name. Of the kernel's file systems only
 * bpffs lets anything be made this way, so the others are left to file_open. Character device 0 is a
 * whiteout.
 */
INLINE bool breaches_by_node(struct sandbox *box, void *context, __u16 mode, __u32 number)
{
	if (!(terms_of(box)->baseline &
	      (BASELINE_BIT(BASELINE_DEVICES) | BASELINE_BIT(BASELINE_PICKET_FILES))))
		return false;

	const __u64 mount = mount_argument(context, 0);
	const __u64 dentry = hook_argument(context, 1);
	const bool device = (mode & S_IFMT) == S_IFBLK || ((mode & S_IFMT) == S_IFCHR && number);

	if (device && breach_of_file(box, BASELINE_DEVICES, mount, dentry))
		return true;

	const int item = item_of_file_system(dentry);

	return (item == BASELINE_ITEMS || item == BASELINE_PICKET_FILES) &&
	       refuses_change(box, mount, dentry, OWN_WHOLE);
}
