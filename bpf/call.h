/* The system call that the current task is in. This is the only file that knows the architecture: x86-64. */
#pragma once

#include "bpf/port.h"

#include "bpf/eval_base.h"

INLINE bool is_32_bit_call(void)
{
	return bpf_get_current_task_btf()->thread_info.status & TS_COMPAT;
}

INLINE const struct pt_regs *user_registers(void)
{
	return (const struct pt_regs *)bpf_task_pt_regs(bpf_get_current_task_btf());
}

INLINE enum call call_of_32(__u32 number)
{
	switch (number) {
	case 5:
		return CALL_OPEN;
	case 8:
		return CALL_CREAT;
	case 295:
		return CALL_OPENAT;
	case 342:
		return CALL_OPEN_BY_HANDLE_AT;
	case 437:
		return CALL_OPENAT2;
	case 2:
		return CALL_FORK;
	case 120:
		return CALL_CLONE;
	case 190:
		return CALL_VFORK;
	case 435:
		return CALL_CLONE3;
	default:
		return CALL_OTHER;
	}
}

INLINE enum call call_of_64(__u32 number)
{
	switch (number & ~X32_SYSCALL_BIT) {
	case 2:
		return CALL_OPEN;
	case 85:
		return CALL_CREAT;
	case 257:
		return CALL_OPENAT;
	case 304:
		return CALL_OPEN_BY_HANDLE_AT;
	case 437:
		return CALL_OPENAT2;
	case 56:
		return CALL_CLONE;
	case 57:
		return CALL_FORK;
	case 58:
		return CALL_VFORK;
	case 435:
		return CALL_CLONE3;
	default:
		return CALL_OTHER;
	}
}

/* The kernel, too, ignores the upper half of the number. */
INLINE enum call call_in(const struct pt_regs *regs)
{
	return is_32_bit_call() ? call_of_32((__u32)regs->orig_ax) : call_of_64((__u32)regs->orig_ax);
}

/* In the native table, which is the one that runtimes use. */
INLINE bool is_exec_call(void)
{
	const __u32 number = (__u32)user_registers()->orig_ax;

	return number == 59 || number == 322;
}

INLINE bool is_open_call(enum call call)
{
	return call >= CALL_OPEN && call <= CALL_CREAT;
}

/* Fills s->call. For openat2 the flags and mode lie in memory that another thread can rewrite. */
ROUTINE int read_call(struct scratch *s)
{
	const struct pt_regs *regs = user_registers();

	if (!s)
		return 0;

	struct caller *call = &s->call;

	if (is_32_bit_call()) {
		call->args[0] = (__u32)regs->bx;
		call->args[1] = (__u32)regs->cx;
		call->args[2] = (__u32)regs->dx;
		call->args[3] = (__u32)regs->si;
		call->args[4] = (__u32)regs->di;
		call->args[5] = (__u32)regs->bp;
	} else {
		call->args[0] = regs->di;
		call->args[1] = regs->si;
		call->args[2] = regs->dx;
		call->args[3] = regs->r10;
		call->args[4] = regs->r8;
		call->args[5] = regs->r9;
	}
	call->name = call_in(regs);

	const __u64 *args = call->args + masked(call->name != CALL_OPEN && call->name != CALL_CREAT, 1);

	call->path = is_open_call(call->name) && call->name != CALL_OPEN_BY_HANDLE_AT ? args[0] : 0;
	call->flags = is_open_call(call->name) ? (__u32)args[1] : 0;
	call->mode = args[2];
	if (call->name == CALL_CREAT) {
		call->flags = O_CREAT | O_WRONLY | O_TRUNC;
		call->mode = args[1];
	} else if (call->name == CALL_OPENAT2) {
		bpf_probe_read_user(&call->flags, sizeof(struct open_how), (const void *)args[1]);
	}
	return 0;
}
