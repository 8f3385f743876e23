#include "support/brake.h"

#include "sandbox/clock.h"
#include "support/lane.h"
#include "support/scratch.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

enum {
	STOP_AT_CALL = SIGTRAP | 0x80,
	EVENT_SHIFT = 16,
};

static long trace(int request, const struct child *child, unsigned long address, unsigned long data)
{
	return syscall(SYS_ptrace, request, child->pid, address, data);
}

static int await_stop(const struct child *child)
{
	int status;

	cr_assert(waitpid(child->pid, &status, 0) == child->pid && WIFSTOPPED(status), "%s has ended",
		  child->name);
	return status;
}

void brake_apply(const struct child *child)
{
	cr_assert(trace(PTRACE_SEIZE, child, 0, PTRACE_O_TRACESYSGOOD) == 0 &&
			  trace(PTRACE_INTERRUPT, child, 0, 0) == 0,
		  "cannot trace %s: %s", child->name, strerror(errno));
	await_stop(child);
}

/* To the start or the end of a call. */
static struct __ptrace_syscall_info next_stop(const struct child *child)
{
	struct __ptrace_syscall_info call = { 0 };

	for (int signal = 0; signal != STOP_AT_CALL;) {
		cr_assert_eq(trace(PTRACE_SYSCALL, child, 0, (unsigned long)signal), 0);

		const int status = await_stop(child);

		signal = status >> EVENT_SHIFT ? 0 : WSTOPSIG(status);
	}
	cr_assert_gt(trace(PTRACE_GET_SYSCALL_INFO, child, sizeof(call), (unsigned long)&call), 0);
	return call;
}

static bool opens(const struct child *child, const struct __ptrace_syscall_info *call, const char *ending)
{
	char path[PATH_MAX] = "";
	const struct iovec here = { path, sizeof(path) - 1 };
	struct iovec there = { .iov_len = here.iov_len };

	if (call->op != PTRACE_SYSCALL_INFO_ENTRY || call->entry.nr != SYS_openat)
		return false;
	memcpy((void *)&there.iov_base, &call->entry.args[1], sizeof(there.iov_base));
	return process_vm_readv(child->pid, &here, 1, &there, 1, 0) > 0 && strlen(path) >= strlen(ending) &&
	       strcmp(path + strlen(path) - strlen(ending), ending) == 0;
}

void brake_after_open(const struct child *child, const char *ending)
{
	const int64_t deadline = test_deadline();

	for (struct __ptrace_syscall_info call = { 0 }; !opens(child, &call, ending); call = next_stop(child))
		cr_assert(ms_until(deadline), "%s does not open %s", child->name, ending);
	next_stop(child);
}

void brake_release(const struct child *child)
{
	cr_assert_eq(trace(PTRACE_DETACH, child, 0, 0), 0);
}
