/* Finds out what an earlier process has left in the spool, however it ended. */
#include "base/log.h"
#include "exporters/spool_parts.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

enum {
	SHORT_TAIL_BYTES = 32 << 10,
	TAIL_BYTES = 2 << 20, /* more than a segment that picket wrote has */
};

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

file_names spool_list(const struct spool *spool, const char *ending, struct arena *arena)
{
	const int fd = spool_open_file(spool, ".", O_RDONLY | O_DIRECTORY);
	DIR *folder = fd < 0 ? NULL : fdopendir(fd);
	file_names names = { 0 };

	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		const char *dot = strchr(entry->d_name, '.');

		if (dot && strcmp(dot, ending) == 0 && strlen(entry->d_name) < sizeof(struct file_name))
			VEC_PUSH(arena, &names, arena_str(arena, str_of(entry->d_name)).data);
	}
	if (folder)
		closedir(folder);
	if (names.count)
		qsort((void *)names.items, names.count, sizeof(*names.items), compare_names);
	return names;
}

/* Gives its size. One whose head is damaged is still searched for records. */
static int64_t check_file(const struct spool *spool, const char *folder, const char *name)
{
	AUTO(close_fd) int fd = spool_open_file(spool, name, O_RDONLY);
	AUTO(buf_free) struct buf head = { 0 };
	struct stat status;

	if (fd < 0)
		return log_errno(fd, "cannot read %s/%s", folder, name);
	if (fstat(fd, &status) < 0 || !S_ISREG(status.st_mode))
		return log_errno(-EINVAL, "%s/%s is no regular file", folder, name);
	read_at(fd, 0, SPOOL_HEAD_BYTES, &head);

	const uint32_t version = spool_head_version(buf_str(&head));

	if (version <= SPOOL_VERSION)
		return status.st_size;
	log_line("%s/%s has version %u of the spool's format, and this picket reads only %d; "
		 "run the newer release, or set another spool.dir",
		 folder, name, version, SPOOL_VERSION);
	return -EPROTO;
}

/* Whether the last so many bytes end with a sound frame, or are only a head. */
static bool ends_well(struct spool *spool, enum priority priority, uint64_t tail)
{
	struct lane *lane = &spool->lanes[priority];
	const struct segment *last = &lane->segments[lane->count - 1];
	AUTO(close_fd) int fd = spool_open_file(spool, segment_name(priority, last->first).text, O_RDONLY);
	AUTO(buf_free) struct buf bytes = { 0 };
	size_t end = SPOOL_HEAD_BYTES;
	struct frame frame;

	lane->next = last->first;
	if (fd >= 0)
		read_at(fd, last->size - MIN(last->size, tail), tail, &bytes);
	for (size_t at = 0; frame_find(buf_str(&bytes), true, &at, &frame); end = at) {
		lane->next = MAX(lane->next, frame.ordinal + 1);
		spool->serial = MAX(spool->serial, frame.serial);
	}
	return end >= bytes.len;
}

static void find_end(struct spool *spool, const char *folder, enum priority priority)
{
	struct lane *lane = &spool->lanes[priority];
	const struct file_name name = segment_name(priority, lane->segments[lane->count - 1].first);

	if (ends_well(spool, priority, SHORT_TAIL_BYTES) || ends_well(spool, priority, TAIL_BYTES))
		return;
	/* Its ordinal is spent, so that each reader counts it. */
	lane->next++;
	log_line("the last record of %s/%s is torn, and is lost", folder, name.text);
}

int spool_recover(struct spool *spool, const char *folder)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const file_names segments = spool_list(spool, SEGMENT_ENDING, &arena);
	const file_names cursors = spool_list(spool, CURSOR_ENDING, &arena);

	VEC_EACH(name, &cursors) {
		const int64_t size = check_file(spool, folder, *name);

		if (size < 0)
			return (int)size;
	}
	VEC_EACH(name, &segments) {
		const enum priority priority = (enum priority)((uint8_t)**name % PRIORITY_COUNT);
		const uint64_t first = strtoull(*name + 2, NULL, 16);

		if (first >> 62 || strcmp(*name, segment_name(priority, first).text) != 0)
			continue;

		const int64_t size = check_file(spool, folder, *name);

		if (size < 0)
			return (int)size;
		lane_push(spool, priority, (struct segment){ first, (uint64_t)size, true });
	}
	for (enum priority priority = 0; priority < PRIORITY_COUNT; priority++)
		if (spool->lanes[priority].count)
			find_end(spool, folder, priority);
	return 0;
}
