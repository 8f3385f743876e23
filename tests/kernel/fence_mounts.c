/* What the fence's mount namespace keeps read-only. The kernel's settings are opened, and never written. */
#include "kernel/fence_support.h"

#include <sched.h>
#include <seccomp.h>
#include <sys/mount.h>

#define SETTING "call open /proc/sys/kernel/domainname O_WRONLY"
#define SYS_SETTING "call open /sys/class/net/lo/ifalias O_WRONLY"
#define RULES "- list: decoy\n  items: []\n"

static const char *leaving(void)
{
	return textf("sh -c 'echo $$ >%s/cgroup.procs && cat /proc/self/cgroup'", test_cgroup());
}

/* For the test and its children, so that its mounts are its own. */
static void enter_own_mounts(void)
{
	cr_assert(unshare(CLONE_NEWNS) == 0 && mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0);
}

static void unmount(void *path)
{
	umount2(path, MNT_DETACH);
}

static void mount_for_test(const char *source, const char *point, const char *type, unsigned long flags)
{
	cr_assert_eq(mount(source, point, type, flags, NULL), 0, "cannot mount on %s", point);
	at_test_end(unmount, (void *)point);
}

Test(fence_mounts, cgroups_and_settings)
{
	struct shell *shell = FENCED_SHELL("", .seconds = 0);

	expect_refused(shell_do(shell, "%s", leaving()), "leave_cgroup", EROFS);
	expect_refused(shell_do(shell, "mkdir %s/other", test_cgroup()), "leave_cgroup", EROFS);
	expect_refused(shell_do(shell, SETTING), "kernel_settings", EROFS);
	expect_refused(shell_do(shell, SYS_SETTING), "kernel_settings", EROFS);
	if (in_guest())
		expect_refused(shell_do(shell, "call open /proc/sysrq-trigger O_WRONLY"), "kernel_settings",
			       EROFS);
	assert_allowed(shell_do(shell, "cat %s/cgroup.procs /sys/class/net/lo/mtu /proc/sys/kernel/ostype",
				test_cgroup()),
		       "Linux");
	assert_allowed(shell_do(shell, "echo 100 >/proc/self/oom_score_adj"), "");
	shell_finish(shell);

	shell = FENCED_SHELL("leave_cgroup", .seconds = 0);
	assert_allowed(shell_do(shell, "%s", leaving()), textf("%s\n", basename(test_cgroup())));
	expect_refused(shell_do(shell, SYS_SETTING), "kernel_settings", EROFS);
	shell_finish(shell);

	shell = FENCED_SHELL("kernel_settings", .seconds = 0);
	assert_allowed(shell_do(shell, SETTING " && " SYS_SETTING), "@1=");
	expect_refused(shell_do(shell, "%s", leaving()), "leave_cgroup", EROFS);
	shell_finish(shell);

	shell = FENCED_SHELL("", .options = ARGS("--mode", "audit"));
	expect_alert(shell_do(shell, "%s", leaving()), "leave_cgroup", "would_deny");
	expect_alert(shell_do(shell, SETTING), "kernel_settings", "would_deny");
	shell_finish(shell);
}

Test(fence_mounts, pickets_files)
{
	const char *file = write_file("above/near/rules.yaml", RULES);
	const char *folder = make_folder("folder");
	const char *link = make_symlink("link", "above/near");

	write_file("folder/more.yaml", RULES);

	const char *const *options = ARGS("-r", textf("%s/rules.yaml", link), "-r", folder);
	struct shell *shell = FENCED_SHELL("", .options = options);
	const struct {
		const char *act;
		int error;
	} acts[] = {
		{ "open above/near/rules.yaml O_WRONLY+O_APPEND", EROFS },
		{ "truncate above/near/rules.yaml 0", EROFS },
		{ "chmod above/near/rules.yaml 0", EROFS },
		{ "open above/near/rules.yaml O_RDONLY , fchown @1 1 1", EROFS },
		{ "unlink above/near/rules.yaml", EBUSY },
		{ "link above/near/rules.yaml second", EXDEV },
		{ "rename above/near/rules.yaml second", EBUSY },
		{ "creat new 0600 , rename new above/near/rules.yaml", EBUSY },
		{ "rename above/near above/far", EBUSY },
		{ "rename above away", EBUSY },
		{ "unlink link", EBUSY },
		{ "creat folder/new.yaml 0600", EROFS },
		{ "unlink folder/more.yaml", EROFS },
		{ "rename folder away", EBUSY },
		{ textf("open %s O_WRONLY", shell->picket->alerts), EROFS },
		{ textf("chown %s -1 -1", real_path(picket_path())), EROFS },
		{ "open /run/picket O_TMPFILE+O_WRONLY 0600", EROFS },
	};

	for (size_t i = 0; i < ARRAY_SIZE(acts); i++)
		expect_refused(shell_do(shell, "call %s", acts[i].act), "picket_files", acts[i].error);
	cr_expect_str_eq(read_file(file), RULES);
	assert_allowed(shell_do(shell, "cat link/rules.yaml"), RULES);
	/* The folders above stay one file system. */
	assert_allowed(shell_do(shell,
				"call creat above/near/beside 0600 , rename above/near/beside moved , "
				"link moved above/linked , mkdir made 0700 , rename made above/near/made"),
		       "@5=0");
	shell_finish(shell);

	shell = FENCED_SHELL("picket_files", .options = options);
	assert_allowed(shell_do(shell, "echo >>link/rules.yaml && touch folder/new && mv above away"), "");
	shell_finish(shell);
}

