/*
 * Reports an act that the baseline refuses. The verifier may have to check this for each of two dozen
 * programs, so the report is a brief one: the caller, its parent's name, the call, and the target in
 * TEXT_FD_NAME.
 */
#pragma once

#include "bpf/judge.h"

enum {
	AUDITED_ACTS = 64,
	BASELINE_CALLS = 2 * CALL_NUMBERS,
	CALL_IO_URING_ENTER = 426, /* in both tables */
};

/* By baseline_call(): its kind of event, and the BASELINE_BIT of the item that refuses it a capability, or 0.
 */
__u16 baseline_call_kinds[BASELINE_CALLS] = { 0 };
__u32 baseline_call_items[BASELINE_CALLS] = { 0 };

/* By thread, modulo the size: the last act that audit mode reported. */
static struct audited_act {
	__u64 call, target;
} audited_acts[AUDITED_ACTS];

/* NULL unless the caller's sandbox refuses one of the items. */
INLINE struct sandbox *sandbox_refusing(__u32 items)
{
	struct sandbox *box = find_sandbox();

	return box && terms_of(box)->baseline & items ? box : NULL;
}

/* The 32-bit calls follow the others. Those that only x32 has, from 512 on, share the last number. */
INLINE __u64 baseline_call(void)
{
	const bool worker = bpf_get_current_task_btf()->flags & PF_IO_WORKER;
	const __u32 number = worker ? CALL_IO_URING_ENTER : call_number(user_registers());
	const __u64 table = is_32_bit_call() ? CALL_NUMBERS : 0;

	return masked(table + at_most(number, CALL_NUMBERS - 1), BASELINE_CALLS - 1);
}

/* A call that audit mode lets go on can come to several hooks, or to one several times. */
ROUTINE int was_audited(__u32 item, __u64 target)
{
	const struct pt_regs *regs = user_registers();
	const __u32 thread = (__u32)bpf_get_current_task_btf()->pid;
	const __u64 parts[] = { CALL_REGISTERS(regs) };
	struct audited_act *last = &audited_acts[masked(thread, AUDITED_ACTS - 1)];
	__u64 call = (__u64)thread << 32 | item;

#pragma unroll
	for (__u32 i = 0; i < sizeof(parts) / sizeof(*parts); i++)
		call = (call ^ parts[i]) * SPREAD;
	if (last->call == call && (!target || target == last->target))
		return true;
	*last = (struct audited_act){ call, target };
	return false;
}

INLINE void add_brief_piece(struct scratch *s, __u8 source, __u8 depth, const void *text,
			    struct extent extent)
{
	*(struct piece *)text_at(s, s->top) = (struct piece){ source, depth, extent };
	s->top += sizeof(struct piece);
	port_copy(text_at(s, s->top), at_most(extent.len, COPY_MOST), text);
	s->top += extent.len;
}

ROUTINE int add_brief_lineage(struct scratch *s)
{
	if (!s)
		return 0;

	struct report *report = report_of(s);
	const struct process *process = port_process(s);

	report->lineage_count = 1;
	report->lineage_cut = true;
	report->pids[0] = s->pid;
	if (!process)
		return 0;

	const struct relative *self = &process->line[masked(process->first, LINEAGE_ROOM - 1)];
	const struct relative *parent = &process->line[masked(process->first + 1U, LINEAGE_ROOM - 1)];

	report->lineage_count += process->count > 1;
	report->pids[1] = parent->pid;
	add_brief_piece(s, TEXT_NAME, 0, self->name, self->name_extent);
	add_brief_piece(s, TEXT_NAME, 1, parent->name, parent->name_extent);

	const struct program *program = port_program(s, self->program);

	if (program) {
		add_brief_piece(s, TEXT_EXEPATH, 0, program->exepath, program->exepath_extent);
		add_brief_piece(s, TEXT_ARGS, 0, program->args, program->args_extent);
	}
	return 0;
}

ROUTINE int send_brief_report(struct scratch *s, __u32 item, __u32 outcome)
{
	const struct task_struct *task = viewed_task();

	if (!s)
		return 0;

	struct report *report = report_of(s);
	const struct item *target = &s->texts[TEXT_FD_NAME];

	may_knock(s);
	set_fact(s, FACT_PID, task->tgid);
	set_fact(s, FACT_TID, task->pid);
	set_fact(s, FACT_UID, task->real_cred->euid.val);
	port_copy(report, sizeof(*report), NULL); /* A read that fails leaves zeros. */
	port_copy(&report->facts, sizeof(report->facts), &s->facts);
	report->time = bpf_ktime_get_boot_ns();
	report->kind = baseline_call_kinds[baseline_call()];
	report->outcome = (__u8)outcome;
	report->match_count = 1;
	report->matches[0] = (struct match){ .rule = item, .image = IMAGE_BASELINE, .certain = true };

	s->top = WORK_AT + sizeof(*report);
	add_brief_piece(s, TEXT_FD_NAME, 0, text_at(s, target->at),
			(struct extent){ .len = (__u16)target->len, .held = target->held });
	add_brief_lineage(s);
	send_record(s->sandbox, report, at_most(s->top - WORK_AT, TEXT_ROOM - WORK_AT));
	return 0;
}

/* NULL if there is nothing to report in, or nothing new. `target` tells one act of a call from another. */
INLINE struct scratch *begin_breach(struct sandbox *box, enum baseline_item item, __u64 target)
{
	return terms_of(box)->mode == MODE_AUDIT && was_audited(item, target) ? NULL
									      : begin_event(box, EVENT_CALL);
}

/* Tells whether the hook must refuse, which does not depend on the report. */
INLINE bool end_breach(struct sandbox *box, struct scratch *s, enum baseline_item item)
{
	const bool refused = terms_of(box)->mode == MODE_ENFORCE;

	if (s) {
		send_brief_report(s, item, refused ? OUTCOME_DENIED : OUTCOME_WOULD_DENY);
		release_scratch(s);
	}
	return refused;
}

/* For an act that has no target. */
INLINE bool refuses_item(enum baseline_item item)
{
	struct sandbox *box = sandbox_refusing(BASELINE_BIT(item));

	return box && end_breach(box, begin_breach(box, item, 0), item);
}
