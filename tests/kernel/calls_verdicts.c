/* Rules on system calls: what they stop, and what they attach to. */
#include "support/footprint.h"
#include "support/shell.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <sys/stat.h>

#define BY_CALL " and proc.name = call"

Test(calls_verdicts, named_calls_alert_and_kill)
{
	const char *decoy = write_file("decoy", SECRET);
	struct shell *shell =
		SHELL_START(.rules = JOIN(
				    rule_showing("Listed", "evt.type in (getcpu, sync_file_range)" BY_CALL,
						 "alert", "%evt.type"),
				    rule_text("Kexec", "evt.type = kexec_load", "kill"),
				    rule_text("Folder",
					      "evt.type = mkdir and evt.arg.path endswith /forbidden",
					      "kill"),
				    rule_text("Other folder",
					      "evt.type = mkdir and fs.path.name endswith /refused", "deny"),
				    rule_text("By syscall.type",
					      "syscall.type in (getpid, kexec_file_load)" BY_CALL, "alert"),
				    deny_open_rule("Decoy", decoy),
				    rule_text("Failed open", ON_OPEN "evt.failed = true" BY_CALL, "alert"),
				    rule_showing("Arguments", "evt.type = unlinkat" BY_CALL, "alert",
						 "%evt.args")));

	assert_field(assert_alerted(shell_do(shell, "call getcpu 0 0 0"), "Listed"), "evt.type", "getcpu");
	assert_field(assert_alerted(shell_do(shell, "call -sync_file_range -1 0 0 0"), "Listed"), "evt.type",
		     "sync_file_range");
	assert_allowed(shell_do(shell, "call getppid"), "@1=");

	/* No kernel takes so many segments, or these flags. */
	const struct shell_step kexec = shell_do(shell, "call -kexec_load 0 9999 0 -1");

	assert_stopped(kexec, "Kexec", "killed");
	assert_lacks(kexec.out, "@1=");

	assert_stopped(shell_do(shell, "call mkdir forbidden 0700 , mkdir next 0700"), "Folder", "killed");
	cr_expect_eq(file_exists("forbidden"), !backend_has_hooks(), "only a hook comes before the call");
	cr_expect(!file_exists("next"), "the process lived to make another call");
	assert_denied(shell_do(shell, "call mkdir refused 0700"), "Other folder");
	cr_expect_eq(file_exists("refused"), !backend_has_hooks());
	assert_allowed(shell_do(shell, "call mkdir allowed 0700"), "@1=0");

	/* The failure that picket itself causes is no second event. */
	assert_denied(shell_do(shell, "call openat AT_FDCWD decoy O_RDONLY"), "Decoy");
	assert_alerted(shell_do(shell, "call -openat AT_FDCWD absent O_RDONLY"), "Failed open");

	const char *arguments = alert_field(
		assert_alerted(shell_do(shell, "call unlinkat AT_FDCWD allowed AT_REMOVEDIR"), "Arguments"),
		"evt.args");

	assert_has(arguments, "res=0 dirfd=");
	assert_has(arguments, " name=");
	assert_has(arguments, "allowed");
	assert_has(arguments, "AT_REMOVEDIR");
	assert_alerted(shell_do(shell, "call getpid"), "By syscall.type");
	shell_finish(shell);
}

Test(calls_verdicts, a_call_is_only_passed_over_if_no_rule_can_match)
{
	struct shell *shell =
		SHELL_START(.rules = JOIN(
				    rule_text("Domain",
					      "evt.type = socket and evt.arg.domain endswith INET6" BY_CALL,
					      "alert"),
				    rule_text("Unix", "evt.type = connect and fd.type = unix" BY_CALL,
					      "alert")));

	assert_allowed(shell_do(shell, "call socket AF_INET SOCK_DGRAM 0"), "@1=");
	assert_alerted(shell_do(shell, "call socket 10 SOCK_DGRAM 0"), "Domain");
	/* The kernel takes only the lower half. */
	assert_alerted(shell_do(shell, "call socket 4294967306 SOCK_DGRAM 0"), "Domain");
	assert_alerted(shell_do(shell, "call socket AF_INET SOCK_DGRAM 0 , bind @1 v4:0 , connect @1 at:@1 , "
				       "socket AF_UNIX SOCK_STREAM 0 , bind @4 unix:near , listen @4 1 , "
				       "socket AF_UNIX SOCK_STREAM 0 , connect @7 unix:near"),
		       "Unix");
	shell_finish(shell);
}

