/*
 * Judges a file under each of its names: the one that was used, and those that it had when the sandbox
 * started, which a bind mount, a hard link or an overlay would hide.
 *
 * An allow-list matches nearly every name, so another name only counts against a file if a rule matches
 * because of that name, and not under a name that means nothing. A mount that the sandbox made cannot allow a
 * file either: one of the earlier names must be allowed too.
 */
#pragma once

#include "bpf/file_key.h"
#include "bpf/judge.h"

enum {
	NAMES_MOST = 24, /* that are tried for one event; the rest are one unknown name */
};

/* Notes the path that walk_to_root() has just found. */
INLINE void keep_place(struct scratch *s, __u32 which)
{
	struct place *place = &s->places[masked(which, 1)];

	place->dentry = s->walk.first;
	place->inode = s->walk.inode;
	place->mounts = s->walk.mounts;
	place->name.path = walked_path(s);
	place->name.leaf = s->walk.leaf;
}

INLINE void find_place(struct scratch *s, __u32 which, const struct vfsmount *mount,
		       const struct dentry *dentry)
{
	start_walk(s, mount, dentry);
	walk_to_root(s, which ? SECOND_PATH_AT : FD_NAME_AT);
	keep_place(s, which);
}

/* A pipe or a memfd. */
INLINE bool is_pathless(struct scratch *s, __u32 which)
{
	const struct item *path = &s->places[masked(which, 1)].name.path;

	return path->held == HELD_PRESENT && *text_at(s, path->at) != '/';
}

INLINE void split_name(const struct name *name, bool is_folder, struct item *whole, struct item *folder,
		       struct item *leaf)
{
	*whole = *folder = name->path;
	leaf->held = is_folder ? HELD_MISSING : HELD_UNKNOWN;
	if (is_folder || name->path.held != HELD_PRESENT)
		return;

	const __u32 before_leaf = name->leaf - name->path.at;

	folder->len = before_leaf > 1 ? before_leaf - 1 : before_leaf;
	*leaf = text_between(name->leaf, name->path.at + name->path.len);
}

/* Makes a folder's path the start of any path below it. A walk leaves room for the slash. */
INLINE void open_end(struct scratch *s, struct item *path)
{
	*text_at(s, path->at + path->len) = '/';
	path->len += path->len > 1;
	path->cut = true;
}

ROUTINE int name_parts(struct scratch *s, __u32 which, __u32 is_new)
{
	if (!s)
		return 0;

	struct item *whole = &s->texts[masked(is_new ? TEXT_NEW_NAME : TEXT_FD_NAME, 15)];
	struct item *folder = &s->texts[masked(is_new ? TEXT_NEW_DIRECTORY : TEXT_DIRECTORY, 15)];

	split_name(&s->tried[masked(which, 1)], s->naming.reach != REACH_FILE, whole, folder,
		   &s->texts[masked(is_new ? TEXT_NEW_FILENAME : TEXT_FILENAME, 15)]);
	if (s->naming.reach >= REACH_CHILDREN)
		open_end(s, whole);
	if (s->naming.reach == REACH_DESCENDANTS)
		*folder = *whole;
	return 0;
}

INLINE struct extent whole_text(__u32 len)
{
	return (struct extent){ .len = (__u16)len, .held = HELD_PRESENT };
}

ROUTINE int name_program(struct scratch *s, __u32 which)
{
	if (!s)
		return 0;

	const struct item *path = &s->tried[masked(which, 1)].path;
	struct program *program = &s->program;

	port_copy(program->exepath, at_most(path->len, EXEPATH_ROOM), text_at(s, path->at));
	program->exepath_extent = whole_text(path->len < EXEPATH_ROOM ? path->len : EXEPATH_ROOM);
	program->exepath_extent.cut = path->len > EXEPATH_ROOM;
	program->exepath_extent.held = path->held;
	return 0;
}

ROUTINE int rename_process(struct scratch *s, __u32 which)
{
	if (!s)
		return 0;

	const struct name *name = &s->tried[masked(which, 1)];
	const __u64 len = at_most(name->path.at + name->path.len - name->leaf, NAME_ROOM - 1);

	port_copy(s->self.name, len, text_at(s, name->leaf));
	s->self.name_extent = whole_text((__u32)len);
	s->self.name_extent.held = name->path.held;
	return 0;
}

