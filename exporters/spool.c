/* Adds records, and makes room for them. */
#include "base/log.h"
#include "exporters/spool_parts.h"
#include "exporters/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>

enum {
	SEGMENTS_A_SPOOL = 64,
	SEGMENT_BYTES_MOST = 1 << 20,
	/* So that a backlog of high priorities for one exporter does not take the low ones from the others.
	 */
	SEGMENTS_SPARED = 2,
	SYNC_MS = 1000,
};

struct file_name segment_name(enum priority priority, uint64_t first)
{
	struct file_name name;

	(void)snprintf(name.text, sizeof(name.text), "%d-%016" PRIx64 SEGMENT_ENDING, (int)priority, first);
	return name;
}

int spool_open_file(const struct spool *spool, const char *name, int flags)
{
	const int fd =
		openat(spool->folder, name, flags | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, 0600);

	return fd < 0 ? -errno : fd;
}

size_t read_at(int fd, uint64_t offset, size_t size, struct buf *out)
{
	char chunk[32 << 10];
	size_t done = 0;

	for (ssize_t got = 1; got > 0 && done < size;) {
		got = pread(fd, chunk, MIN(size - done, sizeof(chunk)), (off_t)(offset + done));
		if (got > 0) {
			buf_add(out, chunk, (size_t)got);
			done += (size_t)got;
		}
	}
	return done;
}

void lane_push(struct spool *spool, enum priority priority, struct segment segment)
{
	struct lane *lane = &spool->lanes[priority];

	lane->segments = must_realloc(lane->segments, lane->count + 1, sizeof(segment));
	lane->segments[lane->count++] = segment;
	spool->bytes += segment.size;
}

void reader_skip(struct spool_reader *reader, enum priority priority, uint64_t ordinal)
{
	uint64_t *next = &reader->place.next[priority];

	if (ordinal > *next && !(reader->left_priorities >> priority & 1))
		reader->place.lost += ordinal - *next;
	*next = MAX(*next, ordinal);
}

static void drop_oldest(struct spool *spool, enum priority priority)
{
	struct lane *lane = &spool->lanes[priority];

	unlinkat(spool->folder, segment_name(priority, lane->segments[0].first).text, 0);
	spool->bytes -= lane->segments[0].size;
	memmove(lane->segments, lane->segments + 1, --lane->count * sizeof(*lane->segments));
	for (size_t i = 0; i < spool->reader_count; i++)
		reader_skip(spool->readers[i], priority, lane->segments[0].first);
}

static bool is_oldest_settled(const struct spool *spool, enum priority priority)
{
	const struct lane *lane = &spool->lanes[priority];
	bool is_settled = lane->count > 1 && spool->reader_count && !spool->is_between_readers;

	for (size_t i = 0; is_settled && i < spool->reader_count; i++)
		is_settled = spool->readers[i]->cursor.place.next[priority] >= lane->segments[1].first;
	return is_settled;
}

void spool_reclaim(struct spool *spool)
{
	for (enum priority priority = 0; priority < PRIORITY_COUNT; priority++)
		while (is_oldest_settled(spool, priority))
			drop_oldest(spool, priority);
}

static bool make_room(struct spool *spool, size_t size)
{
	for (size_t spared = SEGMENTS_SPARED; spared; spared--)
		for (int priority = PRIORITY_COUNT; priority-- > 0;)
			while (spool->bytes + size > spool->most_bytes &&
			       spool->lanes[priority].count > spared)
				drop_oldest(spool, (enum priority)priority);
	return spool->bytes + size <= spool->most_bytes;
}

static int start_segment(struct spool *spool, enum priority priority, uint64_t first)
{
	struct lane *lane = &spool->lanes[priority];
	const struct file_name name = segment_name(priority, first);
	AUTO(buf_free) struct buf head = { 0 };
	AUTO(close_fd) int fd = spool_open_file(spool, name.text, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND);

	spool_head_add(&head);

	const int err = fd < 0 ? fd : write_all(fd, buf_str(&head));

	if (err < 0) {
		unlinkat(spool->folder, name.text, 0);
		return err;
	}
	close_fd(&lane->fd);
	lane->fd = move_fd(&fd);
	pthread_mutex_lock(&spool->lock);
	/* One that has no record yet has the same name. */
	if (lane->count && lane->segments[lane->count - 1].first == first)
		spool->bytes -= lane->segments[--lane->count].size;
	lane_push(spool, priority, (struct segment){ .first = first, .size = head.len });
	spool_reclaim(spool);
	pthread_mutex_unlock(&spool->lock);
	return 0;
}

