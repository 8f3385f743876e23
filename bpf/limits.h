/* The one limit that leaves no count behind in the kernel: that on the size of a file. */
#pragma once

#include "bpf/judge.h"

enum {
	SIGNAL_FILE_TOO_LARGE = 25, /* SIGXFSZ */
};

/* The kernel sends it to the writer from within the write, and this runs even if the writer ignores it. */
SEC("tp_btf/signal_generate")
int BPF_PROG(count_oversized, int number, const void *info, const struct task_struct *target)
{
	if (number != SIGNAL_FILE_TOO_LARGE || (__u32)target->tgid != current_pid())
		return 0;

	struct sandbox *box = find_sandbox();

	if (box)
		count(&box->counters.oversized);
	return 0;
}
