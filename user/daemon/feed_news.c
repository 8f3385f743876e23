/* What the daemon says of its feed, and through it: failures, losses and the heartbeat. */
#include "base/log.h"
#include "daemon/daemon.h"
#include "sandbox/clock.h"

#include <inttypes.h>

enum {
	LOSS_NEWS_MS = 10000, /* at most this often for each exporter, since the news takes room too */
};

/* What has been said of one exporter. */
struct told {
	uint64_t lost, rejected;
	int64_t next_ms;
	bool is_failing;
};

static struct told *told_of(struct daemon *daemon, const struct courier_state *state)
{
	void **slot = table_slot(&daemon->lasting, &daemon->exporters_told, str_of(state->name));

	if (!*slot)
		*slot = arena_copy(
			&daemon->lasting,
			&(struct told){ .lost = state->lost_before, .rejected = state->rejected_before },
			sizeof(struct told));

	struct told *told = *slot;

	/* One that was removed and has come back, or whose cursor was damaged, counts anew. */
	if (state->counts.lost < told->lost)
		told->lost = state->lost_before;
	if (state->counts.rejected < told->rejected)
		told->rejected = state->rejected_before;
	return told;
}

static void announce_loss(struct daemon *daemon, const char *text, const char *exporter,
			  struct spool_counts counts)
{
	log_line("%s", text);
	status_announce(daemon,
			&(struct news){ .rule = "Records lost",
					.text = text,
					.priority = PRIORITY_CRITICAL,
					.is_loss = true,
					.extras = { { exporter ? "picket.exporter" : NULL, exporter, 0 },
						    { "picket.records_lost", NULL, (int64_t)counts.lost },
						    { "picket.records_rejected", NULL,
						      (int64_t)counts.rejected } } });
}

static void tell_of_exporter(struct daemon *daemon, const struct courier_state *state, struct arena *arena)
{
	struct told *told = told_of(daemon, state);
	const struct spool_counts *counts = &state->counts;

	if (state->failure && !told->is_failing)
		log_line("the exporter '%s' fails, and its records wait in the spool: %s", state->name,
			 state->failure);
	if (!state->failure && told->is_failing && counts->backlog <= state->batch)
		log_line("the exporter '%s' has caught up", state->name);
	told->is_failing = state->failure || (told->is_failing && counts->backlog > state->batch);
	/* A receiver that rejects this news would otherwise be told of that without end. */
	if ((counts->lost <= told->lost && state->rejected_news <= told->rejected) ||
	    monotonic_ms() < told->next_ms)
		return;
	told->next_ms = monotonic_ms() + LOSS_NEWS_MS;
	announce_loss(
		daemon,
		arena_printf(arena,
			     "So far the exporter '%s' has lost %" PRIu64
			     " records to a full or damaged spool, and its receiver has rejected %" PRIu64
			     "%s%s",
			     state->name, counts->lost, counts->rejected, state->rejection ? ": " : "",
			     state->rejection ?: ""),
		state->name, *counts);
	/* If the spool could not take the news either, it is told again. */
	if (!daemon->feed.spool_error) {
		told->lost = counts->lost;
		told->rejected = counts->rejected;
	}
}

static void beat(struct daemon *daemon, struct spool_counts sums, struct arena *arena)
{
	const struct config *config = &daemon->charter->config;
	const struct event event = { .time = wall_nanoseconds(),
				     .hostname = daemon->warden.hostname,
				     .identity = &daemon->charter->host_identity };
	const char *backend = backend_name(daemon->guard.backend);
	const char *mode = config->mode == MODE_AUDIT ? "audit" : "enforce";
	int64_t sandboxes = 0;

	for (size_t place = 0; place < daemon->warden.count; place++)
		sandboxes +=
			daemon->warden.wards[place]->id < HOST_ID && !daemon->warden.wards[place]->has_ended;

	const struct alert_extra extras[] = {
		{ "picket.backend", backend, 0 },
		{ "picket.mode", mode, 0 },
		{ "picket.version", PICKET_VERSION, 0 },
		{ "picket.healthy", NULL, !daemon->ailment && !daemon->container_ailment },
		{ "picket.sandboxes", NULL, sandboxes },
		{ "picket.lost", NULL, (int64_t)daemon->reports_lost },
		{ "picket.skipped", NULL, (int64_t)daemon->skipped },
		{ "picket.records_lost", NULL, (int64_t)sums.lost },
		{ "picket.records_rejected", NULL, (int64_t)sums.rejected },
		{ "picket.backlog", NULL, (int64_t)sums.backlog },
		{ "picket.interval", NULL, (int64_t)(config->heartbeat_ms + 999) / 1000 },
	};
	const struct news news = {
		.rule = "Heartbeat",
		.text = arena_printf(
			arena,
			"picket is %s: backend=%s mode=%s policy=%s lost=%" PRIu64 " records_lost=%" PRIu64,
			daemon->ailment || daemon->container_ailment ? "unhealthy" : "running", backend, mode,
			daemon->charter->hash.digits, daemon->reports_lost, sums.lost),
		.priority = PRIORITY_INFORMATIONAL
	};
	struct alert alert = news_alert(&daemon->alerter.own, &event, &news, arena);

	alert.kind = FEED__KIND__HEARTBEAT;
	for (size_t i = 0; i < ARRAY_SIZE(extras); i++)
		VEC_PUSH(arena, &alert.extras, extras[i]);
	alerter_send(&daemon->alerter, alert);
}

void feed_news_tell(struct daemon *daemon)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const uint64_t interval = daemon->charter->config.heartbeat_ms;
	struct feed *feed = &daemon->feed;
	struct spool_counts sums = { 0 };

	feed_tick(feed);
	if (feed->abandoned)
		announce_loss(daemon,
			      arena_printf(&arena,
					   "Exporters that were removed left %" PRIu64 " records unsent",
					   feed->abandoned),
			      NULL, (struct spool_counts){ .lost = feed->abandoned });
	feed->abandoned = 0;
	if (feed->unfolded) {
		announce_loss(daemon,
			      arena_printf(&arena,
					   "The last daemon died with %" PRIu64
					   " repeats of alerts that were waiting to be folded",
					   feed->unfolded),
			      NULL, (struct spool_counts){ .lost = feed->unfolded });
		feed_forget_unfolded(feed);
	}
	for (size_t i = 0; i < feed->count; i++) {
		const struct courier_state state = courier_state(feed->couriers[i], &arena);

		tell_of_exporter(daemon, &state, &arena);
		sums.lost += state.counts.lost;
		sums.rejected += state.counts.rejected;
		sums.backlog += state.counts.backlog;
	}
	if (!feed->count || !interval ||
	    (daemon->last_beat_ms && monotonic_ms() - daemon->last_beat_ms < (int64_t)interval))
		return;
	daemon->last_beat_ms = monotonic_ms();
	beat(daemon, sums, &arena);
}

void feed_news_flush(struct daemon *daemon)
{
	AUTO(arena_free) struct arena arena = { 0 };

	for (size_t i = 0; i < daemon->feed.count; i++) {
		const struct courier_state state = courier_state(daemon->feed.couriers[i], &arena);

		told_of(daemon, &state)->next_ms = 0;
		tell_of_exporter(daemon, &state, &arena);
	}
}
