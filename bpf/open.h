/* Opening and creating files. */
#pragma once

#include "bpf/baseline_change.h"
#include "bpf/occasion.h"
#include "bpf/typed_path.h"

#include <bpf/bpf_tracing.h>

INLINE enum event_kind open_kind(__u64 flags)
{
	return flags & O_CREAT ? EVENT_CREATE : EVENT_OPEN;
}

/* Sets fd.name and its parts. Its last name starts at walk.leaf. */
INLINE void name_file(struct scratch *s, struct item path, bool directory)
{
	const struct name name = { .path = path, .leaf = s->walk.leaf };

	split_name(&name, directory, &s->texts[TEXT_FD_NAME], &s->texts[TEXT_DIRECTORY],
		   &s->texts[TEXT_FILENAME]);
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

/* Describes the open whose path has just been walked. */
ROUTINE int describe_open(struct scratch *s, __u64 flags)
{
	if (!s)
		return 0;

	const bool directory = describe_open_flags(s, flags);

	keep_place(s, 0);
	name_file(s, walked_path(s), directory);
	return 0;
}

/* Tries the other names of a file whose own is allowed. If none matches, the event is as it was judged. */
INLINE void try_other_names(struct scratch *s, struct naming naming)
{
	const bool forward = s->forward;

	if (s->verdict != VERDICT_ALLOW)
		return;
	s->naming = naming;
	s->stage = STAGE_BEFORE;
	if (!try_homes(s, 0)) {
		s->verdict = VERDICT_ALLOW;
		s->match_count = 0;
		s->forward = forward;
	}
	s->stage = STAGE_WHOLE;
}

INLINE void try_other_opens(const struct sandbox *box, struct scratch *s)
{
	if (terms_of(box)->enforced & EVENTS_OPEN)
		try_other_names(s, (struct naming){ .file = 1,
						    .reach = s->facts.number[FACT_FD_TYPE] == FD_DIRECTORY
								     ? REACH_FOLDER
								     : REACH_FILE });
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
	return borrowed ? BPF_CORE_READ(file, f_inode) != BPF_CORE_READ(file, f_path.dentry, d_inode)
			: !namespace;
}

/* Before Linux 6.5 the file has the overlay's path, and only its inode is the layer's. */
INLINE __u64 dentry_in_layer(const struct file *file)
{
	const struct dentry *dentry = BPF_CORE_READ(file, f_path.dentry);
	const struct inode *inode = BPF_CORE_READ(file, f_inode);

	if (BPF_CORE_READ(dentry, d_inode) == inode || !bpf_core_field_exists(dentry->d_u))
		return (__u64)dentry;
	return (__u64)BPF_CORE_READ(inode, i_dentry.first) - bpf_core_field_offset(struct dentry, d_u);
}

/* A layer's file has no name here, but it may have had one that a rule means. */
INLINE bool refuses_layer(struct sandbox *box, const struct file *file)
{
	const struct task_struct *task = viewed_task();

	if (!(terms_of(box)->enforced & EVENTS_OPEN) || task->cred == task->real_cred)
		return false;

	struct scratch *s = begin_event(box, EVENT_OPEN);

	if (!s)
		return refuses_unjudged(box, EVENT_OPEN);

	const bool is_folder = describe_open_flags(s, file->f_flags);

	s->stage = STAGE_BEFORE;
	s->inode = (__u64)LOAD(file, f_inode);
	s->places[0] = (struct place){ .dentry = dentry_in_layer(file), .name.path.held = HELD_UNKNOWN };
	s->naming = (struct naming){ .file = 1,
				     .reach = is_folder ? REACH_FOLDER : REACH_FILE,
				     .only_by_name = true };

	const bool refused = try_homes(s, 0) && act(box, s, MEANS_REFUSAL);

	release_scratch(s);
	return refused;
}

INLINE void drop_held_creation(void)
{
	if (creations_held &&
	    !bpf_map_delete_elem(&held_creations, &(__u32){ (__u32)bpf_get_current_task_btf()->pid }))
		__sync_fetch_and_add(&creations_held, -1);
}

INLINE __u64 flags_of(const struct file *file)
{
	return file->f_flags | (file->f_mode & FMODE_CREATED ? OPEN_CREATED : 0);
}

/* The flags that describe_open_flags() and open_kind() go by. */
INLINE __u64 telling_flags(__u64 flags)
{
	/* O_TRUNC says nothing of an open that is a write anyway, and the kernel drops it once it has made a
	 * file. */
	return flags & (O_ACCMODE | O_CREAT | O_DIRECTORY | O_TMPFILE_BIT | OPEN_CREATED |
			(flags & (OPEN_CREATED | O_ACCMODE) ? 0 : O_TRUNC));
}

/* Walks the path. If a precedent does not let the open pass, the event is started and described. */
INLINE bool is_usual_open(const struct sandbox *box, struct scratch *s, __u64 flags)
{
	const enum sort sort = flags & OPEN_CREATED  ? SORT_CREATION
			       : flags & O_DIRECTORY ? SORT_LISTING
			       : flags & O_RDWR	     ? SORT_UPDATE
			       : flags & O_WRONLY    ? SORT_WRITE
						     : SORT_READ;

	set_occasion(s, box->id, sort, telling_flags(flags), 0, 0);
	walk_here(s);

	const struct terms *terms = terms_of(box);

	if (take_walked_subject(s) && !box->level && !(terms->watched & WATCH_NOVELTY && is_counted(box)) &&
	    (!(terms->enforced & EVENTS_OPEN) || has_one_name(s, terms)) && is_usual(s, true))
		return true;
	start_event(box, s, open_kind(flags));
	describe_open(s, flags);
	return false;
}

/* After is_usual_open() has said no. */
INLINE void judge_open(const struct sandbox *box, struct scratch *s)
{
	matches(s);
	if (s->places[0].name.path.held == HELD_PRESENT)
		note_precedent(s, NAME_TEXTS);
	try_other_opens(box, s);
	note_folder(box, s);
}

/*
 * A file whose creation has had a precedent needs no second judgement at its open. Each creation replaces the
 * thread's note of that. What has changed in between might as well have changed just after.
 */
INLINE __u64 seal_of_creation(const struct task_struct *task, __u64 epoch, __u64 sandbox, __u64 dentry,
			      __u64 flags)
{
	return seal_of(task, epoch, (sandbox * SPREAD ^ dentry) * SPREAD ^ telling_flags(flags));
}

/* The baseline leaves the kernel's own file systems to the open. */
INLINE void note_usual_creation(const struct sandbox *box, const struct scratch *s,
				const struct dentry *dentry, __u64 flags)
{
	const struct task_struct *task = bpf_get_current_task_btf();
	thread_note *note = note_of_thread(task);

	if (box->kind == SANDBOX_PROOF || item_of_magic((__u32)dentry->d_sb->s_magic) != BASELINE_ITEMS)
		return;
	note->dentry = KEPT(s->walk.first);
	note->creation = seal_of_creation(task, s->occasion.epoch, box->id, KEPT(s->walk.first), flags);
}

/* Counts it too. */
INLINE bool was_usual_creation(const struct file *file)
{
	const struct task_struct *task = bpf_get_current_task_btf();
	thread_note *note = note_of_thread(task);
	const __u64 sandbox = KEPT(note->sandbox);
	const __u64 dentry = KEPT(note->dentry);

	if (!sandbox || dentry != (__u64)file->f_path.dentry ||
	    KEPT(note->creation) != seal_of_creation(task, current_epoch(), sandbox, dentry, flags_of(file)))
		return false;
	note->creation = 0;
	if (!add_in_slot(sandbox, ACT_WRITE))
		add_act(sandbox, ACT_WRITE);
	return true;
}

INLINE bool refuses_open(struct sandbox *box, const struct file *file)
{
	if (file->f_flags & O_FOR_EXEC)
		return false;

	const bool is_watched = is_watching(box, EVENTS_OPEN);
	const __u64 flags = flags_of(file);
	bool refused = false;

	if (is_kernels_own(file))
		return is_watched && refuses_layer(box, file);
	if (is_watched) {
		drop_held_creation();

		struct scratch *s = scratch_for(box);

		if (!s)
			return refuses_unjudged(box, open_kind(flags));
		start_walk(s, LOAD(file, f_path.mnt), LOAD(file, f_path.dentry));
		if (!is_usual_open(box, s, flags)) {
			s->inode = (__u64)LOAD(file, f_inode);
			judge_open(box, s);
			refused = act(box, s, MEANS_REFUSAL);
		}
		release_scratch(s);
	}
	if (!refused)
		count_open(box, flags, (__u64)file->f_inode);
	return refused;
}

SEC("lsm/file_open")
int BPF_PROG(lsm_open, const struct file *file)
{
	if (file->f_mode & FMODE_CREATED && was_usual_creation(file))
		return 0;

	struct sandbox *box = find_sandbox();

	return lsm_verdict(box &&
			   ((may_breach(file) && breaches_by_open(box, file)) || refuses_open(box, file)));
}

/* An open that is no system call of its own is taken for a write. */
INLINE __u32 flags_of_call(struct scratch *s)
{
	const struct pt_regs *regs = user_registers();

	if (call_in(regs) == CALL_OPENAT)
		return (__u32)register_of(regs, 2);
	read_call(s);
	return is_open_call(s->call.name) ? (__u32)s->call.flags : O_WRONLY;
}

/* Set where trace_unopened stands in for lsm_unopened. */
const volatile bool sees_only_failed_calls = false;

INLINE bool will_see_failure(const struct scratch *s)
{
	return !sees_only_failed_calls || (is_open_call(s->call.name) && !(bpf_get_current_task_btf()->flags &
									   (PF_IO_WORKER | PF_DUMPCORE)));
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
INLINE bool refuses_creation(struct sandbox *box, const struct path *folder, const struct dentry *dentry)
{
	if (box->level >= LEVEL_FROZEN)
		return true;
	if (!is_watching(box, EVENT_BIT(EVENT_CREATE)) || !refuses_unjudged(box, EVENT_CREATE))
		return false;

	struct scratch *s = scratch_for(box);

	note_of_thread(bpf_get_current_task_btf())->creation = 0;
	if (!s)
		return true;
	drop_held_creation();

	const __u64 flags = flags_of_call(s) | O_CREAT | OPEN_CREATED;

	start_walk(s, LOAD(folder, mnt), dentry);
	if (is_usual_open(box, s, flags)) {
		note_usual_creation(box, s, dentry, flags);
		release_scratch(s);
		return false;
	}
	read_call(s);
	s->inode = 0;
	s->facts.held[FACT_FD_INO] = HELD_MISSING;
	s->peeks = true;
	s->early = s->walk.reached; /* A path that is unknown now stays so. */
	matches(s);
	try_other_opens(box, s);

	const bool refused = s->verdict != VERDICT_ALLOW;

	if (refused && (!will_see_failure(s) || !hold_creation(s)))
		act(box, s, MEANS_REFUSAL);
	release_scratch(s);
	return refused;
}

ROUTINE int carry_out_held_creation(void)
{
	const __u32 thread = (__u32)bpf_get_current_task_btf()->pid;
	struct scratch *s = bpf_map_lookup_elem(&held_creations, &thread);
	struct sandbox *box = s ? find_sandbox() : NULL;

	if (box)
		act(box, s, MEANS_REFUSAL);
	drop_held_creation();
	return 0;
}

/* An open that failed gives up its file before it returns. */
SEC("lsm/file_free_security")
int BPF_PROG(lsm_unopened, const struct file *file)
{
	if (creations_held && !(file->f_mode & FMODE_OPENED))
		carry_out_held_creation();
	return 0;
}

/*
 * That hook costs every close on the host. A system call that fails to open also gives up the number of its
 * descriptor, which little else does. The kernel may skip such a program, so it is only used where the call's
 * return is watched too, and tries again.
 */
SEC("fentry/put_unused_fd")
int BPF_PROG(trace_unopened)
{
	if (creations_held)
		carry_out_held_creation();
	return 0;
}
