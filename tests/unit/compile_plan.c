/* Whatever keeps a rule from holding as it reads is named, or is an error. */
#include "unit/compile_support.h"

Test(plan, names_what_a_rule_will_miss)
{
	static const struct {
		const char *condition, *gaps;
	} cases[] = {
		{ "evt.type = openat and fd.num >= 0 and evt.res = SUCCESS and fd.name = /a", "" },
		{ "evt.type = connect and fd.sport = 1 and (evt.rawres >= 0 or evt.res = EINPROGRESS)", "" },
		{ "evt.type = execve and (proc.name = a or (evt.type = unlink and fd.sip.name = x))", "" },
		{ "evt.type in (openat, unlinkat, kexec_load, pread, chown32)", "" },
		{ "evt.type = openat and fd.num = -1", "" },
		{ "evt.type in (openat, switch, exit_group)", "exit_group, switch: not supplied\n" },
		{ "proc.name = a and fd.sport = 1",
		  "reads, writes and other calls that the rule does not name: not supplied\n" },
		{ "evt.type = ioctl and evt.arg.request = a",
		  "evt.arg.request is not supplied yet, so tests on it are false\n" },
		{ "evt.type = execve and proc.vmsize > 1",
		  "proc.vmsize is not supplied yet, so tests on it are false\n" },
		{ "evt.type = openat and fd.num < 3",
		  "the exact fd.num is not supplied yet, so tests on it are false\n" },
		{ "evt.type = execve and not container.image = a",
		  "container.image needs a container runtime, so outside containers tests on it are false\n" },
		{ "evt.type = execve and evt.hostname = a", "evt.hostname cannot be judged in the kernel\n" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		cr_expect_str_eq(gaps_of(compile_rule(cases[i].condition, "alert")), cases[i].gaps, "%s: %s",
				 cases[i].condition, gaps_of(compile_rule(cases[i].condition, "alert")));
	assert_has(gaps_of(compile_rule("evt.type = connect and fd.cport = 1", "deny")),
		   "fd.cport is unknown until");
	assert_has(gaps_of(compile_rule("evt.type = unlinkat and fd.name = /a", "deny")),
		   "the file is fs.path.name");
	cr_assert_str_eq(gaps_of(compile_rule("evt.type in (unlink, rename) and fs.path.name = /a", "deny")),
			 "rename never matches, since it lacks a field that the rule needs\n");
	assert_has(gaps_of(compile_rule("evt.type = mount and evt.arg.dev = /a", "deny")),
		   "evt.arg.dev is judged as the caller spelt it");
	cr_assert_str_empty(gaps_of(compile_rule("evt.type = mount and evt.arg.dev = /a", "alert")));
	cr_assert_str_empty(gaps_of(compile_rule("evt.type = mount and evt.arg.dir = /a", "deny")));
	assert_has(gaps_of(compile_rule("evt.type in (execve, clone)", "deny")),
		   "clone can only be reported");
}

Test(plan, names_what_no_anomaly_has)
{
	static const struct {
		const char *tests, *gaps;
		bool matches, needs_calls;
	} cases[] = {
		{ "evt.arg.kind in (jump, sweep) and evt.arg.signal = files", "", true, false },
		{ "evt.arg.kind = sweep and proc.name = a", "", true, false },
		{ "evt.arg.kind = jump and not proc.name = a", "", true, false },
		{ "evt.arg.kind != new_syscall", "", true, false },
		{ "evt.arg.kind in (jump, new_syscall)", "", true, true },
		{ "evt.arg.signal = syscalls", "", true, true },
		{ "evt.arg.kind = jumps", "evt.arg.kind = jumps is true of no anomaly\n", false, false },
		{ "evt.arg.signal in (files, reads)", "evt.arg.signal = reads is true of no anomaly\n", true,
		  false },
		{ "evt.arg.kind = jump and proc.name = a",
		  "anomaly never matches, since it lacks a field that the rule needs\n", false, false },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const struct compiled *compiled =
			compile_rule(textf("evt.type = anomaly and %s", cases[i].tests), "alert");
		const struct plan *plan = compiled->policy.plans.items;

		cr_expect_str_eq(gaps_of(compiled), cases[i].gaps, "%s: %s", cases[i].tests,
				 gaps_of(compiled));
		cr_expect_eq(plan->on_anomaly, cases[i].matches, "%s", cases[i].tests);
		cr_expect_eq(plan->on_call_anomaly, cases[i].needs_calls, "%s", cases[i].tests);
	}
}

Test(plan, says_which_connections_tracepoint_refuses)
{
	const struct plan *plan =
		compile_rule("evt.type = connect and fd.sport = 1", "deny")->policy.plans.items;

	assert_has(plan_caveat(plan, BACKEND_TRACEPOINT), "only TCP and UDP");
	cr_assert_null(plan_caveat(plan, BACKEND_LSM));
}

Test(plan, gives_each_backend_its_strength)
{
	static const struct {
		const char *condition;
		enum strength lsm, tracepoint;
	} cases[] = {
		{ "evt.type = open and proc.cmdline contains a", STRENGTH_REFUSED,
		  STRENGTH_KILLED_AFTERWARDS },
		{ "evt.type = connect and fd.sport = 1", STRENGTH_REFUSED, STRENGTH_REFUSED },
		{ "evt.type = sendto and evt.rawarg.size > 100", STRENGTH_KILLED_AFTERWARDS,
		  STRENGTH_KILLED_AFTERWARDS },
		{ "evt.type = execve and proc.pcmdline contains a", STRENGTH_REFUSED,
		  STRENGTH_KILLED_BEFORE_START },
		{ "evt.type = execve and proc.args contains a", STRENGTH_KILLED_BEFORE_START,
		  STRENGTH_KILLED_BEFORE_START },
		{ "evt.type = procexit", STRENGTH_ALERT_ONLY, STRENGTH_ALERT_ONLY },
		{ "evt.type = execve and not proc.vmsize > 1", STRENGTH_ALERT_ONLY, STRENGTH_ALERT_ONLY },
		{ "evt.type = connect and fd.sport = 1 and evt.failed = true", STRENGTH_ALERT_ONLY,
		  STRENGTH_ALERT_ONLY },
		{ "evt.type = openat and fd.num = -1", STRENGTH_ALERT_ONLY, STRENGTH_ALERT_ONLY },
		{ "evt.type = connect and fd.name = /run/a", STRENGTH_REFUSED, STRENGTH_KILLED_AFTERWARDS },
		{ "evt.type = unlink", STRENGTH_REFUSED, STRENGTH_KILLED_AFTERWARDS },
		{ "evt.type = sendto and (evt.rawres >= 0 or evt.res = EAGAIN)", STRENGTH_REFUSED,
		  STRENGTH_KILLED_AFTERWARDS },
		{ "evt.type = ptrace and evt.arg.request = PTRACE_SEIZE", STRENGTH_REFUSED,
		  STRENGTH_KILLED_AFTERWARDS },
		{ "evt.type = unshare and evt.arg.flags contains CLONE_NEWNS", STRENGTH_REFUSED,
		  STRENGTH_KILLED_AFTERWARDS },
		{ "evt.type = switch", STRENGTH_NONE, STRENGTH_NONE },
		{ "evt.type = execve and fd.name = /a", STRENGTH_NONE, STRENGTH_NONE },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const struct plan *plan = compile_rule(cases[i].condition, "alert")->policy.plans.items;
		const struct compiled *enforced = compile_rule(cases[i].condition, "deny");
		const char *why;

		cr_expect_eq(plan_strength(plan, BACKEND_TRACEPOINT, test_arena(), &why), cases[i].tracepoint,
			     "%zu", i);
		cr_expect_eq(plan_strength(plan, BACKEND_LSM, test_arena(), &why), cases[i].lsm, "%zu", i);
		cr_expect_eq(why != NULL, cases[i].lsm != STRENGTH_REFUSED, "%zu", i);
		if (cases[i].lsm <= STRENGTH_ALERT_ONLY)
			assert_error(enforced->loaded, textf("cannot deny by rule 'R': %s", why));
		else
			cr_expect_eq(enforced->err, 0, "%zu", i);
	}
}

Test(plan, knows_when_a_sandbox_is_out_of_a_rules_reach)
{
	const struct compiled *on_host = compile_rule("evt.type = execve and container.id = host", "deny");
	const struct compiled *labelled =
		compile_rule("evt.type = execve and container.label[a] = b/a", "deny");

	cr_assert_not(plan_reaches(on_host->policy.plans.items, &on_host->identity));
	cr_assert(plan_reaches(labelled->policy.plans.items, &labelled->identity));
}

Test(plan, loads_only_what_the_rules_need)
{
	const struct policy *alerting = &compile_rule("evt.type = connect and fd.sport = 1", "alert")->policy;
	const struct policy *killing = &compile_rule("evt.type = creat and proc.env[A] = b", "kill")->policy;

	cr_assert_eq(alerting->watched, EVENT_BIT(EVENT_CONNECT));
	cr_assert_eq(alerting->enforced, 0);
	cr_assert_not(alerting->needs_environment);
	cr_assert_eq(killing->watched, EVENT_BIT(EVENT_CREATE));
	cr_assert_eq(killing->killing, EVENT_BIT(EVENT_CREATE));
	cr_assert(killing->needs_environment);
}

Test(plan, a_rule_on_any_event_sees_the_calls_that_it_names)
{
	const struct policy *policy =
		&compile_rule("evt.type = kexec_load or proc.name = a", "alert")->policy;
	enum event_kind kind;

	cr_assert(call_kind("kexec_load", &kind) && policy->watches[kind]);
	cr_assert(call_kind("unlink", &kind) && policy->watches[kind]);
	cr_assert(call_kind("read", &kind) && !policy->watches[kind]);
}

Test(plan, says_what_keeps_a_call_from_being_refused)
{
	static const struct {
		const char *condition, *why;
	} cases[] = {
		{ "evt.type in (unlink, dup2)", "dup2 has no hook" },
		{ "evt.type = unlink and fs.path.nameraw contains ..",
		  "fs.path.nameraw is only known once unlink" },
		{ "evt.type = unlinkat and fd.name = /a", "fd.name is only known once unlinkat" },
		{ "evt.type = sendto and evt.buffer contains a", "evt.buffer is only known once sendto" },
		{ "evt.type = socket and evt.rawres = 3", "evt.rawres is only known once socket" },
		{ "evt.type = mkdir and evt.res = EACCES", "only matches mkdir that has failed" },
		{ "evt.type = ptrace and evt.arg.request contains POKE", "traced already" },
		{ "evt.type = unshare", "makes no namespace" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const struct plan *plan = compile_rule(cases[i].condition, "deny")->policy.plans.items;
		const char *why;

		cr_expect_eq(plan_strength(plan, BACKEND_LSM, test_arena(), &why), STRENGTH_KILLED_AFTERWARDS,
			     "%zu", i);
		assert_has(why, cases[i].why);
	}
}

/* unlink has no evt.arg.name, so that test alone would be true of every unlinkat that unlink stands for. */
Test(plan, does_not_let_a_missing_field_refuse_a_calls_kin)
{
	const struct plan *plan =
		compile_rule("evt.type in (unlink, unlinkat) and not evt.arg.name startswith /work", "deny")
			->policy.plans.items;
	enum event_kind unlink;
	enum event_kind unlinkat;

	cr_assert(call_kind("unlink", &unlink) && call_kind("unlinkat", &unlinkat));
	cr_assert(plan_foresight(plan, unlink)->made && !plan_foresight(plan, unlink)->kin);
	cr_assert(plan_foresight(plan, unlinkat)->made && plan_foresight(plan, unlinkat)->kin);
}
