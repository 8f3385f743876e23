/* The hooks of calls that make, change or remove one file. moves.h has those that give it another name. */
#pragma once

#include "bpf/baseline_change.h"
#include "bpf/forms.h"

INLINE const struct inode *inode_at(const struct scratch *s, __u32 which)
{
	const struct dentry *dentry = (const struct dentry *)s->places[masked(which, 1)].dentry;

	return LOAD(dentry, d_inode);
}

INLINE __u32 format_of(const struct inode *inode)
{
	return LOAD(inode, i_mode) & S_IFMT;
}

/* For the calls that take a descriptor of the file. Tells how far its name reaches. */
ROUTINE int describe_place(struct scratch *s, __u32 which)
{
	if (!s)
		return REACH_FILE;

	const struct inode *inode = inode_at(s, which);
	const bool is_folder = format_of(inode) == S_IFDIR;

	s->inode = (__u64)inode;
	describe_plain_descriptor(s, 0);
	set_fact(s, FACT_FD_TYPE, is_folder ? FD_DIRECTORY : FD_FILE);
	return is_folder ? REACH_FOLDER : REACH_FILE;
}

INLINE bool try_file_call(struct scratch *s, enum hook hook, __u32 which)
{
	const __u8 place = (__u8)(which + 1);
	const enum reach reach = describe_place(s, which);

	return try_named_forms(s, hook,
			       (struct naming){ .file = place,
						.path = place,
						.subject = (__u8)which,
						.reach = reach,
						.is_entry = hook == HOOK_UNLINK || hook == HOOK_RMDIR });
}

ROUTINE int restart_as_write(struct scratch *s, __u64 flags, __u64 inode, __u32 route)
{
	if (!s)
		return 0;
	restart_event(s, open_kind(flags));
	s->stage = STAGE_BEFORE;
	s->route = (__u8)route;
	s->inode = inode;
	describe_open_flags(s, flags | O_WRONLY);
	if (!inode)
		s->facts.held[FACT_FD_INO] = HELD_MISSING;
	return 0;
}

/* Whatever puts content under a name, or takes it away, is a write to the rules on opens. */
INLINE bool try_as_write(struct sandbox *box, struct scratch *s, __u32 which, __u64 flags, enum route route)
{
	if (!(terms_of(box)->hooked & HOOK_BIT(HOOK_WRITES)))
		return false;
	restart_as_write(s, flags, (__u64)inode_at(s, 0), route);
	return try_names(s, (struct naming){ .file = (__u8)(which + 1),
					     .subject = (__u8)which,
					     .is_entry = route != ROUTE_TRUNCATE });
}

/* Precedents make a program longer to load. */
INLINE bool is_frequent(enum hook hook)
{
	return hook == HOOK_UNLINK || hook == HOOK_RMDIR || hook == HOOK_MKDIR || hook == HOOK_CHMOD;
}

/* Walks the path. The call that was made picks the forms, and the type of file what they have for a name. */
INLINE bool is_usual_call(const struct sandbox *box, struct scratch *s, enum hook hook,
			  struct hook_values values)
{
	const __u64 call = (__u64)(__u32)NUMBER_REGISTER(user_registers()) << 1 | is_32_bit_call();

	if (hook == HOOK_UNLINK)
		walk_here(s);
	else
		walk_to_root(s, FD_NAME_AT);
	set_occasion(s, box->id, SORT_HOOKED + hook % HOOKED_SORTS, call << 8 | hook, values.of[0],
		     format_of((const struct inode *)s->walk.inode) == S_IFDIR);
	if (s->walk.knows_inode)
		return take_walked_subject(s) && !box->level && has_one_name(s, terms_of(box)) &&
		       is_usual(s, hook == HOOK_UNLINK);
	s->occasion.sandbox = 0;
	return false;
}

