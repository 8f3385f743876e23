#include "kernel/linker.h"

#include "bpf/knock_abi.h"
#include "kernel/hooks.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <errno.h>
#include <picket.skel.h>

enum {
	THUNK_LENGTH = ERRAND_NUMBERS + 3,
};

#define ROUTINE_ROW(name, numbers, silence) { #name, numbers, ERRAND_CODE(SHARED_##name, silence) },

static const struct shared {
	const char *name;
	int numbers, code;
} shared_routines[] = { SHARED_ROUTINES(ROUTINE_ROW) };

/* libbpf's handlers are the process's, and 1.1 keeps a freed pointer if the last is taken back. */
static struct {
	size_t sections;	   /* that it has taken */
	const struct guard *guard; /* during a load */
	bool shares_routines;	   /* in that load */
	struct arena arena;	   /* for the program that is being loaded */
} linker;

struct function {
	uint32_t start, end; /* as libbpf has linked it */
	uint32_t new_start;
	bool is_reached;
	const struct shared *shared; /* NULL if it stays as it is */
};

struct cut {
	const struct btf *types;
	const struct bpf_insn *code;
	const struct bpf_func_info *infos;
	struct function *functions; /* as `infos` */
	size_t count;
	struct function *knock;
};

static const char *name_of(const struct cut *cut, const struct function *function)
{
	const struct btf_type *type =
		btf__type_by_id(cut->types, cut->infos[function - cut->functions].type_id);

	return btf__name_by_offset(cut->types, type->name_off);
}

static bool names_function(const struct bpf_insn *instruction)
{
	if (instruction->code == (BPF_JMP | BPF_CALL))
		return instruction->src_reg == BPF_PSEUDO_CALL;
	return instruction->code == BPF_DW /* with BPF_LD and BPF_IMM, which are 0 */ &&
	       instruction->src_reg == BPF_PSEUDO_FUNC;
}

static struct function *callee_at(const struct cut *cut, uint32_t at)
{
	const uint32_t start = at + 1 + (uint32_t)cut->code[at].imm;
	struct function *function = cut->functions;

	while (function->end <= start)
		function++;
	return function;
}

static void reach(const struct cut *cut, struct function *function)
{
	if (function->is_reached)
		return;
	function->is_reached = true;

	const char *name = name_of(cut, function);

	for (size_t i = 0; i < ARRAY_SIZE(shared_routines); i++) {
		if (strcmp(name, shared_routines[i].name) == 0) {
			function->shared = &shared_routines[i];
			reach(cut, cut->knock);
			return;
		}
	}
	for (uint32_t at = function->start; at < function->end; at++)
		if (names_function(&cut->code[at]))
			reach(cut, callee_at(cut, at));
}

/* These write a function at its new start, and tell where it ends. */
static uint32_t write_thunk(const struct cut *cut, const struct function *function, struct bpf_insn *code)
{
	uint32_t at = function->new_start;

	for (int i = function->shared->numbers; i <= ERRAND_NUMBERS; i++)
		code[at++] = (struct bpf_insn){ .code = BPF_ALU64 | BPF_MOV,
						.dst_reg = (BPF_REG_2 + i) & 0xf,
						.imm = i == ERRAND_NUMBERS ? function->shared->code : 0 };
	code[at] = (struct bpf_insn){ .code = BPF_JMP | BPF_CALL,
				      .src_reg = BPF_PSEUDO_CALL,
				      .imm = (int32_t)(cut->knock->new_start - at - 1) };
	code[at + 1] = (struct bpf_insn){ .code = BPF_JMP | BPF_EXIT };
	return at + 2;
}

static uint32_t write_copy(const struct cut *cut, const struct function *function, struct bpf_insn *code)
{
	uint32_t at = function->new_start;

	for (uint32_t from = function->start; from < function->end; from++, at++) {
		code[at] = cut->code[from];
		if (names_function(&code[at]))
			code[at].imm = (int32_t)(callee_at(cut, from)->new_start - at - 1);
	}
	return at;
}

/* Tells the length of the program. */
static uint32_t place_functions(const struct cut *cut)
{
	uint32_t length = 0;

	for (struct function *function = cut->functions; function < cut->functions + cut->count; function++) {
		function->new_start = length;
		if (function->shared)
			length += THUNK_LENGTH - (uint32_t)function->shared->numbers;
		else if (function->is_reached)
			length += function->end - function->start;
	}
	return length;
}

