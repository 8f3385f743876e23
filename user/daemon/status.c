/* What the daemon says of itself: losses, health and metrics. */
#include "base/log.h"
#include "daemon/daemon.h"
#include "kernel/proof.h"
#include "kernel/store.h"
#include "sandbox/clock.h"

#include <inttypes.h>

#define ENDED_SANDBOXES "sandboxes that have ended"

enum {
	CROWDED_LINES_MOST = 8, /* a second */
};

struct member *member_of(const struct daemon *daemon, const struct identity *identity)
{
	if (identity->kind == IDENTITY_HOST)
		return (struct member *)warden_find(&daemon->warden, HOST_ID);
	return (struct member *)((const char *)identity - offsetof(struct member, identity));
}

bool status_admit_alert(struct daemon *daemon, const struct alert *alert)
{
	struct member *member = member_of(daemon, alert->event->identity);
	void **count = table_slot(&daemon->lasting, &daemon->matches, str_of(alert->rule->name));

	if (!*count)
		*count = NEW(&daemon->lasting, uint64_t);
	++*(uint64_t *)*count;
	if (!member)
		return true;
	member->alerts[alert->outcome]++;
	if (!alert->event->lineage_count || !outputs_are_behind(daemon->outputs) ||
	    member->crowded_lines++ < CROWDED_LINES_MOST)
		return true;
	member->crowded_out++;
	return false;
}

void status_announce(struct daemon *daemon, const struct news *news)
{
	warden_announce(&daemon->warden, &(struct ward){ .identity = &daemon->charter->host_identity }, news);
}

/* A NULL ward stands for the sandboxes that have ended. */
static void tell_loss(struct daemon *daemon, const struct ward *ward, const struct counters *now,
		      struct counters *told)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const struct drop_settings *drops = &daemon->charter->config.drops;
	const uint64_t lost = now->lost - told->lost;
	const uint64_t unjudged = now->unjudged - told->unjudged;
	const uint64_t untracked = now->untracked - told->untracked;

	/* What is held back for want of a token is told later. */
	if (!(lost + unjudged + untracked) || daemon->drop_tokens < 1)
		return;

	const bool is_much = unjudged || untracked ||
			     (double)lost > drops->threshold * (double)(lost + now->reports - told->reports);
	const char *text = arena_printf(&arena,
					"%" PRIu64 " reports were lost, which changes no verdict; %" PRIu64
					" events could not be judged, and %" PRIu64 " processes not recorded",
					lost, unjudged, untracked);

	*told = *now;
	if (!is_much)
		return;
	daemon->drop_tokens--;
	daemon->must_stop |= drops->exits;
	if (drops->logs || drops->exits)
		log_line("in %s, %s", ward ? ward->identity->name : ENDED_SANDBOXES, text);
	if (drops->alerts)
		warden_announce(
			&daemon->warden,
			ward ?: &(struct ward){ .identity = &daemon->charter->host_identity },
			&(struct news){
				.rule = "Events lost",
				.is_loss = true,
				.text = ward ? text
					     : arena_printf(&arena, "In " ENDED_SANDBOXES ", %s", text),
				.priority = PRIORITY_WARNING,
				.extras = { { "picket.lost", NULL, (int64_t)lost },
					    { "picket.unjudged", NULL, (int64_t)unjudged },
					    { "picket.untracked", NULL, (int64_t)untracked } } });
}

void status_keep_losses(struct daemon *daemon, const struct member *member)
{
	const struct counters *now = &member->counters;
	const struct counters *told = &member->told;

	if (now->lost > told->lost)
		daemon->ended.reports += now->reports - told->reports;
	daemon->ended.lost += now->lost - told->lost;
	daemon->ended.unjudged += now->unjudged - told->unjudged;
	daemon->ended.untracked += now->untracked - told->untracked;
}

void status_tell_losses(struct daemon *daemon)
{
	const uint64_t skipped = guard_skipped_runs(&daemon->guard);

	tell_loss(daemon, NULL, &daemon->ended, &daemon->ended_told);
	for (size_t place = 0; place < daemon->warden.count; place++) {
		struct member *member = (struct member *)daemon->warden.wards[place];

		member->crowded_lines = 0;
		tell_loss(daemon, &member->ward, &member->counters, &member->told);
		if (member->told.lost == member->counters.lost)
			member->told.reports = member->counters.reports;
	}
	if (skipped > daemon->skipped)
		alerter_raise_skipped(&daemon->alerter,
				      &(struct event){ .time = wall_nanoseconds(),
						       .hostname = daemon->warden.hostname,
						       .identity = &daemon->charter->host_identity },
				      skipped - daemon->skipped);
	daemon->skipped = skipped;
}

