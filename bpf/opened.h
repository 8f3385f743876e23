/* Opens as the tracepoint backend sees them: by the descriptor, once the call has returned. */
#pragma once

#include "bpf/open.h"

/*
 * Notes the flags and inode of the open that has just returned `fd`, and leaves the start of its file
 * in walk.head. If another thread has closed it already, all about it is unknown.
 */
INLINE bool read_descriptor(struct scratch *s, __u32 fd)
{
	const struct file *file = file_of(s, fd);

	read_call(s);
	s->open_flags = UNKNOWN_FLAGS;

	const struct walk *walk = &s->walk;
	const __u64 size = larger(larger(FIELD_END(struct file, f_flags), FIELD_END(struct file, f_mode)),
				  larger(FIELD_END(struct file, f_inode), FIELD_END(struct file, f_path)));

	if (bpf_probe_read_kernel(s->walk.head, at_most(size, sizeof(walk->head)), file))
		return false;
	/* The kernel has dropped the flags that only matter while opening. */
	s->open_flags = HEAD_FIELD(walk, __u32, file, f_flags) |
			(s->call.flags & (O_CREAT | O_EXCL | O_TRUNC)) |
			(HEAD_FIELD(walk, __u32, file, f_mode) & FMODE_CREATED ? OPEN_CREATED | O_CREAT : 0);
	s->inode = HEAD_FIELD(walk, __u64, file, f_inode);
	return true;
}

/* For an open that no rule is about. */
INLINE void count_descriptor(const struct sandbox *box, __u32 fd)
{
	struct scratch *s = is_counted(box) ? claim_scratch() : NULL;

	if (!s)
		return;
	if (read_descriptor(s, fd) && !(s->open_flags & O_PATH))
		count_open(box, s->open_flags, s->inode);
	release_scratch(s);
}

INLINE void count_if_deleted(const struct pt_regs *regs, long result)
{
	if (!result && is_deletion(regs))
		count_act(find_sandbox(), ACT_DELETION);
}

/* A signal sent here ends the process before the descriptor reaches it. */
INLINE void judge_descriptor(__u32 fd)
{
	struct sandbox *box = find_sandbox();

	if (!box)
		return;
	if (!is_watching(box, EVENTS_OPEN)) {
		count_descriptor(box, fd);
		return;
	}

	struct scratch *s = scratch_for(box);

	if (!s) {
		if (refuses_unjudged(box, EVENT_OPEN) || refuses_unjudged(box, EVENT_CREATE))
			kill_caller();
		return;
	}

	const bool is_known = read_descriptor(s, fd);
	const __u64 flags = s->open_flags;
	const struct walk *walk = &s->walk;
	bool counts = is_known && !(flags & O_PATH); /* which opens nothing */

	if (counts)
		start_walk(s, (const void *)HEAD_FIELD(walk, __u64, file, f_path.mnt),
			   (const void *)HEAD_FIELD(walk, __u64, file, f_path.dentry));
	if (!is_known) {
		start_event(box, s, open_kind(s->call.flags));
		s->places[0] = (struct place){ 0 };
	}
	if (!is_known || (counts && !is_usual_open(box, s, flags))) {
		set_fact(s, FACT_RESULT, fd);
		s->loose_facts = 1U << FACT_RESULT;
		judge_open(box, s);
		counts &= !act(box, s, MEANS_SIGNAL);
	}
	if (counts)
		count_open(box, flags, s->inode);
	release_scratch(s);
}

INLINE void follow_files(const struct pt_regs *regs, long result)
{
	if (result >= 0 && is_open_call(call_in(regs)))
		judge_descriptor((__u32)result);
	else
		count_if_deleted(regs, result);
}

SEC("tp_btf/sys_exit")
int BPF_PROG(trace_open, const struct pt_regs *regs, long result)
{
	follow_files(regs, result);
	return 0;
}