static uint64_t last_size(struct spool *spool, const struct lane *lane)
{
	pthread_mutex_lock(&spool->lock);

	const uint64_t size = lane->count ? lane->segments[lane->count - 1].size : 0;

	pthread_mutex_unlock(&spool->lock);
	return size;
}

static int write_frame(struct spool *spool, enum priority priority, struct str frame)
{
	struct lane *lane = &spool->lanes[priority];
	const uint64_t room = MIN(spool->most_bytes / SEGMENTS_A_SPOOL, (uint64_t)SEGMENT_BYTES_MOST);
	struct stat status;
	int err = 0;

	/* What is added to a file that somebody has removed would be lost without a word. */
	if (lane->fd < 0 || last_size(spool, lane) + frame.len > room || fstat(lane->fd, &status) < 0 ||
	    !status.st_nlink)
		err = start_segment(spool, priority, lane->next);
	pthread_mutex_lock(&spool->lock);
	if (!err && !make_room(spool, frame.len))
		err = -EDQUOT;
	pthread_mutex_unlock(&spool->lock);
	if (err < 0)
		return err;
	err = write_all(lane->fd, frame);
	if (err < 0 && ftruncate(lane->fd, (off_t)last_size(spool, lane)) < 0)
		close_fd(&lane->fd);
	return err;
}

int spool_add(struct spool *spool, const Feed__Record *record)
{
	struct lane *lane = &spool->lanes[record->priority];
	AUTO(buf_free) struct buf frame = { 0 };

	frame_add(&frame, ++spool->serial, lane->next, record);

	const int err = frame.len > FRAME_HEAD_BYTES + RECORD_BYTES_MOST
				? -EMSGSIZE
				: write_frame(spool, record->priority, buf_str(&frame));

	lane->ends_in_gap = err < 0;
	pthread_mutex_lock(&spool->lock);
	lane->next++;
	if (!err) {
		lane->segments[lane->count - 1].size += frame.len;
		lane->segments[lane->count - 1].is_synced = false;
		spool->bytes += frame.len;
	}
	pthread_mutex_unlock(&spool->lock);
	pthread_cond_broadcast(&spool->grown);
	return err;
}

void spool_note_held(struct spool *spool, uint64_t count)
{
	if (spool->held_fd < 0)
		spool->held_fd = spool_open_file(spool, HELD_FILE, O_WRONLY | O_CREAT);
	/* An older count would be told as a loss. */
	if (spool->held_fd >= 0 && pwrite(spool->held_fd, &count, sizeof(count), 0) != sizeof(count)) {
		unlinkat(spool->folder, HELD_FILE, 0);
		close_fd(&spool->held_fd);
	}
}

uint64_t spool_held(const struct spool *spool)
{
	AUTO(close_fd) int fd = spool_open_file(spool, HELD_FILE, O_RDONLY);
	uint64_t count;

	return fd >= 0 && pread(fd, &count, sizeof(count), 0) == sizeof(count) && !(count >> 62) ? count : 0;
}

static void sync_segments(struct spool *spool)
{
	AUTO(arena_free) struct arena arena = { 0 };
	VEC(struct file_name) names = { 0 };

	for (enum priority priority = 0; priority < PRIORITY_COUNT; priority++) {
		struct lane *lane = &spool->lanes[priority];

		for (size_t i = lane->count; i && !lane->segments[i - 1].is_synced; i--) {
			lane->segments[i - 1].is_synced = true;
			VEC_PUSH(&arena, &names, segment_name(priority, lane->segments[i - 1].first));
		}
	}
	pthread_mutex_unlock(&spool->lock);
	VEC_EACH(name, &names) {
		AUTO(close_fd) int fd = spool_open_file(spool, name->text, O_RDONLY);

		if (fd >= 0)
			fdatasync(fd);
	}
	if (names.count)
		fsync(spool->folder);
	pthread_mutex_lock(&spool->lock);
}

/* A thread of its own waits for the disk. */
static void *keep_synced(void *context)
{
	struct spool *spool = context;

	pthread_mutex_lock(&spool->lock);
	for (bool is_last = false; !is_last;) {
		const struct timespec due = thread_deadline(SYNC_MS);

		if (!spool->is_closing)
			pthread_cond_clockwait(&spool->closing, &spool->lock, CLOCK_MONOTONIC, &due);
		is_last = spool->is_closing;
		sync_segments(spool);
	}
	pthread_mutex_unlock(&spool->lock);
	return NULL;
}

