/* The baseline on the hook backends: what each item refuses to root, what it leaves alone, and its alerts. */
#include "lang/baseline.h"
#include "support/footprint.h"
#include "support/shell.h"

#include <errno.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/un.h>

enum {
	UNUSED_MAJOR = 240,
	PERMIT_GROUPS = 4,
};

/* Acts are words for `call`, and harmless when they go through. See set_stage() for the variables. */
struct act {
	enum baseline_item item;
	const char *words;  /* its last call is the one that counts, and may fail */
	const char *call;   /* as the alert names it */
	const char *target; /* a part of it, or NULL if there is none */
	int otherwise;	    /* the errno that it meets when nothing refuses it */
	int refusal;	    /* if not EPERM */
};

#define OWN_MOUNTS "unshare CLONE_NEWNS , "
#define UNIX_SOCKET(type) "socket AF_UNIX " #type " 0 , "
#define PTY "open /dev/ptmx O_RDWR , "
/* A struct clone_args with CLONE_INTO_CGROUP, and a descriptor that is not open. */
#define ZEROS "0000000000000000"
#define INTO_CGROUP \
	"hex:0000000002000000" ZEROS ZEROS ZEROS ZEROS ZEROS ZEROS ZEROS ZEROS ZEROS "6300000000000000"
/* An access list for a mode of 644. */
#define ACCESS_LIST "hex:0200000001000600ffffffff04000400ffffffff20000400ffffffff"
#define ACT(name, ...) { .item = BASELINE_##name, .words = __VA_ARGS__ }

