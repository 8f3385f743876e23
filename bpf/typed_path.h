/* Paths as a caller typed them, made absolute and tidied as text. Links in them stay as they are. */
#pragma once

#include "bpf/gather.h"

/* NULL for a descriptor that is not open. */
INLINE const struct file *file_of(struct scratch *s, __u32 fd)
{
	const struct fdtable *table = viewed_task()->files->fdt;

	s->walk.head[0] = 0;
	if (fd < table->max_fds)
		bpf_probe_read_kernel(s->walk.head, sizeof(__u64),
				      (const void *)((__u64)table->fd + fd * sizeof(__u64)));
	return (const struct file *)s->walk.head[0];
}

/*
 * Goes through the text from its end, so that ".." only has to count the names to leave out. The current name
 * runs from behind cursor.at to cursor.end, and the result grows towards walk.limit from walk.at.
 */
static long tidy_byte(__u32 turn, void *context)
{
	struct scratch *s = ((const struct frame *)context)->s;
	struct cursor *cursor = &s->cursor;
	struct walk *walk = &s->walk;
	const char *name = text_at(s, --cursor->at);
	const __u32 size = cursor->end - cursor->at; /* with the slash */

	if (name[0] != '/')
		return TURN_AGAIN;
	cursor->end = cursor->at;
	if (size == 1 || (size == 2 && name[1] == '.'))
		return TURN_AGAIN;
	if (size == 3 && name[1] == '.' && name[2] == '.') {
		cursor->memo++;
	} else if (cursor->memo) {
		cursor->memo--;
	} else if (walk->at - walk->limit < size) {
		walk->reached = false;
		return TURN_STOP;
	} else {
		walk->at -= size;
		port_copy(text_at(s, walk->at), at_most(size, COPY_MOST), name);
		if (!walk->leaf)
			walk->leaf = walk->at + 1;
	}
	return TURN_AGAIN;
}

#define EACH_BYTE(byte) (0x0101010101010101ULL * (byte))

/* The top bit of each byte that is 0. */
INLINE __u64 zero_bytes(__u64 word)
{
	return ~(((word & EACH_BYTE(0x7f)) + EACH_BYTE(0x7f)) | word | EACH_BYTE(0x7f));
}

/* Looks at eight bytes from cursor.at for the start of "//", "/./" or "/..", and notes the last slash. */
static long check_word(__u32 turn, void *context)
{
	struct scratch *s = ((const struct frame *)context)->s;
	struct cursor *cursor = &s->cursor;
	const char *text = text_at(s, cursor->at);
	const __u64 slashes = zero_bytes(*(const __u64 *)text ^ EACH_BYTE('/'));
	const __u64 second = *(const __u64 *)(text + 1);
	const __u64 third = *(const __u64 *)(text + 2) | EACH_BYTE('.' ^ '/');

	if (slashes & (zero_bytes(second ^ EACH_BYTE('/')) |
		       zero_bytes((second ^ EACH_BYTE('.')) | (third ^ EACH_BYTE('/')))))
		return TURN_STOP;
	if (slashes) {
		__u64 up_to_last = slashes | slashes >> 8;

		up_to_last |= up_to_last >> 16;
		up_to_last |= up_to_last >> 32;
		cursor->other = cursor->at + (__u32)((up_to_last >> 7) * EACH_BYTE(1) >> 56);
	}
	cursor->at += sizeof(__u64);
	return TURN_AGAIN;
}

/* Most paths need no tidying. If the text from `at` to `end` is such a one, it is put in its room as it is.
 */
