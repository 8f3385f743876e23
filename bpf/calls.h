/*
 * Any system call, seen as it returns. Its arguments are read from the caller's registers and memory, after
 * the fact, so these events can alert and kill, but prove nothing about what the kernel acted on.
 */
#pragma once

#include "bpf/descriptor.h"
#include "bpf/glance.h"

INLINE __u64 argument(const struct scratch *s, __u32 place)
{
	if (place == NO_ARG || place > ARGUMENTS)
		return place == RESULT_ARG ? s->facts.number[FACT_RESULT] : 0;
	return s->facts.number[FACT_ARG0 + masked(place - 1, 7)];
}

/* Word `index` of a struct of pointers and sizes, as wide as the caller's. */
ROUTINE int read_word(struct scratch *s, __u64 address, __u32 index)
{
	const __u64 width = is_32_bit_call() ? sizeof(__u32) : sizeof(__u64);

	if (!s)
		return 0;
	s->walk.head[0] = 0;
	return (int)bpf_probe_read_user(s->walk.head, at_most(width, sizeof(__u64)),
					(const void *)(address + index * width));
}

INLINE __u64 word_at(struct scratch *s, __u64 address, __u32 index)
{
	read_word(s, address, index);
	return s->walk.head[0];
}

INLINE __u64 widened(const struct call_shape *shape, __u32 index, __u64 value)
{
	if (shape->as_int >> (index & 7) & 1)
		return (__u64)(__s64)(__s32)value;
	return shape->as_unsigned >> (index & 7) & 1 ? (__u32)value : value;
}

ROUTINE int set_argument(struct scratch *s, __u32 index, __u32 packed)
{
	if (!s)
		return 0;

	const __u64 value = packed ? word_at(s, s->call.args[1], index) : s->call.args[masked(index, 7)];

	set_fact(s, FACT_ARG0 + masked(index, 7), widened(&s->shape, index, value));
	return 0;
}

/* All of them, from the caller's registers. */
ROUTINE int set_arguments(struct scratch *s)
{
	if (!s)
		return 0;
	s->loose_facts = ((1U << ARGUMENTS) - 1) << FACT_ARG0;
#pragma unroll
	for (__u32 i = 0; i < ARGUMENTS; i++)
		set_fact(s, FACT_ARG0 + i, widened(&s->shape, i, s->call.args[i]));
	return 0;
}

ROUTINE int read_buffer(struct scratch *s, __u64 address, __u64 size)
{
	if (!s)
		return 0;

	const __u64 done = s->facts.number[FACT_FAILED] ? 0 : s->facts.number[FACT_RESULT];
	const __u64 len = at_most(s->shape.flags & CALL_RECEIVES && done < size ? done : size, BUFFER_ROOM);

	s->texts[TEXT_BUFFER] = text_between(BUFFER_AT, BUFFER_AT + (__u32)len);
	if (bpf_probe_read_user(s->text + BUFFER_AT, len, (const void *)address))
		s->texts[TEXT_BUFFER].held = HELD_UNKNOWN;
	return 0;
}

/* The places of a struct msghdr's first members, and of a struct iovec's. */
enum {
	MESSAGE_NAME,
	MESSAGE_NAME_SIZE,
	MESSAGE_PARTS,
};

enum {
	PART_BASE,
	PART_SIZE,
};

ROUTINE int describe_transfer(struct scratch *s)
{
	if (!s)
		return 0;

	const struct call_shape *shape = &s->shape;
	const bool receives = shape->flags & CALL_RECEIVES;
	__u64 buffer = argument(s, shape->buffer);
	__u64 given = argument(s, shape->address);
	__u32 given_size = shape->address ? (__u32)argument(s, shape->address + 1U) : 0;

	if (shape->flags & CALL_MESSAGE) {
		given = word_at(s, buffer, MESSAGE_NAME);
		given_size = (__u32)word_at(s, buffer, MESSAGE_NAME_SIZE);
		buffer = word_at(s, buffer, MESSAGE_PARTS);

		const __u64 base = word_at(s, buffer, PART_BASE);

		read_buffer(s, base, word_at(s, buffer, PART_SIZE));
	} else if (shape->buffer) {
		read_buffer(s, buffer, argument(s, shape->size));
	}
	if (receives && !(shape->flags & CALL_MESSAGE))
		given_size = (__u32)word_at(s, argument(s, shape->address + 1U), 0);
	s->given.size = (__u32)at_most(given_size, sizeof(struct sockaddr_un));
	if (!given || (receives && s->facts.number[FACT_FAILED]))
		s->given.held = HELD_MISSING;
	else if (bpf_probe_read_user(s->given.bytes, at_most(s->given.size, sizeof(s->given.bytes)),
				     (const void *)given))
		s->given.held = HELD_UNKNOWN;
	else
		s->given.held = HELD_PRESENT;
	return describe_open_descriptor(s, (__u32)argument(s, shape->fd));
}