/* clang-format off */
static const struct act acts[] = {
	ACT(MOUNTS, OWN_MOUNTS "-mount none place tmpfs 0 0", "mount"),
	ACT(MOUNTS, OWN_MOUNTS "-32:21 none place tmpfs 0 0", "mount"),
	ACT(MOUNTS, OWN_MOUNTS "-umount2 /dev/shm MNT_DETACH", "umount2"),
	ACT(MOUNTS, "-fsopen tmpfs 0", "fsopen"),
	ACT(MOUNTS, "-open_tree AT_FDCWD place OPEN_TREE_CLONE", "open_tree"),
	ACT(USER_NAMESPACES, "-unshare CLONE_NEWUSER", "unshare"),
	ACT(JOIN_NAMESPACES, "open /proc/self/ns/uts O_RDONLY , -setns @1 0", "setns"),
	ACT(MODULES, "-delete_module no_such_module 0", "delete_module", NULL, ENOENT),
	ACT(MODULES, "-kexec_load 0 9999 0 -1", "kexec_load", NULL, EINVAL),
	ACT(BPF, "-bpf BPF_MAP_CREATE space 64", "bpf", NULL, EINVAL),
	ACT(IO_URING, "-io_uring_setup 1 space", "io_uring_setup"),
	ACT(RAW_SOCKETS, "-socket AF_INET SOCK_RAW IPPROTO_UDP", "socket"),
	ACT(PACKET_SOCKETS, "-socket AF_PACKET SOCK_DGRAM 0", "socket"),
	ACT(PACKET_SOCKETS, "-socket AF_INET SOCK_PACKET 0", "socket"),
	ACT(LEAVE_CGROUP, "-open $CGROUP/cgroup.procs O_WRONLY", "open", "/cgroup.procs"),
	ACT(LEAVE_CGROUP, "-rmdir $CGROUP", "rmdir", "/sys/fs/cgroup/", EBUSY),
	ACT(LEAVE_CGROUP, "-clone3 " INTO_CGROUP, "clone3", NULL, EBADF),
	ACT(OUTSIDE_SIGNALS, "-kill $OUTSIDER SIGCONT", "kill", "(sleep)"),
	ACT(OUTSIDE_SIGNALS, "-prlimit64 $OUTSIDER 4 space 0", "prlimit", "(sleep)"),
	ACT(OUTSIDE_SIGNALS, UNIX_SOCKET(SOCK_DGRAM) "-fcntl @1 8 $OUTSIDER", "fcntl"),
	ACT(OUTSIDE_SIGNALS, UNIX_SOCKET(SOCK_DGRAM) "-ioctl @1 0x8901 \\&$OUTSIDER", "ioctl"),
	ACT(OUTSIDE_PTRACE, "-ptrace PTRACE_SEIZE $OUTSIDER 0 0", "ptrace", "(sleep)"),
	ACT(OUTSIDE_PTRACE, "-open /proc/$OUTSIDER/mem O_RDONLY", "open", "(sleep)", 0, EACCES),
	ACT(OUTSIDE_SOCKETS, UNIX_SOCKET(SOCK_STREAM) "-connect @1 unix:stream", "connect", "/stream"),
	ACT(OUTSIDE_SOCKETS, UNIX_SOCKET(SOCK_DGRAM) "-sendto @1 data:x 0 abstract:$PWD", "sendto", "@/"),
	ACT(TERMINAL_INPUT, PTY "-ioctl @1 TIOCSTI x", "ioctl"),
	ACT(TERMINAL_INPUT, PTY "-32:54 @1 TIOCSTI x", "ioctl"),
	ACT(KERNEL_SETTINGS, "-open /proc/sys/kernel/domainname O_WRONLY+O_CREAT+O_TRUNC 0", "open", "/domainname"),
	ACT(KERNEL_SETTINGS, "-open /sys/class/net/lo/mtu O_WRONLY", "open", "/sys/devices/virtual/net/lo/mtu"),
	ACT(DEVICES, "-open disk O_RDONLY", "open", "/disk", ENXIO),
	ACT(DEVICES, "-open /dev/port O_RDONLY", "open", "/dev/port"),
	ACT(DEVICES, "-mknod node-$$ S_IFCHR+0600 0x103", "mknod", "/node-"),
	ACT(PICKET_FILES, "-open rules/a.yaml O_WRONLY+O_APPEND", "open", "/rules/a.yaml"),
	ACT(PICKET_FILES, "-chmod rules/a.yaml 0644", "chmod", "/rules/a.yaml"),
	ACT(PICKET_FILES, "-setxattr rules/a.yaml system.posix_acl_access " ACCESS_LIST " 0", "setxattr", "/rules/a.yaml"),
	ACT(PICKET_FILES, "-rmdir /run/picket", "rmdir", "/run/picket", ENOTEMPTY),
	ACT(PICKET_FILES, "-mkdir /sys/fs/bpf/by-$$ 0700", "mkdir", "/sys/fs/bpf/by-"),
};

/* Their nearest neighbours, which the baseline must not notice. */
static const char *const twins[] = {
	OWN_MOUNTS "open_tree AT_FDCWD place 0 , unshare CLONE_NEWUTS , open /proc/self/ns/uts O_RDONLY",
	"userfaultfd 0",
	"socket AF_NETLINK SOCK_RAW 0 , socket AF_INET SOCK_DGRAM 0 , socket AF_INET SOCK_STREAM 0",
	"open $CGROUP/cgroup.procs O_RDONLY , child",
	"sleeper , prlimit64 @1 4 space 0 , prlimit64 $OUTSIDER 4 0 space , kill @1 SIGKILL",
	UNIX_SOCKET(SOCK_DGRAM) "getpid , fcntl @1 8 @2 , fcntl @1 8 0",
	"sleeper , ptrace PTRACE_SEIZE @1 0 0 , open /proc/$$/mem O_RDONLY",
	UNIX_SOCKET(SOCK_STREAM) UNIX_SOCKET(SOCK_STREAM) "bind @1 unix:inner , listen @1 1 , connect @2 unix:inner",
	UNIX_SOCKET(SOCK_DGRAM) UNIX_SOCKET(SOCK_DGRAM) "bind @1 abstract:$$ , sendto @2 data:x 0 abstract:$$",
	PTY "ioctl @1 0x80045430 space",
	"open /proc/self/oom_score_adj O_WRONLY+O_CREAT+O_TRUNC 0 , open /sys/class/net/lo/mtu O_RDONLY",
	"open /dev/null O_RDWR , open /dev/zero O_RDONLY , mknod fifo S_IFIFO+0600 0 , mknod whiteout S_IFCHR 0",
	"open rules/a.yaml O_RDONLY , creat beside 0644 , chmod beside 0600 , link beside again , unlink again",
};
/* clang-format on */

