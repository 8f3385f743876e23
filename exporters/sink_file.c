/* Appends lines to a file, and rotates it. A line is delivered once it is on the disk. */
#include "exporters/sink_stream.h"
#include "exporters/sink_wait.h"
#include "policy/held_output.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

enum {
	FILE_MODE = 0600,
	WRITE_BYTES = 4 << 20, /* a batch that is larger takes several writes */
};

struct file_state {
	struct sink sink;
	struct held_output held;
	struct stat status;
	off_t whole;		  /* the size at which it was last known to end with a whole line */
	struct line_queue stream; /* in use if it is no regular file */
};

static bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static int explain(int err, const char *verb, const struct file_state *file, struct buf *why)
{
	buf_printf(why, "cannot %s %s: %s", verb, file->sink.settings->path, strerror(-err));
	if (err == -ENOSPC || err == -EDQUOT)
		buf_add_text(why, "; make room on its disk, or lower max_size or keep");
	else if (err == -ENOENT)
		buf_add_text(why, "; check that its folder exists");
	else if (err == -ENXIO)
		buf_add_text(why, "; check that something reads it");
	return err;
}

static void let_go(struct file_state *file)
{
	output_release(&file->held);
	file->held = (struct held_output){ .fd = -1 };
	file->whole = 0;
	line_queue_close(&file->stream);
}