ROUTINE int describe_failed_open(struct scratch *s)
{
	if (!s)
		return 0;

	const bool directory = describe_open_flags(s, (__u32)s->call.flags);

	name_file(s, s->texts[TEXT_PATH], directory);
	s->texts[TEXT_FILENAME].held = HELD_MISSING;
	return 0;
}

/* Leaves only the result. */
INLINE void clear_call(struct scratch *s, long result)
{
	const bool failed = result < 0 && result >= -4095;

	__builtin_memset(s->facts.held, HELD_MISSING, FACT_ERRNO);
	s->texts[TEXT_FD_NAME].held = s->texts[TEXT_DIRECTORY].held = s->texts[TEXT_FILENAME].held =
		HELD_MISSING;
	s->texts[TEXT_PATH].held = s->texts[TEXT_TYPED_PATH].held = s->texts[TEXT_BUFFER].held = HELD_MISSING;
	s->inode = s->open_flags = 0;
	set_fact(s, FACT_RESULT, result);
	set_fact(s, FACT_FAILED, failed);
	set_fact(s, FACT_ERRNO, failed ? -result : 0);
}

/* `packed`: the arguments lie in memory, as for socketcall. */
ROUTINE int describe_call(struct scratch *s, long result, __u32 packed)
{
	if (!s)
		return 0;

	const struct call_shape *shape = &s->shape;

	clear_call(s, result);
	read_call(s);
	if (packed)
		for (__u32 i = 0; i < ARGUMENTS; i++)
			set_argument(s, i, true);
	else
		set_arguments(s);
	for (__u32 i = 0; i < 2; i++)
		if (shape->paths[i])
			read_typed_path(s, i, argument(s, shape->paths[i]),
					shape->folders[i] ? (int)argument(s, shape->folders[i]) : AT_FDCWD);
	if (shape->flags & CALL_OPENS)
		describe_failed_open(s);
	else if (shape->fd)
		describe_transfer(s);
	if (!s->inode && s->facts.held[FACT_FD_TYPE] != HELD_UNKNOWN)
		s->facts.held[FACT_FD_INO] = s->facts.held[FACT_FD_DEV] = s->facts.held[FACT_FD_UPPER] =
			s->facts.held[FACT_FD_LOWER] = HELD_MISSING;
	return 0;
}

/* The caller's record, if a hook has reported the call that it is in. */
INLINE struct process *marked_process(const struct pt_regs *regs)
{
	const struct task_struct *task = bpf_get_current_task_btf();
	const __u32 pid = (__u32)task->tgid;
	struct process *process = bpf_map_lookup_elem(&processes, &pid);

	return process && process->refused == (__u32)task->pid &&
			       process->refused_call == (__u16)NUMBER_REGISTER(regs)
		       ? process
		       : NULL;
}

/* Whether a hook has refused this call or, in audit mode, would have. */
INLINE bool was_reported(const struct terms *terms, const struct pt_regs *regs, long result)
{
	const bool may_be = result == -EPERM || result == -EXDEV || terms->mode == MODE_AUDIT;
	struct process *process = may_be ? marked_process(regs) : NULL;

	if (process)
		process->refused = 0;
	return process;
}

/* A hook has judged such a connection already. */
ROUTINE int made_ip_connection(struct scratch *s, long result, __u32 packed)
{
	if (!s || !(s->shape.flags & CALL_CONNECTS) || result < 0)
		return false;
	read_call(s);
	set_argument(s, 0, packed);

	const struct sock *sock = sock_of(file_of(s, (__u32)s->facts.number[FACT_ARG0]));

	return sock && BPF_CORE_READ(sock, __sk_common.skc_family) != AF_UNIX;
}

/* Until its first exec the command is still picket, whose calls to set it up are not the command's. */
ROUTINE int is_launcher(struct scratch *s)
{
	const struct process *process = s ? port_process(s) : NULL;

	return process && process->is_launcher;
}

