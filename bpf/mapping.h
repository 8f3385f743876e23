/* Mapping memory, as a call, and as a way to run a file without an exec. */
#pragma once

#include "bpf/exec.h"
#include "bpf/files.h"

enum {
	PROT_READ = 1,
	PROT_EXEC = 4,
	READ_IMPLIES_EXEC = 0x0400000,
};

/* The loader's first argument is the program, unless options come before it. */
ROUTINE int inherit_arguments(struct scratch *s, __u64 id)
{
	const struct program *loader = bpf_map_lookup_elem(&programs, &id);
	const struct environment *environment = bpf_map_lookup_elem(&environments, &id);

	if (!s || !loader)
		return 0;

	struct program *program = &s->program;
	const long size = bpf_probe_read_kernel_str(program->exe, EXE_ROOM, loader->args + 1);
	const __u32 len = loader->args_extent.len;
	__u32 skipped = 0;

	if (size > 0 && size < EXE_ROOM && loader->args[1] != '-') {
		skipped = (__u32)size < len ? (__u32)size : len;
		program->exe_extent = whole_text(skipped ? skipped - 1 : 0);
	}
	port_copy(program->args, at_most(len - skipped, VECTOR_ROOM),
		  loader->args + masked(skipped, EXE_ROOM - 1));
	program->args_extent = loader->args_extent;
	program->args_extent.len -= skipped;
	if (environment)
		port_copy(&s->environment, sizeof(*environment), environment);
	s->tails[TAIL_ARGS].len = s->tails[TAIL_ENV].len = 0;
	return 0;
}

/*
 * The first file that a bare loader makes executable is its program, and is judged as an exec. Any other may
 * be a library, which only a rule on its path refuses.
 */
INLINE bool try_as_program(const struct sandbox *box, struct scratch *s, __u64 file)
{
	const struct task_struct *task = bpf_get_current_task_btf();
	const __u32 pid = current_pid();
	struct process *process = bpf_map_lookup_elem(&processes, &pid);
	const bool is_interpreter = BPF_CORE_READ_BITFIELD_PROBED(task, in_execve);
	const bool is_program = process && process->is_loader && !is_interpreter;

	restart_event(s, EVENT_EXEC);
	s->stage = STAGE_BEFORE;
	s->route = ROUTE_MAPPING;
	s->early = s->peeks = !is_program;
	describe_program(s, file);
	if (is_program)
		inherit_arguments(s, relative_of(process, 0)->program);

	const bool matched = try_names(s, (struct naming){ .program = 1,
							   .process = is_program || is_interpreter,
							   .only_by_name = !is_program });

	if (is_program && !s->unanswered && (!matched || terms_of(box)->mode == MODE_AUDIT))
		process->is_loader = false;
	return matched;
}

INLINE bool refuses_mapping(enum hook hook, const struct file *file, __u64 protection, __u64 flags)
{
	const struct task_struct *task = bpf_get_current_task_btf();
	const bool executable =
		protection & PROT_EXEC || (protection & PROT_READ && task->personality & READ_IMPLIES_EXEC);
	const __u64 runs = opaque(file && executable && file != BPF_CORE_READ(task, mm, exe_file));
	const __u64 calls = opaque(BPF_CORE_READ_BITFIELD_PROBED(task, in_execve) ? 0 : HOOK_BIT(hook));
	struct sandbox *box =
		runs | guard_state.judges_mappings ? sandbox_hooking(calls | runs << HOOK_PROGRAMS) : NULL;

	if (!box)
		return false;

	struct scratch *s = begin_call(box);
	struct naming naming = { 0 };

	if (!s)
		return refuses_blindly(box);
	s->values = VALUES(protection, flags);
	s->places[0].dentry = 0;
	s->only_made = hook == HOOK_MPROTECT && !opaque(runs);
	if (opaque((__u64)file) && terms_of(box)->hooked & calls) {
		find_place(s, 0, BPF_CORE_READ(file, f_path.mnt), BPF_CORE_READ(file, f_path.dentry));
		describe_place(s, 0);
		naming.file = 1;
	}
	return end_call(box, s,
			(terms_of(box)->hooked & calls && try_named_forms(s, hook, naming)) ||
				(runs && terms_of(box)->hooked & HOOK_BIT(HOOK_PROGRAMS) &&
				 try_as_program(box, s, (__u64)file)));
}

SEC("lsm/mmap_file")
int BPF_PROG(lsm_map)
{
	return lsm_verdict(refuses_mapping(HOOK_MMAP, (const struct file *)hook_argument(ctx, 0),
					   hook_argument(ctx, mmap_places.protection),
					   hook_argument(ctx, mmap_places.flags)));
}

SEC("lsm/file_mprotect")
int BPF_PROG(lsm_protect, const struct vm_area_struct *area, __u64 asked, __u64 protection)
{
	return lsm_verdict(refuses_mapping(HOOK_MPROTECT, BPF_CORE_READ(area, vm_file), protection, 0));
}
