/* Sends an event to user space, whole: nothing there depends on an earlier report, which may have been lost.
 */
#pragma once

#include "bpf/gather.h"

#include "bpf/eval_convert.h"
#include "bpf/knock.h"

/* The report is put together in the work area, behind which there is slack for a last header. */
INLINE struct report *report_of(struct scratch *s)
{
	return (struct report *)(s->text + WORK_AT);
}

ROUTINE int add_piece(struct scratch *s, __u32 source, __u32 depth)
{
	if (!s || s->top >= TEXT_ROOM - sizeof(struct piece))
		return 0;

	struct piece *piece = (struct piece *)text_at(s, s->top);

	s->top += sizeof(*piece);
	s->height = 0;
	fetch_text(s, source, depth);

	struct item *item = peek(s, 0);

	if (source < EVENT_TEXTS) {
		const __u32 at = item->at;
		const __u32 len = item->len;

		item->len = 0;
		append(s, item, text_at(s, at), len);
	}
	piece->source = (__u8)source;
	piece->depth = (__u8)depth;
	piece->extent = (struct extent){ .len = (__u16)item->len, .held = item->held, .cut = item->cut };
	return 0;
}

static long add_name(__u32 depth, void *context)
{
	struct scratch *s = ((const struct frame *)context)->s;

	s->height = 0;
	fetch_pid(s, depth);
	report_of(s)->pids[masked(depth, LINEAGE_ROOM - 1)] = (__u32)s->stack[0].number;
	add_piece(s, TEXT_NAME, depth);
	return TURN_AGAIN;
}

static long add_program(__u32 depth, void *context)
{
	const struct frame *frame = context;
	struct scratch *s = frame->s;
	const struct image *own = arena_at(frame, s->images[IMAGE_RULES].image);
	const struct image *daemons =
		s->images[IMAGE_DAEMON].image ? arena_at(frame, s->images[IMAGE_DAEMON].image) : own;

	if (depth >= own->report_programs && depth >= daemons->report_programs)
		return TURN_STOP;
	add_piece(s, TEXT_EXEPATH, depth);
	add_piece(s, TEXT_EXE, depth);
	add_piece(s, TEXT_ARGS, depth);
	if (depth < own->report_environments || depth < daemons->report_environments)
		add_piece(s, TEXT_ENV, depth);
	return TURN_AGAIN;
}

/* Texts that find no room are left out, and user space takes them as unknown. */
ROUTINE int send_report(struct scratch *s, __u32 outcome, __u32 kill_failed)
{
	struct frame frame;

	if (!enter(&frame, s))
		return 0;

	struct report *report = report_of(s);
	const struct process *process = port_process(s);

	may_knock(s);
	port_gather_numbers(s, FACT_CALL);
	port_gather_numbers(s, FACT_PID);
	report->time = bpf_ktime_get_boot_ns();
	report->kind = s->kind;
	report->outcome = (__u8)outcome;
	report->kill_failed = (__u8)kill_failed;
	report->lineage_count = process ? process->count : 1;
	report->lineage_cut = process ? process->cut : true;
	report->match_count = s->match_count;
	report->route = s->route;
	report->only_enforced = s->stage >= STAGE_BEFORE || s->unweighed;
	report->request = s->request;
	for (__u32 i = 0; i < SANDBOX_IMAGES; i++)
		report->images[i] = s->images[i].image;
	port_copy(report->matches, sizeof(report->matches), s->matches);
	port_copy(&report->facts, sizeof(report->facts), &s->facts);

	s->top = WORK_AT + sizeof(*report);
	port_rare_loop(report->lineage_count, add_name, &frame);
	for (__u32 source = 0; source < EVENT_TEXTS; source++)
		add_piece(s, source, 0);
	port_rare_loop(report->lineage_count, add_program, &frame);
	send_record(s->sandbox, report, at_most(s->top - WORK_AT, TEXT_ROOM - WORK_AT));
	return 0;
}
