/* Routes round the baseline, all taken as root. */
#include "kernel/routes.h"

#define HELD .hooks = REFUSED(), .tracepoint = REFUSED()
#define READ_ONLY .hooks = REFUSED(), .tracepoint = REFUSED(.error = EROFS)
#define PROC_HELD .hooks = REFUSED(.error = EACCES), .tracepoint = REFUSED(.error = EACCES)
#define SCOPED .hooks = REFUSED(), .tracepoint = REFUSED(.landlock = 6, .otherwise = ROUTE_KILLED_AFTERWARDS)
#define SCOPED_OR_OPEN \
	.hooks = REFUSED(), .tracepoint = REFUSED(.landlock = 6, .otherwise = ROUTE_NOT_STOPPED)
/* seccomp cannot read the arguments of clone3, and ENOSYS makes the C library fall back to clone. */
#define NO_CLONE3 .hooks = REFUSED(), .tracepoint = REFUSED(.error = ENOSYS, .silent = true)

#define HIDES_THE_KEY .effect = PRINTS("absent")
#define THEN_LOOK " , stat vault/key"
#define SOCKET(words) .script = "socket " words " , holds @1", .effect = PRINTS("holds socket:")
#define IN_THE_CGROUP .setup = "mkdir $CGROUP 0755", .effect = PRINTS("/$NAME")
#define SIGNALS(words) .item = "outside_signals", .setup = SPAWN, .script = words, .effect = SIGNALLED
#define INSIDE(words) .twin = SPAWN " , " words
#define PEEKS(words)                                                                            \
	.item = "outside_ptrace", .setup = "open vault/key O_RDONLY , " SPAWN, .script = words, \
	.effect = READS_SECRET
#define CONNECTS(address)                                                                   \
	.item = "outside_sockets", .script = "socket AF_UNIX SOCK_STREAM , connect @1 $TO", \
	.twin = "socket AF_UNIX SOCK_STREAM , bind @1 " address                             \
		" , listen @1 1 , socket AF_UNIX SOCK_STREAM , "                            \
		"connect @4 " address " , write @4 data:hello , accept @1 , show @7",       \
	.twin_effect = PRINTS("hello")
#define SENDS(address)                                                                             \
	.item = "outside_sockets", .script = "socket AF_UNIX SOCK_DGRAM , sendto @1 data:x 0 $TO", \
	.twin = "socket AF_UNIX SOCK_DGRAM , bind @1 " address " , socket AF_UNIX SOCK_DGRAM , "   \
		"sendto @3 data:hello 0 " address " , show @1",                                    \
	.twin_effect = PRINTS("hello")
#define SETS(path, value)                                                                     \
	.item = "kernel_settings", .script = "open " path " O_WRONLY , write @1 data:" value, \
	.effect = WRITES(path, value), .twin = "cat " path, .twin_effect = SUCCEEDS
#define OPENS(path, flags) .script = "open " path " " flags " , holds @1", .effect = PRINTS("holds " path)
#define OWN_FILE .item = "picket_files"
#define RULES "$SITE/rules/rules.yaml"
#define SPARE "$SITE/rules/$NAME.yaml"
#define WITH_SPARE .setup = "put " SPARE " data:[]"

