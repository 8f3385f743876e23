/* All of picket's programs. The loader picks those that the backend and the rules need. */
#include "bpf/connect.h"
#include "bpf/exec.h"
#include "bpf/lineage.h"
#include "bpf/open.h"

char licence[] SEC("license") = "Dual MIT/GPL";

/* Run by picket on itself: namespaces can hide both answers from user space. */
SEC("syscall")
int locate(struct whereabouts *answer)
{
	const struct task_struct *task = bpf_get_current_task_btf();

	answer->pid = (__u32)task->tgid;
	answer->cgroup_level = (__u32)BPF_CORE_READ(task, cgroups, dfl_cgrp, level);
	return 0;
}
