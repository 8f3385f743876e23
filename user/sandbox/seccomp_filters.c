#include "sandbox/seccomp_filters.h"

#include "base/buf.h"
#include "base/log.h"
#include "base/machine.h"
#include "base/suggest.h"
#include "sandbox/seccomp_json.h"

#include <errno.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

enum {
	FILE_MOST = 1 << 20,
	NUMBERS = 512, /* of calls in a table */
	X32_BIT = 1 << 30,
	ARM_PRIVATE_CALLS = 0xf0000, /* set_tls and its kin, which are older than any list */
	IPC_BASE = -200,	     /* libseccomp numbers the calls behind `ipc` down from here */
	IPC_CALLS = 24,
	IPC_CALL_BITS = 0xffff, /* the others are a version */
	TREE_FROM_RULES = 32,
	AS_BINARY_TREE = 2,
};

/* The 32-bit table's other names for a call, but for those that only add a suffix. */
static const struct {
	const char *call, *twin;
} twins[] = {
	{ "mmap", "mmap2" },
	{ "lseek", "_llseek" },
	{ "select", "_newselect" },
	{ "umount2", "umount" },
	{ "getrlimit", "ugetrlimit" },
	{ "newfstatat", "fstatat64" },
	{ "settimeofday", "stime" },
	{ "uname", "olduname" },
	{ "uname", "oldolduname" },
	{ "stat", "oldstat" },
	{ "lstat", "oldlstat" },
	{ "fstat", "oldfstat" },
	{ "wait4", "waitpid" },
	{ "setpriority", "nice" },
	{ "getdents", "readdir" },
	{ "fadvise64", "arm_fadvise64_64" },
	{ "sync_file_range", "arm_sync_file_range" },
	{ "sync_file_range", "sync_file_range2" },
	{ "sendto", "send" },
	{ "fadvise64", "fadvise64_64" },
	{ "recvfrom", "recv" },
};

struct compiler {
	struct call_filters *filters;
	struct arena *scratch;
	struct diagnostics *diagnostics;
	struct location where; /* of what is being compiled */
};

static void release_filter(scmp_filter_ctx *filter)
{
	seccomp_release(*filter);
}

static bool is_known(const char *name)
{
	return seccomp_syscall_resolve_name(name) != __NR_SCMP_ERROR;
}

static const char *near_call(struct arena *arena, const char *name)
{
	struct suggestion near = { .word = str_of(name) };

	for (int number = 0; number < NUMBERS; number++) {
		AUTO(free_text) char *other = seccomp_syscall_resolve_num_arch(ARCH_64, number);

		if (other)
			suggest_offer(&near, arena_str(arena, str_of(other)).data);
	}
	return suggest_phrase(arena, &near);
}

static bool lets_through(uint32_t action)
{
	return action == SCMP_ACT_ALLOW || action == SCMP_ACT_LOG;
}

static uint32_t last_named(const struct seccomp_policy *policy, uint32_t arch)
{
	int last = 0;

	VEC_EACH(rule, &policy->rules) {
		const int number = seccomp_syscall_resolve_name_arch(arch, rule->name);

		last = number < ARM_PRIVATE_CALLS ? MAX(last, number) : last;
	}
	return (uint32_t)last;
}

/*
 * An allow-list cannot name calls that are newer than it. As under runc they fail with ENOSYS, on which C
 * libraries fall back to older ones. These steps go before those of libseccomp.
 */
static void add_prelude(const struct seccomp_policy *policy, struct buf *steps)
{
	const struct sock_filter prelude[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, arch)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, ARCH_64, 0, 3),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, X32_BIT, 6, 0),
		BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, last_named(policy, ARCH_64), 4, 5),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, policy->has_32_bit ? ARCH_32 : 0, 0, 4),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, ARM_PRIVATE_CALLS, 2, 0),
		BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, last_named(policy, ARCH_32), 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
	};

	if (!lets_through(policy->default_action) &&
	    (policy->default_action & SECCOMP_RET_ACTION_FULL) != SECCOMP_RET_TRACE)
		buf_add(steps, prelude, sizeof(prelude));
}

