#include "event/hook_table.h"

#include "base/memo.h"
#include "lang/event_type.h"

#include <fcntl.h>
#include <sys/ptrace.h>

enum trait {
	ONLY_MADE = 1 << 0,
	DESCRIPTOR = 1 << 1, /* the hook knows the file or socket that the call names */
	TYPED = 1 << 2,	     /* ... the kernel's copy of the first path */
	SECOND_TYPED = 1 << 3,
	ANY_RESULT = 1 << 4,
	RECHECKED = 1 << 5,
	NO_SIZE = 1 << 6, /* the third argument, which only some of the call's hooks are told */
};

/*
 * A value that the hook is told beats the caller's register wherever io_uring can be the caller: its work may
 * run at the end of any system call. Some calls have a form of each sort, since the hook is not told a pid or
 * an id of -1, nor a mode before the umask.
 */
static const struct row {
	enum hook hook;
	const char *call;
	uint32_t traits;
	uint8_t values[6];
	int16_t constants[6];
} rows[] = {
	/* clang-format off */
	{ HOOK_UNLINK, "unlink", 0, { 0 }, { 0 } },
	{ HOOK_UNLINK, "unlinkat", 0, { 0, 0, 1 }, { AT_FDCWD } },
	{ HOOK_RMDIR, "rmdir", 0, { 0 }, { 0 } },
	{ HOOK_RMDIR, "unlinkat", 0, { 0, 0, 1 }, { AT_FDCWD } },
	{ HOOK_MKDIR, "mkdir", ONLY_MADE, { 0 }, { 0 } },
	{ HOOK_MKDIR, "mkdirat", ONLY_MADE, { 0 }, { 0 } },
	{ HOOK_MKDIR, "mkdir", 0, { 0, 1 }, { 0 } },
	{ HOOK_MKDIR, "mkdirat", 0, { 0, 0, 1 }, { AT_FDCWD } },
	{ HOOK_MKNOD, "mknod", ONLY_MADE, { 0 }, { 0 } },
	{ HOOK_MKNOD, "mknodat", ONLY_MADE, { 0 }, { 0 } },
	{ HOOK_MKNOD, "mknod", 0, { 0, 1, 2 }, { 0 } },
	{ HOOK_MKNOD, "mknodat", 0, { 0, 0, 1, 2 }, { AT_FDCWD } },
	{ HOOK_SYMLINK, "symlink", SECOND_TYPED, { 0 }, { 0 } },
	{ HOOK_SYMLINK, "symlinkat", SECOND_TYPED, { 0 }, { 0, AT_FDCWD } },
	{ HOOK_LINK, "link", 0, { 0 }, { 0 } },
	{ HOOK_LINK, "linkat", 0, { 0 }, { AT_FDCWD, 0, AT_FDCWD } },
	{ HOOK_RENAME, "rename", 0, { 0 }, { 0 } },
	{ HOOK_RENAME, "renameat", 0, { 0 }, { AT_FDCWD, 0, AT_FDCWD } },
	{ HOOK_RENAME, "renameat2", 0, { 0, 0, 0, 0, 1 }, { AT_FDCWD, 0, AT_FDCWD } },
	{ HOOK_CHMOD, "chmod", 0, { 0, 1 }, { 0 } },
	{ HOOK_CHMOD, "fchmod", DESCRIPTOR, { 0, 1 }, { 0 } },
	{ HOOK_CHMOD, "fchmodat", 0, { 0, 0, 1 }, { AT_FDCWD } },
	{ HOOK_CHMOD, "fchmodat2", 0, { 0, 0, 1 }, { AT_FDCWD } },
	{ HOOK_CHOWN, "chown", 0, { 0, 1, 2 }, { 0 } },
	{ HOOK_CHOWN, "lchown", 0, { 0, 1, 2 }, { 0 } },
	{ HOOK_CHOWN, "fchown", DESCRIPTOR, { 0, 1, 2 }, { 0 } },
	{ HOOK_CHOWN, "fchownat", 0, { 0, 0, 1, 2 }, { AT_FDCWD } },
	{ HOOK_TRUNCATE, "truncate", 0, { 0 }, { 0 } },
	{ HOOK_TRUNCATE, "ftruncate", DESCRIPTOR, { 0 }, { 0 } },
	{ HOOK_TRUNCATE, "truncate64", ONLY_MADE, { 0 }, { 0 } },
	{ HOOK_TRUNCATE, "ftruncate64", ONLY_MADE | DESCRIPTOR, { 0 }, { 0 } },
	{ HOOK_CHROOT, "chroot", 0, { 0 }, { 0 } },

	{ HOOK_MOUNT, "mount", TYPED, { 0, 0, 0, 1 }, { 0 } },
	{ HOOK_MOVE_MOUNT, "mount", TYPED, { 0, 0, 0, 1 }, { 0 } },
	{ HOOK_MOVE_MOUNT, "move_mount", ONLY_MADE, { 0 }, { 0 } },
	{ HOOK_UNMOUNT, "umount2", 0, { 0, 1 }, { 0 } },
	{ HOOK_UNMOUNT, "umount", 0, { 0 }, { 0 } },
	{ HOOK_PIVOT_ROOT, "pivot_root", ONLY_MADE, { 0 }, { 0 } },

	{ HOOK_SOCKET, "socket", DESCRIPTOR | ANY_RESULT, { 1, 2, 3 }, { 0 } },
	{ HOOK_BIND, "bind", DESCRIPTOR | RECHECKED, { 0 }, { 0 } },
	{ HOOK_LISTEN, "listen", DESCRIPTOR | RECHECKED, { 0, 1 }, { 0 } },
	{ HOOK_UNIX_CONNECT, "connect", DESCRIPTOR, { 0 }, { 0 } },
	{ HOOK_SEND, "sendto", DESCRIPTOR | ANY_RESULT | NO_SIZE, { 0 }, { 0 } },
	{ HOOK_SEND, "sendmsg", DESCRIPTOR | ANY_RESULT, { 0 }, { 0 } },
	{ HOOK_SEND, "sendmmsg", DESCRIPTOR | ANY_RESULT, { 0 }, { 0 } },

	{ HOOK_ATTACH, "ptrace", 0, { 0, 1 }, { PTRACE_ATTACH } },
	{ HOOK_ATTACH, "process_vm_readv", ONLY_MADE | ANY_RESULT | RECHECKED, { 0 }, { 0 } },
	{ HOOK_ATTACH, "process_vm_writev", ONLY_MADE | ANY_RESULT | RECHECKED, { 0 }, { 0 } },
	{ HOOK_ATTACH, "pidfd_getfd", ONLY_MADE | ANY_RESULT | RECHECKED, { 0 }, { 0 } },
	{ HOOK_TRACE_ME, "ptrace", ONLY_MADE, { 0 }, { 0 } },
	{ HOOK_SIGNAL, "kill", ONLY_MADE, { 0 }, { 0 } },
	{ HOOK_SIGNAL, "kill", 0, { 1, 3 }, { 0 } },
	{ HOOK_SIGNAL, "tkill", 0, { 2, 3 }, { 0 } },
	{ HOOK_SIGNAL, "tgkill", 0, { 1, 2, 3 }, { 0 } },
	{ HOOK_SIGNAL, "pidfd_send_signal", ONLY_MADE, { 0 }, { 0 } },
	{ HOOK_SIGNAL, "rt_sigqueueinfo", ONLY_MADE, { 0 }, { 0 } },
	{ HOOK_SIGNAL, "rt_tgsigqueueinfo", ONLY_MADE, { 0 }, { 0 } },
	{ HOOK_SET_USER, "setuid", ONLY_MADE, { 0 }, { 0 } },
	{ HOOK_SET_USER, "setreuid", ONLY_MADE, { 0 }, { 0 } },
	{ HOOK_SET_USER, "setresuid", ONLY_MADE, { 0 }, { 0 } },
	{ HOOK_SET_USER, "setuid", RECHECKED, { 4 }, { 0 } },
	{ HOOK_SET_USER, "setreuid", RECHECKED, { 1, 2 }, { 0 } },
	{ HOOK_SET_USER, "setresuid", RECHECKED, { 1, 2, 3 }, { 0 } },
	{ HOOK_SET_USER, "setfsuid", ONLY_MADE | ANY_RESULT | RECHECKED, { 0 }, { 0 } },
	{ HOOK_SET_GROUP, "setgid", ONLY_MADE, { 0 }, { 0 } },
	{ HOOK_SET_GROUP, "setregid", ONLY_MADE, { 0 }, { 0 } },
	{ HOOK_SET_GROUP, "setresgid", ONLY_MADE, { 0 }, { 0 } },
	{ HOOK_SET_GROUP, "setgid", RECHECKED, { 4 }, { 0 } },
	{ HOOK_SET_GROUP, "setregid", RECHECKED, { 1, 2 }, { 0 } },
	{ HOOK_SET_GROUP, "setresgid", RECHECKED, { 1, 2, 3 }, { 0 } },
	{ HOOK_SET_GROUP, "setfsgid", ONLY_MADE | ANY_RESULT | RECHECKED, { 0 }, { 0 } },
	{ HOOK_CLONE, "unshare", 0, { 1 }, { 0 } },
	{ HOOK_PRIVILEGE, "unshare", ONLY_MADE | RECHECKED, { 0 }, { 0 } },
	{ HOOK_PRIVILEGE, "setns", ONLY_MADE | RECHECKED, { 0 }, { 0 } },
	{ HOOK_PRIVILEGE, "delete_module", ONLY_MADE | RECHECKED, { 0 }, { 0 } },

	{ HOOK_MODULE, "init_module", 0, { 0 }, { 0 } },
	{ HOOK_MODULE, "finit_module", DESCRIPTOR, { 0 }, { 0 } },
	{ HOOK_BPF, "bpf", ANY_RESULT, { 1 }, { 0 } },
	{ HOOK_IO_URING, "io_uring_setup", ANY_RESULT, { 0 }, { 0 } },
	{ HOOK_USERFAULTFD, "userfaultfd", ANY_RESULT, { 0 }, { 0 } },
	{ HOOK_MMAP, "mmap", DESCRIPTOR | ANY_RESULT, { 0, 0, 1, 2 }, { 0 } },
	{ HOOK_MMAP, "mmap2", ONLY_MADE | DESCRIPTOR | ANY_RESULT, { 0, 0, 1, 2 }, { 0 } },
	{ HOOK_MPROTECT, "mprotect", 0, { 0, 0, 1 }, { 0 } },
	{ HOOK_MPROTECT, "pkey_mprotect", 0, { 0, 0, 1 }, { 0 } },
	{ HOOK_MPROTECT, "mmap", DESCRIPTOR | ANY_RESULT, { 0, 0, 1 }, { 0 } },
	/* clang-format on */
};

