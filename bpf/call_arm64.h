/* What call_x86.h says, for arm64 and its table of 32-bit Arm calls. */
#pragma once

#include "bpf/port.h"

#include "bpf/eval_base.h"

#define CALL_REGISTERS(at) (__u32)(at)->syscallno, (at)->orig_x0, (at)->regs[1], (at)->regs[2], (at)->regs[3]
#define NUMBER_REGISTER(regs) ((__u32)(regs)->syscallno)
#define FIRST_32_BIT_REGISTER(regs) ((regs)->orig_x0)

enum {
	NATIVE_EXECVE = 221,
	NATIVE_EXECVEAT = 281,
};

INLINE bool is_32_bit_call(void)
{
	return bpf_get_current_task_btf()->thread_info.flags >> TIF_32BIT & 1;
}

INLINE __u32 call_number(const struct pt_regs *regs)
{
	return (__u32)regs->syscallno;
}

INLINE __u64 instruction_pointer(const struct pt_regs *regs)
{
	return regs->pc;
}

/* The result takes the first argument's register. */
/* The argument in that place, from 0. */
INLINE __u64 register_of(const struct pt_regs *regs, __u32 index)
{
	const __u64 width = is_32_bit_call() ? ~0U : ~0ULL;

	switch (index) {
	case 0:
		return ONLY(regs->orig_x0) & width;
	case 1:
		return ONLY(regs->regs[1]) & width;
	case 2:
		return ONLY(regs->regs[2]) & width;
	case 3:
		return ONLY(regs->regs[3]) & width;
	case 4:
		return ONLY(regs->regs[4]) & width;
	default:
		return ONLY(regs->regs[5]) & width;
	}
}

INLINE void read_registers(struct caller *call, const struct pt_regs *regs)
{
	const __u64 width = is_32_bit_call() ? ~0U : ~0ULL;

	call->args[0] = regs->orig_x0 & width;
	call->args[1] = regs->regs[1] & width;
	call->args[2] = regs->regs[2] & width;
	call->args[3] = regs->regs[3] & width;
	call->args[4] = regs->regs[4] & width;
	call->args[5] = regs->regs[5] & width;
}

INLINE bool is_deletion(const struct pt_regs *regs)
{
	const __u32 number = call_number(regs);

	if (number == 35)
		return !is_32_bit_call() && !(regs->regs[2] & AT_REMOVEDIR);
	if (number == 10 || number == 328)
		return is_32_bit_call() && (number == 10 || !(regs->regs[2] & AT_REMOVEDIR));
	return false;
}

INLINE enum call call_of_32(__u32 number)
{
	switch (number) {
	case 5:
		return CALL_OPEN;
	case 8:
		return CALL_CREAT;
	case 322:
		return CALL_OPENAT;
	case 371:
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
	switch (number) {
	case 56:
		return CALL_OPENAT;
	case 265:
		return CALL_OPEN_BY_HANDLE_AT;
	case 437:
		return CALL_OPENAT2;
	case 220:
		return CALL_CLONE;
	case 435:
		return CALL_CLONE3;
	default:
		return CALL_OTHER;
	}
}
