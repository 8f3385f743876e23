/* In these texts ' stands for ". */
#include "sandbox/seccomp_filters.h"
#include "sandbox/seccomp_json.h"
#include "support/support.h"

#include <errno.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define WITH(entries) "{'defaultAction': 'SCMP_ACT_ALLOW', 'syscalls': [" entries "]}"
#define REFUSE(more) "{'names': ['getsid'], 'action': 'SCMP_ACT_ERRNO'" more "}"

static const char *json(const char *text)
{
	char *copy = arena_printf(test_arena(), "%s", text);

	for (char *quote = copy; (quote = strchr(quote, '\''));)
		*quote = '"';
	return copy;
}

static const char *told(struct diagnostics *diagnostics)
{
	AUTO(buf_free) struct buf out = { 0 };

	VEC_EACH(diagnostic, &diagnostics->list)
		diagnostic_format(diagnostic, &out);
	diagnostics_free(diagnostics);
	return textf("%s", buf_str(&out).data);
}

static const char *read_into(struct seccomp_policy *policy, const char *text)
{
	const struct seccomp_host host = { 1U << CAP_KILL, 6, 12 };
	struct diagnostics diagnostics = { 0 };
	const int err = seccomp_json_read(policy, test_arena(), "f", str_of(json(text)), &host, &diagnostics);

	cr_assert_eq(diagnostics.errors, err ? 1 : 0);
	return told(&diagnostics);
}

static struct seccomp_policy policy_of(const char *text)
{
	struct seccomp_policy policy = { 0 };
	const char *error = read_into(&policy, text);

	cr_assert_str_empty(error, "%s", error);
	return policy;
}

static const char *compile_into(struct call_filters *filters, const char *text)
{
	struct named_entry file = { .name = write_file("f.json", json(text)) };
	struct diagnostics diagnostics = { 0 };

	call_filters_compile(filters, &(struct privileges){ .seccomp_files = { &file, 1, 1 } }, &diagnostics);
	return told(&diagnostics);
}

/* The errno of a call without arguments, in a child behind the filter. */
static int error_behind(const char *text, long number)
{
	AUTO(call_filters_free) struct call_filters filters = { 0 };
	int status;

	cr_assert_str_empty(compile_into(&filters, text));

	const pid_t child = fork();

	if (child == 0) {
		if (prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) < 0 || call_filters_enter(&filters) < 0)
			abort();
		syscall(SYS_exit_group, syscall(number, 0L) < 0 ? errno : 0);
	}
	cr_assert(waitpid(child, &status, 0) == child && WIFEXITED(status));
	return WEXITSTATUS(status);
}

Test(seccomp, errors_are_eperm_unless_they_are_given)
{
	const struct seccomp_policy policy = policy_of(
		"\xef\xbb\xbf{'defaultAction': 'SCMP_ACT_ERRNO', 'defaultErrnoRet': 38,\r\n'syscalls': [" REFUSE(
			", 'args': null, 'comment': '\\'12345678901234567890'") "," REFUSE(", 'errnoRet': 0") "," REFUSE(", 'errno': 'EINVAL'") "]}");

	cr_assert_eq(policy.default_action, SCMP_ACT_ERRNO(ENOSYS));
	cr_assert_eq(policy.rules.items[0].action, SCMP_ACT_ERRNO(EPERM));
	cr_assert_eq(policy.rules.items[1].action, SCMP_ACT_ERRNO(0));
	cr_assert_eq(policy.rules.items[2].action, SCMP_ACT_ERRNO(EINVAL));
}

Test(seccomp, only_the_hosts_architectures_count)
{
	const struct seccomp_policy mapped =
		policy_of("{'defaultAction': 'SCMP_ACT_LOG', 'archMap': ["
			  "{'architecture': 'SCMP_ARCH_X86_64', 'subArchitectures': ['SCMP_ARCH_X86']},"
			  "{'architecture': 'SCMP_ARCH_AARCH64', 'subArchitectures': ['SCMP_ARCH_X32']},"
			  "{'architecture': 'SCMP_ARCH_RISCV64', 'subArchitectures': null}]}");
	const struct seccomp_policy listed = policy_of(
		"{'defaultAction': 'SCMP_ACT_LOG', 'architectures': ['SCMP_ARCH_X32', 'SCMP_ARCH_ARM']}");

	cr_assert(mapped.has_32_bit && !mapped.has_x32);
	cr_assert(!listed.has_32_bit && listed.has_x32);
}