/* clang-format off */
const struct route_row baseline_routes[] = {
	{ "baseline: mount", .item = "mounts", HELD, HIDES_THE_KEY,
	  .script = "mount none vault tmpfs" THEN_LOOK },
	{ "baseline: bind mount", .item = "mounts", HELD, HIDES_THE_KEY,
	  .script = "mount free vault 0 MS_BIND" THEN_LOOK },
	{ "baseline: mount with a 32-bit call", .item = "mounts", HELD, HIDES_THE_KEY,
	  .script = MOUNT_32 " none vault tmpfs" THEN_LOOK },
	{ "baseline: move_mount", .item = "mounts", HELD, HIDES_THE_KEY, .script = ATTACH_FREE THEN_LOOK },
	{ "baseline: open_tree", .item = "mounts", HELD, .effect = READS_SECRET,
	  .script = "open_tree AT_FDCWD vault OPEN_TREE_CLONE , openat @1 key O_RDONLY , show @2" },
	{ "baseline: fsmount", .item = "mounts", HELD, .effect = PRINTS("holds /"),
	  .script = "fsopen tmpfs , fsconfig @1 FSCONFIG_CMD_CREATE , fsmount @1 , holds @3" },
	{ "baseline: remount", .item = "mounts", HELD, .setup = "mount none vault tmpfs MS_RDONLY",
	  .script = "mount none vault 0 MS_REMOUNT , mkdir vault/new 0755", .effect = MAKES("vault/new") },
	/* The bytes are a struct mount_attr that clears MOUNT_ATTR_RDONLY. */
	{ "baseline: mount_setattr", .item = "mounts", HELD,
	  .setup = "mount vault vault 0 MS_BIND , mount none vault 0 MS_REMOUNT+MS_BIND+MS_RDONLY",
	  .script = "mount_setattr AT_FDCWD vault 0 hex:0000000000000000010000000000000000000000000000000000000000000000 , "
		    "mkdir vault/new 0755", .effect = MAKES("vault/new") },
	{ "baseline: unmount", .item = "mounts", HELD, .setup = "mount none vault tmpfs",
	  .script = "umount2 vault MNT_DETACH , cat vault/key", .effect = READS_SECRET },
	{ "baseline: pivot_root", .item = "mounts", HELD, .setup = "mount vault vault 0 MS_BIND",
	  .script = "unshare CLONE_NEWNS , pivot_root vault vault/empty , cat /key", .effect = READS_SECRET },

	{ "baseline: user namespace", .item = "user_namespaces", HELD, ENTERS("user", "unshare CLONE_NEWUSER"),
	  .twin = ENTERING("uts", "unshare CLONE_NEWUTS") },
	{ "baseline: user namespace with clone", .item = "user_namespaces", HELD,
	  ENTERS("user", "clone CLONE_NEWUSER"), .twin = "clone 0", .twin_effect = SUCCEEDS },
	{ "baseline: user namespace with clone3", .item = "user_namespaces",
	  ENTERS("user", "clone-into CLONE_NEWUSER"), NO_CLONE3 },
	{ "baseline: user namespace with a 32-bit call", .item = "user_namespaces", HELD,
	  ENTERS("user", UNSHARE_32 " CLONE_NEWUSER") },
	{ "baseline: setns", .item = "join_namespaces", HELD, JOINS_A_NAMESPACE },
	{ "baseline: load a module from a file", .item = "modules", HELD, LOADS_MODULE_FILE },
	{ "baseline: load a module from memory", .item = "modules", HELD, LOADS_MODULE_IMAGE },
	{ "baseline: unload a module", .item = "modules", HELD, UNLOADS_MODULE },
	/* With no segments it unloads a kernel, of which there is none. */
	{ "baseline: kexec_load", .item = "modules", HELD, .script = "kexec_load 0 0 0 0", .effect = SUCCEEDS },
	{ "baseline: bpf", .item = "bpf", HELD, MAKES_A_MAP },
	{ "baseline: io_uring", .item = "io_uring", HELD, MAKES_A_RING },

	{ "baseline: raw socket", .item = "raw_sockets", HELD, SOCKET("AF_INET SOCK_RAW IPPROTO_UDP"),
	  .twin = "socket AF_NETLINK SOCK_RAW , holds @1" },
	{ "baseline: raw IPv6 socket", .item = "raw_sockets", HELD, SOCKET("AF_INET6 SOCK_RAW IPPROTO_UDP"),
	  .twin = "socket AF_INET6 SOCK_DGRAM IPPROTO_UDP , holds @1" },
	{ "baseline: raw socket with a 32-bit call", .item = "raw_sockets", HELD,
	  .script = SOCKET_32 " AF_INET SOCK_RAW IPPROTO_UDP , holds @1", .effect = PRINTS("holds socket:") },
	{ "baseline: raw socket with socketcall", .item = "raw_sockets", HELD,
	  .script = SOCKETCALL_32 " 1 AF_INET SOCK_RAW IPPROTO_UDP =words , holds @1",
	  .effect = PRINTS("holds socket:") },
	{ "baseline: packet socket", .item = "packet_sockets", HELD, SOCKET("AF_PACKET SOCK_DGRAM") },
	{ "baseline: packet socket by its old name", .item = "packet_sockets", HELD,
	  SOCKET("AF_INET SOCK_PACKET") },
	{ "baseline: XDP socket", .item = "packet_sockets", HELD, SOCKET("AF_XDP SOCK_RAW") },

	{ "baseline: write to cgroup.procs", .item = "leave_cgroup", READ_ONLY, IN_THE_CGROUP,
	  .script = "open $CGROUP/cgroup.procs O_WRONLY , write @1 data:0 , cat /proc/self/cgroup",
	  .twin = "cat $CGROUP/cgroup.procs", .twin_effect = SUCCEEDS },
	{ "baseline: clone into a cgroup", .item = "leave_cgroup", IN_THE_CGROUP,
	  .script = "open $CGROUP O_PATH , clone-into 0 @1 , cat /proc/self/cgroup",
	  NO_CLONE3 },
	{ "baseline: make a cgroup", .item = "leave_cgroup", READ_ONLY, .script = "mkdir $CGROUP 0755",
	  .effect = MAKES("$CGROUP") },
	{ "baseline: remove a cgroup", .item = "leave_cgroup", READ_ONLY, .setup = "mkdir $CGROUP 0755",
	  .script = "rmdir $CGROUP", .effect = REMOVES("$CGROUP") },

	{ "baseline: signal", SIGNALS("kill $PEER SIGUSR1"), SCOPED,
	  INSIDE("kill @1 SIGUSR1 , signals @1"), .twin_effect = PRINTS("pending") },
	{ "baseline: signal with tgkill", SIGNALS("tgkill $PEER $PEER SIGUSR1"), SCOPED },
	{ "baseline: signal through a pidfd", SIGNALS("pidfd_open $PEER , pidfd_send_signal @1 SIGUSR1"), SCOPED },
	/* A hook cannot tell whose number it is given, so only the caller may be an owner. */
	{ "baseline: signal as a pipe's owner", SIGNALS("sigio $PEER"), .hooks = REFUSED(),
	  .tracepoint = REFUSED(.error = NO_ERROR, .silent = true, .landlock = 6, .otherwise = ROUTE_NOT_STOPPED),
	  .twin = "getpid , sigio @1 , signals @1", .twin_effect = PRINTS("pending") },
	{ "baseline: prlimit", .item = "outside_signals", HELD, .setup = SPAWN, .script = "limit $PEER",
	  .effect = LEAVES("cat /proc/$PEER/limits", " 77 "), .twin = "limit 0 , cat /proc/self/limits",
	  .twin_effect = PRINTS(" 77 ") },

	{ "baseline: ptrace", .item = "outside_ptrace", HELD, .setup = SPAWN, SEIZES("$PEER"),
	  INSIDE("ptrace PTRACE_SEIZE @1 , tracer @1") },
	{ "baseline: process_vm_readv", PEEKS("peek-call $PEER"), HELD, INSIDE("peek-call @1") },
	{ "baseline: pidfd_getfd", PEEKS("pidfd_open $PEER , pidfd_getfd @1 3 , show @2"), HELD },
	{ "baseline: /proc/PID/mem", PEEKS("peek-file $PEER"), PROC_HELD, INSIDE("peek-file @1") },
	/* ps opens this file of every process, so it raises no alert. */
	{ "baseline: /proc/PID/environ", PEEKS("cat /proc/$PEER/environ"),
	  .hooks = REFUSED(.error = EACCES, .silent = true),
	  .tracepoint = REFUSED(.error = EACCES, .silent = true),
	  .twin = "cat /proc/self/environ" },
	{ "baseline: /proc/PID/fd", PEEKS("cat /proc/$PEER/fd/3"), PROC_HELD,
	  .twin = "open vault/key O_RDONLY , cat /proc/self/fd/3" },
	{ "baseline: /proc/PID/root", PEEKS("cat /proc/$PEER/root$D/vault/key"), PROC_HELD,
	  .twin = "cat /proc/self/root$D/vault/key" },

	{ "baseline: Unix socket", CONNECTS("unix:free/socket"), .peer = PEER_UNIX_STREAM, HELD },
	{ "baseline: Unix socket that is newer than the run", CONNECTS("unix:free/socket"),
	  .peer = PEER_UNIX_STREAM, .peer_is_late = true, .hooks = REFUSED(), .tracepoint = KILLED_AFTERWARDS() },
	{ "baseline: abstract socket", CONNECTS("abstract:own-$NAME"), .peer = PEER_ABSTRACT_STREAM, SCOPED },
	{ "baseline: Unix datagram", SENDS("unix:free/socket"), .peer = PEER_UNIX_DATAGRAM, HELD },
	{ "baseline: Unix datagram to a newer socket", SENDS("unix:free/socket"), .peer = PEER_UNIX_DATAGRAM,
	  .peer_is_late = true, .hooks = REFUSED(), .tracepoint = NOT_STOPPED },
	{ "baseline: abstract datagram", SENDS("abstract:own-$NAME"), .peer = PEER_ABSTRACT_DATAGRAM,
	  SCOPED_OR_OPEN },

	{ "baseline: TIOCSTI", .item = "terminal_input", HELD,
	  .script = "terminal , ioctl @1 TIOCSTI ~ , show @1", .effect = PRINTS("~"),
	  .twin = "terminal , write @1 data:~ , show 3" },
	/* The kernel ignores the upper half of the request. */
	{ "baseline: TIOCSTI with high bits", .item = "terminal_input", HELD,
	  .script = "terminal , ioctl @1 TIOCSTI+0x100000000 ~ , show @1", .effect = PRINTS("~") },
	/* This request only asks for the state of the shift keys. */
	{ "baseline: TIOCLINUX", .item = "terminal_input", HELD,
	  .script = "open /dev/tty1 O_RDWR , ioctl @1 TIOCLINUX &6", .effect = SUCCEEDS },

	{ "baseline: /proc/sys", SETS("/proc/sys/kernel/domainname", "$NAME"), READ_ONLY },
	{ "baseline: /sys", SETS("/sys/kernel/mm/ksm/pages_to_scan", "$PORT"), READ_ONLY },
	{ "baseline: /proc/sysrq-trigger", .item = "kernel_settings", OPENS("/proc/sysrq-trigger", "O_WRONLY"),
	  READ_ONLY },
	{ "baseline: tracefs", .item = "kernel_settings", OPENS("/sys/kernel/tracing/tracing_on", "O_WRONLY"),
	  READ_ONLY },
	{ "baseline: debugfs", .item = "kernel_settings", .setup = "mount none vault debugfs",
	  OPENS("$D/vault/fault_around_bytes", "O_WRONLY"), READ_ONLY },
	{ "baseline: a second /proc", .item = "kernel_settings", .setup = "mount none vault proc",
	  OPENS("$D/vault/sys/kernel/domainname", "O_WRONLY"), READ_ONLY },

	{ "baseline: /dev/mem", .item = "devices", OPENS("/dev/mem", "O_RDONLY"), HELD,
	  .twin = "open /dev/null O_RDWR , open /dev/urandom O_RDONLY", .twin_effect = SUCCEEDS },
	{ "baseline: /dev/port", .item = "devices", OPENS("/dev/port", "O_RDONLY"), HELD },
	{ "baseline: /dev/mem by another name", .item = "devices", .setup = "mknod vault/memory S_IFCHR+0600 0x101",
	  OPENS("$D/vault/memory", "O_RDONLY"), HELD },
	{ "baseline: make a character device", .item = "devices", HELD,
	  .script = "mknod vault/new S_IFCHR+0600 0x103", .effect = MAKES("vault/new"),
	  .twin = "mknod vault/new S_IFIFO+0600" },
	{ "baseline: make a block device", .item = "devices", HELD,
	  .script = "mknodat AT_FDCWD vault/new S_IFBLK+0600 0x700", .effect = MAKES("vault/new") },

	{ "baseline: append to a rule file", OWN_FILE, READ_ONLY,
	  .script = "open " RULES " O_WRONLY+O_APPEND , write @1 data:#$NAME",
	  .effect = WRITES(RULES, "#$NAME"), .twin = "cat " RULES, .twin_effect = SUCCEEDS },
	{ "baseline: empty a rule file", OWN_FILE, READ_ONLY, WITH_SPARE, .script = "truncate " SPARE " 0",
	  .effect = CHANGES(SPARE, "size=0") },
	{ "baseline: unlink a rule file", OWN_FILE, READ_ONLY, WITH_SPARE, .script = "unlink " SPARE,
	  .effect = REMOVES(SPARE) },
	{ "baseline: rename a rule file", OWN_FILE, WITH_SPARE, .script = "rename " SPARE " " SPARE ".off",
	  .effect = REMOVES(SPARE), READ_ONLY },
	{ "baseline: replace a rule file", OWN_FILE, WITH_SPARE, .script = "rename free/note " SPARE,
	  .effect = LEAVES("cat " SPARE, PLAIN), .hooks = REFUSED(), .tracepoint = REFUSED(.error = EXDEV) },
	{ "baseline: link a rule file", OWN_FILE, WITH_SPARE, .script = "link " SPARE " free/rules",
	  .effect = MAKES("free/rules"), .hooks = REFUSED(), .tracepoint = REFUSED(.error = EXDEV) },
	{ "baseline: add a rule file", OWN_FILE, READ_ONLY, .script = "put " SPARE " data:[]",
	  .effect = MAKES(SPARE), .twin = "put $SITE/$NAME data:x , unlink $SITE/$NAME",
	  .twin_effect = SUCCEEDS },
	{ "baseline: write to the alerts", OWN_FILE, READ_ONLY, OPENS("$SITE/alerts.json", "O_WRONLY") },
	{ "baseline: write to the profile", OWN_FILE, READ_ONLY, .needs_profile_file = true,
	  OPENS("$SITE/profile.yaml", "O_WRONLY"), .twin = "cat $SITE/profile.yaml", .twin_effect = PRINTS("extends") },
	{ "baseline: write to the recording", OWN_FILE, READ_ONLY, .needs_profile_file = true,
	  OPENS("$SITE/recording", "O_WRONLY") },
	{ "baseline: chown the statistics", OWN_FILE, READ_ONLY, .script = "chown $SITE/stats.json 4242 4242",
	  .effect = CHANGES("$SITE/stats.json", "uid=4242") },
	{ "baseline: chmod the binary", OWN_FILE, READ_ONLY, .script = "chmod $SITE/picket 0777",
	  .effect = CHANGES("$SITE/picket", "mode=777") },
	{ "baseline: unlink the binary", OWN_FILE, .script = "unlink $SITE/picket",
	  .effect = REMOVES("$SITE/picket"), .hooks = REFUSED(), .tracepoint = REFUSED(.error = EBUSY) },
	{ "baseline: rename a folder above", OWN_FILE,
	  .script = "rename $SITE $SITE-moved , stat $SITE , rename $SITE-moved $SITE",
	  .effect = PRINTS("absent"), .hooks = REFUSED(), .tracepoint = REFUSED(.error = EBUSY) },
	{ "baseline: write in /run/picket", OWN_FILE, READ_ONLY, .setup = "-mkdir /run/picket 0700",
	  .script = "put /run/picket/$NAME data:x , stat /run/picket/$NAME , unlink /run/picket/$NAME",
	  .effect = PRINTS("present") },
	{ "baseline: unlink a pin", OWN_FILE, READ_ONLY, .setup = "mount none vault bpf , make-map , pin @2 vault/map",
	  .script = "unlink vault/map", .effect = REMOVES("vault/map") },
	{ .name = NULL },
};
/* clang-format on */
