/* Makes a sandbox of each cgroup that a selector picks, before any process can enter it. */
#pragma once

#include "bpf/judge.h"

#include <bpf/bpf_tracing.h>

enum {
	CGROUP_PATH_ROOM = 1024, /* of the kernel's own copy */
	CONTAINER_DIGITS = 64,
	NOT_SELECTED = AUTOMATON_TESTS,
};

/* The kernel makes one cgroup at a time. */
static struct sandbox adopted;

INLINE bool is_in_scope(const struct cgroup *cgroup)
{
	return guard_state.scope && !BPF_CORE_READ(cgroup, root, hierarchy_id) &&
	       ancestor_id(cgroup, guard_state.scope_depth) == guard_state.scope;
}

/* A record too short for a report tells the daemon to look at the table. */
INLINE void wake_daemon(__u64 id)
{
	bpf_ringbuf_output(&reports, &id, sizeof(id), 0);
}

/* These two are routines, since the verifier would follow them in each turn of a loop. */
ROUTINE __u64 id_above(__u64 cgroup, __u32 depth)
{
	return ancestor_id((const struct cgroup *)cgroup, depth);
}

ROUTINE int is_sandbox_above(__u64 cgroup, __u32 depth, __u32 slot)
{
	const __u64 id = id_above(cgroup, depth);
	const struct sandbox *box = bpf_map_lookup_elem(&sandboxes, &id);

	return box && box->terms[masked(slot, TERMS_SLOTS - 1)].holds;
}

ROUTINE int lies_in_sandbox(__u64 cgroup, __u32 depth, __u32 slot)
{
	for (__u32 above = 0; above < SANDBOX_DEPTHS && above < depth; above++)
		if (is_sandbox_above(cgroup, above, slot))
			return true;
	return false;
}

/* The first selector that the path in TEXT_FD_NAME may match. */
ROUTINE int first_selector(struct scratch *s)
{
	const struct scan *scan = s ? &s->scans[0] : NULL;

	for (__u32 word = 0; scan && word < AUTOMATON_TESTS / 64; word++) {
		const __u64 tests = scan->passed.words[word] | scan->undecided.words[word];

		if (tests)
			return (int)word * 64 + __builtin_ctzll(tests);
	}
	return NOT_SELECTED;
}

/* Fills one slot of `adopted`, and tells whether a selector has picked the path in TEXT_FD_NAME. */
ROUTINE int select_terms(struct scratch *s, __u32 slot)
{
	struct frame frame;

	if (!enter(&frame, s))
		return false;
	s->current.image = guard_state.selections[masked(slot, TERMS_SLOTS - 1)];
	if (!s->current.image)
		return false;
	s->height = s->slot = 0;
	s->scans[0] = (struct scan){ 0 };
	*push(s, HELD_UNKNOWN) = s->texts[TEXT_FD_NAME];
	scan_text(s, ((const struct selection *)image_at(&frame, 0))->automaton);

	const __u32 selector = (__u32)first_selector(s);

	if (selector >= ((const struct selection *)image_at(&frame, 0))->count)
		return false;
	adopted.terms[masked(slot, TERMS_SLOTS - 1)] = *(const struct terms *)image_at(
		&frame, (__u32)(sizeof(struct selection) + selector * sizeof(struct terms)));
	return true;
}

INLINE bool is_hex(char byte)
{
	return (byte >= '0' && byte <= '9') || (byte >= 'a' && byte <= 'f');
}

INLINE char name_byte(__u32 place)
{
	return adopted.name[masked(place, SANDBOX_NAME_ROOM - 1)];
}

/* `word` is its bytes, with the last one lowest. */
ROUTINE int name_has_before(__u32 end, __u64 word)
{
	for (__u32 back = 1; back <= sizeof(word) && word; back++, word >>= 8)
		if (back > end || name_byte(end - back) != (char)word)
			return false;
	return true;
}

static long check_digit(__u32 turn, void *context)
{
	__u32 *start = context;

	if (is_hex(name_byte(*start + turn)))
		return TURN_AGAIN;
	*start = SANDBOX_NAME_ROOM;
	return TURN_STOP;
}

/* Of `adopted`, whose name is that long. container_id_of_cgroup() agrees. */
ROUTINE int has_containers_name(__u32 len)
{
	const __u32 end = name_has_before(len, 0x2e73636f7065 /* .scope */) ? len - 6 : len;
	__u32 start = end - CONTAINER_DIGITS;

	if (end < CONTAINER_DIGITS || end >= SANDBOX_NAME_ROOM)
		return false;
	bpf_loop(CONTAINER_DIGITS, check_digit, &start, 0);

	const int before = start ? (__u8)name_byte(start - 1) : '-';

	return start < SANDBOX_NAME_ROOM && (before == '-' || before == ':' || before == '_') &&
	       !name_has_before(start, 0x636f6e6d6f6e2d /* conmon- */);
}

/* Fills one slot of `adopted`, unless containers are not recognised. */
ROUTINE int make_pending(__u32 slot)
{
	const struct terms *terms = bpf_map_lookup_elem(&pending_terms, &slot);

	if (!terms || !terms->holds)
		return false;
	adopted.terms[masked(slot, TERMS_SLOTS - 1)] = *terms;
	return true;
}

/* With no room even to turn it away, all that is made from now on below the nearest cgroup above them is. */
ROUTINE int overflow(__u64 cgroup)
{
	guard_state.has_raised = true;
	if (!guard_state.overflow_from) {
		guard_state.overflow_depth = adopted.depth - 1;
		guard_state.overflow_parent = id_above(cgroup, adopted.depth - 1);
		guard_state.overflow_from = adopted.id;
		for (__u32 depth = 0; depth < SANDBOX_DEPTHS; depth++)
			guard_state.overflow_line[depth] = id_above(cgroup, depth);
		return 0;
	}
	for (__u32 depth = 1; depth < SANDBOX_DEPTHS && depth <= guard_state.overflow_depth; depth++) {
		if (id_above(cgroup, depth) != guard_state.overflow_line[depth]) {
			guard_state.overflow_parent = guard_state.overflow_line[depth - 1];
			guard_state.overflow_depth = depth - 1;
			break;
		}
	}
	return 0;
}