/* libseccomp 2.5 only exports to a descriptor. */
static int export_steps(scmp_filter_ctx filter, struct buf *steps)
{
	AUTO(close_fd) int file = memfd_create("filter", MFD_CLOEXEC);
	const int err = file < 0 ? -errno : seccomp_export_bpf(filter, file);
	char chunk[4096];
	ssize_t got = 0;

	for (off_t at = 0; !err && (got = pread(file, chunk, sizeof(chunk), at)) > 0; at += got)
		buf_add(steps, chunk, (size_t)got);
	return got < 0 ? -errno : err;
}

static int add_rule(struct compiler *compiler, scmp_filter_ctx filter, const struct seccomp_policy *policy,
		    const struct seccomp_rule *rule)
{
	if (rule->action == policy->default_action)
		return 0;
	if (!is_known(rule->name)) {
		if (lets_through(policy->default_action) && !lets_through(rule->action))
			diagnose(compiler->diagnostics, CODE_WEAK_RULE, &compiler->where,
				 "syscalls[%zu]: '%s' is not refused, since libseccomp knows no such call%s",
				 rule->entry, rule->name, near_call(compiler->scratch, rule->name));
		return 0;
	}

	const int err = seccomp_rule_add_array(filter, rule->action, seccomp_syscall_resolve_name(rule->name),
					       rule->test_count, rule->tests);

	if (err < 0)
		diagnose(compiler->diagnostics, CODE_ERR_VALIDATE, &compiler->where,
			 "syscalls[%zu]: cannot add '%s': %s", rule->entry, rule->name,
			 err == -EEXIST ? "an earlier entry gives it another action" : strerror(-err));
	return err;
}

static int compile(struct compiler *compiler, const struct seccomp_policy *policy, const char *source)
{
	AUTO(release_filter) scmp_filter_ctx filter = seccomp_init(policy->default_action);
	AUTO(buf_free) struct buf steps = { 0 };
	struct arena *arena = &compiler->filters->arena;
	size_t added = 0;
	int err = filter ? seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS) : -EINVAL;

	if (!err && policy->has_32_bit)
		err = seccomp_arch_add(filter, ARCH_32);
	if (!err && policy->has_x32)
		err = seccomp_arch_add(filter, SCMP_ARCH_X32);
	VEC_EACH(rule, &policy->rules) {
		if (!err && add_rule(compiler, filter, policy, rule) < 0)
			return -EINVAL;
		added += rule->action != policy->default_action &&
			 seccomp_syscall_resolve_name(rule->name) >= 0;
	}
	if (!err && added > TREE_FROM_RULES)
		err = seccomp_attr_set(filter, SCMP_FLTATR_CTL_OPTIMIZE, AS_BINARY_TREE);
	add_prelude(policy, &steps);
	if (!err)
		err = export_steps(filter, &steps);

	const size_t count = steps.len / sizeof(struct sock_filter);

	if (err < 0 || count > BPF_MAXINSNS) {
		diagnose(compiler->diagnostics, CODE_ERR_VALIDATE, &compiler->where,
			 "cannot make a filter: %s",
			 err < 0 ? strerror(-err) : "it is longer than the kernel allows");
		return -EINVAL;
	}
	VEC_PUSH(arena, &compiler->filters->list,
		 { source,
		   { (unsigned short)count, arena_copy(arena, steps.data, steps.len) },
		   policy->flags });
	return 0;
}

static void deny(struct arena *arena, struct seccomp_policy *policy, const char *name)
{
	const int behind_ipc = IPC_BASE - seccomp_syscall_resolve_name_arch(ARCH_32, name);

	VEC_PUSH(arena, &policy->rules, { .name = name, .action = SCMP_ACT_ERRNO(EPERM) });
	/* libseccomp's own rule on `ipc` only matches version 0. */
	if (behind_ipc > 0 && behind_ipc <= IPC_CALLS)
		VEC_PUSH(arena, &policy->rules,
			 { .name = "ipc",
			   .action = SCMP_ACT_ERRNO(EPERM),
			   .test_count = 1,
			   .tests = { { 0, SCMP_CMP_MASKED_EQ, IPC_CALL_BITS, (scmp_datum_t)behind_ipc } } });
}

