/*
 * The baseline without hooks. The fence (user/sandbox/fence.h) refuses in silence, so its refusals are
 * recognised here as the call returns. An act that got through, because this kernel's fence cannot stop it,
 * costs the caller its life. Text from the caller's memory only ever leads to a report, never to a kill.
 */
#pragma once

#include "bpf/exec.h"
#include "bpf/fence_abi.h"
#include "bpf/fence_outside.h"

enum {
	NO_ITEM = BASELINE_ITEMS,
	/* With an item: */
	ITEM_DONE = 1 << 8, /* the act has had its effect */
	ITEM_BITS = ITEM_DONE - 1,

	PID_DIGITS = 7,
};

struct fence_call fence_calls[CALL_TABLES][CALL_NUMBERS] = { 0 };
struct fence_clause fence_clauses[FENCE_CLAUSE_ROOM] = { 0 };

struct {
	__uint(type, BPF_MAP_TYPE_LPM_TRIE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 65536);
	__type(key, struct fence_path);
	__type(value, __u32); /* its item */
} fence_paths SEC(".maps");

/* Linux 6.1 takes no key from a scratch, and this one is too large for the stack. Tracepoints do not nest. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct fence_path);
} fence_key SEC(".maps");

/* The threads whose open, which is under way, was refused a device. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 256);
	__type(key, __u32);
	__type(value, __u32);
} fence_device_openers SEC(".maps");

/* Disks, also as generic SCSI devices, and raw memory. */
INLINE bool is_raw_device(bool block, __u32 major, __u32 minor)
{
	return block || major == SCSI_GENERIC_MAJOR ||
	       (major == MEM_MAJOR && (minor == MEM_MINOR || minor == KMEM_MINOR || minor == PORT_MINOR));
}

/* Returns whether to allow it. Linux 6.1 does not tell this kind of program the caller's cgroup. */
SEC("cgroup/dev")
int cgroup_device(const struct bpf_cgroup_dev_ctx *device)
{
	const __u32 access = device->access_type;

	if (!(access >> 16 & (BPF_DEVCG_ACC_READ | BPF_DEVCG_ACC_WRITE)) ||
	    !is_raw_device(access & BPF_DEVCG_DEV_BLOCK, device->major, device->minor))
		return 1;

	const __u32 pid = current_pid();
	const __u32 thread = (__u32)bpf_get_current_task_btf()->pid;
	const struct process *process = bpf_map_lookup_elem(&processes, &pid);
	const struct sandbox *box = process ? sandbox_of(process->sandbox) : NULL;

	/* A daemon's is attached above the host's processes too. */
	if (!box && program_set)
		return 1;
	if (box && (terms_of(box)->mode == MODE_AUDIT ||
		    !(terms_of(box)->baseline & BASELINE_BIT(BASELINE_DEVICES))))
		return 1;
	if (is_open_call(call_in(user_registers())))
		bpf_map_update_elem(&fence_device_openers, &thread, &pid, BPF_ANY);
	return 0;
}

INLINE __u64 raw_argument(const struct scratch *s, __u32 index)
{
	return s->call.args[masked(index, 7)];
}

INLINE long result_of(const struct scratch *s)
{
	return (long)s->facts.number[FACT_RESULT];
}

ROUTINE int clause_item(struct scratch *s, __u32 index)
{
	const struct fence_clause *clause = &fence_clauses[masked(index, FENCE_CLAUSE_ROOM - 1)];

	for (__u32 i = 0; s && i < FENCE_TESTS; i++) {
		const struct fence_test *test = &clause->tests[i];
		const __u64 value = raw_argument(s, test->argument);

		if (test->comparison == FENCE_NONZERO ? !value : (value & test->mask) != test->value)
			return NO_ITEM;
	}
	return (int)clause->item;
}

ROUTINE int filtered_item(struct scratch *s, __u32 first, __u32 clauses)
{
	for (__u32 i = 0; s && i < FENCE_CLAUSES_A_CALL && i < clauses; i++) {
		const int item = clause_item(s, first + i);

		if (item != NO_ITEM)
			return result_of(s) < 0 ? item : item | ITEM_DONE;
	}
	return NO_ITEM;
}