/* Gives the names in tried[] to the texts that s->naming lists. */
ROUTINE int apply_names(struct scratch *s)
{
	if (!s)
		return 0;

	const struct naming *naming = &s->naming;
	struct item *texts = s->texts;

	if (naming->file)
		name_parts(s, naming->file - 1U, false);
	if (naming->moved)
		name_parts(s, naming->moved - 1U, true);
	if (naming->path)
		texts[TEXT_PATH] = texts[TEXT_TYPED_PATH] = s->tried[masked(naming->path - 1U, 1)].path;
	if (naming->second)
		texts[TEXT_SECOND_PATH] = texts[TEXT_SECOND_TYPED] =
			s->tried[masked(naming->second - 1U, 1)].path;
	if (naming->program)
		name_program(s, naming->program - 1U);
	if (naming->process)
		rename_process(s, naming->process - 1U);
	return 0;
}

INLINE void try_used_names(struct scratch *s)
{
	s->tried[0] = s->places[0].name;
	s->tried[1] = s->places[1].name;
}

static long find_slash(__u32 turn, void *context)
{
	struct scratch *s = ((const struct frame *)context)->s;
	struct walk *walk = &s->walk;

	if (walk->leaf <= walk->at || *text_at(s, walk->leaf - 1) == '/')
		return TURN_STOP;
	walk->leaf--;
	return TURN_AGAIN;
}

/* Sets walk.leaf for the text from walk.at to walk.limit. */
ROUTINE int find_leaf(struct scratch *s)
{
	struct frame frame = { .s = s };

	if (!s)
		return 0;
	s->walk.leaf = s->walk.limit;
	port_loop(PATH_ROOM, find_slash, &frame);
	return 0;
}

/* Tries a place under the home that the climb has found. Tells whether it lies there, and the name fits. */
ROUTINE int name_from_home(struct scratch *s, __u32 which)
{
	if (!s)
		return false;

	const struct home_key key = s->homing.found;
	const struct home *home = bpf_map_lookup_elem(&homes, &key);
	const __u32 room_at = which ? SECOND_TYPED_AT : OTHER_NAME_AT;
	struct walk *walk = &s->walk;

	walk->first = s->places[masked(which, 1)].dentry;
	walk->stop = s->homing.dentry;
	walk->mount = 0;
	walk_to_root(s, room_at);
	if (!home || !walk->reached || walk->at - room_at < home->len)
		return false;
	if (walk->first == walk->stop && home->len)
		walk->at = walk->limit; /* without the slash that stands for a root */
	walk->at -= home->len;
	port_copy(text_at(s, walk->at), at_most(home->len, HOME_ROOM), home->path);
	find_leaf(s);
	s->tried[masked(which, 1)] = (struct name){ .path = walked_path(s), .leaf = walk->leaf };
	return true;
}

static long climb_to_home(__u32 turn, void *context)
{
	struct scratch *s = ((const struct frame *)context)->s;
	struct homing *homing = &s->homing;
	const struct dentry *dentry = (const struct dentry *)homing->dentry;
	const struct inode *inode = LOAD(dentry, d_inode);
	struct home_key key = { .owner = s->owners[masked(homing->owner, 1)], .index = homing->index++ };
	const struct home *home = NULL;

	if (may_be_noted(inode)) {
		key.file = file_key_of(inode);
		home = bpf_map_lookup_elem(&homes, &key);
		if (!home && !homing->owner && s->owners[1]) {
			homing->owner = 1;
			homing->index = 0;
			return TURN_AGAIN;
		}
	}
	if (home && home->mounts && home->mounts == s->places[masked(homing->place, 1)].mounts) {
		homing->is_allowed = true; /* That is the name which was used. */
		return TURN_AGAIN;
	}
	if (home && !home->mounts && s->naming.is_entry)
		return TURN_AGAIN;
	if (home) {
		homing->found = key;
		homing->result = CLIMB_FOUND;
		return TURN_STOP;
	}

	const __u64 parent = (__u64)LOAD(dentry, d_parent);

	if (parent == homing->dentry || !parent) {
		homing->result = CLIMB_ENDED;
		return TURN_STOP;
	}
	homing->dentry = parent;
	homing->index = homing->owner = 0;
	return TURN_AGAIN;
}

INLINE bool is_plain(__u64 mounts)
{
	const __u64 *slots = guard_state.plain_mounts + masked(plain_slot(mounts), PLAIN_SLOTS - PLAIN_WAYS);

	_Static_assert(PLAIN_WAYS == 2, "both are tried");
	return mounts && (slots[0] == mounts || slots[1] == mounts);
}