INLINE bool refuses_file_call(struct sandbox *box, enum hook hook, const struct vfsmount *mount,
			      const struct dentry *dentry, struct hook_values values)
{
	if (!is_hooking(box, HOOK_BIT(hook)))
		return false;

	struct scratch *s = scratch_for(box);

	if (!s)
		return refuses_blindly(box);
	s->sandbox = box->id;
	start_walk(s, mount, dentry);
	if (is_frequent(hook) && is_usual_call(box, s, hook, values)) {
		release_scratch(s);
		return false;
	}
	if (!is_frequent(hook))
		walk_to_root(s, FD_NAME_AT);
	start_event(box, s, EVENT_CALL);
	restart_call(s);
	s->values = values;
	keep_place(s, 0);
	s->forward = try_file_call(s, hook, 0);
	if (is_frequent(hook) && s->occasion.sandbox && s->places[0].name.path.held == HELD_PRESENT)
		note_precedent(s, NAME_TEXTS | TEXT_BIT(TEXT_PATH) | TEXT_BIT(TEXT_TYPED_PATH));
	return end_call(box, s, s->forward);
}

INLINE int judge_file_call(enum hook hook, const struct vfsmount *mount, const struct dentry *dentry,
			   struct hook_values values)
{
	struct sandbox *box = find_sandbox();

	return lsm_verdict(box && refuses_file_call(box, hook, mount, dentry, values));
}

SEC("lsm/path_unlink")
int BPF_PROG(lsm_unlink, const struct path *folder, const struct dentry *dentry)
{
	struct sandbox *box = find_sandbox();

	return lsm_verdict(box &&
			   ((may_be_protected(dentry) && breaches_by_entry(box, ctx)) ||
			    refuses_file_call(box, HOOK_UNLINK, LOAD(folder, mnt), dentry, NO_VALUES)));
}

INLINE int judge_folder_call(void *context, enum hook hook, const struct path *folder,
			     const struct dentry *dentry, struct hook_values values)
{
	struct sandbox *box = find_sandbox();

	return lsm_verdict(box && (breaches_by_entry(box, context) ||
				   refuses_file_call(box, hook, LOAD(folder, mnt), dentry, values)));
}

SEC("lsm/path_rmdir")
int BPF_PROG(lsm_rmdir, const struct path *folder, const struct dentry *dentry)
{
	return judge_folder_call(ctx, HOOK_RMDIR, folder, dentry, VALUES(AT_REMOVEDIR));
}

SEC("lsm/path_mkdir")
int BPF_PROG(lsm_mkdir, const struct path *folder, const struct dentry *dentry, __u16 mode)
{
	return judge_folder_call(ctx, HOOK_MKDIR, folder, dentry, VALUES(mode));
}

SEC("lsm/path_chmod")
int BPF_PROG(lsm_chmod, const struct path *path, __u16 mode)
{
	return judge_file_call(HOOK_CHMOD, LOAD(path, mnt), LOAD(path, dentry), VALUES(mode));
}

SEC("lsm/path_chown")
int BPF_PROG(lsm_chown, const struct path *path, __u32 user, __u32 group)
{
	return judge_file_call(HOOK_CHOWN, LOAD(path, mnt), LOAD(path, dentry), VALUES(user, group));
}

SEC("lsm/path_chroot")
int BPF_PROG(lsm_chroot, const struct path *path)
{
	return judge_file_call(HOOK_CHROOT, LOAD(path, mnt), LOAD(path, dentry), NO_VALUES);
}

/* An open with O_TRUNC has been judged as a write already, and a memfd has no name that a rule could mean. */
INLINE bool refuses_truncation(const struct vfsmount *mount, const struct dentry *dentry)
{
	const bool is_opening = viewed_task()->nameidata;
	struct sandbox *box =
		sandbox_hooking(HOOK_BIT(HOOK_TRUNCATE) | (is_opening ? 0 : HOOK_BIT(HOOK_WRITES)));

	if (!box)
		return false;

	struct scratch *s = begin_call(box);

	if (!s)
		return refuses_blindly(box);
	find_place(s, 0, mount, dentry);
	return end_call(box, s,
			!is_pathless(s, 0) &&
				(try_file_call(s, HOOK_TRUNCATE, 0) ||
				 (!is_opening && try_as_write(box, s, 0, O_TRUNC, ROUTE_TRUNCATE))));
}

SEC("lsm/path_truncate")
int BPF_PROG(lsm_truncate, const struct path *path)
{
	return lsm_verdict(refuses_truncation(LOAD(path, mnt), LOAD(path, dentry)));
}