struct summary {
	uint64_t hooks;
	uint32_t traits;
};

static struct summary summarise(enum event_kind kind)
{
	const size_t type = (size_t)kind - EVENT_CALL;
	struct summary summary = { 0 };

	for (size_t i = 0; kind >= EVENT_CALL && type < event_type_count() && i < ARRAY_SIZE(rows); i++) {
		if (strcmp(rows[i].call, event_type_name(type)) != 0)
			continue;
		summary.hooks |= HOOK_BIT(rows[i].hook);
		summary.traits |= rows[i].traits;
	}
	return summary;
}

static struct summary summary_of(enum event_kind kind)
{
	static MEMO(struct summary) summaries[EVENT_KINDS];

	return kind < EVENT_KINDS ? MEMO_GET(&summaries[kind], summarise(kind)) : (struct summary){ 0 };
}

uint64_t hooks_of(enum event_kind kind)
{
	return summary_of(kind).hooks;
}

bool hook_supplies(const struct supply *supply, enum event_kind kind)
{
	const uint32_t traits = summary_of(kind).traits;
	const uint8_t source = supply->source;

	if (supply->kind == SUPPLY_NUMBER && source == FACT_ARG2)
		return !(traits & NO_SIZE);
	if (supply->kind == SUPPLY_NUMBER || supply->kind == SUPPLY_ADDRESS || supply->kind == SUPPLY_WORD)
		return traits & DESCRIPTOR || ((source < FACT_FD_TYPE || source > FACT_FD_NUMBER) &&
					       (source < FACT_FD_INO || source > FACT_FD_LOWER));
	if (supply->kind != SUPPLY_TEXT)
		return true;
	if (source <= TEXT_FILENAME || source == TEXT_SERVER_NAMES)
		return traits & DESCRIPTOR;
	if (source == TEXT_TYPED_PATH || source == TEXT_SECOND_TYPED)
		return traits & (source == TEXT_TYPED_PATH ? TYPED : SECOND_TYPED);
	return source != TEXT_BUFFER;
}

bool hook_foresees_result(enum event_kind kind)
{
	return !(summary_of(kind).traits & ANY_RESULT);
}

bool hook_is_rechecked(enum event_kind kind)
{
	return summary_of(kind).traits & RECHECKED;
}

void hook_forms(const bool *chosen, struct call_form forms[HOOK_COUNT][FORMS_A_HOOK])
{
	size_t counts[HOOK_COUNT] = { 0 };

	for (const struct row *row = rows; row < rows + ARRAY_SIZE(rows); row++) {
		enum event_kind kind;

		if (!call_kind(row->call, &kind) || counts[row->hook] == FORMS_A_HOOK)
			continue;

		/* The table may be in use: each form has its own place, and its kind, which switches it on,
		 * goes last. */
		struct call_form *form = &forms[row->hook][counts[row->hook]++];

		form->only_made = row->traits & ONLY_MADE;
		memcpy(form->values, row->values, sizeof(form->values));
		memcpy(form->constants, row->constants, sizeof(form->constants));
		if (chosen[kind])
			__atomic_store_n(&form->kind, (uint16_t)kind, __ATOMIC_RELEASE);
	}
}