/* On a plain mount only the file itself can have a home, and the folders above it need no look. */
ROUTINE int may_have_home(struct scratch *s, __u32 which)
{
	if (!s || s->owners[1] == OWNER_WITHOUT_HOMES)
		return false;

	const struct place *place = &s->places[masked(which, 1)];
	const struct dentry *dentry = (const struct dentry *)place->dentry;

	if (!dentry || !is_plain(place->mounts))
		return dentry != NULL;

	const struct inode *inode = place->inode ? (const struct inode *)place->inode : LOAD(dentry, d_inode);

	if (!may_be_noted(inode))
		return false;

	struct home_key key = { .owner = s->owners[0], .file = file_key_of(inode) };

	if (bpf_map_lookup_elem(&homes, &key))
		return true;
	key.owner = s->owners[1];
	return key.owner && bpf_map_lookup_elem(&homes, &key);
}

/* Sets tried[] to the next home of the place in hand. Tells whether there was one. */
ROUTINE int next_home(struct scratch *s, __u32 is_last)
{
	struct frame frame = { .s = s };

	if (!s || !s->homing.dentry)
		return false;

	struct homing *homing = &s->homing;

	homing->result = CLIMB_LOST;
	port_loop(WALK_TURNS, climb_to_home, &frame);
	if (homing->result == CLIMB_ENDED)
		return false;
	try_used_names(s);
	if (is_last || homing->result == CLIMB_LOST || !name_from_home(s, homing->place))
		s->tried[masked(homing->place, 1)].path = (struct item){ .held = HELD_UNKNOWN };
	else if (s->naming.places > 1)
		name_from_home(s, !homing->place);
	if (homing->result == CLIMB_LOST)
		homing->dentry = 0;
	homing->is_other = true;
	return true;
}

/* Puts a name that no rule means in place of the one that is being tried, or the latter back. */
ROUTINE int swap_neutral(struct scratch *s, __u32 neutral)
{
	if (!s)
		return 0;

	struct name *tried = &s->tried[masked(s->homing.place, 1)];

	if (neutral) {
		s->homing.parked = *tried;
		s->text[NEUTRAL_AT] = '/';
		s->text[NEUTRAL_AT + 1] = '\1';
		*tried = (struct name){ .path = text_between(NEUTRAL_AT, NEUTRAL_AT + 2),
					.leaf = NEUTRAL_AT + 1 };
	} else {
		*tried = s->homing.parked;
		port_copy(s->excused, sizeof(s->excused), s->matches);
		s->excused_count = s->match_count;
	}
	return apply_names(s);
}

/* Whether some rule matches, before any is weighed. */
INLINE bool stirs(struct scratch *s)
{
	s->may_refuse = false;
	evaluate(s);
	return s->verdict != VERDICT_ALLOW || s->unweighed;
}

INLINE bool matches(struct scratch *s)
{
	evaluate(s);
	return settle(s);
}

/* For an event that has matched: would it not, under a name that means nothing? */
INLINE bool matches_by_name(struct scratch *s)
{
	swap_neutral(s, true);
	evaluate(s);
	swap_neutral(s, false);

	const bool matched = matches(s);

	s->excused_count = 0;
	return matched;
}

/* Tries the names that one place had at start. If none matches, the used names are back in their texts. */
ROUTINE int try_homes(struct scratch *s, __u32 which)
{
	if (!s || !may_have_home(s, which))
		return false;

	struct homing *homing = &s->homing;
	const enum route route = s->route;

	s->grounds.is_peculiar = true;
	*homing = (struct homing){ .dentry = s->places[masked(which, 1)].dentry, .place = (__u8)which };
	s->route = route == ROUTE_DIRECT ? ROUTE_ALIAS : route;
	for (__u32 turn = 1; turn <= NAMES_MOST && next_home(s, turn == NAMES_MOST); turn++) {
		apply_names(s);

		const bool stirred = stirs(s);

		homing->is_allowed |= !s->may_refuse;
		if (stirred && (s->naming.moved || matches_by_name(s)))
			return true;
	}
	if (homing->is_other && !homing->is_allowed && !s->naming.only_by_name && matches(s))
		return true;
	s->route = route;
	try_used_names(s);
	apply_names(s);
	return false;
}

ROUTINE int try_used(struct scratch *s)
{
	if (!s)
		return false;
	try_used_names(s);
	apply_names(s);
	s->homing.place = s->naming.subject;
	if (stirs(s))
		return s->naming.only_by_name ? matches_by_name(s) : settle(s);
	s->scans_are_of_used = true;
	return false;
}

/* `naming` is the scratch's, as a constant. */
INLINE bool try_naming(struct scratch *s, struct naming naming)
{
	return try_used(s) || try_homes(s, naming.subject) ||
	       (naming.places > 1 && try_homes(s, !naming.subject));
}

/* Tells whether an enforced rule matches the event under any names of its places, as `naming` uses them. */
INLINE bool try_names(struct scratch *s, struct naming naming)
{
	s->naming = naming;
	return try_naming(s, naming);
}
