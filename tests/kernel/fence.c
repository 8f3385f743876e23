/* The calls that the fence's filter refuses. Each act is harmless if it does get through. */
#include "kernel/fence_support.h"

#include <sys/stat.h>
#include <sys/sysmacros.h>

#define OWN_MOUNTS "unshare CLONE_NEWNS , mount none / 0 0x44000 0" /* MS_REC, MS_PRIVATE */

/* A call from 0x40000000 on is one of x32. The kernel ignores the bits 0x700000000 in an int. */
/* clang-format off */
static const struct item_acts {
	const char *item;
	const char *twin;    /* is like them, and allowed */
	const char *act;     /* succeeds once the item is permitted; NULL if none is harmless */
	const char *more[16];
} items[] = {
	{ "mounts", "unshare CLONE_NEWNS", OWN_MOUNTS,
	  { "umount2 absent 0", "pivot_root absent absent", "fsopen tmpfs 0", "fsconfig -1 0 0 0 0",
	    "fsmount -1 0 0", "fspick AT_FDCWD absent 0", "open_tree AT_FDCWD . OPEN_TREE_CLONE",
	    "move_mount -1 absent -1 absent 0", "mount_setattr -1 absent 0 space 32", "64:467 AT_FDCWD absent 1 0 0",
	    "32:467 AT_FDCWD absent 1 0 0", "32:21 none absent tmpfs 0 0", "32:22 absent",
	    "64:0x40000000+165 none absent tmpfs 0 0" } },
	{ "user_namespaces", "unshare CLONE_NEWUTS , child", "unshare CLONE_NEWUSER",
	  { "64:56 CLONE_NEWUSER+0x211 0 0 0 0" /* CLONE_FS makes it invalid */, "32:310 CLONE_NEWUSER" } },
	{ "join_namespaces", "open /proc/self/ns/uts O_RDONLY", "open /proc/self/ns/uts O_RDONLY , setns @1 0",
	  { "32:346 -1 0" } },
	{ "modules", "getpid", NULL,
	  { "init_module 0 0 none", "finit_module -1 none 0", "delete_module no_such_module 0",
	    "kexec_load 0 9999 0 -1", "64:320 -1 -1 0 0 -1" } },
	{ "bpf", "getpid", "bpf BPF_MAP_CREATE hex:02000000040000000400000001000000", { "32:357 -1 0 0" } },
	{ "io_uring", "getpid", "io_uring_setup 1 space", { "64:426 -1 0 0 0 0 0", "64:427 -1 0 0 0" } },
	{ "raw_sockets", "socket AF_NETLINK SOCK_RAW 0 , socket AF_INET SOCK_DGRAM 0 , 32:359 AF_INET SOCK_STREAM 0",
	  "socket AF_INET SOCK_RAW IPPROTO_UDP",
	  { "socket AF_INET6 SOCK_RAW IPPROTO_UDP", "socket AF_INET+0x700000000 SOCK_RAW+SOCK_NONBLOCK+0x700000000 IPPROTO_UDP",
	    "socket AF_INET SOCK_STREAM 132+0x700000000", "socket AF_INET 5 0", "socket 40 SOCK_STREAM 0",
	    "32:359 AF_INET SOCK_RAW IPPROTO_UDP", "64:0x40000000+41 AF_INET SOCK_RAW IPPROTO_UDP" } },
	{ "packet_sockets", "socket AF_UNIX SOCK_DGRAM 0", "socket AF_PACKET SOCK_RAW 0",
	  { "socket AF_XDP SOCK_RAW 0", "socket AF_INET SOCK_PACKET 0", "32:359 AF_PACKET SOCK_DGRAM 0" } },
	{ "outside_signals", "64:302 0 4 space 0 , getppid , 64:302 @2 7 0 space", NULL,
	  { "64:302 0x7fffffff 7 space 0" } },
	{ "terminal_input", "open /dev/ptmx 0402 , ioctl @1 0x5413 space", "open /dev/ptmx 0402 , ioctl @1 TIOCSTI x",
	  { "ioctl -1 TIOCSTI+0x700000000 x", "ioctl -1 TIOCLINUX space", "32:54 -1 TIOCSTI x" } },
	{ "devices", "mknod fifo S_IFIFO+0600 0 , -mknod . S_IFCHR 0 , open /dev/null O_RDWR , open /dev/zero O_RDONLY",
	  "mknod null S_IFCHR+0600 0x103",
	  { "mknodat AT_FDCWD disk S_IFBLK+0600 0xf000", "32:14 other S_IFCHR 0x103", "64:173 0x10000 1 1",
	    "open driverless O_RDONLY" } },
	{ "picket_files", "open . O_RDONLY", NULL, { "64:304 -1 space 0", "64:300 0 O_RDONLY", "unshare 0x100000" } },
};
/* clang-format on */

