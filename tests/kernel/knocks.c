/* The hooks without the program that holds the routines which they share. */
#include "kernel/knocks.h"
#include "kernel/daemon_stage.h"
#include "support/puppet.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <errno.h>

static uint32_t knocked_function;

static void require_knocks(void)
{
	if (!backend_has_hooks())
		cr_skip_test("only hooks share routines");
	require_guest("attaches to a function that any BPF program may call");

	struct btf *types = btf__load_vmlinux_btf();

	cr_assert_not_null(types);

	const int id = btf__find_by_name_kind(types, "bpf_preempt_enable", BTF_KIND_FUNC);

	btf__free(types);
	if (id < 0)
		cr_skip_test("needs Linux 6.10");
	knocked_function = (uint32_t)id;
}

TestSuite(knocks, .init = require_knocks);

static int64_t unjudged_in(const struct test_daemon *daemon, const char *sandbox)
{
	return daemon_metric(daemon, "picket_sandbox_events_unjudged_total",
			     textf("sandbox=\"%s\"", sandbox));
}

static bool is_refused(struct child *puppet, const char *name)
{
	return strcmp(puppet_read(puppet, test_path(name)), "allowed") != 0;
}

static int64_t unjudged_after_decoy(const struct test_daemon *daemon, struct child *puppet)
{
	cr_assert(is_refused(puppet, DECOY));
	return unjudged_in(daemon, "a");
}

Test(knocks, one_that_is_not_answered_refuses_and_is_counted)
{
	struct test_daemon *daemon = DAEMON_START(.rules = stage_decoy());

	assert_guarded(daemon, "boxes/a");
	daemon_alert_in(daemon, "Decoy", "a");
	cr_assert_eq(unjudged_in(daemon, "a"), 0);

	struct child *puppet = DAEMON_START_IN(daemon, "boxes/a", .argv = ARGS(helper_path("puppet")));

	child_await_line(puppet, "ready ");
	cr_assert_eq(unlink(textf("%s/" KNOCK_ANSWERER, pinned_set(daemon))), 0);
	/* The link outlasts its pin for a moment. */
	EVENTUALLY(unjudged_after_decoy(daemon, puppet) > 0, "an open that cannot be judged");
	cr_assert(is_refused(puppet, TWIN));
	cr_assert(can_read(daemon, NULL, DECOY), "a process outside is stopped");
	EVENTUALLY(daemon_get(daemon, "/healthz").status == 503, "a failed health check");

	daemon_reload_now(daemon);
	cr_assert(!is_refused(puppet, TWIN));
	assert_guarded(daemon, "boxes/a");
	EVENTUALLY(daemon_get(daemon, "/healthz").status == 200, "health");
}

/* With as many empty programs as the kernel takes on one function. They stay until the test ends. */
static void fill_function(void)
{
	const struct bpf_insn nothing[] = { { .code = BPF_ALU64 | BPF_MOV }, { .code = BPF_JMP | BPF_EXIT } };
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = BPF_TRACE_FENTRY,
		    .attach_btf_id = knocked_function);
	int link = 0;

	while (link >= 0) {
		AUTO(close_fd)
		int program = bpf_prog_load(BPF_PROG_TYPE_TRACING, "filler", "Dual MIT/GPL", nothing,
					    ARRAY_SIZE(nothing), &options);

		cr_assert_geq(program, 0);
		link = bpf_link_create(program, 0, BPF_TRACE_FENTRY, NULL);
	}
	cr_assert_eq(link, -E2BIG);
}

Test(knocks, hooks_keep_their_own_routines_where_the_kernel_refuses_to_share)
{
	fill_function();
	write_file("notes", PLAIN);

	struct shell *shell = SHELL_START(.rules = deny_open_rule("Key", write_file("key", SECRET)),
					  .env = ARGS("PICKET_DEBUG=1"));

	assert_stopped(shell_do(shell, "cat key"), "Key", "denied");
	assert_allowed(shell_do(shell, "cat notes"), PLAIN);
	assert_has(shell->picket->err, "not using shared routines: cannot attach");
	shell_finish(shell);
}
