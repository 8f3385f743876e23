/* The facts that are only read when a test or a report asks for them. */
#pragma once

#include "bpf/call.h"
#include "bpf/eval_fetch.h"
#include "bpf/net_names.h"
#include "bpf/path.h"

INLINE void set_fact(struct scratch *s, enum fact fact, __u64 number)
{
	s->facts.number[fact] = number;
	s->facts.held[fact] = HELD_PRESENT;
}

enum layer {
	LAYER_NONE,
	LAYER_UPPER,
	LAYER_LOWER,
};

/* overlayfs is often a module without BTF. It keeps the dentry of a file's upper copy right behind the inode.
 */
INLINE enum layer layer_of(const struct inode *inode)
{
	__u64 upper = 0;

	if (BPF_CORE_READ(inode, i_sb, s_magic) != OVERLAYFS_SUPER_MAGIC)
		return LAYER_NONE;
	bpf_probe_read_kernel(&upper, sizeof(upper), (const char *)inode + bpf_core_type_size(struct inode));
	return upper ? LAYER_UPPER : LAYER_LOWER;
}

/* The kernel's own numbering of a device, as user space knows it. */
INLINE __u64 device_number(__u32 major, __u32 minor)
{
	return (minor & 0xff) | major << 8 | (minor & ~0xffU) << 12;
}

/* s->inode is 0 for a file that is about to be made, and s->open_flags is UNKNOWN_FLAGS for one that got
 * away. */
#define UNKNOWN_FLAGS (~0ULL)

ROUTINE int gather_call(struct scratch *s)
{
	if (!s)
		return 0;
	read_call(s);
	set_fact(s, FACT_CALL, s->call.name);
	if (!(EVENT_BIT(s->kind) & (EVENTS_OPEN | EVENT_BIT(EVENT_CALL))) || s->open_flags == UNKNOWN_FLAGS)
		return 0;

	const struct inode *inode = (const struct inode *)s->inode;
	const enum layer layer = layer_of(inode);
	const __u32 device = BPF_CORE_READ(inode, i_sb, s_dev);
	const __u64 mode = is_open_call(s->call.name) ? s->call.mode : BPF_CORE_READ(inode, i_mode);
	/* The kernel drops the one flag and forces the other. */
	const __u64 as_passed = O_CLOEXEC | O_LARGEFILE;

	set_fact(s, FACT_OPEN_FLAGS,
		 (s->open_flags & ~as_passed) | (s->call.flags & as_passed) |
			 (layer == LAYER_UPPER ? OPEN_UPPER_LAYER : 0) |
			 (layer == LAYER_LOWER ? OPEN_LOWER_LAYER : 0));
	set_fact(s, FACT_OPEN_MODE, s->open_flags & (O_CREAT | O_TMPFILE_BIT) ? mode & 07777 : 0);
	set_fact(s, FACT_OPEN_EXEC, s->open_flags & (O_CREAT | O_TMPFILE_BIT) && mode & 0111);
	if (!inode)
		return 0;
	set_fact(s, FACT_FD_INO, BPF_CORE_READ(inode, i_ino));
	set_fact(s, FACT_FD_DEV, device_number(device >> 20, device & 0xfffff));
	set_fact(s, FACT_FD_UPPER, layer == LAYER_UPPER);
	set_fact(s, FACT_FD_LOWER, layer == LAYER_LOWER);
	return 0;
}

/* A pid's number in the namespace at `level`; 0 if it has none there. */
ROUTINE int number_of_pid(__u64 address, __u32 level)
{
	const struct pid *pid = (const struct pid *)address;
	const __u64 offset = bpf_core_field_offset(struct pid, numbers) +
			     bpf_core_field_offset(struct upid, nr) +
			     (__u64)level * bpf_core_type_size(struct upid);
	int number = 0;

	if (level <= BPF_CORE_READ(pid, level))
		bpf_probe_read_kernel(&number, sizeof(number), (const char *)pid + offset);
	return number;
}

