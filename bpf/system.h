/* The hooks of calls that change the kernel or open a new way into it: mounts, modules, bpf and io_uring. */
#pragma once

#include "bpf/files.h"

enum {
	MODULE_ID = 2, /* in both enum kernel_read_file_id and enum kernel_load_data_id */
	MS_BIND = 4096,
};

/* `source` is the kernel's copy of what the caller typed, or NULL. */
INLINE int judge_mount(enum hook hook, const char *source, const struct path *point, __u64 flags)
{
	struct sandbox *box = sandbox_hooking(HOOK_BIT(hook));

	if (!box)
		return 0;

	struct scratch *s = begin_call(box);

	if (!s)
		return lsm_verdict(refuses_blindly(box));
	s->values = VALUES(flags);
	if (source) {
		set_string(&s->texts[TEXT_TYPED_PATH], TYPED_PATH_AT,
			   bpf_probe_read_kernel_str(s->text + TYPED_PATH_AT, PATH_ROOM, source));
		make_absolute(s, false, AT_FDCWD);
	} else if (hook == HOOK_MOVE_MOUNT) {
		s->texts[TEXT_TYPED_PATH].held = s->texts[TEXT_PATH].held = HELD_UNKNOWN;
	}
	find_place(s, 0, point->mnt, point->dentry);
	return lsm_verdict(end_call(box, s, try_named_forms(s, hook, (struct naming){ .second = 1 })));
}

SEC("lsm/sb_mount")
int BPF_PROG(lsm_mount, const char *source, const struct path *point, const char *type, __u64 flags)
{
	return judge_mount(HOOK_MOUNT, source, point, flags);
}

/* The last step of the new mount API. By then it is not known what is mounted, or how. */
SEC("lsm/move_mount")
int BPF_PROG(lsm_move_mount, const struct path *from, const struct path *point)
{
	return judge_mount(HOOK_MOVE_MOUNT, NULL, point, MS_BIND);
}

SEC("lsm/sb_umount")
int BPF_PROG(lsm_unmount, const struct vfsmount *mount, int flags)
{
	return judge_file_call(HOOK_UNMOUNT, mount, mount->mnt_root, VALUES(flags));
}

SEC("lsm/sb_pivotroot")
int BPF_PROG(lsm_pivot_root)
{
	return judge_numbers(HOOK_PIVOT_ROOT, NO_VALUES, true);
}

/* A module that is given in memory has no file, which a rule on finit_module may have meant. */
SEC("lsm/kernel_load_data")
int BPF_PROG(lsm_module_data, int id)
{
	struct sandbox *box = id == MODULE_ID ? sandbox_hooking(HOOK_BIT(HOOK_MODULE)) : NULL;

	if (!box)
		return 0;

	struct scratch *s = begin_call(box);

	if (!s)
		return lsm_verdict(refuses_blindly(box));
	lose_descriptor(s);
	return lsm_verdict(end_call(box, s, try_forms(s, HOOK_MODULE)));
}

SEC("lsm/kernel_read_file")
int BPF_PROG(lsm_module_file, const struct file *file, int id)
{
	return id == MODULE_ID
		       ? judge_file_call(HOOK_MODULE, file->f_path.mnt, file->f_path.dentry, NO_VALUES)
		       : 0;
}

SEC("lsm/bpf")
int BPF_PROG(lsm_bpf, int command)
{
	return judge_numbers(HOOK_BPF, VALUES(command), false);
}

/* Both make a file that has no path, by whichever call or device they are asked for. */
SEC("lsm/inode_init_security_anon")
int BPF_PROG(lsm_pathless, const struct inode *inode, const struct qstr *name)
{
	__u64 start = 0;

	bpf_probe_read_kernel(&start, sizeof(start), BPF_CORE_READ(name, name));

	const enum fd_type type = pathless_type(start);

	if (type != FD_IO_URING && type != FD_USERFAULTFD)
		return 0;
	return judge_numbers(type == FD_IO_URING ? HOOK_IO_URING : HOOK_USERFAULTFD, NO_VALUES, false);
}