/* `renames`: the call takes the name away. */
ROUTINE int item_at_path(struct scratch *s, __u32 source, __u32 renames)
{
	const __u32 only = 0;
	struct fence_path *key = bpf_map_lookup_elem(&fence_key, &only);

	if (!s || !key)
		return NO_ITEM;

	const struct item *path = &s->texts[masked(source, 15)];
	const __u64 len = at_most(path->len, FENCE_PATH_ROOM - 2);

	if (path->held != HELD_PRESENT)
		return NO_ITEM;
	port_copy(key->text, len, text_at(s, path->at));
	key->text[len] = '/';
	key->text[len + 1] = 0;
	key->bits = FENCE_OWNER_BITS + 8 * (len == path->len ? len + 1 + !!renames : len);
	for (__u32 i = 0; i < TERMS_OWNERS; i++) {
		key->owner = (__u32)s->owners[i];

		const __u32 *item = bpf_map_lookup_elem(&fence_paths, key);

		if (item)
			return (int)*item;
	}
	return NO_ITEM;
}

/* By the paths as typed, so a change through a symbolic link is refused without a report. */
ROUTINE int changed_item(struct scratch *s, __u32 renames)
{
	if (!s)
		return NO_ITEM;

	const int item = item_at_path(s, TEXT_PATH, renames);

	if (item != NO_ITEM || !s->shape.paths[1])
		return s->shape.paths[0] ? item : item_at_path(s, TEXT_FD_NAME, false);
	return item_at_path(s, TEXT_SECOND_PATH, renames);
}

/* By the first bytes of a path within /proc/PID. `ps` opens each process's environ, so that is left out. */
INLINE bool is_way_in(__u64 name)
{
	return (__u32)name == NAME_START('m', 'e', 'm', 0, 0, 0, 0, 0) ||
	       name << 40 >> 40 == NAME_START('f', 'd', '/', 0, 0, 0, 0, 0) ||
	       name << 24 >> 24 == NAME_START('r', 'o', 'o', 't', '/', 0, 0, 0);
}

ROUTINE int typed_outsiders_file(struct scratch *s)
{
	if (!s || s->texts[TEXT_PATH].held != HELD_PRESENT)
		return false;

	const struct item *path = &s->texts[TEXT_PATH];
	__u32 at = path->at + sizeof("/proc/") - 1;
	__u32 number = 0;
	__u64 name = 0;

	if (path->len < sizeof("/proc/1/fd") || *(const __u64 *)text_at(s, path->at) << 16 >> 16 !=
							NAME_START('/', 'p', 'r', 'o', 'c', '/', 0, 0))
		return false;
	for (int i = 0; i < PID_DIGITS && (__u8)(*text_at(s, at) - '0') <= 9; i++)
		number = number * 10 + (*text_at(s, at++) - '0');
	if (*text_at(s, at) != '/' || at >= path->at + path->len)
		return false;
	at++;
	port_copy(&name, at_most(path->at + path->len - at, sizeof(name)), text_at(s, at));
	return is_way_in(name) && pid_is_outside(numbered_pid(s, number), s->sandbox, INSIDE_SANDBOX);
}

ROUTINE int opened_item(struct scratch *s, __u32 fd)
{
	if (!s)
		return NO_ITEM;

	const struct file *file = file_of(s, fd);
	const struct inode *inode = BPF_CORE_READ(file, f_inode);
	const __u32 format = BPF_CORE_READ(inode, i_mode) & S_IFMT;
	const __u64 pid = pid_of_proc_inode(inode);
	__u64 name = 0;

	if (format == S_IFBLK || format == S_IFCHR) {
		const __u32 device = BPF_CORE_READ(inode, i_rdev);

		return is_raw_device(format == S_IFBLK, device >> MINOR_BITS,
				     device & ((1U << MINOR_BITS) - 1)) &&
				       !(BPF_CORE_READ(file, f_flags) & O_PATH)
			       ? BASELINE_DEVICES | ITEM_DONE
			       : NO_ITEM;
	}
	if (!pid || BPF_CORE_READ(file, f_flags) & O_PATH)
		return NO_ITEM;
	port_copy(&name, at_most(BPF_CORE_READ(file, f_path.dentry, d_name.len), sizeof(name)),
		  BPF_CORE_READ(file, f_path.dentry, d_name.name));
	return is_way_in(name) && pid_is_outside(pid, s->sandbox, INSIDE_SANDBOX)
		       ? BASELINE_OUTSIDE_PTRACE | ITEM_DONE
		       : NO_ITEM;
}