ROUTINE int take_if_tidy(struct scratch *s, __u32 at, __u32 end, __u32 room_at)
{
	struct frame frame = { .s = s };
	const __u32 len = end - at;

	if (!s || len > PATH_ROOM || *text_at(s, at) != '/' || (*text_at(s, end - 1) | ('.' ^ '/')) == '/')
		return false;

	__u64 *behind = (__u64 *)text_at(s, end);
	struct walk *walk = &s->walk;

	behind[0] = behind[1] = 0;
	s->cursor.at = at;
	port_loop((len + sizeof(__u64) - 1) / sizeof(__u64), check_word, &frame);
	if (s->cursor.at < end)
		return false;
	walk->limit = room_at;
	walk->at = room_at + PATH_ROOM - len;
	walk->leaf = walk->at + s->cursor.other - at;
	walk->reached = true;
	port_copy(text_at(s, walk->at), at_most(len, COPY_MOST), text_at(s, at));
	return true;
}

ROUTINE int walk_from_folder(struct scratch *s, int folder, __u32 room_at)
{
	const struct fs_struct *fs = viewed_task()->fs;

	if (!s)
		return 0;
	if (folder == AT_FDCWD) {
		start_walk(s, fs->pwd.mnt, fs->pwd.dentry);
	} else {
		const struct file *file = file_of(s, (__u32)folder);

		start_walk(s, LOAD(file, f_path.mnt), LOAD(file, f_path.dentry));
	}
	return walk_to_root(s, room_at);
}

/* Sets the first or second absolute path from its typed form, and walk.leaf to where its last name starts. */
ROUTINE int make_absolute(struct scratch *s, __u32 second, int folder)
{
	struct frame frame = { .s = s };

	if (!s)
		return 0;

	const struct item *typed = second ? &s->texts[TEXT_SECOND_TYPED] : &s->texts[TEXT_TYPED_PATH];
	struct item *path = second ? &s->texts[TEXT_SECOND_PATH] : &s->texts[TEXT_PATH];
	const __u32 room_at = second ? SECOND_PATH_AT : PATH_AT;
	const __u32 end = room_at + PATH_ROOM;
	struct walk *walk = &s->walk;
	__u32 len = 0;

	path->held = typed->held == HELD_MISSING ? HELD_MISSING : HELD_UNKNOWN;
	if (typed->held != HELD_PRESENT)
		return 0;
	s->text[WORK_AT] = '/';
	if (!typed->len || *text_at(s, typed->at) != '/') {
		walk_from_folder(s, folder, room_at);
		if (!walk->reached)
			return 0;
		len = walk->limit - walk->at;
		port_copy(s->text + WORK_AT + 1, at_most(len, COPY_MOST), text_at(s, walk->at));
	}
	*text_at(s, WORK_AT + 1 + len) = '/';
	port_copy(text_at(s, WORK_AT + 2 + len), at_most(typed->len, COPY_MOST), text_at(s, typed->at));

	const __u32 start = WORK_AT + (len ? 1 : 2);

	len += 2 + typed->len;
	if (take_if_tidy(s, start, WORK_AT + len, room_at)) {
		*path = text_between(walk->at, end);
		return 0;
	}
	s->cursor.at = s->cursor.end = WORK_AT + len;
	s->cursor.memo = 0;
	walk->at = end;
	walk->limit = room_at;
	walk->leaf = 0;
	walk->reached = true;
	port_loop(len, tidy_byte, &frame);
	if (!walk->leaf) {
		walk->leaf = end;
		*text_at(s, --walk->at) = '/';
	}
	if (walk->reached)
		*path = text_between(walk->at, end);
	return 0;
}

/* The call is over, so this is what the caller's memory holds now: another thread may have changed it. */
ROUTINE int read_typed_path(struct scratch *s, __u32 second, __u64 address, int folder)
{
	if (!s)
		return 0;

	const __u32 at = second ? SECOND_TYPED_AT : TYPED_PATH_AT;
	struct item *typed = second ? &s->texts[TEXT_SECOND_TYPED] : &s->texts[TEXT_TYPED_PATH];

	set_string(typed, at, bpf_probe_read_user_str(text_at(s, at), PATH_ROOM, (const void *)address));
	if (!address)
		typed->held = HELD_MISSING;
	return make_absolute(s, second, folder);
}
