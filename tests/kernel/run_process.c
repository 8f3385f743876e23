/* The command's streams, inherited state and exit status are as without picket, and its end leaves nothing.
 */
#include "sandbox/folder.h"
#include "support/puppet.h"
#include "support/support.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

enum {
	SPARE_FD = 7,
	MAX_GUARDIAN_PRIVATE_KB = 2048,
};

static void assert_guardian_stands_apart(const struct footprint *run)
{
	const char *fds = textf("/proc/%d/fd", run->guardian);
	AUTO(folder_close) DIR *list = folder_list(AT_FDCWD, fds);
	size_t links = 0;

	cr_assert_eq(getsid(run->guardian), run->guardian);
	assert_lacks(read_file(textf("/proc/%d/cgroup", run->guardian)), strrchr(run->cgroup, '/'));
	cr_assert_lt(number_in(process_status(run->guardian, "RssAnon")), MAX_GUARDIAN_PRIVATE_KB);
	for (const char *fd; (fd = folder_next(list, DT_LNK));) {
		char target[PATH_MAX] = { 0 };

		cr_assert_gt(readlink(textf("%s/%s", fds, fd), target, sizeof(target) - 1), 0);
		assert_lacks(target, "pipe:");
		links += count_in(target, "bpf_link");
	}
	cr_assert_eq(links, run->ids[BPF_OBJECT_LINK].count);
}

Test(run_process, streams_and_status_pass_through_and_nothing_is_left)
{
	const struct decoy decoy = make_decoy("decoy");
	const char *script =
		textf("echo to stderr >&2; setsid sleep 1000 & echo left $!; exec %s", helper_path("puppet"));
	struct child *picket = PICKET_START(.rules = decoy.rule, .argv = SHELL(script));
	const pid_t leftover = number_in(child_await_line(picket, "left "));
	const struct footprint *run = puppet_await(picket);

	cr_assert_eq(run->picket, picket->pid, "the command is not picket's own child");
	cr_assert(file_exists(textf("%s/links/0", run->pins)));
	assert_guardian_stands_apart(run);
	cr_assert_str_eq(puppet_read(picket, decoy.path), "denied");
	cr_assert_str_eq(puppet_read(picket, write_file("notes", "plain\n")), "allowed");

	/* A command may arrange its processes in cgroups of its own, and freeze them. */
	const char *below = make_folder(textf("%s/a/b/c", run->cgroup));

	make_folder(textf("%s/a/empty", run->cgroup));
	write_file(textf("%s/cgroup.procs", below), textf("%d", leftover));
	write_file(textf("%s/cgroup.freeze", below), "1");

	child_send(picket, "exit 3\n");
	assert_status(child_wait(picket), 3);
	assert_has(picket->err, "to stderr\n");
	assert_lacks(picket->out, "picket:");
	cr_assert(!file_exists(run->cgroup), "picket ended before its sandbox");
	assert_gone(run);
	assert_test_cgroup_empty();
}

Test(run_process, a_command_that_cannot_start_gives_the_status_of_env)
{
	const char *rules = make_decoy("decoy").rule;
	const char *started = test_path("started");
	const struct child *missing = PICKET_RUN(.rules = rules, .argv = ARGS("picket-has-no-such-command"));
	const struct child *not_a_program =
		PICKET_RUN(.rules = rules, .argv = ARGS(write_file("text", "words\n")));
	const struct child *own_failure = PICKET_RUN(.rules = "- rule: [", .argv = ARGS("touch", started));

	assert_status(missing, 127);
	assert_has(missing->err, "picket-has-no-such-command: No such file or directory");
	assert_status(not_a_program, 126);
	assert_has(not_a_program->err, "text: Permission denied");
	assert_status(own_failure, 125);
	cr_assert(!file_exists(started));
	assert_test_cgroup_empty();
}

/* As the default filter of some container runtimes does. */
static void hide_clone3(void)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clone3, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ ARRAY_SIZE(code), code }) < 0)
		_exit(EXIT_FAILURE);
}

static void be_an_odd_caller(void)
{
	sigset_t blocked;

	dup2(STDIN_FILENO, SPARE_FD);
	close(STDIN_FILENO);
	close(STDERR_FILENO);
	umask(027);
	(void)signal(SIGCHLD, SIG_IGN);
	(void)signal(SIGHUP, SIG_IGN);
	sigemptyset(&blocked);
	sigaddset(&blocked, SIGUSR1);
	sigprocmask(SIG_SETMASK, &blocked, NULL);
}

Test(run_process, the_command_inherits_just_what_picket_did)
{
	const char *const *argv = ARGS(helper_path("inherited"));
	const struct child *bare = RUN(.argv = argv, .before_exec = be_an_odd_caller);
	const struct child *guarded =
		PICKET_RUN(.rules = make_decoy("decoy").rule, .argv = argv, .before_exec = be_an_odd_caller);

	assert_has(bare->out, textf("fd %d ", SPARE_FD));
	assert_has(bare->out, textf("ignored %d\n", SIGCHLD));
	assert_status(guarded, 0);
	cr_assert_str_eq(guarded->out, bare->out);
	/* Had the alerts file taken the place of stderr, picket's messages would be in it. */
	cr_assert_str_empty(read_file(guarded->alerts));
}

static void share_stdout_and_hide_clone3(void)
{
	dup2(STDOUT_FILENO, SPARE_FD);
	hide_clone3();
}

Test(run_process, pipes_end_when_the_command_closes_them_and_clone3_is_not_needed)
{
	const struct decoy decoy = make_decoy("decoy");
	struct child *picket = PICKET_START(.rules = decoy.rule, .argv = ARGS(helper_path("puppet")),
					    .before_exec = share_stdout_and_hide_clone3);
	const struct footprint *run = puppet_await(picket);

	/* The second alert proves that picket got past writing the first to a broken pipe. */
	child_break_stderr(picket);
	for (size_t alerts = 1; alerts <= 2; alerts++) {
		cr_assert_str_eq(puppet_read(picket, decoy.path), "denied");
		await_alerts(picket, alerts);
	}
	cr_assert_eq(puppet_caught(picket, run->picket, SIGPIPE), 0);

	child_send(picket, "close %d\nclose %d\n", STDOUT_FILENO, SPARE_FD);
	child_await_output_closed(picket);
	cr_assert(process_is_alive(run->command));
	cr_assert_str_eq(real_path(textf("/proc/%d/fd/0", run->picket)), "/dev/null");
	assert_status(child_finish(picket), 0);
	assert_gone(run);
}
