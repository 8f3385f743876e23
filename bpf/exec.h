/*
 * Starting programs. The arguments can only be read safely once the exec has committed, when it can no longer
 * be refused. So an exec is judged twice: before, where a rule that certainly matches refuses it, and after,
 * where one that may match kills the process before its first instruction.
 */
#pragma once

#include "bpf/lineage.h"
#include "bpf/open.h"

enum {
	CAP_DAC_OVERRIDE = 1,
	ELF_TYPE_AT = 16,
	ELF_SHARED = 3,
	CLOCK_TICK_MOST = 10000000, /* by which the times of files lag, in nanoseconds */
	ARGUMENT_MOST = 32 * 4096,  /* the kernel's limit for one argument */
};

/* Since Linux 6.13, a stat leaves this mark among the nanoseconds. */
#define CTIME_QUERIED (1U << 31)

#define NANOSECONDS(seconds, rest) ((__u64)(seconds) * 1000000000 + (__u64)(rest))
#define TIMESPEC(inode, field) \
	NANOSECONDS(BPF_CORE_READ(inode, field.tv_sec), BPF_CORE_READ(inode, field.tv_nsec))

/* By script_key(): what a script's hook has weighed, until its exec commits. One that fails leaves it here.
 */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1024);
	__type(key, __u64);
	__type(value, struct weighings);
} weighed_scripts SEC(".maps");

INLINE void read_times(struct program *program, const struct inode *inode)
{
	const struct inode___timespec *plain = (const void *)inode;
	const struct inode___hidden *hidden = (const void *)inode;

	if (bpf_core_field_exists(inode->i_ctime_sec)) {
		program->ctime = NANOSECONDS(BPF_CORE_READ(inode, i_ctime_sec),
					     BPF_CORE_READ(inode, i_ctime_nsec) & ~CTIME_QUERIED);
		program->mtime =
			NANOSECONDS(BPF_CORE_READ(inode, i_mtime_sec), BPF_CORE_READ(inode, i_mtime_nsec));
		return;
	}
	program->ctime = bpf_core_field_exists(plain->i_ctime) ? TIMESPEC(plain, i_ctime)
							       : TIMESPEC(hidden, __i_ctime);
	program->mtime = bpf_core_field_exists(plain->i_mtime) ? TIMESPEC(plain, i_mtime)
							       : TIMESPEC(hidden, __i_mtime);
}

/* By the owner, who can change the mode, and by the mode; not by further groups or access lists. */
INLINE bool is_writable(const struct inode *inode)
{
	const struct cred *cred = viewed_task()->real_cred;
	const __u32 mode = BPF_CORE_READ(inode, i_mode);
	__u64 capabilities = 0;

	bpf_probe_read_kernel(&capabilities, sizeof(capabilities), &cred->cap_effective);
	return capabilities >> CAP_DAC_OVERRIDE & 1 || mode & 0002 ||
	       BPF_CORE_READ(inode, i_uid.val) == cred->euid.val ||
	       (mode & 0020 && BPF_CORE_READ(inode, i_gid.val) == cred->egid.val);
}

/* Starts the description of a new program with its file. All else about it is unknown. */
ROUTINE int describe_program(struct scratch *s, __u64 file_address)
{
	const struct file *file = (const struct file *)file_address;
	const struct inode *inode = BPF_CORE_READ(file, f_inode);

	if (!s)
		return 0;

	struct program *program = &s->program;
	const enum layer layer = layer_of(inode);

	s->executing = true;
	s->self = (struct relative){ .pid = s->pid };
	s->environment.extent = program->exe_extent = program->args_extent =
		(struct extent){ .held = HELD_UNKNOWN };
	program->users = 1;
	program->ino = BPF_CORE_READ(inode, i_ino);
	read_times(program, inode);
	program->flags = (is_writable(inode) ? EXE_WRITABLE : 0) |
			 (layer == LAYER_UPPER ? EXE_UPPER_LAYER : 0) |
			 (layer == LAYER_LOWER ? EXE_LOWER_LAYER : 0);

	find_place(s, 0, BPF_CORE_READ(file, f_path.mnt), BPF_CORE_READ(file, f_path.dentry));
	s->tried[0] = s->places[0].name;
	name_program(s, 0);
	if (is_pathless(s, 0) && !bpf_strncmp(program->exepath, 6, "memfd:"))
		program->flags |= EXE_FROM_MEMFD;
	return 0;
}

ROUTINE int read_filename(struct scratch *s, __u64 filename)
{
	if (!s)
		return 0;
	set_string(&s->texts[TEXT_TYPED_PATH], TYPED_PATH_AT,
		   bpf_probe_read_kernel_str(s->text + TYPED_PATH_AT, PATH_ROOM, (const void *)filename));
	return make_absolute(s, 0, AT_FDCWD);
}

