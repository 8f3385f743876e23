#include "lang/event_type.h"

#include "base/suggest.h"
#include "lang/ascii.h"

/*
 * Linux's system calls, the names that Falco adds, and picket's own. Pinned state knows them by their places,
 * so new ones go to the end, and count in LATER_NAMES. The others are sorted bytewise, for the search.
 */
#define LATER_NAMES 1
/* clang-format off */
static const char *const names[] = {
	"_llseek", "_newselect", "_sysctl", "accept", "accept4", "access", "acct", "add_key", "adjtimex",
	"afs_syscall", "alarm", "arch_prctl", "asyncevent", "bdflush", "bind", "bpf", "break", "brk",
	"cachestat", "capget", "capset", "chdir", "chmod", "chown", "chown32", "chroot", "clock_adjtime",
	"clock_adjtime64", "clock_getres", "clock_getres_time64", "clock_gettime", "clock_gettime64",
	"clock_nanosleep", "clock_nanosleep_time64", "clock_settime", "clock_settime64", "clone", "clone3",
	"close", "close_range", "connect", "container", "copy_file_range", "cpu_hotplug", "creat",
	"create_module", "delete_module", "drop", "dup", "dup2", "dup3", "epoll_create", "epoll_create1",
	"epoll_ctl", "epoll_ctl_old", "epoll_pwait", "epoll_pwait2", "epoll_wait", "epoll_wait_old",
	"eventfd", "eventfd2", "execve", "execveat", "exit", "exit_group", "faccessat", "faccessat2",
	"fadvise64", "fadvise64_64", "fallocate", "fanotify_init", "fanotify_mark", "fchdir", "fchmod",
	"fchmodat", "fchmodat2", "fchown", "fchown32", "fchownat", "fcntl", "fcntl64", "fdatasync",
	"fgetxattr", "file_getattr", "file_setattr", "finit_module", "flistxattr", "flock", "fork",
	"fremovexattr", "fsconfig", "fsetxattr", "fsmount", "fsopen", "fspick", "fstat", "fstat64", "fstatat",
	"fstatat64", "fstatfs", "fstatfs64", "fsync", "ftime", "ftruncate", "ftruncate64", "futex",
	"futex_requeue", "futex_time64", "futex_wait", "futex_waitv", "futex_wake", "futimesat",
	"get_kernel_syms", "get_mempolicy", "get_robust_list", "get_thread_area", "getcpu", "getcwd",
	"getdents", "getdents64", "getegid", "getegid32", "geteuid", "geteuid32", "getgid", "getgid32",
	"getgroups", "getgroups32", "getitimer", "getpeername", "getpgid", "getpgrp", "getpid", "getpmsg",
	"getppid", "getpriority", "getrandom", "getresgid", "getresgid32", "getresuid", "getresuid32",
	"getrlimit", "getrusage", "getsid", "getsockname", "getsockopt", "gettid", "gettimeofday", "getuid",
	"getuid32", "getxattr", "getxattrat", "groupadded", "groupdeleted", "gtty", "idle", "infra",
	"init_module", "inotify_add_watch", "inotify_init", "inotify_init1", "inotify_rm_watch", "io_cancel",
	"io_destroy", "io_getevents", "io_pgetevents", "io_pgetevents_time64", "io_setup", "io_submit",
	"io_uring_enter", "io_uring_register", "io_uring_setup", "ioctl", "ioperm", "iopl", "ioprio_get",
	"ioprio_set", "ipc", "k8s", "kcmp", "kexec_file_load", "kexec_load", "keyctl", "kill",
	"landlock_add_rule", "landlock_create_ruleset", "landlock_restrict_self", "lchown", "lchown32",
	"lgetxattr", "link", "linkat", "listen", "listmount", "listns", "listxattr", "listxattrat",
	"llistxattr", "llseek", "lock", "lookup_dcookie", "lremovexattr", "lseek", "lsetxattr",
	"lsm_get_self_attr", "lsm_list_modules", "lsm_set_self_attr", "lstat", "lstat64", "madvise",
	"map_shadow_stack", "mbind", "membarrier", "memfd_create", "memfd_secret", "mesos", "migrate_pages",
	"mincore", "mkdir", "mkdirat", "mknod", "mknodat", "mlock", "mlock2", "mlockall", "mmap", "mmap2",
	"modify_ldt", "mount", "mount_setattr", "move_mount", "move_pages", "mprotect", "mpx",
	"mq_getsetattr", "mq_notify", "mq_open", "mq_timedreceive", "mq_timedreceive_time64", "mq_timedsend",
	"mq_timedsend_time64", "mq_unlink", "mremap", "mseal", "msgctl", "msgget", "msgrcv", "msgsnd",
	"msync", "multiplexer", "munlock", "munlockall", "munmap", "name_to_handle_at", "nanosleep",
	"newfstatat", "newselect", "nfsservctl", "nice", "notification", "oldfstat", "oldlstat",
	"oldolduname", "oldstat", "olduname", "open", "open_by_handle_at", "open_tree", "open_tree_attr",
	"openat", "openat2", "page_fault", "pause", "pciconfig_iobase", "pciconfig_read", "pciconfig_write",
	"perf_event_open", "personality", "pidfd_getfd", "pidfd_open", "pidfd_send_signal", "pipe", "pipe2",
	"pivot_root", "pkey_alloc", "pkey_free", "pkey_mprotect", "pluginevent", "poll", "ppoll",
	"ppoll_time64", "prctl", "pread", "pread64", "preadv", "preadv2", "prlimit", "prlimit64",
	"process_madvise", "process_mrelease", "process_vm_readv", "process_vm_writev", "procexit",
	"procinfo", "prof", "profil", "pselect6", "pselect6_time64", "ptrace", "putpmsg", "pwrite",
	"pwrite64", "pwritev", "pwritev2", "query_module", "quotactl", "quotactl_fd", "read", "readahead",
	"readdir", "readlink", "readlinkat", "readv", "reboot", "recv", "recvfrom", "recvmmsg",
	"recvmmsg_time64", "recvmsg", "remap_file_pages", "removexattr", "removexattrat", "rename",
	"renameat", "renameat2", "request_key", "restart_syscall", "riscv_flush_icache", "riscv_hwprobe",
	"rmdir", "rseq", "rt_sigaction", "rt_sigpending", "rt_sigprocmask", "rt_sigqueueinfo", "rt_sigreturn",
	"rt_sigsuspend", "rt_sigtimedwait", "rt_sigtimedwait_time64", "rt_tgsigqueueinfo", "rtas",
	"s390_guarded_storage", "s390_pci_mmio_read", "s390_pci_mmio_write", "s390_runtime_instr",
	"s390_sthyi", "scapevent", "sched_get_priority_max", "sched_get_priority_min", "sched_getaffinity",
	"sched_getattr", "sched_getparam", "sched_getscheduler", "sched_rr_get_interval",
	"sched_rr_get_interval_time64", "sched_setaffinity", "sched_setattr", "sched_setparam",
	"sched_setscheduler", "sched_yield", "seccomp", "security", "select", "semctl", "semget", "semop",
	"semtimedop", "semtimedop_time64", "send", "sendfile", "sendfile64", "sendmmsg", "sendmsg", "sendto",
	"set_mempolicy", "set_mempolicy_home_node", "set_robust_list", "set_thread_area", "set_tid_address",
	"setdomainname", "setfsgid", "setfsgid32", "setfsuid", "setfsuid32", "setgid", "setgid32",
	"setgroups", "setgroups32", "sethostname", "setitimer", "setns", "setpgid", "setpriority", "setregid",
	"setregid32", "setresgid", "setresgid32", "setresuid", "setresuid32", "setreuid", "setreuid32",
	"setrlimit", "setsid", "setsockopt", "settimeofday", "setuid", "setuid32", "setxattr", "setxattrat",
	"sgetmask", "shmat", "shmctl", "shmdt", "shmget", "shutdown", "sigaction", "sigaltstack", "signal",
	"signaldeliver", "signalfd", "signalfd4", "sigpending", "sigprocmask", "sigreturn", "sigsuspend",
	"socket", "socketcall", "socketpair", "splice", "spu_create", "spu_run", "ssetmask", "stat", "stat64",
	"statfs", "statfs64", "statmount", "statx", "stime", "stty", "subpage_prot", "swapcontext", "swapoff",
	"swapon", "switch", "switch_endian", "symlink", "symlinkat", "sync", "sync_file_range",
	"sync_file_range2", "syncfs", "sys_debug_setcontext", "syscall", "sysctl", "sysfs", "sysinfo",
	"syslog", "tee", "tgkill", "time", "timer_create", "timer_delete", "timer_getoverrun",
	"timer_gettime", "timer_gettime64", "timer_settime", "timer_settime64", "timerfd", "timerfd_create",
	"timerfd_gettime", "timerfd_gettime64", "timerfd_settime", "timerfd_settime64", "times", "tkill",
	"tracer", "truncate", "truncate64", "tuxcall", "ugetrlimit", "ulimit", "umask", "umount", "umount2",
	"uname", "unlink", "unlinkat", "unshare", "uprobe", "uretprobe", "uselib", "useradded", "userdeleted",
	"userfaultfd", "ustat", "utime", "utimensat", "utimensat_time64", "utimes", "vfork", "vhangup",
	"vm86", "vm86old", "vmsplice", "vserver", "wait4", "waitid", "waitpid", "write", "writev",
	"wrote_secret",
	"anomaly",
};
/* clang-format on */
_Static_assert(ARRAY_SIZE(names) <= EVENT_TYPES_MAX, "struct event_types is too small");