INLINE int open_item(struct scratch *s, bool audit)
{
	const __u32 thread = (__u32)bpf_get_current_task_btf()->pid;
	const long result = result_of(s);
	const bool writes = s->call.flags & (O_ACCMODE | O_TRUNC);

	if (result == -EPERM)
		return bpf_map_delete_elem(&fence_device_openers, &thread) ? NO_ITEM : BASELINE_DEVICES;
	if (result >= 0) {
		const int item = opened_item(s, (__u32)result);

		if (item != NO_ITEM || !audit || !writes)
			return item;
	} else if (audit || (result != -EROFS && result != -EACCES)) {
		return NO_ITEM;
	}
	describe_call(s, result, false);
	if (result == -EACCES)
		return typed_outsiders_file(s) ? BASELINE_OUTSIDE_PTRACE : NO_ITEM;
	return changed_item(s, false);
}

INLINE int change_item(struct scratch *s, bool audit, bool renames)
{
	const long result = result_of(s);

	if (audit ? result < 0 : result != -EROFS && result != -EBUSY && result != -EXDEV)
		return NO_ITEM;
	describe_call(s, result, false);
	/* A folder above may be the target of a move from another file system. */
	return changed_item(s, renames && result != -EXDEV);
}

/*
 * A group is judged by its leader. The caller's own may hold picket and its caller, and editors stop
 * themselves by signalling it.
 */
ROUTINE int signalled_outsider(struct scratch *s, __u32 subject)
{
	if (!s)
		return false;

	const int number = (int)raw_argument(s, subject);
	const __u64 pid = numbered_pid(s, number < 0 ? -(__u32)number : (__u32)number);

	if (number == -1 ||
	    (number < 0 && pid == (__u64)BPF_CORE_READ((const struct task_struct *)bpf_get_current_task(),
						       signal, pids[PIDTYPE_PGID])))
		return false;
	return pid_is_outside(pid, s->sandbox, INSIDE_POD);
}

ROUTINE int traced_outsider(struct scratch *s)
{
	if (!s)
		return false;

	const __u64 request = raw_argument(s, 0);

	return (request == PTRACE_ATTACH || request == PTRACE_SEIZE) &&
	       pid_is_outside(numbered_pid(s, (__u32)raw_argument(s, 1)), s->sandbox, INSIDE_SANDBOX);
}

INLINE bool overrides_permissions(void)
{
	return bpf_get_current_task_btf()->cred->cap_effective.val >> CAP_DAC_OVERRIDE & 1;
}

ROUTINE int socket_item(struct scratch *s, __u32 watch, __u32 packed)
{
	if (!s)
		return NO_ITEM;

	const long result = result_of(s);
	const __u64 fd = packed ? word_at(s, raw_argument(s, 1), 0) : raw_argument(s, 0);
	const struct sock *sock = sock_of(file_of(s, (__u32)fd));

	if (!sock || BPF_CORE_READ(sock, __sk_common.skc_family) != AF_UNIX)
		return NO_ITEM;
	if (watch == WATCH_LISTEN) {
		if (!result)
			note_listener((__u64)sock, s->sandbox);
		return NO_ITEM;
	}
	/* Landlock's EACCES can only be told from that of a socket's own mode when the mode does not count.
	 */
	if (result == -EPERM || (result == -EACCES && overrides_permissions()))
		return BASELINE_OUTSIDE_SOCKETS;
	return watch == WATCH_CONNECT && !result && unix_peer_is_outside((__u64)sock, s->sandbox) &&
			       !unix_peer_is_listed(s, (__u64)sock)
		       ? BASELINE_OUTSIDE_SOCKETS | ITEM_DONE
		       : NO_ITEM;
}

/* The calls that reach another process: a failure of another kind is not the fence's doing. */
INLINE int reach_item(const struct scratch *s, enum baseline_item item, bool outside)
{
	if (!outside)
		return NO_ITEM;
	if (result_of(s) >= 0)
		return (int)item | ITEM_DONE;
	return result_of(s) == -EPERM || result_of(s) == -EACCES ? (int)item : NO_ITEM;
}

