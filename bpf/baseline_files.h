/*
 * The baseline's programs on files. Those for opening, making, moving and deleting one are only loaded where
 * the rules have none on that hook: theirs ask the same first, since a second program costs more than the
 * question.
 */
#pragma once

#include "bpf/baseline_change.h"

#include <bpf/bpf_tracing.h>

const volatile __u32 setattr_dentry_place = 0;

INLINE bool refuses_entry(void *context)
{
	struct sandbox *box = find_sandbox();

	return box && breaches_by_entry(box, context);
}

INLINE bool refuses_attribute(__u64 dentry)
{
	struct sandbox *box = sandbox_refusing(FILE_ITEMS);

	return box && refuses_change(box, 0, dentry, OWN_WHOLE);
}

SEC("lsm/file_open")
int BPF_PROG(baseline_open, const struct file *file)
{
	struct sandbox *box = may_breach(file) ? find_sandbox() : NULL;

	return lsm_verdict(box && breaches_by_open(box, file));
}

SEC("lsm/path_mknod")
int BPF_PROG(baseline_mknod, const struct path *folder, const struct dentry *entry, __u16 mode, __u32 number)
{
	struct sandbox *box = find_sandbox();

	return lsm_verdict(box && breaches_by_node(box, ctx, mode, number));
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

SEC("lsm/path_link")
int BPF_PROG(baseline_link)
{
	struct sandbox *box = find_sandbox();

	return lsm_verdict(box && breaches_by_link(box, ctx));
}

SEC("lsm/path_rename")
int BPF_PROG(baseline_rename)
{
	struct sandbox *box = find_sandbox();

	return lsm_verdict(box && breaches_by_rename(box, ctx));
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
