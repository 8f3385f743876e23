/* The system call that the current task is in. */
#pragma once

#include "bpf/port.h"

#include "bpf/direct.h"

#ifdef __TARGET_ARCH_arm64
#include "bpf/call_arm64.h"
#else
#include "bpf/call_x86.h"
#endif

enum {
	ARGUMENTS = 6,
};

INLINE const struct pt_regs *user_registers(void)
{
	return (const struct pt_regs *)bpf_task_pt_regs(bpf_get_current_task_btf());
}

/* The kernel, too, ignores the upper half of the number. */
INLINE enum call call_in(const struct pt_regs *regs)
{
	return is_32_bit_call() ? call_of_32((__u32)NUMBER_REGISTER(regs))
				: call_of_64((__u32)NUMBER_REGISTER(regs));
}

/* In the native table, which is the one that runtimes use. */
INLINE bool is_exec_call(void)
{
	const __u32 number = (__u32)NUMBER_REGISTER(user_registers());

	return number == NATIVE_EXECVE || number == NATIVE_EXECVEAT;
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

	read_registers(call, regs);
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
