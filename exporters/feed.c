#include "exporters/feed.h"

#include "base/log.h"
#include "sandbox/clock.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>

enum {
	DRAIN_STEP_MS = 5,
};

int feed_prepare(struct feed_change *change, const struct feed *feed, const struct feed_settings *settings,
		 struct diagnostics *diagnostics)
{
	*change = (struct feed_change){ .spool_bytes = settings->spool_bytes, .fold = settings->fold };
	VEC_EACH(exporter, &settings->exporters) {
		AUTO(buf_free) struct buf why = { 0 };

		change->couriers[change->count] = courier_open(exporter, &why);
		if (!change->couriers[change->count]) {
			diagnose(diagnostics, CODE_ERR_YAML_VALIDATE, &exporter->where,
				 "the exporter '%s': %s", exporter->name, buf_str(&why).data);
			return -EINVAL;
		}
		change->count++;
	}
	if (!feed || !change->count || (feed->spool && spool_is_in(feed->spool, settings->spool_folder)) ||
	    spool_open(&change->spool, settings->spool_folder, settings->spool_bytes) == 0)
		return 0;
	diagnose(diagnostics, CODE_ERR_FILE_READ, &(struct location){ .file = settings->spool_folder },
		 "the spool cannot be opened");
	return -EINVAL;
}

void feed_change_drop(struct feed_change *change)
{
	couriers_close(change->couriers, change->count);
	spool_close(&change->spool);
	change->count = 0;
}

static void store(const Feed__Record *record, void *context)
{
	struct feed *feed = context;
	const int err = spool_add(feed->spool, record);

	if (err < 0 && !feed->spool_error)
		log_errno(err, "records are being lost: cannot write to the spool");
	feed->spool_error = err;
}

static void set_held(struct feed *feed, uint64_t count)
{
	feed->held = count;
	spool_note_held(feed->spool, feed->unfolded + count);
}

static void store_repeats(struct feed *feed)
{
	fold_out(&feed->folds, store, feed);
	if (feed->held)
		set_held(feed, 0);
}

void feed_forget_unfolded(struct feed *feed)
{
	feed->unfolded = 0;
	set_held(feed, feed->held);
}

static uint64_t greatest_backlog(const struct feed *feed, bool of_the_failing)
{
	AUTO(arena_free) struct arena arena = { 0 };
	uint64_t backlog = 0;

	for (size_t i = 0; i < feed->count; i++) {
		const struct courier_state state = courier_state(feed->couriers[i], &arena);

		if (of_the_failing || !state.failure)
			backlog = MAX(backlog, state.counts.backlog);
	}
	return backlog;
}

void feed_commit(struct feed *feed, struct feed_change *change)
{
	struct spool_wish wishes[EXPORTERS_MOST];
	struct spool_reader *readers[EXPORTERS_MOST];
	const bool leaves_spool = change->spool || !change->count;

	store_repeats(feed);
	if (leaves_spool && !feed->is_temporary && greatest_backlog(feed, true))
		log_line("up to %" PRIu64 " records stay in the spool, and go out when it is next used",
			 greatest_backlog(feed, true));
	couriers_close(feed->couriers, feed->count);
	if (leaves_spool) {
		spool_close(&feed->spool);
		feed->spool = change->spool;
		feed->unfolded = feed->spool ? spool_held(feed->spool) : 0;
	}
	feed->count = change->count;
	feed->fold = change->fold;
	for (size_t i = 0; i < change->count; i++) {
		feed->couriers[i] = change->couriers[i];
		wishes[i] = courier_wish(feed->couriers[i]);
	}
	if (feed->count) {
		spool_resize(feed->spool, change->spool_bytes);
		feed->abandoned += spool_seat_readers(feed->spool, wishes, feed->count, readers);
	}
	for (size_t i = 0; i < change->count; i++)
		courier_start(feed->couriers[i], readers[i]);
	*change = (struct feed_change){ 0 };
}

int feed_add(struct feed *feed, const Feed__Record *record)
{
	if (!feed->spool)
		return 0;
	if (feed->fold.enabled && record->kind == FEED__KIND__ALERT &&
	    fold_in(&feed->folds, feed->fold.after, record)) {
		set_held(feed, feed->held + 1);
		return 0;
	}
	/* A count comes before the change of level that the repeats led to. */
	if (record->kind == FEED__KIND__NOTICE)
		store_repeats(feed);
	store(record, feed);
	return feed->spool_error;
}

void feed_tick(struct feed *feed)
{
	store_repeats(feed);
	if (monotonic_ms() < feed->period_end)
		return;
	fold_forget(&feed->folds);
	feed->period_end = monotonic_ms() + (int64_t)feed->fold.per_ms;
}

void feed_drain(struct feed *feed, uint64_t backlog, int timeout_ms)
{
	const int64_t deadline = timeout_ms < 0 ? INT64_MAX : monotonic_ms() + timeout_ms;

	while (greatest_backlog(feed, false) > backlog && monotonic_ms() < deadline)
		poll(NULL, 0, DRAIN_STEP_MS);
}

void feed_close(struct feed *feed)
{
	feed_commit(feed, &(struct feed_change){ 0 });
	fold_forget(&feed->folds);
}
