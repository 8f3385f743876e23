/*
 * The real path of a file, from the root of the caller's mount namespace. d_path() would stop at a chroot,
 * add " (deleted)", and name a detached mount as if it were the root.
 */
#pragma once

#include "bpf/port.h"

#include "bpf/direct.h"
#include "bpf/eval_base.h"

enum {
	NAME_MOST = 255,
	SHORT_NAME = 16,
	LOADED_NAME = 31,     /* no kernel keeps a name of so few bytes outside its dentry */
	STEPS_A_TURN = 10,    /* names and mounts; the verifier checks each */
	DENTRY_HEAD = 72,     /* bytes, which reach past a short name in the usual layout */
	WALK_TURNS = 1 << 16, /* names, mounts, and retries while a rename is under way */
};

#define FIELD_END(type, field) (bpf_core_field_offset(type, field) + bpf_core_field_size(type, field))
/* A helper call costs as much as a hundred loads, so the start of a struct is read in one, and picked apart.
 */
#define HEAD_FIELD(walk, type, whole, field) ((type)((const struct whole *)(walk)->head)->field)

INLINE struct mount *mount_of(const struct vfsmount *vfsmount)
{
	return (struct mount *)((__u64)vfsmount - bpf_core_field_offset(struct mount, mnt));
}

INLINE __u64 larger(__u64 a, __u64 b)
{
	return a > b ? a : b;
}

INLINE __u64 dentry_head_size(void)
{
	const __u64 links = larger(FIELD_END(struct dentry, d_parent), FIELD_END(struct dentry, d_inode));

	return larger(larger(links, DENTRY_HEAD),
		      larger(FIELD_END(struct dentry, d_seq), FIELD_END(struct dentry, d_name)));
}

INLINE bool probe_mount(struct walk *walk, __u64 mount)
{
	const __u64 size =
		larger(FIELD_END(struct mount, mnt.mnt_root),
		       larger(FIELD_END(struct mount, mnt_parent), FIELD_END(struct mount, mnt_mountpoint)));
	const long failed =
		bpf_probe_read_kernel(walk->head, at_most(size, sizeof(walk->head)), (const void *)mount);

	walk->mount_root = HEAD_FIELD(walk, __u64, mount, mnt.mnt_root);
	walk->mount_parent = HEAD_FIELD(walk, __u64, mount, mnt_parent);
	walk->mountpoint = HEAD_FIELD(walk, __u64, mount, mnt_mountpoint);
	return !failed;
}

INLINE bool load_mount(struct walk *walk, __u64 address, __u32 type)
{
	const struct mount *mount = view_as(address, type);

	walk->mount_root = (__u64)mount->mnt.mnt_root;
	walk->mount_parent = (__u64)mount->mnt_parent;
	walk->mountpoint = (__u64)mount->mnt_mountpoint;
	return KEPT(walk->mount_parent);
}

INLINE bool enter_mount(struct walk *walk, __u64 mount)
{
	const __u32 type = direct_types.mount;
	const bool read = type ? load_mount(walk, mount, type) : probe_mount(walk, mount);

	walk->mount = mount;
	walk->mounts =
		((walk->mounts ^ mount) * SPREAD ^ KEPT(walk->mountpoint)) * SPREAD + KEPT(walk->mount_root);
	return read;
}

INLINE enum turn cross_mount(struct walk *walk)
{
	if (walk->mount_parent == walk->mount) {
		/* Otherwise the mount is detached, or a third namespace's, and the path means nothing here.
		 */
		walk->reached = walk->mount == guard_state.own_top_mount ||
				walk->mount == (__u64)viewed_task()->nsproxy->mnt_ns->root;
		return TURN_STOP;
	}
	/* The usual end: "/" is mounted on the root of the topmost mount, which then need not be read. */
	if (walk->mount_parent == guard_state.own_top_mount && walk->mountpoint == guard_state.own_top_root) {
		walk->reached = true;
		return TURN_STOP;
	}
	walk->dentry = walk->mountpoint;
	return enter_mount(walk, walk->mount_parent) ? TURN_AGAIN : TURN_STOP;
}

/*
 * Writes the name so that it ends at walk.at. A short one lies in the dentry, and came with its head: a fixed
 * number of bytes is then copied, and those before the name are overwritten by the next.
 */
