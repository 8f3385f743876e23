/* Describes an act to precedent.h. */
#pragma once

#include "bpf/names.h"
#include "bpf/precedent.h"

/* A thread's acts of different sorts keep out of each other's slots. */
enum sort {
	SORT_READ,
	SORT_WRITE,
	SORT_UPDATE, /* reads and writes */
	SORT_CREATION,
	SORT_LISTING,
	SORT_CONNECTION,
	SORT_HOOKED, /* plus the hook's number, in HOOKED_SORTS */
};

enum {
	HOOKED_SORTS = 4,
	SORT_RETURNED = SORT_HOOKED + HOOKED_SORTS, /* plus the kind's, in all that are left */
	RETURNED_SORTS = PRECEDENTS - SORT_RETURNED,
};

/* Comes before the terms are read. The texts of a process and its ancestors only change when it runs a
 * program. */
INLINE void set_occasion(struct scratch *s, __u64 sandbox, __u32 sort, __u64 first, __u64 second, __u64 third)
{
	const struct task_struct *task = bpf_get_current_task_btf();

	s->sandbox = sandbox;
	s->occasion = (struct occasion){
		.sandbox = sandbox,
		.epoch = current_epoch(),
		.started = task->start_boottime,
		.thread = (__u32)task->pid | task->self_exec_id << 32,
		.act = { first << 8 | sort, second, third },
	};
	s->subject.slot = sort + (__u32)task->pid * 5;
}

/* Makes the subject the path that walk_to_root() has just found. Tells whether it found one. */
INLINE bool take_walked_subject(struct scratch *s)
{
	s->subject.at = s->walk.at;
	s->subject.leaf = s->walk.leaf;
	s->subject.end = s->walk.limit;
	return s->walk.reached;
}

/* For the file that was walked from: whether it is known by that path alone. It may say no of one that is. */
INLINE bool has_one_name(const struct scratch *s, const struct terms *terms)
{
	const __u64 inode = s->walk.inode;

	if (terms->owners[1] == OWNER_WITHOUT_HOMES)
		return true;
	return s->walk.knows_inode && is_plain(s->walk.mounts) &&
	       (!inode || !may_be_noted((const struct inode *)inode));
}

/* `is_hot`: the program holds the quick part itself, which makes it longer to load. */
INLINE bool is_usual(struct scratch *s, bool is_hot)
{
	return (is_hot && repeats_precedent(s)) || finds_precedent(s);
}