/* Since Linux 6.2, ftruncate and O_TRUNC come here instead. */
SEC("lsm/file_truncate")
int BPF_PROG(lsm_truncate_open, const struct file *file)
{
	return lsm_verdict(refuses_truncation(LOAD(file, f_path.mnt), LOAD(file, f_path.dentry)));
}

/* Binding a Unix socket to a path makes its file, and only here is that path real. */
INLINE bool refuses_node(struct sandbox *box, const struct path *folder, const struct dentry *dentry,
			 __u16 mode, __u32 device)
{
	if (!is_hooking(box, HOOK_BIT(HOOK_MKNOD) | HOOK_BIT(HOOK_BIND) | HOOK_BIT(HOOK_WRITES)))
		return false;

	struct scratch *s = begin_call(box);

	if (!s)
		return refuses_blindly(box);
	s->values = VALUES(mode, device);
	find_place(s, 0, LOAD(folder, mnt), dentry);

	const bool is_socket = (mode & S_IFMT) == S_IFSOCK;
	const struct naming naming = { .file = 1, .path = 1 };

	describe_plain_descriptor(s, 0);
	set_fact(s, FACT_FD_TYPE, is_socket ? FD_UNIX : FD_FILE);
	if (is_socket)
		set_fact(s, FACT_FAMILY, FAMILY_UNIX);
	if (is_socket && try_named_forms(s, HOOK_BIND, naming))
		return end_call(box, s, true);
	s->only_made = is_socket;
	return end_call(box, s,
			try_named_forms(s, HOOK_MKNOD, naming) ||
				try_as_write(box, s, 0, O_CREAT | OPEN_CREATED, ROUTE_MKNOD));
}

SEC("lsm/path_mknod")
int BPF_PROG(lsm_create, const struct path *folder, const struct dentry *dentry, __u16 mode, __u32 device)
{
	struct sandbox *box = find_sandbox();

	if (!box || (((mode & S_IFMT) != S_IFREG || may_be_protected(dentry)) &&
		     breaches_by_node(box, ctx, mode, device)))
		return lsm_verdict(box != NULL);
	if (viewed_task()->nameidata)
		return lsm_verdict(refuses_creation(box, folder, dentry));
	return lsm_verdict(refuses_node(box, folder, dentry, mode, device));
}

/* A symbolic link can stand in for a folder too, so it may not be put where nothing below could be written.
 */
INLINE bool try_as_folder(struct sandbox *box, struct scratch *s, __u32 which, enum route route)
{
	if (!(terms_of(box)->hooked & HOOK_BIT(HOOK_WRITES)))
		return false;
	restart_as_write(s, O_CREAT | OPEN_CREATED, 0, route);
	s->early = s->peeks = true;
	return try_names(s, (struct naming){ .file = (__u8)(which + 1),
					     .subject = (__u8)which,
					     .reach = REACH_CHILDREN,
					     .only_by_name = true,
					     .is_entry = true });
}

SEC("lsm/path_symlink")
int BPF_PROG(lsm_symlink, const struct path *folder, const struct dentry *dentry, const char *target)
{
	struct sandbox *box = find_sandbox();

	if (!box || breaches_by_entry(box, ctx))
		return lsm_verdict(box != NULL);
	if (!is_hooking(box, HOOK_BIT(HOOK_SYMLINK) | HOOK_BIT(HOOK_WRITES)))
		return 0;

	struct scratch *s = begin_call(box);

	if (!s)
		return lsm_verdict(refuses_blindly(box));
	set_string(&s->texts[TEXT_SECOND_TYPED], SECOND_TYPED_AT,
		   bpf_probe_read_kernel_str(s->text + SECOND_TYPED_AT, PATH_ROOM, target));
	make_absolute(s, true, AT_FDCWD);
	find_place(s, 0, LOAD(folder, mnt), dentry);
	return lsm_verdict(end_call(box, s,
				    try_file_call(s, HOOK_SYMLINK, 0) ||
					    try_as_write(box, s, 0, O_CREAT | OPEN_CREATED, ROUTE_SYMLINK) ||
					    try_as_folder(box, s, 0, ROUTE_SYMLINK)));
}
