/*
 * Links and renames. Besides being calls that a rule can name, they must not get a file out from under a rule
 * on paths, nor into a place where the caller could not have written it. compile/moves.h has the method.
 *
 * Where only the new name is the fault, the error is EXDEV: mv then copies, under the ordinary rules.
 */
#pragma once

#include "bpf/files.h"

enum {
	OLD,
	NEW,
};

enum objection {
	OBJECTION_NONE,
	OBJECTION_ACT,
	OBJECTION_NAME,
};

ROUTINE int restart_as_move(struct scratch *s, __u32 move, __u32 route)
{
	if (!s)
		return 0;
	restart_event(s, EVENT_OPEN);
	s->stage = (__u8)(STAGE_MOVE + move);
	s->route = (__u8)route;
	s->open_flags = UNKNOWN_FLAGS;
	return 0;
}

INLINE bool try_move(struct scratch *s, enum move move, enum reach reach, enum route route)
{
	restart_as_move(s, move, route);
	return try_names(s, (struct naming){ .file = OLD + 1,
					     .path = OLD + 1,
					     .moved = NEW + 1,
					     .places = 2,
					     .reach = reach,
					     .is_entry = true });
}

/* The caller, as if it ran the file. */
ROUTINE int pose_as_exec(struct scratch *s)
{
	enum held absent;
	const struct relative *self = s ? relative_at(s, 0, &absent) : NULL;
	const struct program *program = self ? port_program(s, self->program) : NULL;

	if (!program)
		return 0;
	s->self = *self;
	port_copy(&s->program, sizeof(*program), program);
	s->environment.extent.held = HELD_UNKNOWN;
	s->executing = true;
	s->naming.program = OLD + 1;
	return 0;
}

INLINE int end_move(struct sandbox *box, struct scratch *s, enum objection objection)
{
	long verdict = 0;

	if (objection != OBJECTION_NONE && s->stage >= STAGE_MOVE) {
		/* The report is of the event that the rule names, on the old name. */
		s->kind = s->moved_kind;
		s->naming.moved = 0;
		s->naming.reach = s->naming.reach == REACH_FILE ? REACH_FILE : REACH_FOLDER;
		s->naming.second = NEW + 1;
		if (s->kind == EVENT_EXEC)
			pose_as_exec(s);
		apply_names(s);
		s->texts[TEXT_BUFFER].held = HELD_MISSING;
	}
	if (!end_call(box, s, objection != OBJECTION_NONE))
		return 0;
	if (objection == OBJECTION_NAME) {
		verdict = -EXDEV;
		barrier_var(verdict);
		return (int)verdict;
	}
	return lsm_verdict(true);
}

SEC("lsm/path_link")
int BPF_PROG(lsm_link, const struct dentry *old, const struct path *folder, const struct dentry *new)
{
	struct sandbox *box = find_sandbox();

	if (!box || breaches_by_link(box, ctx))
		return lsm_verdict(box != NULL);
	if (!is_hooking(box, HOOK_BIT(HOOK_LINK) | HOOK_BIT(HOOK_WRITES) | HOOK_BIT(HOOK_MOVES)))
		return 0;

	struct scratch *s = begin_call(box);
	enum objection objection = OBJECTION_NONE;

	if (!s)
		return lsm_verdict(refuses_blindly(box));
	/* The kernel has seen to it that both are on one mount. */
	find_place(s, OLD, LOAD(folder, mnt), old);
	find_place(s, NEW, LOAD(folder, mnt), new);

	const __u32 format = format_of(inode_at(s, OLD));

	if (try_named_forms(s, HOOK_LINK,
			    (struct naming){ .path = NEW + 1, .second = OLD + 1, .places = 2 }) ||
	    try_as_write(box, s, NEW, O_CREAT | OPEN_CREATED, ROUTE_LINK) ||
	    (format == S_IFLNK && try_as_folder(box, s, NEW, ROUTE_LINK)))
		objection = OBJECTION_ACT;
	else if (try_move(s, MOVE_LINK, REACH_FILE, ROUTE_LINK) ||
		 (format != S_IFREG && try_move(s, MOVE_SPECIAL, REACH_FILE, ROUTE_LINK)))
		objection = OBJECTION_NAME;
	return end_move(box, s, objection);
}