/* The place of a call's shape, counted through all tables. Its kind is 0 if nothing watches the call. */
INLINE __u64 place_of_call(const struct pt_regs *regs)
{
	const __u64 number = at_most(call_number(regs), CALL_NUMBERS - 1);

	if (!is_32_bit_call())
		return TABLE_64 * CALL_NUMBERS + number;
	if (!(call_shapes[TABLE_32][number].flags & CALL_MULTIPLEXES))
		return TABLE_32 * CALL_NUMBERS + number;
	return TABLE_SOCKETCALL * CALL_NUMBERS +
	       at_most((__u32)FIRST_32_BIT_REGISTER(regs), CALL_NUMBERS - 1);
}

INLINE const struct call_shape *shape_at(__u64 place)
{
	return (const struct call_shape *)call_shapes + place;
}

/* Whether the arguments lie in memory. */
INLINE bool is_packed(__u64 place)
{
	return place / CALL_NUMBERS == TABLE_SOCKETCALL;
}

/* Such calls differ only in their arguments, their result and that path. */
INLINE bool names_one_path(const struct call_shape *shape)
{
	return shape->paths[0] && !(shape->paths[1] | shape->fd | shape->flags);
}

/* Whether the leaf, which is short and has room behind it, is one plain name. */
INLINE bool has_plain_leaf(struct scratch *s)
{
	const __u64 *words = (const __u64 *)text_at(s, s->subject.leaf);
	const __u32 len = s->subject.end - s->subject.leaf;
	char *last = text_at(s, s->subject.end - 1);

	*(__u64 *)(last + 1) = 0;
	for (__u32 i = 0; i < BYTES_A_TURN / sizeof(__u64) && i * sizeof(__u64) < len; i++)
		if (zero_bytes(words[i] ^ EACH_BYTE('/')))
			return false;
	return *last != '.';
}

/*
 * Whether the call has a precedent by its path as it was typed. That is not tidied, so it has to lie in the
 * folder of the last one, and end in a plain name.
 */
ROUTINE int is_usual_as_typed(struct scratch *s, __u64 path, int folder)
{
	if (!s)
		return false;

	struct precedent *precedent = precedent_in_hand(s);
	const __u32 folder_len = (__u32)latest_folder(precedent)->len;
	struct subject_text *subject = &s->subject;
	const __u32 typed = PATH_AT + PATH_ROOM; /* right behind where a walk ends */

	if (precedent->occasion.thread != s->occasion.thread || !precedent->is_settled ||
	    folder_len == NO_FOLDER)
		return false;

	const long size =
		bpf_probe_read_user_str(s->text + typed, FOLDER_ROOM + 2 * BYTES_A_TURN, (const void *)path);

	if (size <= 1)
		return false;
	subject->at = typed;
	subject->end = typed + (__u32)size - 1;
	if (s->text[typed] != '/') {
		walk_from_folder(s, folder, PATH_AT);
		if (!s->walk.reached || s->walk.limit != typed - 1)
			return false;
		s->text[typed - 1] = '/';
		subject->at = s->walk.at;
	}
	subject->leaf = subject->at + folder_len;
	return has_short_leaf(s) && has_plain_leaf(s) && repeats_precedent(s);
}

INLINE int folder_of_call(const struct pt_regs *regs, const struct call_shape *shape)
{
	return shape->folders[0] ? (int)register_of(regs, shape->folders[0] - 1U) : AT_FDCWD;
}

/* For a call that has been described. */
INLINE bool take_path_as_subject(struct scratch *s)
{
	const struct item *path = &s->texts[TEXT_PATH];

	s->subject.at = path->at;
	s->subject.leaf = s->walk.leaf;
	s->subject.end = path->at + path->len;
	return path->held == HELD_PRESENT;
}

/* In audit mode a hook may have marked a call that succeeds, and was_reported() has to take the mark off. */
INLINE void set_call_occasion(struct scratch *s, __u64 sandbox, const struct call_shape *shape, __u64 stage,
			      enum mode mode, long result)
{
	set_occasion(s, sandbox, SORT_RETURNED + shape->kind % RETURNED_SORTS, shape->kind, stage << 8 | mode,
		     (__u64)result);
}

/* For a call that has returned 0. While no sandbox has been raised, its own need not be looked up for that.
 */
