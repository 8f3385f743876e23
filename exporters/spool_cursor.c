/* The files in which each reader keeps its place, and what its receiver has rejected. */
#include "base/log.h"
#include "exporters/spool_parts.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

enum {
	COPIES = 2, /* written in turn and in place, so neither a crash nor a full disk spoils both */
	REJECTED_BYTES_MOST = 1 << 20,
};

struct cursor_copy {
	uint64_t stores;
	struct spool_cursor cursor;
	uint32_t unused, checksum;
};

_Static_assert(sizeof(struct cursor_copy) == 152, "the format has changed");

struct found_cursor {
	const char *name;
	bool is_sound, is_wanted;
	struct cursor_copy copy;
};

typedef VEC(struct found_cursor) found_cursors;

static struct file_name name_with(const char *name, const char *ending)
{
	struct file_name made;

	(void)snprintf(made.text, sizeof(made.text), "%s%s", name, ending);
	return made;
}

static struct found_cursor read_cursor(const struct spool *spool, const char *file, struct arena *arena)
{
	struct found_cursor found = { .name = arena_copy(arena, file, strcspn(file, ".")) };
	AUTO(close_fd) int fd = spool_open_file(spool, file, O_RDONLY);

	for (size_t i = 0; fd >= 0 && i < COPIES; i++) {
		struct cursor_copy copy;
		bool is_sound =
			pread(fd, &copy, sizeof(copy), (off_t)(SPOOL_HEAD_BYTES + (i * sizeof(copy)))) ==
				sizeof(copy) &&
			copy.checksum == spool_checksum(&copy, offsetof(struct cursor_copy, checksum));

		for (enum priority priority = 0; is_sound && priority < PRIORITY_COUNT; priority++)
			is_sound = !(copy.cursor.place.next[priority] >> 62);
		if (is_sound && (!found.is_sound || copy.stores > found.copy.stores)) {
			found.copy = copy;
			found.is_sound = true;
		}
	}
	return found;
}

static void write_cursor(struct spool_reader *reader, const struct spool_cursor *cursor)
{
	struct cursor_copy copy = { .stores = ++reader->stores, .cursor = *cursor };
	AUTO(buf_free) struct buf whole = { 0 };

	copy.checksum = spool_checksum(&copy, offsetof(struct cursor_copy, checksum));
	if (reader->cursor_fd >= 0 &&
	    pwrite(reader->cursor_fd, &copy, sizeof(copy),
		   (off_t)(SPOOL_HEAD_BYTES + (copy.stores % COPIES * sizeof(copy)))) == sizeof(copy))
		return;
	spool_head_add(&whole);
	for (size_t i = 0; i < COPIES; i++)
		buf_add(&whole, &copy, sizeof(copy));
	close_fd(&reader->cursor_fd);
	reader->cursor_fd = spool_open_file(reader->spool, name_with(reader->name, CURSOR_ENDING).text,
					    O_WRONLY | O_CREAT);
	/* A cursor that cannot be stored only makes a restart send more again. */
	if (reader->cursor_fd >= 0 && write_all(reader->cursor_fd, buf_str(&whole)) < 0)
		close_fd(&reader->cursor_fd);
}

void spool_reader_store(struct spool_reader *reader, const struct spool_cursor *cursor)
{
	struct spool *spool = reader->spool;

	pthread_mutex_lock(&spool->lock);

	const bool is_retired = reader->is_retired;

	pthread_mutex_unlock(&spool->lock);
	if (is_retired)
		return;
	write_cursor(reader, cursor);
	pthread_mutex_lock(&spool->lock);
	reader->cursor = *cursor;
	if (!reader->is_retired)
		spool_reclaim(spool);
	pthread_mutex_unlock(&spool->lock);
}

struct spool_cursor spool_reader_cursor(struct spool_reader *reader)
{
	pthread_mutex_lock(&reader->spool->lock);

	const struct spool_cursor cursor = reader->cursor;

	pthread_mutex_unlock(&reader->spool->lock);
	return cursor;
}

