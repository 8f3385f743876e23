#include "sandbox/fence_filter.h"

#include "base/machine.h"
#include "sandbox/fence_calls.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <seccomp.h>
#include <stddef.h>
#include <sys/syscall.h>

enum {
	LAST_KNOWN_NUMBER = 471, /* rseq_slice_yield */
	/* Old calls with higher numbers: x32's own, or set_tls and its kin on 32-bit Arm. */
	FIRST_HIGH_CALL = ARCH_HAS_X32 ? 512 : 0xf0001,
	LAST_HIGH_CALL = ARCH_HAS_X32 ? 547 : 0xf0006,
	X32_BIT = ARCH_HAS_X32 << 30,
};

static void release_filter(scmp_filter_ctx *filter)
{
	seccomp_release(*filter);
}

static int add_refusal(scmp_filter_ctx filter, uint32_t arch, const struct fence_refusal *refusal)
{
	struct scmp_arg_cmp comparisons[FENCE_TESTS];
	unsigned int count = 0;

	if (strcmp(refusal->call, OPEN_TREE_ATTR) == 0)
		return 0;
	for (size_t i = 0; i < FENCE_TESTS; i++) {
		const struct fence_test *test = &refusal->clause.tests[i];

		if (test->comparison == FENCE_MASKED)
			comparisons[count++] =
				SCMP_CMP(test->argument, SCMP_CMP_MASKED_EQ, test->mask, test->value);
		/* For x32 libseccomp compares the lower half alone, and a caller can pass a whole pointer. */
		else if (test->comparison == FENCE_NONZERO && (arch != SCMP_ARCH_X32 || !count))
			comparisons[count++] = SCMP_CMP(test->argument, SCMP_CMP_NE, 0, 0);
	}
	return seccomp_rule_add_array(filter, SCMP_ACT_ERRNO(EPERM),
				      seccomp_syscall_resolve_name(refusal->call), count, comparisons);
}

static int fill(scmp_filter_ctx filter, uint32_t arch, uint32_t refused,
		const struct fence_refusals *refusals)
{
	int err = seccomp_arch_remove(filter, SCMP_ARCH_NATIVE);

	if (!err)
		err = seccomp_arch_add(filter, arch);
	if (!err)
		err = seccomp_attr_set(filter, SCMP_FLTATR_CTL_NNP, 0);
	if (!err)
		err = seccomp_attr_set(filter, SCMP_FLTATR_API_SYSRAWRC, 1);
	for (size_t i = 0; !err && i < refusals->list.count; i++)
		err = add_refusal(filter, arch, &refusals->list.items[i]);
	/* Its flags lie in memory. This is the error on which C libraries fall back to clone. */
	if (!err && refused & (BASELINE_BIT(BASELINE_USER_NAMESPACES) | FENCE_READ_ONLY_ITEMS))
		err = seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(clone3), 0);
	return err;
}

/* Makes a filter for one table of calls, and adds it to `all`. */
static int add_arch(scmp_filter_ctx *all, uint32_t arch, uint32_t refused,
		    const struct fence_refusals *refusals)
{
	AUTO(release_filter) scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
	int err = filter ? fill(filter, arch, refused, refusals) : -ENOMEM;

	if (!err && *all)
		err = seccomp_merge(*all, filter);
	else if (!err)
		*all = filter;
	if (!err)
		filter = NULL;
	return err;
}

/*
 * For calls that libseccomp cannot name. One that is newer than picket may be another way to mount, so it
 * fails as on an older kernel.
 */
static int refuse_new_mount_calls(void)
{
	struct sock_filter steps[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_STMT(BPF_ALU | BPF_AND | BPF_K, ~(uint32_t)X32_BIT),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, OPEN_TREE_ATTR_NUMBER, 5, 0),
		BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, LAST_KNOWN_NUMBER, 0, 2),
		BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, FIRST_HIGH_CALL, 0, 2),
		BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, LAST_HIGH_CALL, 1, 0),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
	};
	const struct sock_fprog program = { .len = ARRAY_SIZE(steps), .filter = steps };

	return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program) < 0 ? -errno : 0;
}

int fence_filter_enter(uint32_t refused, const struct fence_domain *domain)
{
	static const uint32_t arches[] = {
		ARCH_64,
#if ARCH_HAS_X32
		SCMP_ARCH_X32,
#endif
		ARCH_32,
	};
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO(release_filter) scmp_filter_ctx filter = NULL;
	const struct fence_refusals refusals = fence_refusals_for(&arena, refused, domain);
	int err = 0;

	for (size_t i = 0; !err && i < ARRAY_SIZE(arches); i++)
		err = add_arch(&filter, arches[i], refused, &refusals);
	if (!err)
		err = seccomp_load(filter);
	return !err && refused & BASELINE_BIT(BASELINE_MOUNTS) ? refuse_new_mount_calls() : err;
}