/* The name that the kernel will give the process: the last part of the path that exec was given. */
ROUTINE int foresee_name(struct scratch *s)
{
	if (!s)
		return 0;
	s->height = 1;
	s->top = WORK_AT;
	s->stack[0] = s->texts[TEXT_TYPED_PATH];
	convert(s, CONVERT_BASENAME, 0, 0);
	if (s->stack[0].held != HELD_PRESENT)
		return 0;

	const __u64 len = at_most(s->stack[0].len, NAME_ROOM - 1);

	port_copy(s->self.name, len, text_at(s, s->stack[0].at));
	s->self.name_extent = whole_text((__u32)len);
	return 0;
}

/* Makes the second place the path by which a script names its interpreter. */
ROUTINE int place_interpreter(struct scratch *s, __u64 interpreter)
{
	if (!s)
		return 0;

	struct item *path = &s->places[1].name.path;

	set_string(path, SECOND_PATH_AT,
		   bpf_probe_read_kernel_str(s->text + SECOND_PATH_AT, PATH_ROOM, (const void *)interpreter));
	s->walk.at = path->at;
	s->walk.limit = path->at + path->len;
	find_leaf(s);
	s->places[1].name.leaf = s->walk.leaf;
	s->places[1].dentry = 0;
	return 0;
}

INLINE bool try_program_as(struct scratch *s, enum route route, struct naming naming)
{
	naming.only_by_name = true;
	s->naming = naming;
	s->route = (__u8)route;
	return try_used(s);
}

/* Whether the process is called something else than its file. */
ROUTINE int goes_by_other_name(struct scratch *s)
{
	if (!s)
		return false;

	const struct name *name = &s->places[0].name;
	const __u64 len = at_most(name->path.at + name->path.len - name->leaf, NAME_ROOM - 1);
	const char *leaf = text_at(s, name->leaf);
	__u8 differences = s->self.name_extent.held != HELD_PRESENT || s->self.name_extent.len != len;

	for (__u32 i = 0; i < NAME_ROOM - 1 && i < len; i++)
		differences |= leaf[i] ^ s->self.name[i];
	return name->path.held == HELD_PRESENT && differences;
}

/* A memfd may hold a copy of any program, so its path is as good as unknown. */
INLINE bool try_memfd(struct scratch *s)
{
	const bool early = s->early;

	s->early = false;
	s->places[1].name.path = (struct item){ .held = HELD_UNKNOWN };

	const bool matched = try_program_as(s, ROUTE_MEMFD, (struct naming){ .program = 2, .subject = 1 });

	s->early = early;
	s->tried[0] = s->places[0].name;
	name_program(s, 0);
	return matched;
}

INLINE bool try_disguises(struct scratch *s, const struct linux_binprm *binprm)
{
	const char *interpreter = BPF_CORE_READ(binprm, interp);
	const bool is_script = interpreter != BPF_CORE_READ(binprm, filename);

	if (is_script) {
		place_interpreter(s, (__u64)interpreter);
		if (try_program_as(s, ROUTE_INTERPRETER, (struct naming){ .process = 2, .subject = 1 }))
			return true;
	}
	if (goes_by_other_name(s) &&
	    try_program_as(s, is_script ? ROUTE_INTERPRETER : ROUTE_ALIAS, (struct naming){ .process = 1 }))
		return true;
	s->self = s->true_self;
	return s->program.flags & EXE_FROM_MEMFD && try_memfd(s);
}

/* Above normal, nothing runs that has changed since the sandbox began. The profile knows its writable places.
 */
ROUTINE int refuse_new_program(struct scratch *s)
{
	const struct sandbox *box = s ? sandbox_of(s->sandbox) : NULL;

	if (!box || s->verdict != VERDICT_ALLOW ||
	    (!(s->program.flags & EXE_FROM_MEMFD) &&
	     s->program.ctime < boot_time + box->started - CLOCK_TICK_MOST))
		return 0;
	s->verdict = VERDICT_DENY;
	s->forward = true;
	s->matches[0] = (struct match){ .image = IMAGE_LEVEL, .certain = true };
	s->match_count = 1;
	return 0;
}