void status_prove(struct daemon *daemon)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const bool was_healthy = !daemon->ailment;
	const char *lost = pinned_lost_link(&daemon->guard);

	if (pinned_lock(&daemon->pinned, 0) < 0)
		return;
	free_text(&daemon->ailment);

	int err = guard_prove(&daemon->guard);

	/* A run that the kernel skips has an alarm of its own. */
	if (err < 0 && daemon->guard.backend == BACKEND_FMOD_RET)
		err = guard_prove(&daemon->guard);
	if (err < 0)
		daemon->ailment = strdup(daemon->guard.failure);
	else if (lost)
		daemon->ailment =
			strdup(arena_printf(&arena, "the link %s has gone; a reload brings it back", lost));
	else if (daemon->guard.state->overflow_from)
		daemon->ailment =
			strdup("the table of sandboxes was full, so new cgroups are killed until a reload");
	pinned_unlock(&daemon->pinned);
	if (was_healthy == !daemon->ailment)
		return;
	log_line("%s%s", daemon->ailment ? "unhealthy: " : "healthy again", daemon->ailment ?: "");
	if (daemon->ailment)
		status_announce(daemon, &(struct news){ .rule = "Health check failed",
							.text = daemon->ailment,
							.priority = PRIORITY_CRITICAL });
}

void status_see_to_containers(struct daemon *daemon)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const char *ailment = containers_ailment(daemon, &arena);
	const bool is_news = !ailment != !daemon->container_ailment;

	free_text(&daemon->container_ailment);
	daemon->container_ailment = ailment ? strdup(ailment) : NULL;
	if (is_news)
		log_line("%s%s", ailment ? "unhealthy: " : "all containers are known again", ailment ?: "");
	if (is_news && ailment)
		status_announce(daemon, &(struct news){ .rule = "Health check failed",
							.text = ailment,
							.priority = PRIORITY_CRITICAL });
}

static void list_rules(const struct daemon *daemon, struct metrics_snapshot *snapshot)
{
	struct table listed = { 0 };

	VEC_EACH(rules, &daemon->charter->rule_sets) {
		VEC_EACH(rule, &(*rules)->set.rules) {
			const uint64_t *count = table_get(&daemon->matches, str_of(rule->name));
			void **slot = table_slot(&snapshot->arena, &listed, str_of(rule->name));

			if (count && !*slot)
				VEC_PUSH(&snapshot->arena, &snapshot->rules, { rule, *count });
			*slot = snapshot;
		}
	}
}

static void list_sandboxes(const struct daemon *daemon, struct metrics_snapshot *snapshot)
{
	for (size_t place = 0; place < daemon->warden.count; place++) {
		const struct member *member = (const struct member *)daemon->warden.wards[place];
		const struct ward *ward = &member->ward;
		struct sandbox_metrics metrics = { .name = ward->identity->name,
						   .id = ward->identity->id,
						   .level = ward->level,
						   .mode = ward->mode,
						   .counters = member->counters };

		memcpy(metrics.alerts, member->alerts, sizeof(metrics.alerts));
		if (!ward->has_ended && ward->id != OVERFLOW_ID)
			VEC_PUSH(&snapshot->arena, &snapshot->sandboxes, metrics);
	}
}

void status_snapshot(struct metrics_snapshot *snapshot, bool with_lists, void *context)
{
	struct daemon *daemon = context;

	snapshot->backend = daemon->guard.backend;
	snapshot->version = PICKET_VERSION;
	snapshot->ailment = daemon->ailment ?: daemon->container_ailment;
	if (!with_lists)
		return;
	members_look(daemon);
	snapshot->reloads = daemon->reloads;
	snapshot->reload_failures = daemon->reload_failures;
	snapshot->last_reload_failed = daemon->last_reload_failed;
	snapshot->turned_away = daemon->turned_away;
	snapshot->policy_memory = store_used(&daemon->guard);
	snapshot->policy_memory_limit = store_limit(&daemon->guard);
	for (enum output_kind kind = 0; kind < OUTPUT_KINDS; kind++)
		snapshot->output_losses[kind] = outputs_lost(daemon->outputs, kind);
	snapshot->spool_bytes = daemon->feed.spool ? spool_bytes(daemon->feed.spool) : 0;
	snapshot->spool_bytes_limit = daemon->charter->config.feed.spool_bytes;
	for (size_t i = 0; i < daemon->feed.count; i++)
		VEC_PUSH(&snapshot->arena, &snapshot->exporters,
			 courier_state(daemon->feed.couriers[i], &snapshot->arena));
	list_rules(daemon, snapshot);
	list_sandboxes(daemon, snapshot);
}

const char *status_line(const struct daemon *daemon, struct arena *arena)
{
	if (daemon->ailment)
		return arena_printf(arena, "Unhealthy: %s", daemon->ailment);
	return arena_printf(arena, "Backend: %s; sandboxes: %llu%s", backend_name(daemon->guard.backend),
			    daemon->guard.state->sandbox_count,
			    daemon->last_reload_failed ? "; the last reload failed" : "");
}