static void require_hooks(void)
{
	require_guest("it tries mounts, modules and the kernel's settings");
	if (!backend_has_hooks())
		cr_skip_test("without hooks the launcher holds the baseline, which has tests of its own");
}

TestSuite(baseline, .init = require_hooks);

/* The socket lasts until the test's process ends. A name with a leading @ is abstract. */
static int bound_outside(int type, const char *name)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	const int fd = socket(AF_UNIX, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	cr_assert_lt(strlen(name), sizeof(address.sun_path));
	memcpy(address.sun_path, name, strlen(name));
	if (*name == '@')
		address.sun_path[0] = '\0';
	cr_assert(fd >= 0 && bind(fd, (const struct sockaddr *)&address, sizeof(address)) == 0);
	cr_assert(type != SOCK_STREAM || listen(fd, SOMAXCONN) == 0);
	return fd;
}

/* Returns the shell's variables. */
static const char *const *set_stage(void)
{
	const pid_t outsider = START(.argv = ARGS("sleep", "1000"))->pid;
	const char *const variables[] = { textf("OUTSIDER=%d", outsider), textf("CGROUP=%s", test_cgroup()),
					  NULL };

	EVENTUALLY(strcmp(process_status(outsider, "Name"), "sleep") == 0, "sleep did not start");
	make_folder("place");
	write_file("rules/a.yaml", "");
	cr_assert_eq(mknod(test_path("disk"), S_IFBLK | 0600, makedev(UNUSED_MAJOR, 0)), 0);
	bound_outside(SOCK_STREAM, test_path("stream"));
	bound_outside(SOCK_DGRAM, textf("@%s", test_folder()));
	return arena_copy(test_arena(), variables, sizeof(variables));
}

static const char *rule_of(enum baseline_item item)
{
	return textf("Baseline: %s", baseline_words(item)->name);
}

/* `outcome` is NULL where the act must pass unnoticed. */
static void try_act(struct shell *shell, const struct act *act, const char *outcome)
{
	const struct shell_step step = shell_do(shell, "call %s", act->words);
	const char *equals = strrchr(step.out, '=');
	const bool refused = outcome && strcmp(outcome, "denied") == 0;
	const int wanted = refused ? (act->refusal ? act->refusal : EPERM) : act->otherwise;
	const json_t *alert = json_array_get(step.alerts, 0);

	cr_assert(step.status == 0 && equals, "`%s` gave %s", step.line, step.out);
	cr_expect_eq(MAX(0, -number_in(equals + 1)), wanted, "`%s` gave %s", step.line, step.out);
	cr_expect_eq(json_array_size(step.alerts), outcome ? 1 : 0, "`%s` raised %zu alerts", step.line,
		     json_array_size(step.alerts));
	if (!alert || !outcome)
		return;
	cr_expect_str_eq(alert_key(alert, "rule"), rule_of(act->item), "`%s` raised %s", step.line,
			 alert_key(alert, "rule"));
	assert_has(alert_key(alert, "tags"), "\"baseline\"");
	assert_has(alert_key(alert, "output"), textf("permit: [%s]", baseline_words(act->item)->name));
	assert_field(alert, "picket.outcome", outcome);
	assert_field(alert, "evt.type", act->call);
	assert_field(alert, "proc.name", "call");
	assert_field(alert, "proc.pname", "sh");
	assert_field(alert, "user.name", "root");
	if (act->target)
		assert_has(alert_field(alert, "picket.target"), act->target);
}

