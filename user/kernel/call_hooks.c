#include "kernel/call_hooks.h"

#include "base/machine.h"
#include "base/table.h"
#include "event/hook_table.h"
#include "kernel/hooks.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <errno.h>
#include <fcntl.h>
#include <picket.skel.h>
#include <seccomp.h>

/* By their numbers in socketcall(2). */
static const char *const socket_calls[] = {
	"",	      "socket",	 "bind",    "connect",	"listen",   "accept",	"getsockname", "getpeername",
	"socketpair", "",	 "",	    "sendto",	"recvfrom", "shutdown", "setsockopt",  "getsockopt",
	"sendmsg",    "recvmsg", "accept4", "recvmmsg", "sendmmsg",
};

/* send and recv are sendto and recvfrom without an address. */
enum {
	SOCKETCALL_SEND = 9,
	SOCKETCALL_RECV = 10,
	SOCKETCALL_SENDTO = 11,
	SOCKETCALL_RECVFROM = 12,
};

enum {
	FIRST_COMMON_NUMBER = 424, /* of the calls added since Linux 5.1 */
};

/* Leaves the shape alone unless the call is watched. */
static bool set_shape(const struct guard *guard, const char *name, struct call_shape *shape)
{
	enum event_kind kind;

	if (!name || !call_kind(name, &kind) || !guard->needs.watches[kind])
		return false;
	*shape = call_shape_of(kind);
	return true;
}

static void set_32_bit_shapes(struct guard *guard)
{
	struct call_shape *direct = guard->bpf->bss->call_shapes[TABLE_32];
	struct call_shape *packed = guard->bpf->bss->call_shapes[TABLE_SOCKETCALL];

	for (int number = 0; number < CALL_NUMBERS; number++) {
		AUTO(free_text) char *name = seccomp_syscall_resolve_num_arch(ARCH_32, number);

		if (name && strcmp(name, "socketcall") == 0)
			direct[number].flags = CALL_MULTIPLEXES;
		set_shape(guard, name, &direct[number]);
	}
	for (size_t number = 0; number < ARRAY_SIZE(socket_calls); number++)
		set_shape(guard, socket_calls[number], &packed[number]);
	packed[SOCKETCALL_SEND] = packed[SOCKETCALL_SENDTO];
	packed[SOCKETCALL_RECV] = packed[SOCKETCALL_RECVFROM];
	packed[SOCKETCALL_SEND].address = packed[SOCKETCALL_RECV].address = NO_ARG;
	/* 32-bit Arm has numbers for those two. */
	if (seccomp_syscall_resolve_name_arch(ARCH_32, "send") >= 0) {
		direct[seccomp_syscall_resolve_name_arch(ARCH_32, "send")] = packed[SOCKETCALL_SEND];
		direct[seccomp_syscall_resolve_name_arch(ARCH_32, "recv")] = packed[SOCKETCALL_RECV];
	}
}

struct function {
	uint32_t id, prototype;
};

struct functions {
	struct arena arena;
	struct table ids; /* of the kernel's entry points for system calls, by name */
};

static void find_functions(struct functions *functions, const struct btf *btf)
{

	for (uint32_t id = 1; btf && id < btf__type_cnt(btf); id++) {
		const struct btf_type *type = btf__type_by_id(btf, id);
		const char *name = btf_is_func(type) ? btf__name_by_offset(btf, type->name_off) : "";

		/* Linux 6.1 lists some functions twice, and the first counts. */
		if ((name[0] != '_' && name[0] != 'i') || !strstr(name, "_sys_") ||
		    table_get(&functions->ids, str_of(name)))
			continue;

		const struct function function = { id, type->type };

		*table_slot(&functions->arena, &functions->ids, str_of(name)) =
			arena_copy(&functions->arena, &function, sizeof(function));
	}
}

static const struct function *function_named(struct functions *functions, const char *prefix,
					     const char *name, const char *ending)
{
	return table_get(&functions->ids,
			 str_of(arena_printf(&functions->arena, "%s%s%s", prefix, name, ending)));
}

