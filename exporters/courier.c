#include "exporters/courier.h"

#include "base/json.h"
#include "exporters/thread.h"

#include <errno.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/eventfd.h>

enum {
	BATCH_BYTES = 1 << 20,	      /* of text; it is full with the record that passes this */
	BATCH_MEMORY_BYTES = 3 << 20, /* likewise, with the records that were left out */
	GATHER_MS = 20,
	PAUSE_LEAST_MS = 100,
	PAUSE_MOST_MS = 30000,
	GRACE_MS = 500,
};

struct courier {
	struct arena arena;
	const struct exporter_settings *settings;
	struct sink *sink;
	struct spool_reader *reader;
	struct spool_cursor first_cursor;
	int quit; /* readable once it is to start no more deliveries */
	int stop; /* and once it is to break one off */
	pthread_t thread;
	bool has_thread;
	atomic_int users;

	pthread_mutex_t lock; /* for all below */
	struct buf failure, rejection;
	uint64_t failures, rejected_news;
};

struct entry {
	struct parcel parcel;
	struct spool_place place; /* before the next entry */
	struct chain chain;
};

struct batch {
	struct arena arena;
	VEC(struct entry) entries;
	size_t settled; /* from the first on */
	struct spool_cursor cursor;
};

static void release(struct courier *courier)
{
	if (atomic_fetch_sub(&courier->users, 1) > 1)
		return;
	sink_close(&courier->sink);
	spool_reader_close(&courier->reader);
	close_fd(&courier->quit);
	close_fd(&courier->stop);
	buf_free(&courier->failure);
	buf_free(&courier->rejection);
	arena_free(&courier->arena);
	free(courier);
}

/* False if it is to quit. */
static bool pause_for(const struct courier *courier, uint32_t milliseconds)
{
	return poll(&(struct pollfd){ .fd = courier->quit, .events = POLLIN }, 1, (int)milliseconds) <= 0;
}

static void gather(struct courier *courier, struct batch *batch)
{
	const struct exporter_settings *settings = courier->settings;
	AUTO(buf_free) struct buf text = { 0 };
	struct chain chain = batch->cursor.chain;

	for (size_t bytes = 0; batch->entries.count < settings->batch && bytes < BATCH_BYTES &&
			       batch->arena.size < BATCH_MEMORY_BYTES;) {
		struct spool_place place;
		const Feed__Record *record = spool_reader_take(courier->reader, &batch->arena, &place);

		if (record && record_filter_passes(&settings->filter, record)) {
			buf_cut(&text, 0);
			chain_write(&chain, settings->format, settings->style, record, &text);
			bytes += text.len;
			VEC_PUSH(&batch->arena, &batch->entries,
				 { .parcel = { record, arena_str(&batch->arena, buf_str(&text)),
					       PARCEL_WAITING },
				   .chain = chain });
		}
		*(batch->entries.count ? &batch->entries.items[batch->entries.count - 1].place
				       : &batch->cursor.place) = place;
		if (!record)
			break;
	}
}

static void set_aside(const struct courier *courier, const struct parcel *parcel, struct str why)
{
	AUTO(buf_free) struct buf record = { 0 };
	AUTO(buf_free) struct buf line = { 0 };

	if (courier->settings->format == FORMAT_OTLP)
		format_falco(parcel->record, &(struct framing){ 0 }, &record);
	else
		buf_add_str(&record, parcel->text);
	buf_add_json_line(&line, json_pack("{so so so}", "id", json_of_text(parcel->record->id), "why",
					   json_of_str(why), "record", json_of_str(buf_str(&record))));
	spool_reader_set_aside(courier->reader, buf_str(&line));
}

static bool reports_lost_records(const Feed__Record *record)
{
	return record->kind == FEED__KIND__LOSS && record_field(record, "picket.records_rejected");
}