/* Both slots are filled, since a reload may be about to swap them. */
SEC("tp_btf/cgroup_mkdir")
int BPF_PROG(adopt_cgroup, const struct cgroup *cgroup, const char *path)
{
	if (!is_in_scope(cgroup) || current_pid() == guard_state.daemon_pid)
		return 0;

	const __u64 address = (__u64)BPF_CORE_READ(cgroup, kn, priv);
	const __u32 depth = (__u32)BPF_CORE_READ(cgroup, level);
	struct scratch *s = claim_scratch();
	bool is_selected = false;

	port_copy(&adopted, sizeof(adopted), NULL); /* A read that fails leaves zeros. */
	/* One that is too deep to be found again is turned away, with the deepest above it that can be. */
	adopted.depth = depth < SANDBOX_DEPTHS ? depth : SANDBOX_DEPTHS - 1;
	adopted.id = ancestor_id(cgroup, adopted.depth);
	if (!s) {
		overflow(address);
		return 0;
	}

	const long size = bpf_probe_read_kernel_str(s->text + FD_NAME_AT, PATH_ROOM, path);

	set_string(&s->texts[TEXT_FD_NAME], FD_NAME_AT, size);
	s->texts[TEXT_FD_NAME].cut = size >= CGROUP_PATH_ROOM;

	const long name_size = bpf_probe_read_kernel_str(adopted.name, sizeof(adopted.name),
							 BPF_CORE_READ(cgroup, kn, name));
	const bool is_container = depth < SANDBOX_DEPTHS && has_containers_name((__u32)name_size - 1);

	for (__u32 slot = 0; slot < TERMS_SLOTS; slot++)
		is_selected |= !lies_in_sandbox(address, adopted.depth, slot) &&
			       (select_terms(s, slot) || (is_container && make_pending(slot)));
	release_scratch(s);
	if (!is_selected)
		return 0;

	/* A container that may only be watched is not killed for want of room. */
	const bool is_harmless =
		terms_of(&adopted)->selector == SELECTOR_PENDING && terms_of(&adopted)->mode == MODE_AUDIT;
	const bool has_room = depth < SANDBOX_DEPTHS &&
			      (guard_state.sandbox_count < guard_state.sandboxes_most || is_harmless);

	adopted.kind = has_room ? SANDBOX_SELECTED : SANDBOX_TURNED_AWAY;
	adopted.level = has_room ? LEVEL_NORMAL : LEVEL_KILLED;
	if (!has_room)
		guard_state.has_raised = true;
	adopted.started = bpf_ktime_get_boot_ns();
	__sync_fetch_and_or(&guard_state.depths, 1ULL << (adopted.depth & 63));

	/* The other release's program may have been first. */
	const long err = bpf_map_update_elem(&sandboxes, &adopted.id, &adopted, BPF_NOEXIST);

	if (!err && has_room)
		count(&guard_state.sandbox_count);
	else if (err && err != -EEXIST)
		overflow(address);
	wake_daemon(adopted.id);
	return 0;
}

/*
 * One with reports or losses is left to the daemon, which needs its name for them. So is one that was raised:
 * its sockets outlive it, and would send what they still hold. Processes that have left it end with it.
 */
SEC("tp_btf/cgroup_rmdir")
int BPF_PROG(end_sandbox, const struct cgroup *cgroup)
{
	const __u64 id = BPF_CORE_READ(cgroup, kn, id);
	struct sandbox *box = is_in_scope(cgroup) ? bpf_map_lookup_elem(&sandboxes, &id) : NULL;

	if (!box || __sync_val_compare_and_swap(&box->ended, 0, bpf_ktime_get_boot_ns()))
		return 0;
	if (box->kind == SANDBOX_SELECTED || box->kind == SANDBOX_JOINED)
		__sync_fetch_and_add(&guard_state.sandbox_count, -1);
	if (box->has_strays && box->kind == SANDBOX_SELECTED && terms_of(box)->mode == MODE_ENFORCE)
		raise_level(box, LEVEL_KILLED);
	if (box->kind == SANDBOX_SELECTED && !box->level && !box->counters.reports && !box->counters.lost &&
	    !box->counters.unjudged && !box->counters.untracked) {
		bpf_map_delete_elem(&sandboxes, &id);
		bpf_map_delete_elem(&activities, &id);
		bpf_map_delete_elem(&call_counts, &id);
	}
	return 0;
}

/* A process cannot leave its sandbox, but whoever is outside of all can move it. */
SEC("tp_btf/cgroup_attach_task")
int BPF_PROG(follow_move, const struct cgroup *cgroup, const char *path, const struct task_struct *task)
{
	const __u32 pid = (__u32)task->tgid;
	struct process *process = bpf_map_lookup_elem(&processes, &pid);
	struct sandbox *own = process ? sandbox_of(process->sandbox) : NULL;

	if (process && !own) /* The program of an earlier release may have just freed it. */
		note_change();
	if (!own || BPF_CORE_READ(cgroup, root, hierarchy_id) || ancestor_id(cgroup, own->depth) == own->id)
		return 0;

	const struct sandbox *movers = find_sandbox();

	if ((!movers || movers->kind == SANDBOX_HOST) && own->kind != SANDBOX_JOINED)
		process->sandbox = 0;
	else
		own->has_strays = true;
	note_change();
	return 0;
}