static void release_btf(void *btf)
{
	btf__free(btf);
}

/* A line for each of the run's links to a function or a tracepoint, such as "fexit __x64_sys_getcpu". */
static const char *attachments(const struct footprint *footprint)
{
	struct btf *btf = btf__load_vmlinux_btf();
	const char *lines = "";

	cr_assert(btf);
	at_test_end(release_btf, btf);
	VEC_EACH(id, &footprint->ids[BPF_OBJECT_LINK]) {
		AUTO(close_fd) int link = bpf_link_get_fd_by_id(*id);
		struct bpf_link_info info = { 0 };
		char name[128] = "";

		cr_assert_eq(bpf_obj_get_info_by_fd(link, &info, &(__u32){ sizeof(info) }), 0);
		if (info.type == BPF_LINK_TYPE_RAW_TRACEPOINT) {
			info = (struct bpf_link_info){ .raw_tracepoint = { .tp_name = (uintptr_t)name,
									   .tp_name_len = sizeof(name) } };
			cr_assert_eq(bpf_obj_get_info_by_fd(link, &info, &(__u32){ sizeof(info) }), 0);
			lines = textf("%stracepoint %s\n", lines, name);
		} else if (info.type == BPF_LINK_TYPE_TRACING) {
			const struct btf_type *target = btf__type_by_id(btf, info.tracing.target_btf_id);

			lines = textf("%s%s %s\n", lines,
				      info.tracing.attach_type == BPF_TRACE_FEXIT ? "fexit" : "other",
				      btf__name_by_offset(btf, target->name_off));
		}
	}
	return lines;
}

Test(calls_verdicts, only_the_tracepoint_backend_watches_every_call)
{
	struct child *picket =
		PICKET_START(.rules = rule_text("Named", "evt.type in (getcpu, kexec_load)", "alert"),
			     .argv = SHELL("echo pid=$$; read -r line; exit 0"));
	const char *links = attachments(footprint_of(number_in(child_await_line(picket, "pid="))));

	if (backend_has_hooks()) {
		assert_lacks(links, "tracepoint sys_e");
		assert_has(links, "fexit __x64_sys_getcpu\n");
		assert_has(links, "fexit __x64_sys_kexec_load\n");
		/* All 32-bit calls share one function. */
		cr_expect_eq(count_in(links, "fexit "), 2 + count_in(links, "fexit ia32_sys_call\n"),
			     "other calls are watched too:\n%s", links);
	} else {
		assert_has(links, "tracepoint sys_exit\n");
		assert_lacks(links, "fexit");
	}
	assert_status(child_finish(picket), 0);
}

/* No hook judges a read, so every backend looks at the descriptor only once the call has returned. */
Test(calls_verdicts, a_call_whose_descriptor_was_closed_meanwhile_does_not_pass)
{
	const char *decoy = test_path("decoy");

	cr_assert(mkfifo(decoy, 0600) == 0 && mkfifo(test_path("twin"), 0600) == 0);
	assert_has(RUN(.argv = ARGS(helper_path("closer"), "close", decoy))->out, "came through");

	struct shell *shell =
		SHELL_START(.rules = rule_text("Read", textf("evt.type = read and fd.name = \"%s\"", decoy),
					       "deny"));

	assert_allowed(shell_do(shell, "closer keep twin"), "came through");
	cr_assert(!is_uncertain(assert_stopped(shell_do(shell, "closer keep decoy"), "Read", "killed")));

	const struct shell_step closed = shell_do(shell, "closer close decoy");

	cr_assert(is_uncertain(assert_stopped(closed, "Read", "killed")));
	assert_lacks(closed.out, "came through");
	/* The limit of "killed afterwards": a descriptor that was replaced is judged as what replaced it. */
	assert_has(shell->picket->err, "killed afterwards");
	assert_allowed(shell_do(shell, "closer replace decoy"), "came through");
	shell_finish(shell);
}