void spool_reader_set_aside(struct spool_reader *reader, struct str line)
{
	const struct file_name name = name_with(reader->name, ".rejected");
	const int folder = reader->spool->folder;
	struct stat status;

	if (fstatat(folder, name.text, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
	    status.st_size >= REJECTED_BYTES_MOST)
		(void)renameat(folder, name.text, folder, name_with(reader->name, ".rejected.1").text);

	AUTO(close_fd) int fd = spool_open_file(reader->spool, name.text, O_WRONLY | O_CREAT | O_APPEND);

	if (fd >= 0)
		write_all(fd, line);
}

static uint64_t oldest_in(const struct lane *lane)
{
	return lane->count ? lane->segments[0].first : lane->next;
}

/* A power cut can leave a cursor ahead of the records, whose successors it would then pass over. */
static void catch_up(struct spool *spool, const found_cursors *cursors)
{
	VEC_EACH(found, cursors)
		for (enum priority priority = 0; found->is_sound && priority < PRIORITY_COUNT; priority++)
			spool->lanes[priority].next =
				MAX(spool->lanes[priority].next, found->copy.cursor.place.next[priority]);
}

static uint64_t oldest_unsettled(const struct lane *lane, enum priority priority,
				 const found_cursors *cursors)
{
	uint64_t oldest = cursors->count ? lane->next : 0;

	VEC_EACH(found, cursors)
		oldest = MIN(oldest, found->copy.cursor.place.next[priority]);
	return MAX(oldest, oldest_in(lane));
}

static struct spool_reader *seat(struct spool *spool, const struct spool_wish *wish, found_cursors *cursors,
				 bool *takes_over)
{
	struct spool_reader *reader = must_realloc(NULL, 1, sizeof(*reader));
	struct spool_cursor *cursor = &reader->cursor;
	bool has_been = false;

	*reader = (struct spool_reader){ .spool = spool,
					 .name = memcpy(must_realloc(NULL, strlen(wish->name) + 1, 1),
							wish->name, strlen(wish->name) + 1),
					 .left_priorities = wish->left_priorities,
					 .cursor_fd = -1 };
	VEC_EACH(found, cursors) {
		if (strcmp(found->name, wish->name) != 0)
			continue;
		found->is_wanted = true;
		has_been = found->is_sound;
		*cursor = found->copy.cursor;
		reader->stores = found->copy.stores;
		if (!found->is_sound)
			log_line(
				"the cursor of the exporter '%s' is damaged, so it sends all that the spool has",
				wish->name);
	}
	reader->place = cursor->place;
	for (enum priority priority = 0; has_been && priority < PRIORITY_COUNT; priority++)
		reader_skip(reader, priority, oldest_in(&spool->lanes[priority]));
	if (!fingerprint_equal(cursor->destination, wish->destination)) {
		*takes_over = true;
		/* What the spool dropped while it pointed at the wrong place stays lost. */
		cursor->place.lost = reader->place.lost;
		cursor->destination = wish->destination;
		cursor->chain = (struct chain){ 0 };
		for (enum priority priority = 0; priority < PRIORITY_COUNT; priority++)
			cursor->place.next[priority] =
				oldest_unsettled(&spool->lanes[priority], priority, cursors);
		reader->place = cursor->place;
	}
	chain_start(&cursor->chain);
	spool->readers[spool->reader_count++] = reader;
	spool->users++;
	return reader;
}

uint64_t spool_seat_readers(struct spool *spool, const struct spool_wish *wishes, size_t count,
			    struct spool_reader **readers)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const file_names files = spool_list(spool, CURSOR_ENDING, &arena);
	found_cursors cursors = { 0 };
	bool is_taken_over = false;
	uint64_t abandoned = 0;

	VEC_EACH(file, &files)
		VEC_PUSH(&arena, &cursors, read_cursor(spool, *file, &arena));
	pthread_mutex_lock(&spool->lock);
	spool->is_between_readers = false;
	catch_up(spool, &cursors);
	for (size_t i = 0; i < count; i++)
		readers[i] = seat(spool, &wishes[i], &cursors, &is_taken_over);
	pthread_mutex_unlock(&spool->lock);
	for (size_t i = 0; i < count; i++)
		write_cursor(readers[i], &readers[i]->cursor);
	VEC_EACH(found, &cursors) {
		if (found->is_wanted)
			continue;
		for (enum priority priority = 0; found->is_sound && priority < PRIORITY_COUNT; priority++)
			abandoned += spool->lanes[priority].next - found->copy.cursor.place.next[priority];
		unlinkat(spool->folder, name_with(found->name, CURSOR_ENDING).text, 0);
	}
	return is_taken_over ? 0 : abandoned;
}
