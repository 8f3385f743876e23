/* The kernel's counts of what a sandbox has done. They only grow, and last as long as the sandbox. */
#pragma once

#include "bpf/activity_abi.h"
#include "kernel/guard.h"

/* A plural: "reads". */
const char *act_name(enum act act);

/* All zeros before its first act. Complete only if the guard's needs have `counts`. */
struct activity activity_read(const struct guard *guard, uint64_t sandbox);
/* False unless its system calls are counted, and it has made one. */
bool activity_read_calls(const struct guard *guard, uint64_t sandbox, struct call_counts *counts);
uint64_t call_counts_sum(const struct call_counts *counts);

/* For guard_open(): gives the kernel room for the folders that were seen, if that is needed and missing. */
int activity_prepare(struct guard *guard);