/* A thunk keeps the first line of its routine, since every function needs one. */
static void move_lines(const struct cut *cut, struct bpf_prog_load_opts *options, struct arena *arena)
{
	const struct bpf_line_info *old = options->line_info;
	const struct function *function = cut->functions;
	VEC(struct bpf_line_info) lines = { 0 };

	for (uint32_t i = 0; i < options->line_info_cnt; i++) {
		struct bpf_line_info line = old[i];

		while (function->end <= line.insn_off)
			function++;
		if (!function->is_reached || (function->shared && line.insn_off != function->start))
			continue;
		line.insn_off += function->new_start - function->start;
		VEC_PUSH(arena, &lines, line);
	}
	options->line_info = lines.items;
	options->line_info_cnt = (uint32_t)lines.count;
}

static int share_routines(struct bpf_program *program, struct bpf_prog_load_opts *options)
{
	struct arena *arena = &linker.arena;
	struct cut cut = { .types = bpf_object__btf(linker.guard->bpf->obj),
			   .code = bpf_program__insns(program),
			   .infos = options->func_info,
			   .count = options->func_info_cnt };

	if (options->func_info_rec_size != sizeof(struct bpf_func_info) ||
	    options->line_info_rec_size != sizeof(struct bpf_line_info))
		return -EPROTO;
	arena_free(arena);
	cut.functions = NEW_ARRAY(arena, struct function, cut.count);
	for (size_t i = 0; i < cut.count; i++) {
		cut.functions[i].start = cut.infos[i].insn_off;
		cut.functions[i].end = i + 1 < cut.count ? cut.infos[i + 1].insn_off
							 : (uint32_t)bpf_program__insn_cnt(program);
		if (strcmp(name_of(&cut, &cut.functions[i]), "knock") == 0)
			cut.knock = &cut.functions[i];
	}
	if (!cut.knock)
		return 0;
	reach(&cut, cut.functions);

	struct bpf_insn *code = NEW_ARRAY(arena, struct bpf_insn, place_functions(&cut));
	struct bpf_func_info *infos = NEW_ARRAY(arena, struct bpf_func_info, cut.count);
	uint32_t length = 0;
	uint32_t kept = 0;

	for (size_t i = 0; i < cut.count; i++) {
		const struct function *function = &cut.functions[i];

		if (!function->is_reached)
			continue;
		infos[kept++] = (struct bpf_func_info){ function->new_start, cut.infos[i].type_id };
		length = function->shared ? write_thunk(&cut, function, code)
					  : write_copy(&cut, function, code);
	}
	move_lines(&cut, options, arena);
	options->func_info = infos;
	options->func_info_cnt = kept;
	return bpf_program__set_insns(program, code, length);
}

static int prepare(struct bpf_program *program, struct bpf_prog_load_opts *options,
		   long cookie __attribute__((unused)))
{
	const struct guard *guard = linker.guard;

	if (!guard)
		return -ENOTSUP;
	options->attach_btf_id = hooks_target(guard, program);
	if (!linker.shares_routines || program == guard->bpf->progs.answer_knock)
		return 0;
	return share_routines(program, options);
}

int linker_take_sections(void)
{
	static const struct {
		const char *name;
		enum bpf_prog_type type;
		enum bpf_attach_type attachment;
	} sections[] = {
		{ "lsm/", BPF_PROG_TYPE_LSM, BPF_LSM_MAC },
		{ "tp_btf/", BPF_PROG_TYPE_TRACING, BPF_TRACE_RAW_TP },
		{ "fentry/", BPF_PROG_TYPE_TRACING, BPF_TRACE_FENTRY },
		{ "fexit/", BPF_PROG_TYPE_TRACING, BPF_TRACE_FEXIT },
	};
	LIBBPF_OPTS(libbpf_prog_handler_opts, options, .prog_prepare_load_fn = prepare);

	for (; linker.sections < ARRAY_SIZE(sections); linker.sections++) {
		const size_t i = linker.sections;
		const int handler = libbpf_register_prog_handler(sections[i].name, sections[i].type,
								 sections[i].attachment, &options);

		if (handler < 0)
			return handler;
	}
	return 0;
}

int linker_load(const struct guard *guard, struct bpf_object_skeleton *skeleton)
{
	linker.guard = guard;
	linker.shares_routines = guard->shares_routines && skeleton == guard->bpf->skeleton;

	const int err = bpf_object__load_skeleton(skeleton);

	linker.guard = NULL;
	arena_free(&linker.arena);
	return err;
}