INLINE bool is_usual_success(__u64 sandbox, const struct pt_regs *regs, const struct call_shape *shape)
{
	struct scratch *s = claim_own_scratch();

	if (!s)
		return false;
	set_call_occasion(s, sandbox, shape, has_hooks ? STAGE_AFTER : STAGE_WHOLE, MODE_ENFORCE, 0);

	const bool is_usual =
		is_usual_as_typed(s, register_of(regs, shape->paths[0] - 1U), folder_of_call(regs, shape));

	release_scratch(s);
	return is_usual;
}

INLINE void observe(const struct pt_regs *regs, long result)
{
	const __u64 place = opaque(place_of_call(regs));

	if (place >= CALL_TABLES * CALL_NUMBERS || !shape_at(place)->kind)
		return;

	const struct call_shape *shape = shape_at(place);

	if (is_32_bit_call() && (__u32)result >= (__u32)-4095)
		result = (__s32)result;
	if ((shape->flags & CALL_FAILURES || (shape->flags & CALL_CONNECTS && was_connector())) &&
	    result >= 0)
		return;
	if (sees_only_failed_calls && creations_held && shape->flags & CALL_OPENS)
		carry_out_held_creation();

	const bool may_be_usual =
		names_one_path(shape) && !result && !is_packed(place) && !guard_state.has_raised;
	const __u64 tried = opaque(may_be_usual ? noted_sandbox() : 0);

	if (tried && is_usual_success(tried, regs, shape))
		return;
	result = (long)opaque((__u64)result);

	struct sandbox *box = find_sandbox();

	if (!box)
		return;

	const struct terms *terms = terms_of(box);

	if (!(terms->watched & EVENT_BIT(EVENT_CALL)) && !box->level)
		return;

	const bool is_success = result >= 0 || result < -4095;
	const __u64 stage = opaque(was_reported(terms, regs, result) ? STAGE_ALERTS
				   : has_hooks && is_success	     ? STAGE_AFTER
								     : STAGE_WHOLE);
	const __u64 packed = opaque(is_packed(place));
	const __u64 has_subject = opaque(!box->level && !is_packed(place) && names_one_path(shape));

	result = (long)opaque((__u64)result);
	if (!box->level && !rules_may_match(terms, shape, (__u32)stage, opaque(packed)))
		return;

	struct scratch *s = scratch_for(box);

	if (!s) {
		if (refuses_unjudged(box, EVENT_CALL))
			kill_caller();
		return;
	}
	set_call_occasion(s, box->id, shape, stage, terms->mode, result);
	if (opaque(has_subject) && !opaque(tried) &&
	    is_usual_as_typed(s, register_of(regs, shape->paths[0] - 1U), folder_of_call(regs, shape))) {
		release_scratch(s);
		return;
	}
	start_event(box, s, shape->kind);
	s->shape = *shape;
	s->stage = stage;
	if ((stage != STAGE_ALERTS || terms_of(box)->mode == MODE_AUDIT) && !is_launcher(s) &&
	    !made_ip_connection(s, result, packed)) {
		describe_call(s, result, packed);
		s->grounds.is_peculiar = !has_subject || !take_path_as_subject(s);
		if (s->grounds.is_peculiar || !finds_precedent(s)) {
			judge(box, s, MEANS_SIGNAL);
			note_precedent(s, TEXT_BIT(TEXT_PATH));
		}
	}
	release_scratch(s);
}

/* Every system call of the host passes here. */
SEC("tp_btf/sys_exit")
int BPF_PROG(trace_call, const struct pt_regs *regs, long result)
{
	observe(regs, result);
	return 0;
}

/* trace_call and then trace_open, for the price of one program on each of those calls. */
SEC("tp_btf/sys_exit")
int BPF_PROG(trace_return, const struct pt_regs *regs, long result)
{
	observe(regs, result);
	follow_files(regs, result);
	return 0;
}

/* Never attached itself. A stub on each watched call jumps here, so the verifier checks all this only once.
 * The loader aims both at functions of the running kernel.
 */
SEC("fexit/__x64_sys_close")
int BPF_PROG(fexit_call, const struct pt_regs *regs, long result)
{
	observe(regs, result);
	return 0;
}

SEC("fexit/__x64_sys_close")
int BPF_PROG(fexit_other_call, const struct pt_regs *regs, long result)
{
	observe(regs, result);
	return 0;
}

/* On x86 all 32-bit calls go through this one function, and no others do. */
SEC("fexit/ia32_sys_call")
int BPF_PROG(fexit_call32, const struct pt_regs *regs, unsigned int number, long result)
{
	observe(regs, result);
	return 0;
}