INLINE void gather_ids(struct scratch *s, const struct task_struct *task)
{
	const __u64 own = (__u64)BPF_CORE_READ(task, signal, pids[PIDTYPE_TGID]);
	const __u64 group = (__u64)BPF_CORE_READ(task, signal, pids[PIDTYPE_PGID]);
	const __u64 session = (__u64)BPF_CORE_READ(task, signal, pids[PIDTYPE_SID]);
	const __u32 level = task->thread_pid->level;

	set_fact(s, FACT_PID, task->tgid);
	set_fact(s, FACT_TID, task->pid);
	set_fact(s, FACT_VPID, number_of_pid(own, level));
	set_fact(s, FACT_VTID, number_of_pid((__u64)BPF_CORE_READ(task, thread_pid), level));
	set_fact(s, FACT_SID, number_of_pid(session, level));
	set_fact(s, FACT_PGID, number_of_pid(group, 0));
	set_fact(s, FACT_VPGID, number_of_pid(group, level));
	set_fact(s, FACT_SID_LEADER, own == session);
	set_fact(s, FACT_PGID_LEADER, own == group);
	set_fact(s, FACT_MAIN_THREAD, task->pid == task->tgid);
}

INLINE void read_capabilities(struct scratch *s, enum fact fact, const kernel_cap_t *set)
{
	s->facts.held[fact] = HELD_PRESENT;
	bpf_probe_read_kernel(&s->facts.number[fact], sizeof(__u64), set);
}

/* real_cred, because overlayfs and io_uring lend a task other credentials for a while. */
INLINE void gather_user(struct scratch *s, const struct task_struct *task)
{
	const struct cred *cred = task->real_cred;

	set_fact(s, FACT_LOGINUID, -1);
	if (bpf_core_field_exists(task->loginuid) && task->loginuid.val != ~0U)
		set_fact(s, FACT_LOGINUID, task->loginuid.val);
	/* Before an exec commits, the new credentials are not final. */
	if (s->facts.held[FACT_UID] == HELD_UNREAD) {
		set_fact(s, FACT_UID, cred->euid.val);
		set_fact(s, FACT_GID, cred->egid.val);
	}
	if (s->early && s->executing)
		return;
	read_capabilities(s, FACT_CAP_EFFECTIVE, &cred->cap_effective);
	read_capabilities(s, FACT_CAP_PERMITTED, &cred->cap_permitted);
	read_capabilities(s, FACT_CAP_INHERITABLE, &cred->cap_inheritable);
}

ROUTINE int gather_program(struct scratch *s)
{
	enum held absent;

	if (!s)
		return 0;

	const struct relative *self = relative_at(s, 0, &absent);

	if (!self)
		return 0;

	const struct program *program = s->executing ? &s->program : port_program(s, self->program);

	/* User space does not describe the files of picket's own ancestors. */
	if (!program || !program->ino)
		return 0;
	set_fact(s, FACT_EXE_FLAGS, program->flags);
	set_fact(s, FACT_EXE_WRITABLE, !!(program->flags & EXE_WRITABLE));
	set_fact(s, FACT_EXE_UPPER, !!(program->flags & EXE_UPPER_LAYER));
	set_fact(s, FACT_EXE_MEMFD, !!(program->flags & EXE_FROM_MEMFD));
	set_fact(s, FACT_EXE_LOWER, !!(program->flags & EXE_LOWER_LAYER));
	set_fact(s, FACT_EXE_INO, program->ino);
	set_fact(s, FACT_EXE_CTIME, program->ctime);
	set_fact(s, FACT_EXE_MTIME, program->mtime);
	set_fact(s, FACT_EXE_AGE, s->facts.number[FACT_STARTED] - program->ctime);
	return 0;
}

INLINE void gather_task(struct scratch *s)
{
	const struct task_struct *task = viewed_task();
	const struct tty_struct *tty = task->signal->tty;
	const __u64 started = task->group_leader->start_boottime;

	gather_ids(s, task);
	gather_user(s, task);
	set_fact(s, FACT_TTY,
		 tty ? device_number(tty->driver->major, tty->driver->minor_start + tty->index) : 0);
	set_fact(s, FACT_STARTED, boot_time + started);
	set_fact(s, FACT_DURATION, bpf_ktime_get_boot_ns() - started);
	gather_program(s);
}

