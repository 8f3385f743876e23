#include "kernel/knocks.h"

#include "kernel/hooks.h"
#include "kernel/programs.h"

#include <bpf/bpf.h>
#include <picket.skel.h>

/* Linux 6.10 has added the function. An empty program costs less to be refused than a whole load. */
static bool kernel_allows(struct guard *guard)
{
	const struct bpf_insn nothing[] = { { .code = BPF_ALU64 | BPF_MOV }, { .code = BPF_JMP | BPF_EXIT } };
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = BPF_TRACE_FENTRY,
		    .attach_btf_id = hooks_find(guard, "bpf_preempt_enable"));
	AUTO(close_fd)
	int program = options.attach_btf_id
			      ? bpf_prog_load(BPF_PROG_TYPE_TRACING, "knock_trial", "Dual MIT/GPL", nothing,
					      ARRAY_SIZE(nothing), &options)
			      : -1;

	return program >= 0;
}

/* A pinned set keeps its way. Every set has trace_exec, which is attached after the way is noted. */
void knocks_choose(struct guard *guard)
{
	const struct picket_bpf *bpf = guard->bpf;

	guard->shares_routines =
		backend_uses_hooks(guard->backend) &&
		(bpf->bss->knocks.are_used ||
		 (!guard->needs.no_knocks && !pinned_has(guard, bpf_program__name(bpf->progs.trace_exec)) &&
		  kernel_allows(guard)));
	bpf->rodata->shares_routines = guard->shares_routines;
	bpf_program__set_autoload(bpf->progs.answer_knock, guard->shares_routines);
}

int knocks_attach(struct guard *guard)
{
	const int err = program_attach(guard, guard->bpf->progs.answer_knock, 0);

	guard->bpf->bss->knocks.are_used |= !err && guard->shares_routines;
	return err;
}

bool knocks_went_unanswered(const struct guard *guard)
{
	return guard->shares_routines && guard->bpf->bss->knocks.went_unanswered;
}
