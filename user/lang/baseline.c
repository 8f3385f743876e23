#include "lang/baseline.h"

#include "base/macros.h"

static const struct baseline_words words[] = {
	[BASELINE_MOUNTS] = {
		"mounts",
		"mounting, unmounting and pivot_root",
		"a mount can give a file another name or cover it, which weakens rules on paths",
	},
	[BASELINE_USER_NAMESPACES] = {
		"user_namespaces",
		"new user namespaces",
		"any user gains capabilities in a namespace, and reaches more of the kernel",
	},
	[BASELINE_JOIN_NAMESPACES] = {
		"join_namespaces",
		"joining another namespace",
		"root can take on the files or the network of another namespace that it can open",
	},
	[BASELINE_MODULES] = {
		"modules",
		"loading and unloading modules, and kexec",
		"root can run code in the kernel, and nothing else holds against that",
	},
	[BASELINE_BPF] = {
		"bpf",
		"the bpf system call",
		"root can change picket's maps and detach its programs",
	},
	[BASELINE_IO_URING] = {
		"io_uring",
		"io_uring",
		"operations pass no system call, so only rules that a hook judges see them",
	},
	[BASELINE_RAW_SOCKETS] = {
		"raw_sockets",
		"raw IP, SCTP and vsock sockets",
		"traffic can leave without passing rules on connections",
	},
	[BASELINE_PACKET_SOCKETS] = {
		"packet_sockets",
		"packet and XDP sockets",
		"root can read and forge frames, which no rule sees",
	},
	[BASELINE_LEAVE_CGROUP] = {
		"leave_cgroup",
		"changes to cgroups, and starting a process in another one",
		"a process can leave the sandbox's cgroup, and may outlive the sandbox",
	},
	[BASELINE_OUTSIDE_SIGNALS] = {
		"outside_signals",
		"signals to processes outside the sandbox, and changes to their limits",
		"a process can stop or kill others of its user, and root can kill picket",
	},
	[BASELINE_OUTSIDE_PTRACE] = {
		"outside_ptrace",
		"tracing processes outside the sandbox, and reading their memory",
		"a process can act through one that no rule applies to",
	},
	[BASELINE_OUTSIDE_SOCKETS] = {
		"outside_sockets",
		"Unix sockets of processes outside the sandbox",
		"a service such as Docker, D-Bus or tmux can run commands outside the sandbox",
	},
	[BASELINE_TERMINAL_INPUT] = {
		"terminal_input",
		"pushing input into a terminal",
		"a process can type commands for the shell that started picket",
	},
	[BASELINE_KERNEL_SETTINGS] = {
		"kernel_settings",
		"writes to the kernel's settings in /proc and /sys",
		"root can have the kernel start a program outside the sandbox",
	},
	[BASELINE_DEVICES] = {
		"devices",
		"opening block and memory devices, and making device nodes",
		"root can read and write any file through its disk",
	},
	[BASELINE_PICKET_FILES] = {
		"picket_files",
		"changes to picket's program, rules, profiles, outputs and pins",
		"a process can erase its alerts and change the rules of the next run",
	},
};
_Static_assert(ARRAY_SIZE(words) == BASELINE_ITEMS, "unnamed item");

const struct baseline_words *baseline_words(enum baseline_item item)
{
	return &words[item];
}

bool baseline_find(struct str name, enum baseline_item *item)
{
	for (*item = 0; *item < BASELINE_ITEMS; ++*item)
		if (str_is(name, words[*item].name))
			return true;
	return false;
}