/* A process is named after a script or a link, but a rule that names the program means that too. */
INLINE void evaluate_exec(const struct sandbox *box, struct scratch *s, const struct linux_binprm *binprm)
{
	matches(s);
	if (s->level)
		refuse_new_program(s);
	if (!(terms_of(box)->enforced & EVENT_BIT(EVENT_EXEC)))
		return;
	try_other_names(s, (struct naming){ .program = 1 });
	if (s->verdict != VERDICT_ALLOW)
		return;

	const bool forward = s->forward;

	s->true_self = s->self;
	s->stage = STAGE_BEFORE;
	if (!try_disguises(s, binprm)) {
		s->route = ROUTE_DIRECT;
		s->verdict = VERDICT_ALLOW;
		s->match_count = 0;
		s->forward = forward;
	}
	s->stage = STAGE_WHOLE;
}

/* Rules have other numbers after a reload. */
INLINE __u64 script_key(const struct linux_binprm *binprm)
{
	return (__u64)BPF_CORE_READ(binprm, filename) + (guard_state.generation << 48);
}

/* A script and its interpreter are one act, which spends a budget once and needs one approval. */
INLINE void recall_script(struct scratch *s, const struct linux_binprm *binprm, bool is_last)
{
	s->is_scripted = BPF_CORE_READ(binprm, interp) != BPF_CORE_READ(binprm, filename);
	if (!s->is_scripted || !has_hooks)
		return;

	const __u64 key = script_key(binprm);
	const struct weighings *earlier = bpf_map_lookup_elem(&weighed_scripts, &key);

	if (earlier)
		port_copy(&s->weighed, sizeof(*earlier), earlier);
	if (earlier && is_last)
		bpf_map_delete_elem(&weighed_scripts, &key);
}

INLINE void remember_script(struct scratch *s, const struct linux_binprm *binprm)
{
	const __u64 key = script_key(binprm);

	if (s->weighed.count)
		bpf_map_update_elem(&weighed_scripts, &key, &s->weighed, BPF_ANY);
	else
		bpf_map_delete_elem(&weighed_scripts, &key);
}

/* The hook runs for a script, and again for its interpreter, which is then the program. */
INLINE bool refuses_exec(const struct linux_binprm *binprm)
{
	struct sandbox *box = sandbox_watching(EVENT_BIT(EVENT_EXEC));
	const bool is_script = binprm->buf[0] != 0x7f;

	if (!box || !(terms_of(box)->enforced & EVENT_BIT(EVENT_EXEC) || box->level) ||
	    (terms_of(box)->mode == MODE_AUDIT && !is_script))
		return false;

	struct scratch *s = begin_event(box, EVENT_EXEC);

	if (!s)
		return refuses_unjudged(box, EVENT_EXEC);
	recall_script(s, binprm, false);
	s->early = true;
	s->peeks = !is_script; /* Later the program is the script's interpreter. */
	describe_program(s, (__u64)BPF_CORE_READ(binprm, file));
	read_filename(s, (__u64)BPF_CORE_READ(binprm, filename));
	/* Kernels differ in what they call a program that is run from a descriptor. */
	if (!BPF_CORE_READ(binprm, fdpath))
		foresee_name(s);
	if (BPF_CORE_READ(binprm, file, f_inode, i_mode) & (S_ISUID | S_ISGID))
		s->facts.held[FACT_UID] = s->facts.held[FACT_GID] = HELD_UNKNOWN;
	if (is_script) {
		s->stage = STAGE_BEFORE;
		s->route = ROUTE_SCRIPT;
		s->forward = try_names(s, (struct naming){ .program = 1, .only_by_name = true });
	} else {
		evaluate_exec(box, s, binprm);
	}
	/* binfmt_misc can give any file an interpreter, and the key may have been that of an exec which
	 * failed. */
	if (is_script || !s->is_scripted)
		remember_script(s, binprm);

	const bool refused = act(box, s, MEANS_REFUSAL);

	release_scratch(s);
	return refused;
}

SEC("lsm/bprm_check_security")
int BPF_PROG(lsm_exec, const struct linux_binprm *binprm)
{
	return lsm_verdict(refuses_exec(binprm));
}

/* Keeps the start of a vector in the new program's memory, and notes where the rest is. */
INLINE struct extent read_vector(char *to, __u64 at, __u64 end, struct user_span *rest)
{
	const __u64 len = end > at ? end - at - 1 : 0; /* without the last NUL */
	const __u64 kept = at_most(len, VECTOR_ROOM);

	*rest = (struct user_span){ at + kept, len - kept };
	if (bpf_probe_read_user(to, kept, (const void *)at))
		return (struct extent){ .held = HELD_UNKNOWN };
	return (struct extent){ .len = (__u16)kept, .held = HELD_PRESENT, .cut = kept < len };
}

