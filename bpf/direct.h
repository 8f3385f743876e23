/*
 * Reads of kernel memory for the paths that every open takes. A probe read is a helper call of 60
 * instructions or more. Since Linux 6.2 any address can be given a type, and a load through it takes ten, and
 * likewise gives 0 where it faults. Each use holds both ways, so rare paths keep to BPF_CORE_READ.
 */
#pragma once

#include "bpf/abi.h"

#include <bpf/bpf_helpers.h>

#define INLINE static inline __attribute__((always_inline))

extern void *bpf_rdonly_cast(const void *address, __u32 type) __ksym __weak;

/*
 * Ids in the kernel's BTF, or all 0 if it has no bpf_rdonly_cast. `words` is struct timespec64, which stands
 * for any two numbers: a pointer that is read through it can be computed with, and handed to a routine.
 */
const volatile struct {
	__u32 words, dentry, mount, task;
} direct_types = { 0 };

/* BPF has no barrier between loads, and other processors may swap two that are this close. */
#ifdef __TARGET_ARCH_x86
#define LOADS_KEEP_ORDER true
#else
#define LOADS_KEEP_ORDER false
#endif

/* Keeps the compiler from merging loads of different fields, whose offsets the verifier has to see. */
#define ONLY(field)                     \
	({                              \
		__u64 loaded = (field); \
		barrier_var(loaded);    \
		loaded;                 \
	})

/* A word of map memory, read back as a plain number: the verifier allows no arithmetic on a typed pointer. */
#define KEPT(word) (*(const volatile __u64 *)&(word))

INLINE const void *view_as(__u64 address, __u32 type)
{
	return bpf_rdonly_cast((const void *)address, type);
}

/*
 * For following pointers from the task. For each pointer that is loaded through one that it trusts, the
 * verifier searches all of the kernel's types up to four times.
 */
INLINE const struct task_struct *viewed_task(void)
{
	const __u32 type = direct_types.task;

	return type ? view_as(bpf_get_current_task(), type) : bpf_get_current_task_btf();
}

INLINE __u64 load_number(const void *address, __u32 size)
{
	const __u32 type = direct_types.words;

	if (type) {
		const volatile void *from = view_as((__u64)address, type);

		if (size == sizeof(__u16))
			return *(const volatile __u16 *)from;
		return size == sizeof(__u32) ? *(const volatile __u32 *)from : *(const volatile __u64 *)from;
	}

	__u64 number = 0;

	bpf_probe_read_kernel(&number, size, address);
	return number;
}

/* As BPF_CORE_READ, for one field of 2, 4 or 8 bytes. */
#define LOAD(object, field) \
	((__typeof__((object)->field))load_number(&(object)->field, sizeof(__typeof__((object)->field))))
