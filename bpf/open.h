/* Opening and creating files. */
#pragma once

#include "bpf/judge.h"
#include "bpf/typed_path.h"

#include <bpf/bpf_tracing.h>

INLINE enum event_kind open_kind(__u64 flags)
{
	return flags & O_CREAT ? EVENT_CREATE : EVENT_OPEN;
}

/* Sets fd.name and its parts. Its last name starts at walk.leaf. */
INLINE void name_file(struct scratch *s, struct item path, bool directory)
{
	struct item *texts = s->texts;

	texts[TEXT_FD_NAME] = texts[TEXT_DIRECTORY] = path;
	texts[TEXT_FILENAME].held = directory ? HELD_MISSING : HELD_UNKNOWN;
	if (directory || path.held != HELD_PRESENT)
		return;

	const __u32 before_leaf = s->walk.leaf - path.at;

	texts[TEXT_DIRECTORY].len = before_leaf > 1 ? before_leaf - 1 : before_leaf;
	texts[TEXT_FILENAME] = text_between(s->walk.leaf, path.at + path.len);
}

/* Emptying or making a file is writing, in any mode. Tells whether a folder was asked for. */
INLINE bool describe_open_flags(struct scratch *s, __u64 flags)
{
	const __u64 access = flags & O_ACCMODE;
	const bool directory = (flags & (O_DIRECTORY | O_TMPFILE_BIT)) == O_DIRECTORY;

	s->open_flags = flags;
	set_fact(s, FACT_FD_TYPE, directory ? FD_DIRECTORY : FD_FILE);
	set_fact(s, FACT_OPEN_READ, access != O_WRONLY);
	set_fact(s, FACT_OPEN_WRITE, access != O_RDONLY || flags & (O_TRUNC | OPEN_CREATED));
	set_fact(s, FACT_OPEN_CREATED, !!(flags & OPEN_CREATED));
	return directory;
}

/* Describes the open whose path start_walk() was given. */
ROUTINE int describe_open(struct scratch *s, __u64 flags)
{
	if (!s)
		return 0;

	const bool directory = describe_open_flags(s, flags);

	walk_to_root(s, FD_NAME_AT);
	name_file(s, walked_path(s), directory);
	return 0;
}

/*
 * The kernel opens files of its own: overlayfs the one in a layer, with its mounter's credentials, after the
 * caller's open was judged; and calls such as mq_open and pidfd_open one that has no path.
 */
INLINE bool is_kernels_own(const struct file *file)
{
	const struct task_struct *task = bpf_get_current_task_btf();
	const bool borrowed = task->cred != task->real_cred;

	if (!borrowed && task->nameidata)
		return false;

	const struct vfsmount *vfsmount = BPF_CORE_READ(file, f_path.mnt);
	const __u64 namespace = (__u64)BPF_CORE_READ(mount_of(vfsmount), mnt_ns);

	if (namespace == MNT_NS_INTERNAL)
		return true;
	return borrowed ? file->f_inode != file->f_path.dentry->d_inode : !namespace;
}

INLINE void drop_held_creation(void)
{
	const __u32 thread = (__u32)bpf_get_current_task_btf()->pid;

	if (creations_held && !bpf_map_delete_elem(&held_creations, &thread))
		__sync_fetch_and_add(&creations_held, -1);
}

INLINE bool refuses_open(const struct file *file)
{
	struct sandbox *box = sandbox_watching(EVENTS_OPEN);

	if (!box || file->f_flags & O_FOR_EXEC || is_kernels_own(file))
		return false;
	drop_held_creation();

	const __u64 flags = file->f_flags | (file->f_mode & FMODE_CREATED ? OPEN_CREATED : 0);
	struct scratch *s = begin_event(box, open_kind(flags));

	if (!s)
		return refuses_unjudged(box, open_kind(flags));
	s->inode = (__u64)file->f_inode;
	start_walk(s, file->f_path.mnt, file->f_path.dentry);
	describe_open(s, flags);
	return end_event(box, s, MEANS_REFUSAL);
}

SEC("lsm/file_open")
int BPF_PROG(lsm_open, const struct file *file)
{
	return lsm_verdict(refuses_open(file));
}

/* Tells whether there was room. */
INLINE bool hold_creation(struct scratch *s)
{
	const __u32 thread = (__u32)bpf_get_current_task_btf()->pid;

	port_gather_text(s, TEXT_TYPED_PATH);
	if (bpf_map_update_elem(&held_creations, &thread, s, BPF_ANY))
		return false;
	count(&creations_held);
	return true;
}