INLINE int watched_item(struct scratch *s, const struct fence_call *call, bool audit, bool packed)
{
	const __u32 subject = (__u32)raw_argument(s, call->subject);
	const bool signals = (__u32)raw_argument(s, call->subject + 1U); /* signal 0 only asks */

	switch (call->watch) {
	case WATCH_FORK_ARGS:
		return audit && word_at(s, raw_argument(s, 0), 0) & CLONE_NEWUSER ? BASELINE_USER_NAMESPACES
										  : NO_ITEM;
	case WATCH_OPEN:
		return open_item(s, audit);
	case WATCH_CHANGE:
	case WATCH_RENAME:
		return change_item(s, audit, call->watch == WATCH_RENAME);
	case WATCH_SIGNAL:
		return reach_item(s, BASELINE_OUTSIDE_SIGNALS,
				  signals && signalled_outsider(s, call->subject));
	case WATCH_SIGNAL_FD:
		return reach_item(s, BASELINE_OUTSIDE_SIGNALS,
				  signals && pidfd_is_outside(s, subject, INSIDE_POD));
	case WATCH_PTRACE:
		return reach_item(s, BASELINE_OUTSIDE_PTRACE, traced_outsider(s));
	case WATCH_MEMORY:
		return reach_item(s, BASELINE_OUTSIDE_PTRACE,
				  pid_is_outside(numbered_pid(s, subject), s->sandbox, INSIDE_SANDBOX));
	case WATCH_MEMORY_FD:
		return reach_item(s, BASELINE_OUTSIDE_PTRACE, pidfd_is_outside(s, subject, INSIDE_SANDBOX));
	case WATCH_LISTEN:
	case WATCH_CONNECT:
	case WATCH_SEND:
		return socket_item(s, call->watch, packed);
	default:
		return NO_ITEM;
	}
}

/* Spares most calls the search for their sandbox. */
INLINE bool is_plainly_harmless(const struct fence_call *call, long result)
{
	if (call->watch == WATCH_FORK || call->watch == WATCH_FORK_ARGS)
		return result == 0 || (call->watch == WATCH_FORK_ARGS && result < 0);
	return !call->shape.kind || (call->watch == WATCH_SEND && result != -EPERM && result != -EACCES) ||
	       (call->watch == WATCH_OPEN && result == -ENOENT);
}

/* Whether a success of this call may be an act that no layer of the fence could refuse. */
INLINE bool may_have_got_through(const struct fence_call *call, long result)
{
	return result >= 0 && (call->watch == WATCH_OPEN || call->watch >= WATCH_SIGNAL);
}

INLINE void report_item(struct sandbox *box, struct scratch *s, __u32 found)
{
	s->matches[0] = (struct match){ .rule = found & ITEM_BITS, .image = IMAGE_BASELINE, .certain = true };
	s->match_count = 1;

	const bool kills = terms_of(box)->mode == MODE_ENFORCE && found & ITEM_DONE;
	const bool kill_failed = kills && !kill_caller();
	const enum outcome refusal = terms_of(box)->mode == MODE_AUDIT ? OUTCOME_WOULD_DENY : OUTCOME_DENIED;

	send_report(s, kills ? OUTCOME_KILLED : refusal, kill_failed);
}

/* The tracepoint also fires for a call that seccomp has refused. */
SEC("tp_btf/sys_exit")
int BPF_PROG(trace_fence, const struct pt_regs *regs, long result)
{
	const bool narrow = is_32_bit_call();
	const __u32 number = call_number(regs);
	const struct fence_call *call =
		&fence_calls[narrow ? TABLE_32 : TABLE_64][masked(number, CALL_NUMBERS - 1)];
	const bool packed = call->shape.flags & CALL_MULTIPLEXES;

	if (narrow && (__u32)result >= (__u32)-4095)
		result = (__s32)result;
	if (packed && (__u32)FIRST_32_BIT_REGISTER(regs) < CALL_NUMBERS)
		call = &fence_calls[TABLE_SOCKETCALL][masked(FIRST_32_BIT_REGISTER(regs), CALL_NUMBERS - 1)];
	if (number >= CALL_NUMBERS || is_plainly_harmless(call, result))
		return 0;

	struct sandbox *box = find_sandbox();

	if (!box || !terms_of(box)->baseline)
		return 0;

	const bool audit = terms_of(box)->mode == MODE_AUDIT;
	struct scratch *s = begin_event(box, call->shape.kind);

	if (!s) {
		if (!audit && may_have_got_through(call, result))
			kill_caller();
		return 0;
	}
	s->shape = call->shape;
	s->facts.number[FACT_RESULT] = result;
	read_call(s);

	__u32 found = audit || result >= 0 || result == -EPERM
			      ? filtered_item(s, call->first_clause, call->clause_count)
			      : NO_ITEM;

	if (found == NO_ITEM)
		found = watched_item(s, call, audit, packed);
	if (terms_of(box)->baseline >> (found & 31) & 1 && !is_launcher(s)) {
		describe_call(s, result, packed);
		report_item(box, s, found);
	}
	release_scratch(s);
	return 0;
}
