/* Takes records from the lanes, in the order in which they were added. */
#include "exporters/spool_parts.h"

#include <errno.h>
#include <fcntl.h>

enum {
	WINDOW_BYTES = 32 << 10,
};

/* What a window needs to know of a segment. */
struct stretch {
	uint64_t first, end; /* ordinals */
	uint64_t size;
};

/* The one that has the reader's next record, if anything has. The reader skips what lies before the oldest.
 */
static struct stretch stretch_of_next(struct spool_reader *reader, enum priority priority)
{
	const struct lane *lane = &reader->spool->lanes[priority];
	size_t low = 0;

	reader_skip(reader, priority, lane->count ? lane->segments[0].first : lane->next);
	if (!lane->count)
		return (struct stretch){ 0 };
	for (size_t high = lane->count; high - low > 1;) {
		const size_t middle = (low + high) / 2;

		*(lane->segments[middle].first <= reader->place.next[priority] ? &low : &high) = middle;
	}
	return (struct stretch){ lane->segments[low].first,
				 low + 1 < lane->count ? lane->segments[low + 1].first : lane->next,
				 lane->segments[low].size };
}

static void window_close(struct window *window)
{
	if (window->is_open)
		close_fd(&window->fd);
	buf_free(&window->bytes);
	*window = (struct window){ 0 };
}

/* Gives -ENODATA if the segment has no such frame, and another errno if a later try may find one. */
static int find_frame(const struct spool *spool, struct window *window, enum priority priority,
		      struct stretch stretch, uint64_t least)
{
	if (!window->is_open || window->first != stretch.first) {
		const int fd = spool_open_file(spool, segment_name(priority, stretch.first).text, O_RDONLY);

		window_close(window);
		if (fd == -EMFILE || fd == -ENFILE || fd == -ENOMEM)
			return fd;
		*window = (struct window){ .is_open = true, .fd = MAX(fd, -1), .first = stretch.first };
	}
	for (bool is_all = false;;) {
		struct buf *bytes = &window->bytes;

		while (frame_find(buf_str(bytes), is_all || window->offset >= stretch.size, &window->at,
				  &window->frame))
			if (window->frame.ordinal >= least && window->frame.ordinal < stretch.end)
				return 0;
		if (is_all || window->offset >= stretch.size)
			return -ENODATA;
		if (window->at)
			memmove(bytes->data, bytes->data + window->at, bytes->len - window->at);
		buf_cut(bytes, bytes->len - window->at);
		window->at = 0;

		const size_t wanted = MIN(stretch.size - window->offset, (uint64_t)WINDOW_BYTES);
		const size_t got = window->fd < 0 ? 0 : read_at(window->fd, window->offset, wanted, bytes);

		window->offset += got;
		is_all = !got;
	}
}

/* It has the lock before and after, and lets go of it to read. Tells whether it did. */
static bool fill_window(struct spool_reader *reader, enum priority priority)
{
	struct spool *spool = reader->spool;
	struct window *window = &reader->windows[priority];

	window->has_frame &= window->frame.ordinal >= reader->place.next[priority];
	if (window->has_frame || reader->place.next[priority] >= spool->lanes[priority].next)
		return false;

	const struct stretch stretch = stretch_of_next(reader, priority);
	const uint64_t least = reader->place.next[priority];

	if (least >= stretch.end)
		return false;
	pthread_mutex_unlock(&spool->lock);

	const int err = find_frame(spool, window, priority, stretch, least);

	if (err < 0 && err != -ENODATA)
		usleep(100000);
	pthread_mutex_lock(&spool->lock);
	window->has_frame = !err;
	if (err == -ENODATA)
		reader_skip(reader, priority, stretch.end);
	return true;
}

/* NULL if there is none. Each lane that has a record offers one, so none that is older can be passed over. */
static const struct frame *take_frame(struct spool_reader *reader, enum priority *priority)
{
	struct window *oldest = NULL;

	for (enum priority each = 0; !reader->is_dismissed && each < PRIORITY_COUNT;)
		each = fill_window(reader, each) ? 0 : each + 1;
	for (struct window *window = reader->windows; window < reader->windows + PRIORITY_COUNT; window++)
		if (window->has_frame && (!oldest || window->frame.serial < oldest->frame.serial))
			oldest = window;
	if (!oldest || reader->is_dismissed)
		return NULL;
	*priority = (enum priority)(oldest - reader->windows);
	reader_skip(reader, *priority, oldest->frame.ordinal);
	reader->place.next[*priority]++;
	oldest->has_frame = false;
	return &oldest->frame;
}

const Feed__Record *spool_reader_take(struct spool_reader *reader, struct arena *arena,
				      struct spool_place *place)
{
	for (bool is_unreadable = false;; is_unreadable = true) {
		enum priority priority;

		pthread_mutex_lock(&reader->spool->lock);
		reader->place.lost += is_unreadable;

		const struct frame *frame = take_frame(reader, &priority);

		*place = reader->place;
		pthread_mutex_unlock(&reader->spool->lock);

		const Feed__Record *record = frame ? record_unpack(arena, frame->packed) : NULL;

		if (record || !frame)
			return record;
	}
}

static uint64_t records_after(const struct spool *spool, const struct spool_place *place)
{
	uint64_t count = 0;

	for (enum priority priority = 0; priority < PRIORITY_COUNT; priority++)
		count += spool->lanes[priority].next - place->next[priority];
	return count;
}

bool spool_reader_wait(struct spool_reader *reader)
{
	struct spool *spool = reader->spool;

	pthread_mutex_lock(&spool->lock);
	while (!reader->is_dismissed && !records_after(spool, &reader->place))
		pthread_cond_wait(&spool->grown, &spool->lock);

	const bool goes_on = !reader->is_dismissed;

	pthread_mutex_unlock(&spool->lock);
	return goes_on;
}

struct spool_counts spool_reader_counts(struct spool_reader *reader)
{
	pthread_mutex_lock(&reader->spool->lock);

	const struct spool_cursor *cursor = &reader->cursor;
	const uint64_t unsettled = records_after(reader->spool, &cursor->place);
	const struct spool_counts counts = {
		.backlog = unsettled - MIN(unsettled, reader->place.lost - cursor->place.lost),
		.lost = reader->place.lost,
		.delivered = cursor->delivered,
		.rejected = cursor->rejected,
	};

	pthread_mutex_unlock(&reader->spool->lock);
	return counts;
}

void spool_reader_dismiss(struct spool_reader *reader)
{
	pthread_mutex_lock(&reader->spool->lock);
	reader->is_dismissed = true;
	pthread_mutex_unlock(&reader->spool->lock);
	pthread_cond_broadcast(&reader->spool->grown);
}

void spool_reader_retire(struct spool_reader *reader)
{
	struct spool *spool = reader->spool;

	pthread_mutex_lock(&spool->lock);
	reader->is_retired = true;
	for (size_t i = 0; i < spool->reader_count; i++) {
		if (spool->readers[i] != reader)
			continue;
		spool->readers[i] = spool->readers[--spool->reader_count];
		spool->is_between_readers = true;
	}
	pthread_mutex_unlock(&spool->lock);
	spool_reader_dismiss(reader);
}

void spool_reader_close(struct spool_reader **reader)
{
	struct spool_reader *gone = *reader;

	if (!gone)
		return;
	spool_reader_retire(gone);
	for (enum priority priority = 0; priority < PRIORITY_COUNT; priority++)
		window_close(&gone->windows[priority]);
	close_fd(&gone->cursor_fd);
	spool_release(gone->spool);
	free(gone->name);
	free(gone);
	*reader = NULL;
}