size_t event_type_count(void)
{
	return ARRAY_SIZE(names);
}

const char *event_type_name(size_t type)
{
	return names[type];
}

/* Most differ in their first byte, where the C library's functions are dear. */
static int compare(struct str name, const char *other)
{
	size_t at = 0;

	while (at < name.len && other[at] && name.data[at] == other[at])
		at++;
	if (at == name.len)
		return other[at] ? -1 : 0;
	return (uint8_t)name.data[at] < (uint8_t)other[at] ? -1 : 1;
}

bool event_type_find(struct str name, size_t *type)
{
	size_t low = 0;
	size_t high = ARRAY_SIZE(names) - LATER_NAMES;

	for (size_t later = high; later < ARRAY_SIZE(names); later++) {
		if (compare(name, names[later]) == 0) {
			*type = later;
			return true;
		}
	}
	while (low < high) {
		const size_t middle = (low + high) / 2;
		const int order = compare(name, names[middle]);

		if (!order) {
			*type = middle;
			return true;
		}
		if (order < 0)
			high = middle;
		else
			low = middle + 1;
	}
	return false;
}

const char *event_type_unknown(struct arena *arena, struct str name)
{
	return arena_printf(arena, "unknown event type '%.*s'%s", SHOW(name),
			    suggest_among(arena, name, names, ARRAY_SIZE(names)));
}