/* Moves cursor.rest.at to the NUL that ends argv[0], and sets cursor.found there. */
static long skip_first_argument(__u32 turn, void *context)
{
	struct scratch *s = ((const struct frame *)context)->s;
	const long size =
		bpf_probe_read_user_str(s->text + WORK_AT, COPY_MOST, (const void *)s->cursor.rest.at);

	if (size < 0)
		return TURN_STOP;
	s->cursor.rest.at += size ? (__u64)size - 1 : 0; /* An empty string gives 0, not 1. */
	s->cursor.found = size < COPY_MOST;
	return s->cursor.found ? TURN_STOP : TURN_AGAIN;
}

/* The new address space has one thread, which has not run yet, so nothing can change what is read here. */
ROUTINE int read_arguments(struct scratch *s, __u32 with_environment)
{
	const struct task_struct *task = viewed_task();
	const struct mm_struct *mm = task->mm;
	struct frame frame = { .s = s };

	if (!s)
		return 0;

	const long name_size = bpf_core_read_str(s->self.name, NAME_ROOM, &task->comm);

	if (name_size > 0)
		s->self.name_extent = whole_text((__u32)name_size - 1);
	if (with_environment)
		s->environment.extent =
			read_vector(s->environment.text, mm->env_start, mm->env_end, &s->tails[TAIL_ENV]);

	s->cursor.rest.at = mm->arg_start;
	s->cursor.found = false;
	port_loop(ARGUMENT_MOST / COPY_MOST + 2, skip_first_argument, &frame);
	if (!s->cursor.found)
		return 0;

	struct program *program = &s->program;
	const __u64 len = s->cursor.rest.at - mm->arg_start;
	const __u64 kept = at_most(len, EXE_ROOM);

	if (!bpf_probe_read_user(program->exe, kept, (const void *)mm->arg_start))
		program->exe_extent =
			(struct extent){ .len = (__u16)kept, .held = HELD_PRESENT, .cut = kept < len };
	program->args_extent =
		read_vector(program->args, s->cursor.rest.at, mm->arg_end, &s->tails[TAIL_ARGS]);
	return 0;
}

/* Tells whether there was room. */
INLINE bool remember_program(struct scratch *s)
{
	const __u64 id = __sync_fetch_and_add(&guard_state.last_program, 1) + 1;

	if (bpf_map_update_elem(&programs, &id, &s->program, BPF_ANY))
		return false;
	s->self.program = id;
	return s->environment.extent.held != HELD_PRESENT ||
	       !bpf_map_update_elem(&environments, &id, &s->environment, BPF_ANY);
}

/* A shared object that starts at its own code has no loader, so it is one, or else is linked statically. */
INLINE bool is_bare_loader(const struct task_struct *task, const struct linux_binprm *binprm)
{
	const __u64 entry = instruction_pointer(user_registers());

	return binprm->buf[ELF_TYPE_AT] == ELF_SHARED && entry >= task->mm->start_code &&
	       entry < task->mm->end_code;
}

INLINE void forget_own_program(struct process *process, const struct linux_binprm *binprm)
{
	drop_program(relative_of(process, 0)->program);
	*relative_of(process, 0) = (struct relative){ .pid = process->pid };
	process->is_launcher = false;
	process->is_loader = is_bare_loader(viewed_task(), binprm);
}

/* All backends use this one. */
SEC("tp_btf/sched_process_exec")
int BPF_PROG(trace_exec, const struct task_struct *task, int old_pid, const struct linux_binprm *binprm)
{
	const __u32 pid = current_pid();
	struct sandbox *box = find_sandbox();
	/* One that is outside may be moved in later, and must not pass for what it was. */
	struct process *process = box ? own_process(box) : bpf_map_lookup_elem(&processes, &pid);
	struct scratch *s = box ? begin_event(box, EVENT_EXEC) : NULL;

	if (s) {
		recall_script(s, binprm, true);
		describe_program(s, (__u64)BPF_CORE_READ(binprm, file));
		read_arguments(s, terms_of(box)->keeps_environment);
		read_filename(s, (__u64)BPF_CORE_READ(binprm, filename));
	}
	/* Without an answer, a set of programs that is not in force leaves the record to the one that is. */
	if (process && (!s || !s->unanswered || is_in_force()))
		forget_own_program(process, binprm);
	if (!s) {
		if (box && refuses_unjudged(box, EVENT_EXEC))
			kill_caller();
		return 0;
	}
	if (process && !s->unanswered) {
		if (!remember_program(s))
			count(&box->counters.untracked);
		*relative_of(process, 0) = s->self;
	}
	evaluate_exec(box, s, binprm);
	s->forward |= watches_novelty(box);
	if (!act(box, s, MEANS_SIGNAL))
		count_act(box, ACT_PROGRAM);
	release_scratch(s);
	return 0;
}
