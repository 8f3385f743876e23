#include "kernel/own_report.h"

#include <bpf/bpf.h>

void own_report_set(struct own_report *report, enum fact fact, uint64_t number)
{
	report->head.facts.held[fact] = HELD_PRESENT;
	report->head.facts.number[fact] = number;
}

static void add_piece(struct own_report *report, enum text_source source, size_t depth, const char *text,
		      struct extent extent, size_t room)
{
	extent.len = (uint16_t)MIN(extent.len, room);
	buf_add(&report->pieces, &(struct piece){ source, (uint8_t)depth, extent }, sizeof(struct piece));
	buf_add(&report->pieces, text, extent.len);
}

void own_report_add(struct own_report *report, enum text_source source, struct str text)
{
	add_piece(
		report, source, 0, text.data ?: "",
		(struct extent){ .len = (uint16_t)text.len, .held = text.data ? HELD_PRESENT : HELD_MISSING },
		text.len);
}

static void add_relative(struct own_report *report, const struct guard *guard,
			 const struct relative *relative, size_t depth)
{
	struct program program;

	report->head.pids[depth] = relative->pid;
	add_piece(report, TEXT_NAME, depth, relative->name, relative->name_extent, sizeof(relative->name));
	if (bpf_map_lookup_elem(guard_program_map(guard), &relative->program, &program) < 0)
		return;
	add_piece(report, TEXT_EXE, depth, program.exe, program.exe_extent, sizeof(program.exe));
	add_piece(report, TEXT_EXEPATH, depth, program.exepath, program.exepath_extent,
		  sizeof(program.exepath));
	add_piece(report, TEXT_ARGS, depth, program.args, program.args_extent, sizeof(program.args));
}

void own_report_add_process(struct own_report *report, const struct guard *guard, pid_t pid)
{
	const bool same_numbers = guard->self.pid == (uint32_t)getpid();
	struct process process;

	report->head.lineage_count = 1;
	report->head.lineage_cut = true;
	if (!pid || !same_numbers)
		return;
	report->head.pids[0] = (uint32_t)pid;
	own_report_set(report, FACT_PID, (uint64_t)pid);
	if (bpf_map_lookup_elem(guard_process_map(guard), &pid, &process) < 0 || !process.count)
		return;
	report->head.lineage_count = MIN(process.count, (uint8_t)LINEAGE_ROOM);
	report->head.lineage_cut = process.cut;
	for (size_t depth = 0; depth < report->head.lineage_count; depth++)
		add_relative(report, guard, &process.line[(process.first + depth) % LINEAGE_ROOM], depth);
}

struct str own_report_record(const struct own_report *report, struct arena *arena)
{
	const size_t len = sizeof(report->head) + report->pieces.len;
	char *record = NEW_ARRAY(arena, char, len);

	memcpy(record, &report->head, sizeof(report->head));
	memcpy(record + sizeof(report->head), buf_str(&report->pieces).data, report->pieces.len);
	return (struct str){ record, len };
}

void own_report_free(struct own_report *report)
{
	buf_free(&report->pieces);
}