Test(fence_mounts, a_second_hard_link_is_named_at_start)
{
	const char *file = write_file("a.yaml", RULES);

	require_fence();
	cr_assert_eq(link(file, test_path("second")), 0);

	const struct child *run =
		PICKET_RUN(.profile = "baseline", .options = ARGS("-r", file), .argv = ARGS("true"));

	assert_status(run, 0);
	assert_has(run->err, textf("baseline: picket_files: not held for %s: ", file));
}

Test(fence_mounts, other_ways_to_a_file)
{
	require_fence();
	enter_own_mounts();

	const char *folder = make_folder("real/rules");

	write_file("real/rules/a.yaml", RULES);
	mount_for_test(test_path("real"), make_folder("alias"), NULL, MS_BIND);
	mount_for_test("bpf", make_folder("pins"), "bpf", 0);

	/* By another mount, from the working folder, and from an inherited one. */
	const char *script =
		"touch ../../alias/rules/a.yaml; touch a.yaml; touch /dev/fd/7/real/rules/a.yaml; "
		"mkdir ../../pins/new; touch /dev/fd/7/alias/beside; pwd -P";
	const char *const *words = picket_words((struct invocation){ .profile = "baseline",
								     .options = ARGS("-r", folder),
								     .argv = SHELL(script) },
						NULL);
	const struct child *run =
		RUN(.argv = SHELL(textf("exec %s 7<%s", shell_line(words), test_folder())), .folder = folder);

	assert_status(run, 0);
	cr_expect_eq(count_in(run->err, strerror(EROFS)), 4, "%s", child_report(run));
	cr_expect(file_exists("real/beside"));
	cr_expect_str_eq(run->out, textf("%s\n", folder));
}

Test(fence_mounts, mounts_come_in_and_never_go_out)
{
	require_fence();
	enter_own_mounts();

	const char *shared = make_folder("shared");

	mount_for_test("tmpfs", shared, "tmpfs", 0);
	cr_assert_eq(mount(NULL, shared, NULL, MS_SHARED, NULL), 0);

	struct shell *shell =
		FENCED_SHELL("mounts", .options = ARGS("-r", write_file("shared/a.yaml", RULES)));

	assert_allowed(shell_do(shell, "mkdir shared/in && call mount none shared/in tmpfs 0 0"), "@1=0");
	assert_lacks(read_file("/proc/self/mountinfo"), textf("%s/", shared));
	assert_has(shell->picket->err, "baseline: picket_files: not held: ");
	mount_for_test("tmpfs", make_folder("shared/late"), "tmpfs", 0);
	write_file("shared/late/file", PLAIN);
	assert_allowed(shell_do(shell, "cat shared/late/file"), PLAIN);
	shell_finish(shell);

	shell = FENCED_SHELL("mounts, user_namespaces", .seconds = 0);
	assert_allowed(shell_do(shell, "unshare -Urpf --mount-proc readlink /proc/self"), "1\n");
	shell_finish(shell);
}

Test(fence_mounts, rules_see_the_same_paths)
{
	const char *decoy = write_file("rules/decoy", SECRET);

	write_file("rules/a.yaml", RULES);

	struct shell *shell = FENCED_SHELL("", .rules = deny_open_rule("Decoy", decoy),
					   .options = ARGS("-r", test_path("rules")));

	assert_field(assert_denied(shell_do(shell, "cat rules/decoy"), "Decoy"), "fd.name", decoy);
	assert_allowed(shell_do(shell, "cat rules/a.yaml /proc/sys/kernel/ostype && ls /run/picket"), "runs");
	shell_finish(shell);
}

static const char *withheld_call;

static void withhold_call(void)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);

	if (seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), seccomp_syscall_resolve_name(withheld_call),
			     0) ||
	    seccomp_load(filter))
		_exit(EXIT_FAILURE);
}

Test(fence_mounts, a_fence_that_cannot_be_raised_starts_nothing)
{
	static const char *const needed[] = { "unshare", "mount_setattr", "landlock_restrict_self",
					      "seccomp" };

	require_fence();
	for (size_t i = 0; i < ARRAY_SIZE(needed); i++) {
		withheld_call = needed[i];

		const struct child *run = PICKET_RUN(.profile = "baseline", .before_exec = withhold_call,
						     .argv = ARGS("touch", test_path("started")));

		assert_status(run, 125);
		assert_has(run->err, "cannot set up the baseline");
		cr_expect(!file_exists("started"));
	}
	/* A kernel without Landlock is weaker, and says so. */
	withheld_call = "landlock_create_ruleset";

	const struct child *run = PICKET_RUN(.profile = "baseline", .before_exec = withhold_call,
					     .argv = ARGS("touch", test_path("started")));

	assert_status(run, 0);
	assert_has(run->err, "baseline: outside_ptrace: killed afterwards: ");
	cr_expect(file_exists("started"));
}