/* What stays unread after this is unknown. */
ROUTINE int port_gather_numbers(struct scratch *s, __u32 fact)
{
	if (!s)
		return 0;
	if (fact >= FACT_PID && s->facts.held[FACT_PID] == HELD_UNREAD)
		gather_task(s);
	else if (fact >= FACT_CALL && fact < FACT_PID && s->facts.held[FACT_CALL] == HELD_UNREAD)
		gather_call(s);
	return 0;
}

/* `size` is what a helper that reads a string returns: with the NUL, but 0 for an empty one of the caller's.
 */
INLINE void set_string(struct item *text, __u32 at, long size)
{
	*text = size >= 0 ? text_between(at, at + (size ? (__u32)size - 1 : 0))
			  : (struct item){ .held = HELD_UNKNOWN };
}

/* In a hook the kernel's own copy is at hand. After the call, only the caller's memory is. */
ROUTINE int gather_typed_path(struct scratch *s)
{
	const struct task_struct *task = bpf_get_current_task_btf();
	const char *copy = BPF_CORE_READ(task, nameidata, name, name);

	if (!s)
		return 0;

	struct item *text = &s->texts[TEXT_TYPED_PATH];
	char *to = s->text + TYPED_PATH_AT;

	read_call(s);
	if (copy)
		set_string(text, TYPED_PATH_AT, bpf_probe_read_kernel_str(to, PATH_ROOM, copy));
	else if (s->call.path)
		set_string(text, TYPED_PATH_AT,
			   bpf_probe_read_user_str(to, PATH_ROOM, (const void *)s->call.path));
	else
		text->held = HELD_MISSING;
	return 0;
}

ROUTINE int gather_session(struct scratch *s)
{
	const struct task_struct *task = bpf_get_current_task_btf();
	const __u64 link = (__u64)BPF_CORE_READ(task, signal, pids[PIDTYPE_SID], tasks[PIDTYPE_PID].first);
	const struct task_struct *leader =
		(const struct task_struct *)(link - bpf_core_field_offset(struct task_struct, pid_links));

	if (!s)
		return 0;
	set_string(&s->texts[TEXT_SESSION], SESSION_AT,
		   link ? bpf_core_read_str(s->text + SESSION_AT, NAME_ROOM, &leader->comm) : 1);
	return 0;
}

/* Into an item that is empty. */
INLINE void read_server_names(struct scratch *s, struct item *names, __u64 high, __u64 low)
{
	const struct address_name_key key = { s->sandbox, high, low };
	const struct known_names *known = bpf_map_lookup_elem(&address_names, &key);
	const __u64 len = known ? at_most(known->len, SERVER_NAMES_ROOM - 1) : 0;

	if (!len) {
		names->held = HELD_MISSING;
		return;
	}
	port_copy(s->text + SERVER_NAMES_AT, len, known->text);
	*text_at(s, SERVER_NAMES_AT + (__u32)len) = '?';
	*names = text_between(SERVER_NAMES_AT, SERVER_NAMES_AT + (__u32)len);
	if (known->cut) {
		names->cut = true;
		names->len++;
	}
}

ROUTINE int port_gather_text(struct scratch *s, __u32 source)
{
	if (!s)
		return 0;
	if (source == TEXT_CWD) {
		const struct fs_struct *fs = viewed_task()->fs;
		struct item *cwd = &s->texts[TEXT_CWD];

		start_walk(s, fs->pwd.mnt, fs->pwd.dentry);
		walk_to_root(s, CWD_AT);
		*cwd = walked_path(s);
		if (cwd->len > 1)
			*text_at(s, cwd->at + cwd->len++) = '/';
	} else if (source == TEXT_SESSION) {
		gather_session(s);
	} else if (source == TEXT_TYPED_PATH && EVENT_BIT(s->kind) & EVENTS_OPEN) {
		gather_typed_path(s);
	} else if (source == TEXT_SERVER_NAMES && guard_state.knows_names) {
		struct item *names = &s->texts[TEXT_SERVER_NAMES];

		names->held = s->facts.held[FACT_SERVER];
		if (names->held == HELD_PRESENT)
			read_server_names(s, names, s->facts.number[FACT_SERVER],
					  s->facts.number[FACT_SERVER_LOW]);
	}
	return 0;
}