/* Old calls have handed their names to new functions, and one without arguments goes by another. */
static const struct function *function_of(struct functions *functions, const char *call)
{
	const char *name = strcmp(call, "umount2") == 0 ? "umount" : call;
	const struct function *id = function_named(functions, ARCH_CALL_PREFIX "new", name, "");

	if (!id && strcmp(call, "sendfile") == 0)
		id = function_named(functions, ARCH_CALL_PREFIX, name, "64");
	if (!id)
		id = function_named(functions, ARCH_CALL_PREFIX, name, "");
	return id ? id : function_named(functions, "__do_sys_", name, "");
}

static struct bpf_program *judge_of(const struct guard *guard, size_t group)
{
	return group ? guard->bpf->progs.fexit_other_call : guard->bpf->progs.fexit_call;
}

/* False if its prototype is a third one. The first is that of close(), whichever calls are watched. */
static bool add_function(struct guard *guard, const struct function *function, const struct function *usual,
			 const struct call_shape *shape)
{
	const size_t place = !usual || function->prototype != usual->prototype;
	struct call_group *group = &guard->calls[place];

	if (!group->functions.count)
		hooks_set_target(guard, judge_of(guard, place), function->id);
	else if (group->prototype != function->prototype)
		return false;
	group->prototype = function->prototype;
	VEC_PUSH(&guard->arena, &group->functions,
		 (struct watched_call){ function->id, shape->flags & CALL_FAILURES });
	return true;
}

static const char *stub_name(struct guard *guard, uint32_t function)
{
	return arena_printf(&guard->arena, "call_stub_%u", function);
}

/* Whether the pinned programs watch all that is needed. To find that out anew takes the kernel's BTF. */
static bool is_served(struct guard *guard)
{
	const __typeof__(guard->bpf->bss->served_calls) *served = &guard->bpf->bss->served_calls;
	const struct guard_needs *needs = &guard->needs;
	bool has_any = false;

	for (enum event_kind kind = EVENT_CALL; kind < EVENT_KINDS; kind++) {
		if (needs->watches[kind] > served->watches[kind] ||
		    needs->foresees[kind] > served->foresees[kind] ||
		    (guard->calls_by_fexit && needs->observes[kind] > served->observes[kind]))
			return false;
		has_any |= served->watches[kind];
	}
	if (!guard->calls_by_fexit)
		return has_any;
	for (size_t i = 0; i < ARRAY_SIZE(served->stubs) && served->stubs[i]; i++)
		if (!pinned_has(guard, stub_name(guard, served->stubs[i])))
			return false;
	guard->has_32_bit_calls = served->has_32_bit_calls;
	return served->stubs[0];
}

/* Only what stubs watch is noted as observed, since the tracepoint may go and leave them alone. */
static void note_served(const struct guard *guard)
{
	__typeof__(guard->bpf->bss->served_calls) *served = &guard->bpf->bss->served_calls;
	const struct guard_needs *needs = &guard->needs;

	for (size_t group = 0; guard->calls_by_fexit && group < ARRAY_SIZE(guard->calls); group++) {
		VEC_EACH(call, &guard->calls[group].functions) {
			size_t at = 0;

			while (at < ARRAY_SIZE(served->stubs) && served->stubs[at] &&
			       served->stubs[at] != call->function)
				at++;
			if (at == ARRAY_SIZE(served->stubs))
				return;
			served->stubs[at] = call->function;
		}
	}
	served->has_32_bit_calls |= guard->has_32_bit_calls;
	for (enum event_kind kind = EVENT_CALL; kind < EVENT_KINDS; kind++) {
		served->watches[kind] |= needs->watches[kind];
		served->foresees[kind] |= needs->foresees[kind];
		served->observes[kind] |=
			guard->calls_by_fexit && needs->watches[kind] && needs->observes[kind];
	}
}