INLINE bool copy_name(struct scratch *s, __u32 len)
{
	struct walk *walk = &s->walk;
	const __u64 name = HEAD_FIELD(walk, __u64, dentry, d_name.name);
	const __u64 end = name - walk->dentry + len;

	if (len > SHORT_NAME || end < SHORT_NAME || end > DENTRY_HEAD || walk->at - walk->limit < SHORT_NAME)
		return !bpf_probe_read_kernel(text_at(s, walk->at - len), masked(len, NAME_MOST),
					      (const void *)name);

	const __u64 *from = (const __u64 *)((const char *)walk->head + masked(end - SHORT_NAME, 0x7f));
	__u64 *to = (__u64 *)text_at(s, walk->at - SHORT_NAME);

	for (__u32 i = 0; i < SHORT_NAME / sizeof(__u64); i++)
		to[i] = from[i];
	return true;
}

/* No lock is held, so a name only counts if the dentry's sequence number stood still while it was read. */
INLINE enum turn probe_name(struct scratch *s)
{
	struct walk *walk = &s->walk;
	const struct dentry *dentry = (const struct dentry *)walk->dentry;
	__u32 sequence;

	if (bpf_probe_read_kernel(walk->head, at_most(dentry_head_size(), sizeof(walk->head)), dentry))
		return TURN_STOP;

	const __u32 len = HEAD_FIELD(walk, __u32, dentry, d_name.len);
	const __u32 at = walk->at - len - 1;

	if (len > NAME_MOST || walk->at - walk->limit <= len)
		return TURN_STOP;

	const bool copied = copy_name(s, len);

	*text_at(s, at) = '/';
	bpf_core_read(&sequence, sizeof(sequence), &dentry->d_seq);
	if (!copied || sequence & 1 || sequence != HEAD_FIELD(walk, __u32, dentry, d_seq.seqcount.sequence))
		return TURN_AGAIN;

	const __u64 parent = HEAD_FIELD(walk, __u64, dentry, d_parent);

	if (parent == walk->dentry) /* The top of its file system, and not under the mount's root. */
		return TURN_STOP;
	if (!walk->leaf) {
		walk->leaf = at + 1;
		walk->knows_inode = walk->dentry == walk->first;
		walk->inode = walk->knows_inode ? HEAD_FIELD(walk, __u64, dentry, d_inode) : 0;
	}
	walk->at = at;
	walk->dentry = parent;
	return TURN_AGAIN;
}

INLINE __u64 offset_of_short_name(void)
{
	if (bpf_core_field_exists(struct dentry, d_iname))
		return bpf_core_field_offset(struct dentry, d_iname);
	return bpf_core_field_offset(struct dentry___short_name, d_shortname);
}

/* Copies up to LOADED_NAME bytes, and may overwrite seven before them. */
INLINE void load_text(char *to, const volatile __u64 *from, __u64 len)
{
	__u64 *words = (__u64 *)to, *last = (__u64 *)(to + len) - 1;
	const __u64 unused_bits = -len * 8 % 64;

	if (len <= 8) {
		*last = ONLY(from[0]) << unused_bits;
		return;
	}
	if (len <= 16) {
		*last = ONLY(from[1]) << unused_bits;
	} else {
		if (len <= 24) {
			*last = ONLY(from[2]) << unused_bits;
		} else {
			*last = ONLY(from[3]) << unused_bits;
			words[2] = from[2];
		}
		words[1] = from[1];
	}
	words[0] = from[0];
}

enum stride {
	STRIDE_TIRED, /* the turn is over */
	STRIDE_ENDED,
	STRIDE_STUCK,
};

/*
 * Takes mounts, and the usual names as probe_name() would. It leaves any other to that: a long one, one that
 * is changing, the top of a file system, all that a picket in a chroot sees.
 */
INLINE enum stride load_steps(struct scratch *s, __u32 type)
{
	struct walk *walk = &s->walk;
	const volatile struct dentry *dentry = view_as(walk->dentry, type);
	const __u64 name_at = ONLY(offset_of_short_name());
	enum stride stride = STRIDE_STUCK;
	__u32 at = walk->at;
	__u64 top = walk->stop | walk->mount_root;

	if (at - walk->limit < STEPS_A_TURN * (LOADED_NAME + 1) + sizeof(__u64) ||
	    (walk->stop && walk->mount_root))
		return STRIDE_STUCK;
#pragma nounroll
	for (__u32 left = STEPS_A_TURN;; left--) {
		if (!left) {
			stride = STRIDE_TIRED;
			break;
		}
		if ((__u64)dentry == top) {
			if (walk->stop)
				break;
			if (cross_mount(walk) == TURN_STOP) {
				stride = STRIDE_ENDED;
				break;
			}
			dentry = view_as(KEPT(walk->dentry), type);
			top = KEPT(walk->mount_root);
			continue;
		}

		const __u32 sequence = dentry->d_seq.seqcount.sequence & ~1U;
		const __u64 size = ONLY(dentry->d_name.len);

		if (size > LOADED_NAME)
			break;

		const __u32 len = (__u32)masked(size, LOADED_NAME);

		if (!len)
			break;

		char *name = (char *)moved_by(s->text, (at - len) & (TEXT_ROOM - 1));

		load_text(name, (const volatile __u64 *)((const volatile char *)dentry + name_at), len);

		const struct dentry *parent = dentry->d_parent;

		if (parent == dentry || sequence != dentry->d_seq.seqcount.sequence)
			break;
		at -= len;
		if (!walk->leaf) {
			walk->leaf = at;
			walk->knows_inode = (__u64)dentry == walk->first;
			walk->inode = walk->knows_inode ? (__u64)dentry->d_inode : 0;
		}
		name[-1] = '/';
		at--;
		dentry = parent;
	}
	walk->at = at;
	walk->dentry = (__u64)dentry;
	return stride;
}