static void note(struct courier *courier, struct str why, bool leaves_some, bool rejects_news,
		 uint64_t rejected)
{
	pthread_mutex_lock(&courier->lock);
	buf_cut(&courier->failure, 0);
	if (leaves_some)
		buf_add_str(&courier->failure, why.len ? why : str_of("it took only some"));
	courier->failures += leaves_some;
	if (rejects_news) {
		courier->rejected_news = rejected;
		buf_cut(&courier->rejection, 0);
		buf_add_str(&courier->rejection, why);
	}
	pthread_mutex_unlock(&courier->lock);
}

static void store_settled(const struct courier *courier, struct batch *batch)
{
	for (; batch->settled < batch->entries.count; batch->settled++) {
		const struct entry *entry = &batch->entries.items[batch->settled];

		if (entry->parcel.fate == PARCEL_WAITING)
			break;
		batch->cursor.place = entry->place;
		batch->cursor.chain = entry->chain;
	}
	spool_reader_store(courier->reader, &batch->cursor);
}

/* Tells whether any was settled. */
static bool send_once(struct courier *courier, struct batch *batch, struct parcel *room, uint32_t *asked_ms)
{
	struct delivery delivery = { .parcels = room };
	size_t fates[PARCEL_REJECTED + 1] = { 0 };
	bool rejects_news = false;

	VEC_EACH(entry, &batch->entries)
		if (entry->parcel.fate == PARCEL_WAITING)
			room[delivery.count++] = entry->parcel;
	sink_send(courier->sink, &delivery);
	VEC_EACH(entry, &batch->entries) {
		if (entry->parcel.fate != PARCEL_WAITING)
			continue;
		entry->parcel.fate = room++->fate;
		fates[entry->parcel.fate]++;
		if (entry->parcel.fate == PARCEL_REJECTED)
			set_aside(courier, &entry->parcel, buf_str(&delivery.why));
		if (entry->parcel.fate == PARCEL_REJECTED ||
		    (entry->parcel.fate == PARCEL_DELIVERED && delivery.rejected_unnamed))
			rejects_news |= !reports_lost_records(entry->parcel.record);
	}

	const size_t unnamed = MIN((size_t)delivery.rejected_unnamed, fates[PARCEL_DELIVERED]);

	batch->cursor.delivered += fates[PARCEL_DELIVERED] - unnamed;
	batch->cursor.rejected += fates[PARCEL_REJECTED] + unnamed;
	note(courier, buf_str(&delivery.why), fates[PARCEL_WAITING], rejects_news, batch->cursor.rejected);
	store_settled(courier, batch);
	buf_free(&delivery.why);
	*asked_ms = delivery.retry_after_ms;
	return fates[PARCEL_WAITING] < delivery.count;
}

/* So that the nodes of a fleet do not all come back at once. */
static uint32_t with_jitter(uint32_t milliseconds)
{
	return milliseconds - ((uint32_t)thread_deadline(0).tv_nsec / 1000 % (milliseconds / 2));
}

static bool deliver(struct courier *courier, struct batch *batch)
{
	struct parcel *room = NEW_ARRAY(&batch->arena, struct parcel, batch->entries.count);
	uint32_t pause_ms = 0;

	if (!batch->entries.count)
		store_settled(courier, batch);
	while (batch->settled < batch->entries.count) {
		uint32_t asked_ms;

		pause_ms = send_once(courier, batch, room, &asked_ms) ? PAUSE_LEAST_MS : pause_ms * 2;
		pause_ms = MIN(MAX(pause_ms, (uint32_t)PAUSE_LEAST_MS), (uint32_t)PAUSE_MOST_MS);

		const uint32_t own_ms = batch->settled < batch->entries.count ? with_jitter(pause_ms) : 0;

		if (!pause_for(courier, MAX(own_ms, asked_ms)))
			return false;
	}
	return true;
}

