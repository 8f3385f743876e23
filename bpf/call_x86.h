/* The registers and the numbers of system calls on x86-64, with its x32 and 32-bit tables. */
#pragma once

#include "bpf/port.h"

#include "bpf/eval_base.h"

/* The registers that tell one call from the next, through any table. */
#define CALL_REGISTERS(regs) \
	(regs)->orig_ax, (regs)->di, (regs)->si, (regs)->dx, (regs)->r10, (regs)->bx, (regs)->cx
#define NUMBER_REGISTER(regs) ((regs)->orig_ax)
#define FIRST_32_BIT_REGISTER(regs) ((regs)->bx)

enum {
	NATIVE_EXECVE = 59,
	NATIVE_EXECVEAT = 322,
};

INLINE bool is_32_bit_call(void)
{
	return bpf_get_current_task_btf()->thread_info.status & TS_COMPAT;
}

/* In the caller's table; x32 shares the 64-bit one. */
INLINE __u32 call_number(const struct pt_regs *regs)
{
	return (__u32)regs->orig_ax & ~X32_SYSCALL_BIT;
}

INLINE __u64 instruction_pointer(const struct pt_regs *regs)
{
	return regs->ip;
}

/* The argument in that place, from 0. */
INLINE __u64 register_of(const struct pt_regs *regs, __u32 index)
{
	const bool is_narrow = is_32_bit_call();

	switch (index) {
	case 0:
		return is_narrow ? (__u32)ONLY(regs->bx) : ONLY(regs->di);
	case 1:
		return is_narrow ? (__u32)ONLY(regs->cx) : ONLY(regs->si);
	case 2:
		return is_narrow ? (__u32)ONLY(regs->dx) : ONLY(regs->dx);
	case 3:
		return is_narrow ? (__u32)ONLY(regs->si) : ONLY(regs->r10);
	case 4:
		return is_narrow ? (__u32)ONLY(regs->di) : ONLY(regs->r8);
	default:
		return is_narrow ? (__u32)ONLY(regs->bp) : ONLY(regs->r9);
	}
}

INLINE void read_registers(struct caller *call, const struct pt_regs *regs)
{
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
}

/* unlink, or unlinkat of a file. The numbers come first, since every system call of the host asks. */
INLINE bool is_deletion(const struct pt_regs *regs)
{
	const __u32 number = call_number(regs);

	if (number == 87 || number == 263)
		return !is_32_bit_call() && (number == 87 || !(regs->dx & AT_REMOVEDIR));
	if (number == 10 || number == 301)
		return is_32_bit_call() && (number == 10 || !(regs->dx & AT_REMOVEDIR));
	return false;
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