void call_hooks_choose(struct guard *guard)
{
	struct functions functions = { 0 };

	if (!(guard->needs.watched & EVENT_BIT(EVENT_CALL)))
		return;
	guard->calls_by_fexit = backend_uses_hooks(guard->backend) && !guard->needs.no_fexit &&
				!pinned_has(guard, "trace_call");
	if (guard->needs.joins && is_served(guard))
		return;
	hook_forms(guard->needs.foresees, guard->bpf->bss->call_forms);
	if (guard->calls_by_fexit)
		find_functions(&functions, hooks_types(guard));
	for (int number = 0; number < CALL_NUMBERS; number++) {
		AUTO(free_text) char *name = seccomp_syscall_resolve_num_arch(ARCH_64, number);

		struct call_shape *shape = &guard->bpf->bss->call_shapes[TABLE_64][number];

		if (!set_shape(guard, name, shape) || !guard->needs.observes[shape->kind])
			continue;

		const struct function *function = function_of(&functions, name);

		/* A kernel that is older than a call has nothing to watch. */
		if (function ? !add_function(guard, function, function_of(&functions, "close"), shape)
			     : number < FIRST_COMMON_NUMBER)
			guard->calls_by_fexit = false;
	}
	set_32_bit_shapes(guard);
	/* arm64 has no one function for them, so a kernel that runs 32-bit programs needs the tracepoint. */
	guard->has_32_bit_calls = function_named(&functions, "ia32_sys_call", "", "");
	if (!guard->has_32_bit_calls && function_named(&functions, ARCH_32_BIT_OPEN, "", ""))
		guard->calls_by_fexit = false;
	arena_free(&functions.arena);
}

static int attach_stub(struct guard *guard, int table, struct watched_call call)
{
	const struct bpf_insn jump_to_judge[] = {
		/* The result follows the call's one argument. These two are for a call whose successes are no
		   event. */
		{ .code = BPF_LDX | BPF_MEM | BPF_DW,
		  .dst_reg = BPF_REG_0,
		  .src_reg = BPF_REG_1,
		  .off = sizeof(__u64) },
		{ .code = BPF_JMP | BPF_JSGE, .dst_reg = BPF_REG_0, .off = 4 },
		{ .code = BPF_DW /* with BPF_LD and BPF_IMM, which are 0 */,
		  .dst_reg = BPF_REG_2,
		  .src_reg = BPF_PSEUDO_MAP_FD,
		  .imm = table },
		{ 0 },
		{ .code = BPF_ALU64 | BPF_MOV, .dst_reg = BPF_REG_3 },
		{ .code = BPF_JMP | BPF_CALL, .imm = BPF_FUNC_tail_call },
		{ .code = BPF_ALU64 | BPF_MOV, .dst_reg = BPF_REG_0 },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = BPF_TRACE_FEXIT,
		    .attach_btf_id = call.function);
	const size_t skipped = call.only_failures ? 0 : 2;
	const char *name = stub_name(guard, call.function);

	if (pinned_has(guard, name))
		return 0;

	const int stub =
		bpf_prog_load(BPF_PROG_TYPE_TRACING, "call_stub", "Dual MIT/GPL", jump_to_judge + skipped,
			      ARRAY_SIZE(jump_to_judge) - skipped, &options);

	if (stub < 0)
		return stub;
	VEC_PUSH(&guard->arena, &guard->programs, stub);

	const int link = bpf_link_create(stub, 0, BPF_TRACE_FEXIT, NULL);

	return link < 0 ? link : guard_keep(guard, link, name);
}

static int attach_group(struct guard *guard, size_t group)
{
	const struct bpf_map *map = group ? guard->bpf->maps.other_call_judge : guard->bpf->maps.call_judge;
	AUTO(close_fd) int judge = pinned_program(guard, judge_of(guard, group));
	const int table = bpf_map__fd(map);
	const uint32_t only = 0;
	int err = judge < 0 ? judge : bpf_map_update_elem(table, &only, &judge, BPF_ANY);

	/* The kernel empties the table when its last descriptor or pin goes, so it is held like a link. */
	if (!err && !guard->needs.pinned) {
		const int copy = fcntl(table, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);

		err = copy < 0 ? -errno : guard_keep(guard, copy, NULL);
	}
	for (size_t i = 0; !err && i < guard->calls[group].functions.count; i++)
		err = attach_stub(guard, table, guard->calls[group].functions.items[i]);
	return err;
}

int call_hooks_attach(struct guard *guard)
{
	int err = 0;

	for (size_t group = 0; !err && guard->calls_by_fexit && group < ARRAY_SIZE(guard->calls); group++)
		err = guard->calls[group].functions.count ? attach_group(guard, group) : 0;
	if (err < 0)
		return guard_fail(guard, err, "cannot attach to a system call");
	if (guard->needs.pinned && guard->needs.watched & EVENT_BIT(EVENT_CALL))
		note_served(guard);
	return 0;
}