/* A block device with a number that is set aside for local use, and that no driver has. */
static void make_driverless_device(void)
{
	cr_assert_eq(mknod(test_path("driverless"), S_IFBLK | 0600, makedev(60, 0)), 0);
}

Test(fence, each_call_is_refused_and_reported)
{
	struct shell *shell = FENCED_SHELL("", .seconds = 0);

	make_driverless_device();
	for (const struct item_acts *row = items; row < items + ARRAY_SIZE(items); row++) {
		assert_allowed(shell_do(shell, "call %s", row->twin), "@1=");
		if (row->act)
			expect_refused(shell_do(shell, "call %s", row->act), row->item, EPERM);
		for (const char *const *act = row->more; *act; act++)
			expect_refused(shell_do(shell, "call %s", *act), row->item, EPERM);
	}
	cr_expect(file_exists("fifo") && !file_exists("null") && !file_exists("disk") &&
		  !file_exists("other"));

	/* The filter cannot see the arguments of these. */
	expect_refused(shell_do(shell, "call 32:102 1 AF_INET SOCK_RAW IPPROTO_UDP =words"), "raw_sockets",
		       EPERM);
	assert_allowed(shell_do(shell, "call socket AF_INET SOCK_STREAM 0 , 32:102 2 @1 v4:0 =words"),
		       "@2=0");
	assert_allowed(shell_do(shell, "call -64:435 space 88"), textf("@1=%d", -ENOSYS));
	assert_allowed(shell_do(shell, "grep NoNewPrivs /proc/self/status"), "\t0");
	shell_finish(shell);
}

Test(fence, a_permit_opens_its_item_and_no_other)
{
	make_driverless_device();
	for (size_t i = 0; i < ARRAY_SIZE(items); i++) {
		const struct item_acts *row = &items[i];
		const struct item_acts *next = &items[(i + 1) % ARRAY_SIZE(items)];
		/* What gets round read-only mounts is refused for the sake of any of them. */
		const bool shared = strcmp(row->item, "picket_files") == 0;
		struct shell *shell = FENCED_SHELL(
			shared ? "picket_files, kernel_settings, leave_cgroup" : row->item, .seconds = 0);

		if (row->act)
			assert_allowed(shell_do(shell, "call %s", row->act), "@1=");
		for (const char *const *act = row->more; *act; act++)
			expect_unhindered(shell_do(shell, "call %s", *act));
		expect_refused(shell_do(shell, "call %s", next->more[0]), next->item, EPERM);
		shell_finish(shell);
	}
}

Test(fence, audit_mode_reports_and_refuses_nothing)
{
	struct shell *shell = FENCED_SHELL("", .options = ARGS("--mode", "audit"));

	for (const struct item_acts *row = items; row < items + ARRAY_SIZE(items); row++) {
		const struct shell_step step = shell_do(shell, "call %s", row->act ? row->act : row->more[0]);

		cr_expect(row->act ? !step.status : !strstr(step.out, strerror(EPERM)), "%s", step.out);
		expect_alert(step, row->item, "would_deny");
		assert_allowed(shell_do(shell, "call %s", row->twin), "@1=");
	}
	assert_allowed(shell_do(shell, "grep Seccomp_filters /proc/self/status"),
		       RUN(.argv = ARGS("grep", "Seccomp_filters", "/proc/self/status"))->out);
	shell_finish(shell);
}

Test(fence, raw_memory_is_refused)
{
	require_fence();
	require_guest("it opens /dev/mem");

	struct shell *shell = FENCED_SHELL("", .seconds = 0);

	expect_refused(shell_do(shell, "call open /dev/mem O_RDONLY"), "devices", EPERM);
	expect_refused(shell_do(shell, "call open /dev/port O_RDONLY"), "devices", EPERM);
	shell_finish(shell);

	shell = FENCED_SHELL("devices", .seconds = 0);
	assert_allowed(shell_do(shell, "call open /dev/mem O_RDONLY"), "@1=");
	shell_finish(shell);

	shell = FENCED_SHELL("leave_cgroup", .seconds = 0);
	assert_stopped(shell_do(shell, "sh -c 'echo $$ >%s/cgroup.procs && exec call open /dev/mem O_RDONLY'",
				test_cgroup()),
		       "Baseline: devices", "killed");
	shell_finish(shell);
}

Test(fence, a_build_and_a_commit_meet_no_refusal)
{
	write_file("project/main.c", "#include <stdio.h>\nint main(void) { puts(\"built\"); }\n");
	write_file("project/Makefile",
		   "out/main: main.c\n\tmkdir -p out && clang-19 -o main $< && mv main $@\n");

	struct shell *shell = FENCED_SHELL("", .seconds = in_guest() ? 300 : 60);

	assert_allowed(shell_do(shell, "cd project && make -s && out/main"), "built");
	assert_allowed(shell_do(shell,
				"git init -q . && git add . && "
				"git -c user.name=Test -c user.email=test@example.com commit -m First"),
		       "First");
	shell_finish(shell);
}