INLINE bool try_replacement(struct scratch *s)
{
	const struct inode *replaced = inode_at(s, NEW);

	if (!replaced)
		return false;
	restart_call(s);
	s->route = ROUTE_RENAME;
	s->values = VALUES(format_of(replaced) == S_IFDIR ? AT_REMOVEDIR : 0);
	return try_file_call(s, format_of(replaced) == S_IFDIR ? HOOK_RMDIR : HOOK_UNLINK, NEW);
}

INLINE enum objection object_to_rename(struct sandbox *box, struct scratch *s, __u32 flags)
{
	const __u32 format = format_of(inode_at(s, OLD));
	const enum reach reach = format == S_IFDIR ? REACH_FOLDER : REACH_FILE;

	restart_call(s);
	s->values = VALUES(flags);
	if (try_named_forms(
		    s, HOOK_RENAME,
		    (struct naming){ .path = OLD + 1, .second = NEW + 1, .places = 2, .is_entry = true }) ||
	    try_as_write(box, s, NEW, O_CREAT | OPEN_CREATED | (inode_at(s, NEW) ? O_TRUNC : 0),
			 ROUTE_RENAME) ||
	    (format == S_IFLNK && try_as_folder(box, s, NEW, ROUTE_RENAME)) ||
	    (!(flags & RENAME_EXCHANGE) && try_replacement(s)))
		return OBJECTION_ACT;
	if (try_move(s, MOVE_USE, reach, ROUTE_RENAME))
		return OBJECTION_NAME;
	if (try_move(s, MOVE_CHANGE, reach, ROUTE_RENAME))
		return format == S_IFDIR ? OBJECTION_NAME : OBJECTION_ACT;
	if ((format != S_IFREG && try_move(s, MOVE_SPECIAL, reach, ROUTE_RENAME)) ||
	    (format == S_IFDIR && (try_move(s, MOVE_BELOW, REACH_CHILDREN, ROUTE_RENAME) ||
				   try_move(s, MOVE_BELOW, REACH_DESCENDANTS, ROUTE_RENAME))))
		return OBJECTION_NAME;
	return OBJECTION_NONE;
}

/* An exchange is a rename each way. */
SEC("lsm/path_rename")
int BPF_PROG(lsm_rename, const struct path *old_folder, const struct dentry *old,
	     const struct path *new_folder, const struct dentry *new, __u32 flags)
{
	struct sandbox *box = find_sandbox();

	if (!box || breaches_by_rename(box, ctx))
		return lsm_verdict(box != NULL);
	if (!is_hooking(box, HOOK_BIT(HOOK_RENAME) | HOOK_BIT(HOOK_UNLINK) | HOOK_BIT(HOOK_RMDIR) |
				     HOOK_BIT(HOOK_WRITES) | HOOK_BIT(HOOK_MOVES)))
		return 0;

	struct scratch *s = begin_call(box);
	enum objection objection = OBJECTION_NONE;

	if (!s)
		return lsm_verdict(refuses_blindly(box));
#pragma clang loop unroll(disable)
	for (__u32 back = 0; back < 2 && objection == OBJECTION_NONE && (!back || flags & RENAME_EXCHANGE);
	     back++) {
		s->weighed.count = 0; /* The other way round is another act. */
		find_place(s, back, LOAD(old_folder, mnt), old);
		find_place(s, !back, LOAD(new_folder, mnt), new);
		objection = object_to_rename(box, s, flags);
	}
	return end_move(box, s, objection);
}