static void make_folders(const char *folder)
{
	AUTO(free_text) char *path = strdup(folder);

	for (char *slash = path; slash && (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(path, 0755);
		*slash = '/';
	}
}

static int take_folder(struct spool *spool, const char *folder)
{
	struct stat status;

	make_folders(folder);
	if (mkdir(folder, 0700) < 0 && errno != EEXIST)
		return log_errno(-errno, "cannot make the spool %s", folder);
	spool->folder = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (spool->folder < 0 || fstat(spool->folder, &status) < 0 ||
	    faccessat(spool->folder, ".", W_OK, 0) < 0)
		return log_errno(-errno, "cannot use the spool %s", folder);
	if (status.st_uid != geteuid() || status.st_mode & (S_IWGRP | S_IWOTH)) {
		log_line(
			"cannot use the spool %s: another user could forge records there; it has to be ours, "
			"with mode 0700",
			folder);
		return -EPERM;
	}
	if (flock(spool->folder, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK) {
		log_line("cannot use the spool %s: another picket has it; set spool.dir", folder);
		return -EBUSY;
	}
	return 0;
}

int spool_open(struct spool **spool, const char *folder, uint64_t most_bytes)
{
	AUTO(spool_close) struct spool *made = must_realloc(NULL, 1, sizeof(*made));

	*made = (struct spool){ .folder = -1,
				.held_fd = -1,
				.lock = PTHREAD_MUTEX_INITIALIZER,
				.grown = PTHREAD_COND_INITIALIZER,
				.closing = PTHREAD_COND_INITIALIZER,
				.users = 1,
				.most_bytes = most_bytes };
	for (enum priority priority = 0; priority < PRIORITY_COUNT; priority++)
		made->lanes[priority].fd = -1;

	int err = take_folder(made, folder);

	err = err ?: spool_recover(made, folder);
	if (err < 0)
		return err;
	err = thread_start(&made->syncer, keep_synced, made);
	if (err < 0)
		return log_errno(err, "cannot start a thread for the spool");
	made->has_syncer = true;
	*spool = made;
	made = NULL;
	return 0;
}

void spool_resize(struct spool *spool, uint64_t most_bytes)
{
	spool->most_bytes = most_bytes;
}

bool spool_is_in(const struct spool *spool, const char *folder)
{
	struct stat named;
	struct stat held;

	return stat(folder, &named) == 0 && fstat(spool->folder, &held) == 0 && named.st_dev == held.st_dev &&
	       named.st_ino == held.st_ino;
}

uint64_t spool_bytes(struct spool *spool)
{
	pthread_mutex_lock(&spool->lock);

	const uint64_t bytes = spool->bytes;

	pthread_mutex_unlock(&spool->lock);
	return bytes;
}

void spool_release(struct spool *spool)
{
	pthread_mutex_lock(&spool->lock);

	const bool is_last = !--spool->users;

	pthread_mutex_unlock(&spool->lock);
	if (!is_last)
		return;
	for (enum priority priority = 0; priority < PRIORITY_COUNT; priority++) {
		close_fd(&spool->lanes[priority].fd);
		free(spool->lanes[priority].segments);
	}
	close_fd(&spool->held_fd);
	close_fd(&spool->folder);
	free(spool);
}

/* The name of an empty segment tells the next process of the gap before it, and a full disk has room for
 * that. */
static void mark_gaps(const struct spool *spool)
{
	for (enum priority priority = 0; priority < PRIORITY_COUNT; priority++) {
		const struct lane *lane = &spool->lanes[priority];
		int fd = lane->ends_in_gap ? spool_open_file(spool, segment_name(priority, lane->next).text,
							     O_WRONLY | O_CREAT)
					   : -1;

		close_fd(&fd);
	}
}

void spool_close(struct spool **spool)
{
	struct spool *gone = *spool;

	if (!gone)
		return;
	pthread_mutex_lock(&gone->lock);
	gone->is_closing = true;
	pthread_mutex_unlock(&gone->lock);
	pthread_cond_signal(&gone->closing);
	if (gone->has_syncer)
		pthread_join(gone->syncer, NULL);
	mark_gaps(gone);
	if (gone->folder >= 0)
		flock(gone->folder, LOCK_UN);
	spool_release(gone);
	*spool = NULL;
}
