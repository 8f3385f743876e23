#include "record/recorder.h"

#include "alert/file_alerts.h"
#include "base/log.h"
#include "event/calls.h"
#include "kernel/report.h"
#include "record/digest.h"

#include <inttypes.h>
#include <time.h>

static void check(struct recorder *recorder, int err)
{
	if (err >= 0 || recorder->failed)
		return;
	recorder->failed = true;
	log_line("cannot write the recording %s: %s; it ends here, and the rules still hold", recorder->path,
		 strerror(-err));
}

int recorder_open(struct recorder *recorder, const char *path)
{
	const int fd = recording_create(path);

	if (fd < 0)
		return fd;
	recorder->fd = fd;
	recorder->path = path;
	return 0;
}

static struct findings judge(const struct event *event, void *context, struct arena *arena)
{
	const struct recorder *recorder = context;
	const struct event_view view = event_view(event);
	struct findings findings = { 0 };

	for (size_t i = 0; i < recorder->policy->plans.count; i++) {
		const struct plan *plan = &recorder->policy->plans.items[i];

		if (!plan->rule->enabled || !plan->conditions[event->kind] ||
		    plan_enforces(plan, event->kind))
			continue;

		const enum truth truth = interpret(plan->conditions[event->kind], &view, arena);

		if (truth == TRUTH_TRUE)
			VEC_PUSH(arena, &findings.matched, recorder->rule_places[i]);
		if (truth == TRUTH_UNKNOWN)
			VEC_PUSH(arena, &findings.unknown, recorder->rule_places[i]);
	}
	return findings;
}

struct run_setting setting_of_profile(const struct profile *profile)
{
	const struct network_policy *network = &profile->network;

	return (struct run_setting){
		.workspace = profile->workspace,
		.home = profile->privileges.user.home,
		.baseline = profile->refused,
		.relay_port = network->proxy.relay_port,
		.reports_network = network->confines && !network->allow.count && !network->listen.count,
	};
}

void recorder_note_profile(struct recorder *recorder, const struct profile *profile,
			   const struct profile_rules *rules, const struct profile_context *context)
{
	const char *unread;

	if (recorder->fd < 0)
		return;

	struct run_setting *setting = NEW(&recorder->arena, struct run_setting);

	*setting = setting_of_profile(profile);
	setting->workspace_is_named = context->workspace_is_named;
	setting->home = setting->home ? resolve_links(NULL, &recorder->arena, setting->home).path : NULL;
	setting->tmp = profile->has_private_tmp ? profile->tmp : NULL;
	setting->search_path = context->search_path;
	memcpy((void *)setting->streams, (const void *)context->streams, sizeof(setting->streams));
	/* The run has read these files already, and would not have come this far without them. */
	(void)network_setting_read(&setting->network, &recorder->arena, &unread);
	recorder->profile = profile;
	recorder->profile_rules = rules;
	recorder->setting = setting;
}

void recorder_start(struct recorder *recorder, const struct policy *policy, const struct identity *identity,
		    const char *hostname, enum backend backend)
{
	AUTO(arena_free) struct arena arena = { 0 };
	struct recording_header header = {
		.identity = identity,
		.hostname = hostname,
		.backend = backend_name(backend),
		.environments = policy->needs_environment,
		.alerts = recorder->keeps_alerts,
		.setting = recorder->setting,
	};

	if (recorder->fd < 0)
		return;
	memcpy(header.kinds, policy->watches, sizeof(header.kinds));
	header.kinds[secret_event_kind()] = policy->redacts;
	header.kinds[anomaly_event_kind()] = policy->finds_anomalies;
	for (enum event_kind kind = 0; recorder->other_kinds && kind < EVENT_KINDS; kind++)
		header.kinds[kind] |= recorder->other_kinds[kind];
	recorder->policy = policy;
	recorder->rule_places =
		NEW_ARRAY(&recorder->arena, uint32_t, policy->plans.count + recorder->other_rules.count);
	VEC_EACH(plan, &policy->plans) {
		recorder->rule_places[recorder->rule_count++] = (uint32_t)header.rules.count;
		if (!plan->rule->enabled)
			continue;

		struct live_rule rule = { .name = plan->rule->name, .digest = rule_digest(plan->rule) };

		for (enum event_kind kind = 0; kind < EVENT_KINDS; kind++)
			rule.kinds[kind] = plan_enforces(plan, kind);
		VEC_PUSH(&arena, &header.rules, rule);
	}
	VEC_EACH(name, &recorder->other_rules) {
		recorder->rule_places[recorder->rule_count++] = (uint32_t)header.rules.count;
		VEC_PUSH(&arena, &header.rules, { .name = *name });
	}
	recorder->writer = recording_start_with(
		recorder->fd, &header, (struct recording_masking){ recorder->masker, judge, recorder });
	recorder_flush(recorder);
}