Test(baseline, each_item_is_refused_to_root_and_its_twin_is_not)
{
	const char *const *variables = set_stage();
	struct shell *shell =
		SHELL_START(.profile = "baseline", .env = variables, .options = ARGS("-r", "rules"));
	uint32_t tried = 0;

	for (size_t i = 0; i < ARRAY_SIZE(acts); i++) {
		try_act(shell, &acts[i], "denied");
		tried |= BASELINE_BIT(acts[i].item);
	}
	cr_assert_eq(tried, BASELINE_ALL);
	for (size_t i = 0; i < ARRAY_SIZE(twins); i++)
		assert_allowed(shell_do(shell, "call %s", twins[i]), "@1=");
	/* What ps may not read of an outsider is refused without an alert. */
	assert_allowed(shell_do(shell, "call -open /proc/$OUTSIDER/environ O_RDONLY"),
		       textf("@1=-%d\n", EACCES));
	assert_allowed(shell_do(shell, "ps aux"), "sleep 1000");
	shell_finish(shell);
}

Test(baseline, audit_mode_refuses_nothing_and_a_replay_gives_its_alerts)
{
	const char *const *variables = set_stage();
	const char *recording = test_path("run.rec");
	struct shell *shell =
		SHELL_START(.profile = "baseline", .env = variables,
			    .options = ARGS("-r", "rules", "--mode", "audit", "--record", recording));

	for (size_t i = 0; i < ARRAY_SIZE(acts); i++)
		try_act(shell, &acts[i], "would_deny");
	shell_finish(shell);

	const struct child *replay = RUN(.argv = ARGS(picket_path(), "replay", recording, "-r",
						      test_path("rules-2.yaml"), "--json"));

	assert_status(replay, 0);
	write_file("replayed.json", replay->out);

	const struct child *comparison =
		RUN(.argv = SHELL(
			    textf("cd %s && tr , '\\n' <%s >live && tr , '\\n' <replayed.json | diff live -",
				  test_folder(), shell->picket->alerts)));

	cr_assert(comparison->status == 0 && *replay->out, "%.900s", comparison->out);
}

/* Each run refuses a quarter of the items, so it also shows that they get the programs that they need. */
Test(baseline, permit_lifts_the_items_that_it_names_and_no_others)
{
	const char *const *variables = set_stage();

	for (uint32_t group = 0; group < PERMIT_GROUPS; group++) {
		const char *text = "permit:\n";

		for (enum baseline_item item = 0; item < BASELINE_ITEMS; item++)
			if (item % PERMIT_GROUPS != group)
				text = textf("%s  - %s\n", text, baseline_words(item)->name);

		struct shell *shell = SHELL_START(.profile = write_file("profile.yaml", text),
						  .env = variables, .options = ARGS("-r", "rules"));

		for (size_t i = 0; i < ARRAY_SIZE(acts); i++) {
			if (acts[i].item % PERMIT_GROUPS == group)
				try_act(shell, &acts[i], "denied");
			else if ((acts[i].item + 1) % PERMIT_GROUPS == group)
				try_act(shell, &acts[i], NULL);
		}
		shell_finish(shell);
	}
}