static void *run(void *context)
{
	struct courier *courier = context;

	for (bool goes_on = true; goes_on && spool_reader_wait(courier->reader);) {
		struct batch batch = { .cursor = spool_reader_cursor(courier->reader) };
		const uint64_t backlog = spool_reader_counts(courier->reader).backlog;

		goes_on = pause_for(courier, backlog < MIN(courier->settings->batch, 64U) ? GATHER_MS : 0);
		if (goes_on) {
			gather(courier, &batch);
			goes_on = deliver(courier, &batch);
		}
		arena_free(&batch.arena);
	}
	sink_close(&courier->sink);
	release(courier);
	return NULL;
}

struct courier *courier_open(const struct exporter_settings *settings, struct buf *why)
{
	struct courier *courier = must_realloc(NULL, 1, sizeof(*courier));

	*courier = (struct courier){ .quit = eventfd(0, EFD_CLOEXEC),
				     .stop = eventfd(0, EFD_CLOEXEC),
				     .users = 1,
				     .lock = PTHREAD_MUTEX_INITIALIZER };
	courier->settings = exporter_settings_copy(settings, &courier->arena);
	if (courier->quit < 0 || courier->stop < 0)
		buf_add_text(why, strerror(errno));
	else
		courier->sink = sink_open(courier->settings, courier->stop, why);
	if (courier->sink)
		return courier;
	release(courier);
	return NULL;
}

struct spool_wish courier_wish(const struct courier *courier)
{
	const struct exporter_settings *settings = courier->settings;

	return (struct spool_wish){ settings->name, exporter_destination(settings),
				    settings->filter.left_priorities };
}

void courier_start(struct courier *courier, struct spool_reader *reader)
{
	courier->reader = reader;
	courier->first_cursor = spool_reader_cursor(reader);
	courier->rejected_news = courier->first_cursor.rejected;
	courier->users = 2;

	const int err = thread_start(&courier->thread, run, courier);

	courier->has_thread = !err;
	if (!err)
		return;
	courier->users = 1;
	buf_printf(&courier->failure, "cannot start its thread: %s; a reload tries again", strerror(-err));
}

struct courier_state courier_state(struct courier *courier, struct arena *arena)
{
	struct courier_state state = { .name = arena_str(arena, str_of(courier->settings->name)).data,
				       .batch = courier->settings->batch,
				       .counts = spool_reader_counts(courier->reader),
				       .lost_before = courier->first_cursor.place.lost,
				       .rejected_before = courier->first_cursor.rejected };

	pthread_mutex_lock(&courier->lock);
	state.failure = courier->failure.len ? arena_str(arena, buf_str(&courier->failure)).data : NULL;
	state.rejection = courier->rejection.len ? arena_str(arena, buf_str(&courier->rejection)).data : NULL;
	state.failures = courier->failures;
	state.rejected_news = MIN(courier->rejected_news, state.counts.rejected);
	pthread_mutex_unlock(&courier->lock);
	return state;
}

static void join_within(struct courier **couriers, size_t count, int milliseconds)
{
	const struct timespec due = thread_deadline(milliseconds);

	for (size_t i = 0; i < count; i++)
		if (couriers[i]->has_thread)
			couriers[i]->has_thread =
				pthread_clockjoin_np(couriers[i]->thread, NULL, CLOCK_MONOTONIC, &due) != 0;
}

void couriers_close(struct courier **couriers, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		eventfd_write(couriers[i]->quit, 1);
		if (couriers[i]->reader)
			spool_reader_dismiss(couriers[i]->reader);
	}
	join_within(couriers, count, GRACE_MS);
	for (size_t i = 0; i < count; i++)
		eventfd_write(couriers[i]->stop, 1);
	join_within(couriers, count, GRACE_MS);
	for (size_t i = 0; i < count; i++) {
		if (couriers[i]->reader)
			spool_reader_retire(couriers[i]->reader);
		if (couriers[i]->has_thread)
			pthread_detach(couriers[i]->thread);
		release(couriers[i]);
	}
}