/*
 * file_open comes after the file is made, so enforced rules are asked here first. The hook is not told the
 * open's flags; the caller's are used. If it lies about them, file_open still refuses, and an empty file
 * stays.
 *
 * The kernel asks before it has looked for the name, and forgets a refusal if the file exists. So the report
 * and the kill wait: file_open drops them, and lsm_unopened carries them out.
 */
INLINE bool refuses_creation(const struct path *folder, const struct dentry *dentry)
{
	struct sandbox *box = sandbox_watching(EVENT_BIT(EVENT_CREATE));

	if (!box || !refuses_unjudged(box, EVENT_CREATE) || !bpf_get_current_task_btf()->nameidata)
		return false;

	struct scratch *s = begin_event(box, EVENT_CREATE);

	if (!s)
		return true;
	drop_held_creation();
	read_call(s);
	s->inode = 0;
	s->facts.held[FACT_FD_INO] = HELD_MISSING;
	start_walk(s, folder->mnt, dentry);
	describe_open(s, (is_open_call(s->call.name) ? (__u32)s->call.flags : O_WRONLY) | O_CREAT |
				 OPEN_CREATED);
	s->early = s->walk.reached; /* A path that is unknown now stays so. */
	evaluate(s);

	const bool refused = s->verdict != VERDICT_ALLOW;

	if (refused && !hold_creation(s))
		act(box, s, MEANS_REFUSAL);
	release_scratch(s);
	return refused;
}

/* An open that failed gives up its file before it returns. */
SEC("lsm/file_free_security")
int BPF_PROG(lsm_unopened, const struct file *file)
{
	if (!creations_held || file->f_mode & FMODE_OPENED)
		return 0;

	const __u32 thread = (__u32)bpf_get_current_task_btf()->pid;
	struct scratch *s = bpf_map_lookup_elem(&held_creations, &thread);
	struct sandbox *box = s ? find_sandbox() : NULL;

	if (box)
		act(box, s, MEANS_REFUSAL);
	drop_held_creation();
	return 0;
}

SEC("lsm/path_mknod")
int BPF_PROG(lsm_create, const struct path *folder, const struct dentry *dentry, __u16 mode,
	     unsigned int device)
{
	return lsm_verdict(refuses_creation(folder, dentry));
}

/* Describes the open that has just returned `fd`. Tells whether it is an event: O_PATH opens nothing. */
ROUTINE int describe_descriptor(struct scratch *s, __u32 fd)
{
	if (!s)
		return false;

	const struct file *file = file_of(s, fd);

	read_call(s);
	set_fact(s, FACT_RESULT, fd);
	s->kind = open_kind(s->call.flags);
	s->open_flags = UNKNOWN_FLAGS;

	const struct walk *walk = &s->walk;
	const __u64 size = larger(larger(FIELD_END(struct file, f_flags), FIELD_END(struct file, f_mode)),
				  larger(FIELD_END(struct file, f_inode), FIELD_END(struct file, f_path)));

	/* If another thread has closed it already, all about it is unknown. */
	if (bpf_probe_read_kernel(s->walk.head, at_most(size, sizeof(walk->head)), file))
		return true;

	/* The kernel has dropped the flags that only matter while opening. */
	const __u64 flags =
		HEAD_FIELD(walk, __u32, file, f_flags) | (s->call.flags & (O_CREAT | O_EXCL | O_TRUNC)) |
		(HEAD_FIELD(walk, __u32, file, f_mode) & FMODE_CREATED ? OPEN_CREATED | O_CREAT : 0);

	s->kind = open_kind(flags);
	s->inode = HEAD_FIELD(walk, __u64, file, f_inode);
	start_walk(s, (const void *)HEAD_FIELD(walk, __u64, file, f_path.mnt),
		   (const void *)HEAD_FIELD(walk, __u64, file, f_path.dentry));
	describe_open(s, flags);
	return !(flags & O_PATH);
}

/* A signal sent here ends the process before the descriptor reaches it. */
SEC("tp_btf/sys_exit")
int BPF_PROG(trace_open, const struct pt_regs *regs, long result)
{
	if (result < 0 || !is_open_call(call_in(regs)))
		return 0;

	struct sandbox *box = sandbox_watching(EVENTS_OPEN);

	if (!box)
		return 0;

	struct scratch *s = begin_event(box, EVENT_OPEN);

	if (!s) {
		if (refuses_unjudged(box, EVENT_OPEN) || refuses_unjudged(box, EVENT_CREATE))
			kill_caller();
		return 0;
	}
	if (describe_descriptor(s, (__u32)result))
		judge(box, s, MEANS_SIGNAL);
	release_scratch(s);
	return 0;
}