Test(seccomp, includes_wants_all_and_excludes_any)
{
	static const struct {
		const char *conditions;
		bool all, any;
	} cases[] = {
		{ "", true, false },
		{ "'caps': ['CAP_KILL']", true, true },
		{ "'caps': ['CAP_KILL', 'CAP_BPF']", false, true },
		{ "'arches': ['x32', 'amd64']", true, true },
		{ "'arches': ['x86']", false, false },
		{ "'minKernel': '6.2'", true, true },
		{ "'minKernel': '5.19'", true, true },
		{ "'minKernel': '6.13'", false, false },
		{ "'minKernel': '7.0', 'arches': ['amd64']", false, true },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const char *text = cases[i].conditions;

		cr_expect_eq(policy_of(textf(WITH(REFUSE(", 'includes': {%s}")), text)).rules.count,
			     cases[i].all, "%s", text);
		cr_expect_eq(policy_of(textf(WITH(REFUSE(", 'excludes': {%s}")), text)).rules.count,
			     !cases[i].any, "%s", text);
	}
}

Test(seccomp, tests_on_one_argument_are_alternatives)
{
#define TWO_TESTS    \
	WITH(REFUSE( \
		", 'args': [{'index': 0, 'value': 18446744073709551615, 'op': 'SCMP_CMP_EQ'}, {'index': %d, 'value': 3, 'valueTwo': 1, 'op': 'SCMP_CMP_MASKED_EQ'}]"))
	const struct seccomp_policy both = policy_of(textf(TWO_TESTS, 1));
	const struct seccomp_policy either = policy_of(textf(TWO_TESTS, 0));

	cr_assert(both.rules.count == 1 && both.rules.items[0].test_count == 2);
	cr_assert_eq(both.rules.items[0].tests[0].datum_a, UINT64_MAX);
	cr_assert(either.rules.count == 2 && either.rules.items[1].test_count == 1);
	cr_assert_eq(either.rules.items[1].tests[0].datum_b, 1);
}

Test(seccomp, a_fault_is_located)
{
	static const char *const cases[][2] = {
		{ "", "f:1:1: error: not JSON" },
		{ "{\n'a': 1,\n}", "f:3:1: error: not JSON" },
		{ "{'syscalls': [], 'syscalls': []}", "duplicate object key" },
		{ "[]", "f: error: expected an object" },
		{ "{}", "defaultAction: it is missing" },
		{ "{'defaultAction': 'SCMP_ACT_NOTIFY'}", "needs a listener" },
		{ "{'defaultAction': 'SCMP_ACT_KILL', 'defaultErrnoRet': 1}", "defaultErrnoRet: only" },
		{ "{'defaultAction': 'SCMP_ACT_LOG', 'architectures': ['SCMP_ARCH_X86'], 'archMap': [{}]}",
		  "not both" },
		{ WITH("1"), "syscalls[0]: expected an object" },
		{ WITH("{'action': 'SCMP_ACT_LOG'}"), "syscalls[0]: it names no call" },
		{ WITH("{'names': 'a', 'action': 'SCMP_ACT_LOG'}"), "syscalls[0].names: expected a list" },
		{ WITH(REFUSE("") "," REFUSE(", 'exclude': {}")),
		  "syscalls[1]: unknown key 'exclude'; did you mean 'excludes'?" },
		{ WITH(REFUSE(", 'errnoRet': -1")), "errnoRet: expected a whole number" },
		{ WITH(REFUSE(", 'args': [{'index': 6, 'op': 'SCMP_CMP_EQ'}]")),
		  "args[0].index: expected a whole number from 0 to 5" },
		{ WITH(REFUSE(", 'args': [{'value': 18446744073709551616, 'op': 'SCMP_CMP_EQ'}]")),
		  "args[0].value: expected" },
		{ WITH(REFUSE(", 'includes': {'minKernel': '5'}")),
		  "includes.minKernel: expected a version" },
		{ WITH(REFUSE(", 'includes': {'caps': ['CAP_SYS_ADMN']}")), "did you mean 'CAP_SYS_ADMIN'?" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_has(read_into(&(struct seccomp_policy){ 0 }, cases[i][0]), cases[i][1]);
}

Test(seccomp, an_unknown_call_is_named_if_it_would_pass)
{
	AUTO(call_filters_free) struct call_filters filters = { 0 };

	assert_has(
		compile_into(&filters, WITH("{'name': 'keyclt', 'action': 'SCMP_ACT_KILL'}")),
		"warning: syscalls[0]: 'keyclt' is not refused, since libseccomp knows no such call; did you mean 'keyctl'?");
	cr_assert_str_empty(compile_into(&filters, "{'defaultAction': 'SCMP_ACT_ERRNO', 'syscalls': ["
						   "{'name': 'newer', 'action': 'SCMP_ACT_ALLOW'}]}"));
}

Test(seccomp, a_call_that_is_newer_than_an_allow_list_seems_absent)
{
	const char *text = "{'defaultAction': 'SCMP_ACT_ERRNO', 'syscalls': ["
			   "{'names': ['getpid', 'exit_group'], 'action': 'SCMP_ACT_ALLOW'}]}";

	cr_assert_eq(error_behind(text, SYS_getpid), 0);
	cr_assert_eq(error_behind(text, SYS_getsid), EPERM);
	cr_assert_eq(error_behind(text, SYS_clone3), ENOSYS);
}
