/* Fills the members' histories, and keeps them within their bounds. */
#include "daemon/daemon.h"
#include "daemon/history_folder.h"
#include "kernel/report.h"
#include "kernel/sandboxes.h"
#include "kernel/store.h"
#include "sandbox/clock.h"

int history_prepare(const struct config *config, struct diagnostics *diagnostics)
{
	if (!config_keeps_history(config))
		return 0;

	AUTO(close_fd) int fd = history_folder_open(config->history.folder);

	if (fd < 0)
		diagnose(diagnostics, CODE_ERR_LIMIT, &(struct location){ 0 },
			 "cannot save histories in %s: %s; set history.dir", config->history.folder,
			 history_folder_problem(fd));
	return MIN(fd, 0);
}

static void recount(struct histories *all, struct history *history)
{
	all->bytes -= history->counted;
	history->counted = history_log_bytes(&history->log);
	all->bytes += history->counted;
}

/* NULL if none has anything to give up. */
static struct history *largest(const struct daemon *daemon)
{
	struct history *found = NULL;
	size_t most = 0;

	for (size_t place = 0; place < daemon->warden.count; place++) {
		struct history *history = ((struct member *)daemon->warden.wards[place])->history;
		const size_t bytes = history ? history_ring_bytes(&history->log.ring) : 0;

		found = bytes > most ? history : found;
		most = MAX(most, bytes);
	}
	return found;
}

/* The largest pays for all, so that a flood cannot wipe out the past of a quiet sandbox. */
static void keep_in_bounds(struct daemon *daemon, struct history *history)
{
	const struct history_settings *settings = &daemon->charter->config.history;
	struct histories *all = &daemon->histories;

	while (history_ring_bytes(&history->log.ring) &&
	       history_log_bytes(&history->log) > settings->each_bytes)
		history_ring_shrink(&history->log.ring);
	recount(all, history);
	for (struct history *other; all->bytes > settings->memory_bytes && (other = largest(daemon));) {
		history_ring_shrink(&other->log.ring);
		recount(all, other);
	}
}

void history_follow_policy(struct daemon *daemon, struct member *member, const struct sandbox *box,
			   bool is_reloaded)
{
	const struct ward *ward = &member->ward;
	const bool is_wanted =
		ward->policy->keeps_history && box->id < HOST_ID && box->kind != SANDBOX_TURNED_AWAY;
	const bool is_undecided = box->terms[terms_slot(&daemon->guard)].selector == SELECTOR_UNSETTLED;

	if (!is_wanted && !is_undecided)
		history_end(daemon, member);
	if (is_wanted && !member->history) {
		const bool is_late = is_reloaded || box->started < daemon->histories.started;

		member->history = must_realloc(NULL, 1, sizeof(*member->history));
		*member->history =
			(struct history){ .log.late_start = is_late ? wall_nanoseconds() : 0,
					  .marked = is_late ? box->counters : (struct counters){ 0 } };
	}
	if (member->history)
		keep_in_bounds(daemon, member->history);
}

/* The images that the report names may be gone by the time that it is saved, so rules go by name. */
static void name_matches(const struct guard *guard, struct history_log *log, struct report *report)
{
	const size_t count = report->match_count;

	report->match_count = 0;
	for (size_t i = 0; i < count; i++) {
		struct match match = report->matches[i];

		if (match.image == IMAGE_RULES || match.image == IMAGE_DAEMON) {
			const uint32_t image = report->images[match.image];
			const struct rule_terms *rule = store_rule(guard, image, match.rule);

			if (!rule || !history_log_name(log, store_rule_name(guard, image, rule), &match))
				continue;
		}
		report->matches[report->match_count++] = match;
	}
	/* The kernel leaves earlier reports' numbers in these, which would not compress. */
	memset(report->matches + report->match_count, 0,
	       (MATCH_ROOM - report->match_count) * sizeof(struct match));
	memset(report->pids + report->lineage_count, 0,
	       (LINEAGE_ROOM - report->lineage_count) * sizeof(*report->pids));
}

void history_take_report(struct daemon *daemon, struct member *member, const struct event *event,
			 const struct report *report, struct str record)
{
	struct history *history = member->history;

	if (!history)
		return;

	struct history_event kept = { event->serial, is_stopped_by_level(&daemon->guard, report), *report };

	name_matches(&daemon->guard, &history->log, &kept.report);
	history_log_event(&history->log, &kept, str_slice(record, sizeof(*report), record.len));
	keep_in_bounds(daemon, history);
}

void history_take_losses(struct daemon *daemon, struct member *member, const struct counters *counters)
{
	struct history *history = member->history;

	if (!history)
		return;

	const struct counters *marked = &history->marked;
	struct recorded_losses more = {
		.lost = counters->lost - MIN(counters->lost, marked->lost),
		.unjudged = counters->unjudged - MIN(counters->unjudged, marked->unjudged),
		.untracked = counters->untracked - MIN(counters->untracked, marked->untracked),
	};

	history->marked = *counters;
	if (!more.lost && !more.unjudged && !more.untracked)
		return;
	more.time = wall_nanoseconds();
	history_log_losses(&history->log, &more);
	keep_in_bounds(daemon, history);
}

void history_take_own_event(const struct event *event, void *context)
{
	struct daemon *daemon = context;
	const struct member *member = member_of(daemon, event->identity);

	if (!member || !member->history)
		return;
	history_log_own_event(&member->history->log, event, daemon->guard.boot_time);
	keep_in_bounds(daemon, member->history);
}

void history_take_alert(struct daemon *daemon, const struct identity *identity, const Feed__Record *record)
{
	const struct member *member = member_of(daemon, identity);

	if (!member || !member->history)
		return;
	history_log_alert(&member->history->log, record);
	keep_in_bounds(daemon, member->history);
}

void history_take_news(const struct event *event, const struct news *news, void *daemon)
{
	const struct member *member = member_of(daemon, event->identity);

	if (!member || !member->history || news->is_loss)
		return;
	history_log_news(&member->history->log, event, news);
	keep_in_bounds(daemon, member->history);
}

void history_end(struct daemon *daemon, struct member *member)
{
	if (!member->history)
		return;
	history_copy_if_due(daemon, member);
	history_log_free(&member->history->log);
	recount(&daemon->histories, member->history);
	free(member->history);
	member->history = NULL;
}