/* An event keeps no word of which texts were cut, and a rule that is first enforced in a replay needs it. */
static void note_cuts(struct str record, struct recorded_event *recorded)
{
	struct piece piece;

	for (size_t at = sizeof(struct report); at < record.len; at += sizeof(piece) + piece.extent.len) {
		memcpy(&piece, record.data + at, sizeof(piece));
		recorded->cut[piece.source < EVENT_TEXTS ? 0 : piece.depth][piece.source] = piece.extent.cut;
	}
}

static int32_t utc_offset_at(int64_t nanoseconds)
{
	const time_t seconds = nanoseconds / 1000000000;
	struct tm parts = { 0 };

	localtime_r(&seconds, &parts);
	return (int32_t)parts.tm_gmtoff;
}

void recorder_add_event(struct recorder *recorder, const struct event *event, const struct report *report,
			struct str record, bool by_level)
{
	if (!recorder->writer)
		return;

	struct recorded_event recorded = {
		.event = *event,
		.utc_offset = utc_offset_at(event->time),
		.outcome = report->outcome,
		.of_baseline = is_of_baseline(report),
		.item = is_of_baseline(report) ? report->matches[0].rule : 0,
		.of_network = is_of_network(report),
		.refusal = is_of_network(report) ? report->matches[0].rule : 0,
		.by_level = by_level,
		.fenced = recorder->profile && is_fenced_failure(recorder->profile, recorder->profile_rules,
								 event, report->outcome),
	};

	note_cuts(record, &recorded);
	for (const struct match *match = report->matches; match < report->matches + report->match_count;
	     match++)
		if (match->image == IMAGE_RULES && match->rule < recorder->rule_count)
			recorded.matches[recorded.match_count++] =
				(struct live_match){ recorder->rule_places[match->rule], match->certain,
						     match->fate };
	recorder->events++;
	check(recorder, recording_add_event(recorder->writer, &recorded));
}

void recorder_add_news(struct recorder *recorder, const struct event *event, const struct news *news)
{
	struct recorded_news recorded = { .time = event->time,
					  .level = event->level,
					  .rule = news->rule,
					  .text = news->text,
					  .priority = news->priority };

	for (size_t i = 0; i < NEWS_FIELDS_MOST; i++) {
		recorded.fields[i].key = news->extras[i].key;
		recorded.fields[i].text = news->extras[i].text;
	}
	if (recorder->writer)
		check(recorder, recording_add_news(recorder->writer, &recorded));
}

void recorder_add_secret(struct recorder *recorder, const struct recorded_secret *secret)
{
	if (recorder->writer)
		check(recorder, recording_add_secret(recorder->writer, secret));
}

void recorder_add_alert(struct recorder *recorder, const Feed__Record *record)
{
	if (recorder->writer && record->kind != FEED__KIND__TRAIL)
		check(recorder, recording_add_alert(recorder->writer, record));
}

void recorder_add_peak(struct recorder *recorder, const struct recorded_peak *peak)
{
	if (recorder->writer)
		recording_add_peak(recorder->writer, peak);
}

static uint64_t take_growth(uint64_t *marked, uint64_t total)
{
	const uint64_t growth = total > *marked ? total - *marked : 0;

	*marked += growth;
	return growth;
}

void recorder_add_losses(struct recorder *recorder, struct recorded_losses totals)
{
	const struct recorded_losses news = {
		.lost = take_growth(&recorder->losses.lost, totals.lost),
		.unjudged = take_growth(&recorder->losses.unjudged, totals.unjudged),
		.untracked = take_growth(&recorder->losses.untracked, totals.untracked),
		.skipped = take_growth(&recorder->losses.skipped, totals.skipped),
		.time = totals.time,
	};

	if (recorder->writer && (news.lost || news.unjudged || news.untracked || news.skipped))
		check(recorder, recording_add_losses(recorder->writer, &news));
}

void recorder_flush(struct recorder *recorder)
{
	if (recorder->writer)
		check(recorder, recording_flush(recorder->writer));
}

void recorder_finish(struct recorder *recorder)
{
	if (!recorder->writer)
		return;
	check(recorder, recording_finish(recorder->writer));
	if (recorder->failed)
		recorder->unrecorded = recorder->events - recording_written(recorder->writer);
	if (recorder->unrecorded)
		log_line("%" PRIu64 " events are not in the recording", recorder->unrecorded);
}

void recorder_close(struct recorder *recorder)
{
	recording_writer_free(&recorder->writer);
	arena_free(&recorder->arena);
	close_fd(&recorder->fd);
}