static void deny_with_twins(struct arena *arena, struct seccomp_policy *policy, const char *name)
{
	static const char *const suffixes[] = { "32", "64", "_time64" };

	deny(arena, policy, name);
	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		const char *twin = arena_printf(arena, "%s%s", name, suffixes[i]);

		if (is_known(twin) && seccomp_syscall_resolve_name(twin) < 0)
			deny(arena, policy, twin);
	}
	for (size_t i = 0; i < ARRAY_SIZE(twins); i++) {
		if (strcmp(twins[i].call, name) == 0)
			deny(arena, policy, twins[i].twin);
	}
}

static int compile_denied(struct compiler *compiler, const named_entries *calls)
{
	struct seccomp_policy policy = { .default_action = SCMP_ACT_ALLOW,
					 .has_32_bit = true,
					 .has_x32 = ARCH_HAS_X32 };

	VEC_EACH(call, calls) {
		compiler->where = call->origin.where;
		if (strcmp(call->name, "execve") == 0) {
			diagnose(
				compiler->diagnostics, CODE_ERR_VALIDATE, &compiler->where,
				"without 'execve' the command cannot start; exec.allow limits what it may run");
			return -EINVAL;
		}
		deny_with_twins(compiler->scratch, &policy, call->name);
	}
	return calls->count ? compile(compiler, &policy, "syscalls.deny") : 0;
}

static struct seccomp_host host_for(const struct privileges *privileges)
{
	struct seccomp_host host = { 0 };
	struct utsname system = { 0 };
	char *rest;

	for (unsigned long number = 0; !privileges->are_dropped && number < 64; number++)
		host.capabilities |= (uint64_t)(prctl(PR_CAPBSET_READ, number) == 1) << number;
	uname(&system);
	host.kernel_major = (unsigned int)strtoul(system.release, &rest, 10);
	host.kernel_minor = *rest == '.' ? (unsigned int)strtoul(rest + 1, NULL, 10) : 0;
	return host;
}

static int compile_file(struct compiler *compiler, const struct named_entry *file,
			const struct seccomp_host *host)
{
	AUTO(buf_free) struct buf text = { 0 };
	struct seccomp_policy policy = { 0 };
	const int err = buf_add_file(&text, file->name, FILE_MOST);

	if (err < 0) {
		diagnose(compiler->diagnostics, CODE_ERR_FILE_READ, &file->origin.where, "cannot read %s: %s",
			 file->name, strerror(-err));
		return -EINVAL;
	}
	if (seccomp_json_read(&policy, compiler->scratch, file->name, buf_str(&text), host,
			      compiler->diagnostics) < 0)
		return -EINVAL;
	compiler->where = (struct location){ .file = file->name };
	return compile(compiler, &policy, file->name);
}

int call_filters_compile(struct call_filters *filters, const struct privileges *privileges,
			 struct diagnostics *diagnostics)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	struct compiler compiler = { filters, &scratch, diagnostics, { 0 } };
	const struct seccomp_host host = host_for(privileges);
	bool denies_loading = false;

	/* A filter that refuses the loading of filters has to be the last. */
	VEC_EACH(call, &privileges->denied_calls)
		denies_loading |= strcmp(call->name, "seccomp") == 0;

	int err = denies_loading ? 0 : compile_denied(&compiler, &privileges->denied_calls);

	for (size_t i = 0; !err && i < privileges->seccomp_files.count; i++)
		err = compile_file(&compiler, &privileges->seccomp_files.items[i], &host);
	return !err && denies_loading ? compile_denied(&compiler, &privileges->denied_calls) : err;
}

int call_filters_enter(const struct call_filters *filters)
{
	VEC_EACH(filter, &filters->list) {
		if (syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, filter->flags, &filter->program) < 0)
			return log_errno(-errno, "cannot load the filter of %s%s", filter->source,
					 filter == filters->list.items ? "" : " after the one before it");
	}
	return 0;
}

void call_filters_free(struct call_filters *filters)
{
	arena_free(&filters->arena);
	*filters = (struct call_filters){ 0 };
}