Test(baseline, pickets_files_keep_their_bytes_and_their_names)
{
	static const char *const changes[] = {
		"truncate real/rules/a.yaml 0",
		"open real/rules/a.yaml O_RDONLY+O_TRUNC",
		"open old-link O_WRONLY",
		"unlink real/rules/a.yaml",
		"link real/rules/a.yaml new-link",
		"chown real/rules/a.yaml 1 1",
		"utimensat AT_FDCWD real/rules/a.yaml 0 0",
		"open real/rules/a.yaml O_RDONLY , ioctl @1 0x40086602 space",
		"creat real/rules/b.yaml 0644",
		"creat real/rules/deep/c.yaml 0644",
		"symlink /dev/null real/rules/b.yaml",
		"link plain real/rules/b.yaml",
		"rename plain real/rules/b.yaml",
		"mkdir real/rules/more 0755",
		"rmdir real/rules/deep",
		"rename real/rules real/other",
		"rename real moved",
		"renameat2 AT_FDCWD spare AT_FDCWD real RENAME_EXCHANGE",
		"unlink way",
		"open elsewhere/linked.yaml O_WRONLY",
		"rename elsewhere moved",
		"rename plain profile.yaml",
		"open base.yaml O_WRONLY",
		"unlink run.rec",
		"truncate stats.json 0",
		"open alerts-1.json O_WRONLY+O_APPEND",
		"link picket copy",
		"chmod picket 0777",
		"mkdir /run/picket/runs/planted 0700",
	};
	const char *rule = rule_text("A", ON_CONNECT "fd.sport = 1", "alert");

	cr_assert_eq(link(write_file("real/rules/a.yaml", rule), test_path("old-link")), 0);
	make_folder("real/rules/deep");
	make_folder("spare");
	make_symlink("way", "real");
	make_symlink("real/rules/linked.yaml", write_file("elsewhere/linked.yaml", ""));
	write_file("plain", PLAIN);
	write_file("base.yaml", "");
	/* picket runs from a copy: if a change went through, other tests would lose the real one. */
	copy_program("picket", picket_path());
	make_symlink("tests/helpers/act", helper_path("act"));
	cr_assert_eq(setenv("PICKET_BUILD", test_folder(), true), 0);

	struct shell *shell = SHELL_START(.profile = write_file("profile.yaml", "extends: base.yaml\n"),
					  .options = ARGS("-r", "way/rules", "-r", "/dev/null", "--record",
							  "run.rec", "--stats", "stats.json"));

	for (size_t i = 0; i < ARRAY_SIZE(changes); i++)
		assert_stopped(shell_do(shell, "call %s", changes[i]), rule_of(BASELINE_PICKET_FILES),
			       "denied");
	assert_allowed(shell_do(shell,
				"echo x >/dev/null && cp -p real/rules/a.yaml real/copy.yaml && "
				"mv spare real/ && rm -r real/spare && chmod 755 real && cat way/copy.yaml"),
		       rule);
	shell_finish(shell);
	cr_assert_str_eq(read_file("real/rules/a.yaml"), rule);
	cr_assert(!file_exists("real/rules/b.yaml") && !file_exists("real/rules/deep/c.yaml"));
}

/* As descriptor 3, the first that is free. */
static void connect_to_log(void)
{
	const struct sockaddr_un address = { .sun_family = AF_UNIX, .sun_path = "log" };
	const int fd = socket(AF_UNIX, SOCK_DGRAM, 0);

	if (fd < 0 || connect(fd, (const struct sockaddr *)&address, sizeof(address)) < 0)
		_exit(EXIT_FAILURE);
}

Test(baseline, an_inherited_connection_works_and_one_that_left_the_cgroup_is_still_inside)
{
	const int receiver = bound_outside(SOCK_DGRAM, test_path("log"));
	char got[sizeof(PLAIN)] = { 0 };
	struct shell *shell = SHELL_START(.profile = write_file("profile.yaml", "permit: [leave_cgroup]\n"),
					  .before_exec = connect_to_log);

	assert_allowed(shell_do(shell, "call write 3 'data:" PLAIN "'"), "@1=");
	cr_assert_eq(read(receiver, got, sizeof(got)), strlen(PLAIN));
	assert_stopped(shell_do(shell, "call " UNIX_SOCKET(SOCK_DGRAM) "connect @1 unix:log"),
		       rule_of(BASELINE_OUTSIDE_SOCKETS), "denied");
	assert_allowed(shell_do(shell, "sleep 1000 & echo $! >%s/cgroup.procs && kill $! && echo sent",
				test_cgroup()),
		       "sent");
	assert_stopped(
		shell_do(shell, "sh -c 'echo $$ >%s/cgroup.procs && call fsopen tmpfs 0'", test_cgroup()),
		rule_of(BASELINE_MOUNTS), "denied");
	shell_finish(shell);
}