static long prepend_name(__u32 turn, void *context)
{
	struct scratch *s = ((const struct frame *)context)->s;
	struct walk *walk = &s->walk;
	const __u32 type = LOADS_KEEP_ORDER ? direct_types.dentry : 0;
	const enum stride stride = type ? load_steps(s, type) : STRIDE_STUCK;

	if (stride != STRIDE_STUCK)
		return stride == STRIDE_TIRED ? TURN_AGAIN : TURN_STOP;
	barrier(); /* walk.dentry is read again, as a plain number. */
	if (walk->dentry == walk->stop) {
		walk->reached = true;
		return TURN_STOP;
	}
	return walk->dentry == walk->mount_root ? cross_mount(walk) : probe_name(s);
}

/* A pipe, memfd or namespace reached through /proc has no path. It is called "pipefs" or "memfd:NAME". */
INLINE void name_pathless(struct scratch *s, const struct dentry *dentry, __u32 room_at)
{
	const char *name = (const char *)BPF_CORE_READ(dentry, d_name.name);

	if (BPF_CORE_READ(dentry, d_name.len) <= 1)
		name = BPF_CORE_READ(dentry, d_sb, s_type, name);

	const long size = bpf_probe_read_kernel_str(text_at(s, room_at), NAME_MOST + 1, name);

	s->walk.at = room_at;
	s->walk.limit = room_at + (__u32)size - 1;
	s->walk.leaf = room_at;
	s->walk.reached = size > 0;
}

/*
 * Walks from where start_walk() said, or with no mount only as far as walk.stop, and writes the path within
 * the PATH_ROOM bytes at `room_at`, leaving the last one free. If walk.reached, it runs from walk.at to
 * walk.limit, and its last name starts at walk.leaf.
 */
INLINE void walk_path(struct scratch *s, __u32 room_at)
{
	struct frame frame = { .s = s };
	struct walk *walk = &s->walk;
	const struct dentry *dentry = (const struct dentry *)walk->first;
	const __u64 first_mount = walk->mount;
	const __u32 end = room_at + PATH_ROOM - 1;

	walk->at = end;
	walk->limit = room_at;
	walk->leaf = 0;
	walk->reached = walk->knows_inode = false;
	walk->dentry = walk->first;
	walk->mounts = walk->mount_root = walk->inode = 0;
	if (dentry && (!first_mount || enter_mount(walk, first_mount)))
		port_loop(WALK_TURNS, prepend_name, &frame);
	walk->limit = end;
	if (walk->reached && !walk->leaf) {
		walk->leaf = end;
		*text_at(s, --walk->at) = '/';
	}
	if (!walk->reached && !walk->leaf &&
	    (__u64)BPF_CORE_READ((const struct mount *)first_mount, mnt_ns) == MNT_NS_INTERNAL)
		name_pathless(s, dentry, room_at);
}

ROUTINE int walk_to_root(struct scratch *s, __u32 room_at)
{
	if (s)
		walk_path(s, room_at);
	return 0;
}

/* The same to FD_NAME_AT, for the hooks that are too hot to share it. See knock.h. */
ROUTINE int walk_here(struct scratch *s)
{
	if (s)
		walk_path(s, FD_NAME_AT);
	return 0;
}

INLINE void start_walk(struct scratch *s, const struct vfsmount *vfsmount, const struct dentry *dentry)
{
	s->walk.mount = (__u64)vfsmount;
	s->walk.first = (__u64)dentry;
	s->walk.stop = guard_state.chroot_dentry;
	s->walk.mount = (__u64)mount_of((const struct vfsmount *)KEPT(s->walk.mount));
}

INLINE struct item walked_path(const struct scratch *s)
{
	return s->walk.reached ? text_between(s->walk.at, s->walk.limit)
			       : (struct item){ .held = HELD_UNKNOWN };
}