/* Opens the folder that really holds the file, whatever links led there. */
static int open_folder(struct file_state *file, const char **name)
{
	char place[PATH_MAX];
	const ssize_t len = readlink(file->held.path, place, sizeof(place));
	const char *slash = len > 0 ? memrchr(place, '/', (size_t)len) : NULL;
	struct stat status;

	if (!slash)
		return -ENOENT;

	const size_t cut = (size_t)(slash + 1 - place);
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO(close_fd) int folder = open(arena_copy(&arena, place, cut), O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	*name = arena_copy(&file->held.arena, slash + 1, (size_t)len - cut);
	if (folder < 0 || fstatat(folder, *name, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return -errno;
	return is_same_file(&status, &file->status) ? move_fd(&folder) : -ESTALE;
}

/* Whether the name stands for a descriptor, whose file is somebody else's to cut and to rotate. */
static bool names_descriptor(const char *path)
{
	return str_starts(str_of(path), str_of("/dev/std")) || str_starts(str_of(path), str_of("/dev/fd/")) ||
	       str_starts(str_of(path), str_of("/proc/"));
}

/* Holds the file that has the name now. */
static int follow(struct file_state *file, struct buf *why)
{
	const char *path = file->sink.settings->path;
	const char *name = NULL;
	struct stat named;

	if (file->held.fd >= 0 && stat(path, &named) == 0 && is_same_file(&named, &file->status)) {
		file->status = named;
		return 0;
	}
	let_go(file);

	int err = output_hold_nonblocking(&file->held, path, FILE_MODE);

	if (!err && fstat(file->held.fd, &file->status) < 0)
		err = -errno;
	if (!err && (!S_ISREG(file->status.st_mode) || names_descriptor(path)))
		err = line_queue_open_stream(&file->stream, file->held.fd);
	if (err < 0) {
		if (file->held.refusal)
			buf_printf(why, "will not open %s: %s", path, file->held.refusal);
		else
			explain(err, "open", file, why);
		let_go(file);
		return err;
	}

	/* A new name has to outlast a power cut too. Not every file system can sync a folder. */
	AUTO(close_fd) int folder = file->stream.fd < 0 ? open_folder(file, &name) : -1;

	if (folder >= 0)
		fsync(folder);
	return 0;
}

/* Where the text after the last newline starts. */
static off_t find_tail(int reader, off_t size)
{
	char chunk[4096];

	while (size > 0) {
		const size_t len = (size_t)MIN(size, (off_t)sizeof(chunk));
		const ssize_t got = pread(reader, chunk, len, size - (off_t)len);

		if (got < 0)
			return -errno;
		size -= (off_t)len;

		const char *newline = memrchr(chunk, '\n', (size_t)got);

		if (newline)
			return size + (newline + 1 - chunk);
	}
	return 0;
}

/* A text line starts with the time. A power cut can leave zeroes. */
static bool starts_alike(char first, struct str line)
{
	return !first || (line.len && (first == *line.data || (isdigit(first) && isdigit(*line.data))));
}

/*
 * Cuts off a line that was torn, since its record is sent again. What does not start as `sample` does is not
 * picket's, and an append-only file cannot be cut: those get their newline.
 */
static int mend(struct file_state *file, struct str sample)
{
	const off_t size = file->status.st_size;
	char first = 0;

	if (size == file->whole)
		return 0;

	AUTO(close_fd) int reader = open(file->held.path, O_RDONLY | O_CLOEXEC);

	if (reader < 0)
		return -errno;

	const off_t tail = find_tail(reader, size);

	if (tail < 0)
		return (int)tail;
	if (tail == size || (pread(reader, &first, 1, tail) == 1 && starts_alike(first, sample) &&
			     ftruncate(file->held.fd, tail) == 0)) {
		file->whole = tail;
		return 0;
	}

	const int err = write_all(file->held.fd, str_of("\n"));

	if (!err)
		file->whole = size + 1;
	return err;
}

/* Older files move only as far as the first gap, so that a rotation that keeps failing does not push them
 * out. */
static int rotate(struct file_state *file)
{
	const uint32_t keep = file->sink.settings->keep;
	AUTO(arena_free) struct arena arena = { 0 };
	const char *name = "";
	AUTO(close_fd) int folder = open_folder(file, &name);
	uint32_t gap = 1;

	if (folder < 0)
		return folder;
	if (!keep)
		return unlinkat(folder, name, 0) < 0 ? -errno : 0;
	while (gap < keep &&
	       faccessat(folder, arena_printf(&arena, "%s.%u", name, gap), F_OK, AT_SYMLINK_NOFOLLOW) == 0)
		gap++;
	for (; gap; gap--) {
		const char *from = gap > 1 ? arena_printf(&arena, "%s.%u", name, gap - 1) : name;

		if (renameat(folder, from, folder, arena_printf(&arena, "%s.%u", name, gap)) < 0)
			return -errno;
	}
	return 0;
}

/* Joins as many lines as the file has room for. An empty file takes one of any length. */
static void gather(const struct file_state *file, const struct parcel *parcels, size_t count,
		   struct buf *lines)
{
	const uint64_t most = file->sink.settings->max_size ?: UINT64_MAX;

	for (size_t i = 0; i < count && lines->len < WRITE_BYTES; i++) {
		const uint64_t size = (uint64_t)file->whole + lines->len;

		if (size && size + parcels[i].text.len >= most)
			break;
		buf_add_str(lines, parcels[i].text);
		buf_add_char(lines, '\n');
	}
}

/* Counts in `*safe` the bytes of the whole lines that are on the disk. */
static int append(struct file_state *file, struct str lines, size_t *safe)
{
	const int fd = file->held.fd;
	size_t written = 0;
	int err = 0;

	while (!err && written < lines.len) {
		const ssize_t done = write(fd, lines.data + written, lines.len - written);

		if (done > 0)
			written += (size_t)done;
		else if (!done || errno != EINTR)
			err = done ? -errno : -EIO;
	}

	const char *newline = memrchr(lines.data, '\n', written);

	*safe = newline ? (size_t)(newline + 1 - lines.data) : 0;
	if (*safe && fdatasync(fd) < 0) {
		err = -errno;
		*safe = 0;
	}
	file->whole += (off_t)*safe;

	/* If somebody else has changed its size, or it cannot be cut, mend() sees to it. */
	const off_t excess = (off_t)(written - *safe);

	if (excess && lseek(fd, 0, SEEK_END) == file->whole + excess && ftruncate(fd, file->whole) < 0)
		file->whole = 0;
	return err;
}

/* Writes once, or rotates. Moves `*next` past the parcels that it has delivered. */
static int advance(struct file_state *file, struct delivery *delivery, size_t *next)
{
	AUTO(buf_free) struct buf lines = { 0 };
	size_t safe = 0;
	int err = mend(file, delivery->parcels[*next].text);

	if (err < 0)
		return explain(err, "end the last line of", file, &delivery->why);
	gather(file, delivery->parcels + *next, delivery->count - *next, &lines);
	if (!lines.len) {
		err = rotate(file);
		if (err < 0) {
			explain(err, "rotate", file, &delivery->why);
			buf_add_text(&delivery->why, "; if it cannot be renamed, set max_size to 0");
		}
		let_go(file);
		return err;
	}
	err = append(file, buf_str(&lines), &safe);
	for (; safe; (*next)++) {
		safe -= delivery->parcels[*next].text.len + 1;
		delivery->parcels[*next].fate = PARCEL_DELIVERED;
	}
	return err < 0 ? explain(err, "write to", file, &delivery->why) : 0;
}

static void send_to_file(struct sink *sink, struct delivery *delivery)
{
	struct file_state *file = (struct file_state *)sink;
	size_t next = 0;

	while (follow(file, &delivery->why) == 0) {
		if (file->stream.fd >= 0) {
			const int err = stream_deliver(&file->stream, sink, delivery);

			if (err < 0)
				stream_explain(err, sink->settings->path, &delivery->why);
			return;
		}
		if (advance(file, delivery, &next) < 0 || next == delivery->count)
			return;
		if (patience_left(patience_of(sink)) == -ECANCELED) {
			explain(-ECANCELED, "write to", file, &delivery->why);
			return;
		}
	}
}

static int open_file(struct sink *sink, struct buf *why)
{
	struct file_state *file = (struct file_state *)sink;

	file->held.fd = file->stream.fd = -1;
	if (sink->settings->path && *sink->settings->path)
		return 0;
	buf_add_text(why, "a file needs a path");
	return -EINVAL;
}

static void close_file(struct sink *sink)
{
	let_go((struct file_state *)sink);
}

const struct sink_type file_sink = {
	.size = sizeof(struct file_state),
	.formats = FORMATS_LINES,
	.format = FORMAT_FALCO,
	.batch = 2048,
	.open = open_file,
	.send = send_to_file,
	.close = close_file,
};
