/* Counts what each sandbox does. No verdict depends on it. counting.h has the programs that only count. */
#pragma once

#include "bpf/act_slots.h"
#include "bpf/file_key.h"
#include "bpf/member.h"

/* The loader sets the sizes of these three. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 16);
	__type(key, __u64);
	__type(value, struct activity);
} activities SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 16);
	__type(key, __u64);
	__type(value, struct call_counts);
} call_counts SEC(".maps");

/* The value means nothing. A folder that it forgets is only reported once more. */
struct seen_folders {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(struct folder_key));
	__uint(value_size, sizeof(__u8));
};

/* Such a map takes all its memory at once, so the loader adds one when novelty is first watched. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__uint(max_entries, 1);
	__type(key, __u32);
	__array(values, struct seen_folders);
} folder_memory SEC(".maps");

static const struct call_counts no_counts;

INLINE bool is_counted(const struct sandbox *box)
{
	return box && box->id < HOST_ID;
}

/* The launcher is alone in its sandbox until it becomes the command, so until then no row is made. */
INLINE void *counts_in(void *map, __u64 sandbox)
{
	void *row = bpf_map_lookup_elem(map, &sandbox);

	if (row)
		return row;

	const __u32 pid = current_pid();
	const struct process *process = bpf_map_lookup_elem(&processes, &pid);

	if (process && process->is_launcher)
		return NULL;
	bpf_map_update_elem(map, &sandbox, &no_counts, BPF_NOEXIST);
	return bpf_map_lookup_elem(map, &sandbox);
}

/* Tells whether the sandbox has a row. */
ROUTINE int add_act(__u64 sandbox, __u32 act)
{
	struct activity *activity = counts_in(&activities, sandbox);

	if (activity)
		count(&activity->acts[masked(act, ACT_ROOM - 1)]);
	return activity != NULL;
}

INLINE void count_act(const struct sandbox *box, enum act act)
{
	if (box && !add_in_slot(box->id, act) && is_counted(box) && box->kind != SANDBOX_PROOF &&
	    add_act(box->id, act))
		take_slot(box);
}

/* For a hook that only counts, and mostly need not look the sandbox up. */
INLINE void count_own_act(enum act act)
{
	if (!add_in_slot(noted_sandbox(), act))
		count_act(find_sandbox(), act);
}

/* `flags` are as in FACT_OPEN_FLAGS. */
INLINE void count_open(const struct sandbox *box, __u64 flags, __u64 inode)
{
	if (!(flags & (O_ACCMODE | O_TRUNC | OPEN_CREATED)))
		count_act(box, ACT_READ);
	else if ((LOAD((const struct inode *)inode, i_mode) & S_IFMT) == S_IFREG)
		count_act(box, ACT_WRITE);
}

/* Tells whether the open is the sandbox's first of that folder, or of a file in it. */
ROUTINE int enters_new_folder(struct scratch *s)
{
	if (!s || !s->places[0].dentry)
		return false;

	const struct dentry *dentry = (const struct dentry *)s->places[0].dentry;

	if (s->facts.number[FACT_FD_TYPE] != FD_DIRECTORY)
		dentry = LOAD(dentry, d_parent);

	const struct folder_key key = { s->sandbox, file_key_of(LOAD(dentry, d_inode)) };
	void *seen = bpf_map_lookup_elem(&folder_memory, &(__u32){ 0 });

	return seen && !bpf_map_lookup_elem(seen, &key) &&
	       !bpf_map_update_elem(seen, &key, &(__u8){ 0 }, BPF_NOEXIST);
}

INLINE bool watches_novelty(const struct sandbox *box)
{
	return terms_of(box)->watched & WATCH_NOVELTY && is_counted(box);
}

/* Follows the evaluation of an open. */
INLINE void note_folder(const struct sandbox *box, struct scratch *s)
{
	if (watches_novelty(box) && enters_new_folder(s))
		s->forward = true;
}
