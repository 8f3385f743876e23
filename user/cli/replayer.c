#include "cli/replayer.h"

#include "alert/network_alerts.h"
#include "alert/secret_alerts.h"
#include "base/log.h"
#include "base/progress.h"
#include "compile/rule_table.h"
#include "compile/walk.h"
#include "event/calls.h"
#include "event/names.h"
#include "kernel/report.h"
#include "record/digest.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

enum {
	KINDS_NAMED_MOST = 8,
};

struct enforced_plan {
	const struct plan *plan;
	const struct live_rule *live; /* NULL unless the kernel judged this very condition */
	int64_t first, period;	      /* as in struct tally, if it did not */
	uint32_t spent;
};

/* For each plan of the policy. */
struct doubt_count {
	const struct live_rule *live; /* NULL unless the run had this very condition */
	uint64_t events;	      /* on which only a masked secret kept it from being decided */
};

struct replayer {
	struct alerter *alerter;
	struct profile_replay *profile; /* or NULL */
	struct progress progress;
	struct arena arena;
	const struct recording_header *header;
	VEC(struct enforced_plan) enforced;
	struct rule_match *matches;
	struct doubt_count *doubts;
	const struct findings *findings; /* of the event at hand */
	int64_t serial, time;		 /* of the last event */
	int32_t utc_offset;
	bool has_zone;
};

static void tell_lacking_kinds(const struct plan *plan, const struct recording_header *header)
{
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO(buf_free) struct buf names = { 0 };
	size_t count = 0;

	for (enum event_kind kind = 0; kind < EVENT_KINDS; kind++)
		if (plan->conditions[kind] && !header->kinds[kind] && count++ < KINDS_NAMED_MOST)
			buf_printf(&names, "%s%s", names.len ? ", " : "", event_kind_name(kind, &arena));
	if (plan->on_secret && !header->kinds[secret_event_kind()] && count++ < KINDS_NAMED_MOST)
		buf_printf(&names, "%s" SECRET_EVENT, names.len ? ", " : "");
	if (plan->on_anomaly && !header->kinds[anomaly_event_kind()] && count++ < KINDS_NAMED_MOST)
		buf_printf(&names, "%s" ANOMALY_EVENT, names.len ? ", " : "");
	if (count > KINDS_NAMED_MOST)
		buf_printf(&names, " and %zu more", count - KINDS_NAMED_MOST);
	if (count)
		log_line("rule \"%s\" needs events that the recording lacks: %s", plan->rule->name,
			 names.data);
}

struct environment_search {
	enum event_kind kind;
	bool found;
};

static void look_for_environment(const struct field_ref *field, void *context)
{
	struct environment_search *search = context;
	const struct supply supply = supply_of(field, search->kind);

	search->found |= supply.kind == SUPPLY_TEXT && supply.source == TEXT_ENV;
}

static bool tests_environment(const struct plan *plan)
{
	struct environment_search search = { 0 };

	for (; search.kind < EVENT_KINDS && !search.found; search.kind++)
		if (plan->conditions[search.kind])
			each_field(plan->conditions[search.kind], look_for_environment, &search);
	return search.found;
}

static void tell_lacks(const struct plan *plan, const struct recording_header *header)
{
	AUTO(arena_free) struct arena arena = { 0 };

	tell_lacking_kinds(plan, header);
	if (!header->environments && tests_environment(plan))
		log_line("rule \"%s\" tests the environment, which the recording lacks", plan->rule->name);
	VEC_EACH(gap, &plan->gaps)
		if (gap->kind != GAP_LATE &&
		    !(gap->kind == GAP_NO_RUNTIME && identity_knows(header->identity, gap->field)))
			log_line("rule \"%s\": %s", plan->rule->name, gap_text(gap, &arena));
}

static const struct live_rule *find_live_rule(const struct recording_header *header, const struct rule *rule)
{
	VEC_EACH(live, &header->rules)
		if (strcmp(live->name, rule->name) == 0)
			return live->digest == rule_digest(rule) ? live : NULL;
	return NULL;
}

static struct doubt_count *doubts_of(const struct replayer *replayer, const struct plan *plan)
{
	return &replayer->doubts[plan - replayer->alerter->policy->plans.items];
}

static void on_header(const struct recording_header *header, void *context)
{
	struct replayer *replayer = context;

	replayer->header = header;
	replayer->time = header->identity->started;
	log_line("sandbox %s on %s, %s backend, started %s", header->identity->name, header->hostname,
		 header->backend, format_time(header->identity->started, TIME_RFC3339, &replayer->arena));
	VEC_EACH(plan, &replayer->alerter->policy->plans) {
		if (!plan->rule->enabled)
			continue;
		tell_lacks(plan, header);
		doubts_of(replayer, plan)->live = find_live_rule(header, plan->rule);
		if (rule_is_judged(plan->rule))
			VEC_PUSH(&replayer->arena, &replayer->enforced,
				 (struct enforced_plan){ .plan = plan,
							 .live = doubts_of(replayer, plan)->live });
	}
	replayer->matches = NEW_ARRAY(&replayer->arena, struct rule_match, replayer->enforced.count);
}

static void set_zone(struct replayer *replayer, int32_t utc_offset)
{
	const int seconds = abs(utc_offset);
	char zone[32];

	if (replayer->has_zone && replayer->utc_offset == utc_offset)
		return;
	/* TZ counts westwards. */
	snprintf(zone, sizeof(zone), "RUN%c%d:%02d:%02d", utc_offset > 0 ? '-' : '+', seconds / 3600,
		 seconds / 60 % 60, seconds % 60);
	setenv("TZ", zone, true);
	tzset();
	replayer->utc_offset = utc_offset;
	replayer->has_zone = true;
}

/* The kernel may have seen more than it reported, such as all of a long argument list, so its word stands. */
static struct rule_match live_match_of(const struct replayer *replayer, const struct recorded_event *recorded,
				       const struct enforced_plan *enforced)
{
	for (const struct live_match *match = recorded->matches;
	     match < recorded->matches + recorded->match_count; match++)
		if (&replayer->header->rules.items[match->rule] == enforced->live)
			return (struct rule_match){ enforced->plan->rule,
						    fate_outcome(match->fate, recorded->outcome),
						    match->certain };
	return (struct rule_match){ 0 };
}

static bool is_within_budget(struct enforced_plan *enforced, int64_t time)
{
	const struct response *response = &enforced->plan->rule->response;

	enforced->first = enforced->first ?: time;

	const int64_t period =
		response->per ? (time - enforced->first) / ((int64_t)response->per * 1000000) : 0;

	if (period > enforced->period) {
		enforced->period = period;
		enforced->spent = 0;
	}
	if (enforced->spent == response->after)
		return false;
	enforced->spent++;
	return true;
}

/* What the kernel would have made of it. */
static struct rule_match supposed_match(struct enforced_plan *enforced, const struct event *event,
					enum truth truth)
{
	const struct rule *rule = enforced->plan->rule;
	const bool refuses =
		verdict_of_rule(rule) != VERDICT_ALLOW || (truth != TRUTH_TRUE && rule_enforces(rule));

	if (truth == TRUTH_FALSE || (truth != TRUTH_TRUE && !refuses) || !rule_holds_at(rule, event->time) ||
	    is_within_budget(enforced, event->time))
		return (struct rule_match){ 0 };
	return (struct rule_match){ rule, refuses ? OUTCOME_WOULD_DENY : OUTCOME_ALLOWED,
				    truth == TRUTH_TRUE };
}

/* An enforced rule counts when it may match, so to it a text that was cut is unknown. */
static const struct event *without_cut_texts(const struct recorded_event *recorded, struct arena *arena)
{
	struct event *copy = NULL;

	for (size_t depth = 0; depth < recorded->event.lineage_count; depth++) {
		for (size_t source = 0; source < TEXT_COUNT; source++) {
			if (!recorded->cut[depth][source])
				continue;
			if (!copy)
				copy = arena_copy(arena, &recorded->event, sizeof(*copy));

			struct value *texts = source < EVENT_TEXTS ? copy->texts : copy->lineage[depth].texts;

			texts[source] = (struct value){ .presence = VALUE_UNKNOWN };
		}
	}
	return copy ? copy : &recorded->event;
}

/* For a rule that is unknown on the event. Counts it if it would be decided were the marks plain text. */
static bool blame_marks(const struct replayer *replayer, const struct plan *plan, const struct event *event)
{
	AUTO(arena_free) struct arena arena = { 0 };

	if (!event->has_marks)
		return false;

	struct event *plain = arena_copy(&arena, event, sizeof(*event));
	const struct event_view view = event_view(plain);

	plain->has_marks = false;
	for (size_t depth = 0; depth < plain->lineage_count; depth++)
		plain->lineage[depth].texts[TEXT_ENV].masked = false;
	if (interpret(plan->conditions[event->kind], &view, &arena) == TRUTH_UNKNOWN)
		return false;
	doubts_of(replayer, plan)->events++;
	return true;
}

/* The run saw the real text, so its word stands. A rule that is counted here is told of at the end. */
static enum truth review(const struct plan *plan, const struct event *event, void *context)
{
	const struct replayer *replayer = context;
	const struct live_rule *live = doubts_of(replayer, plan)->live;

	if (!replayer->findings || !live || live->kinds[event->kind])
		return blame_marks(replayer, plan, event) ? TRUTH_FALSE : TRUTH_UNKNOWN;

	const size_t place = (size_t)(live - replayer->header->rules.items);

	VEC_EACH(matched, &replayer->findings->matched)
		if (*matched == place)
			return TRUTH_TRUE;
	VEC_EACH(unknown, &replayer->findings->unknown)
		if (*unknown == place)
			return TRUTH_UNKNOWN;
	return TRUTH_FALSE;
}

/* The kernel would have seen the secret, so a rule that hangs on it is counted, and is no possible match. */
static enum truth truth_in_kernel(const struct replayer *replayer, const struct plan *plan,
				  const struct event *event, struct arena *arena)
{
	const struct event_view view = event_view(event);
	const enum truth truth = interpret(plan->conditions[event->kind], &view, arena);

	return truth == TRUTH_UNKNOWN && blame_marks(replayer, plan, event) ? TRUTH_FALSE : truth;
}

static bool spend(const struct rule *rule, void *context)
{
	struct replayer *replayer = context;

	VEC_EACH(enforced, &replayer->enforced)
		if (enforced->plan->rule == rule)
			return is_within_budget(enforced, replayer->time);
	return false;
}

static void on_event(const struct recorded_event *recorded, void *context)
{
	AUTO(arena_free) struct arena arena = { 0 };
	struct replayer *replayer = context;
	const enum event_kind kind = recorded->event.kind;
	const struct event *uncut = without_cut_texts(recorded, &arena);
	size_t count = 0;

	progress_step(&replayer->progress);
	set_zone(replayer, recorded->utc_offset);
	replayer->serial = recorded->event.serial;
	replayer->time = recorded->event.time;
	replayer->findings = recorded->findings;
	if (kind == anomaly_event_kind()) {
		const match_list found =
			own_event_matches(replayer->alerter, &recorded->event, spend, replayer, &arena);

		alerter_raise(replayer->alerter, &recorded->event, found.items, found.count, true);
		return;
	}
	if (replayer->profile)
		profile_replay_add(replayer->profile, replayer->header, recorded);
	if (replayer->profile &&
	    (recorded->of_baseline || (recorded->of_network && recorded->refusal != NET_REFUSED_LEVEL)))
		return;
	if (recorded->of_network) {
		raise_network_alert(replayer->alerter, &recorded->event, recorded->refusal,
				    recorded->outcome);
		return;
	}
	if (recorded->of_baseline) {
		alerter_raise_baseline(replayer->alerter, &recorded->event, recorded->item,
				       recorded->outcome);
		return;
	}
	VEC_EACH(enforced, &replayer->enforced) {
		const struct plan *plan = enforced->plan;

		if (!plan_enforces(plan, kind))
			continue;

		const bool judged = enforced->live && enforced->live->kinds[kind];

		/* An act that went on is an event of its own too. */
		if (!judged && recorded->event.only_enforced &&
		    (recorded->outcome == OUTCOME_WOULD_DENY || recorded->outcome == OUTCOME_ALLOWED))
			continue;

		const struct rule_match match =
			judged ? live_match_of(replayer, recorded, enforced)
			       : supposed_match(enforced, &recorded->event,
						truth_in_kernel(replayer, plan, uncut, &arena));

		if (match.rule)
			replayer->matches[count++] = match;
	}
	if (recorded->by_level)
		alerter_raise_new_program(replayer->alerter, &recorded->event, recorded->outcome);
	alerter_raise(replayer->alerter, &recorded->event, replayer->matches, count,
		      recorded->outcome != OUTCOME_ALLOWED && recorded->outcome != OUTCOME_WOULD_DENY &&
			      (!recorded->match_count || recorded->by_level));
}

static void tell_loss(const struct replayer *replayer, uint64_t count, const char *what)
{
	if (count)
		log_line("near event %" PRId64 " of the recorded run, %" PRIu64 " %s", replayer->serial,
			 count, what);
}

static void on_losses(const struct recorded_losses *losses, void *context)
{
	struct replayer *replayer = context;

	progress_clear(&replayer->progress);
	if (losses->skipped)
		alerter_raise_skipped(replayer->alerter,
				      &(struct event){ .time = losses->time ? losses->time : replayer->time,
						       .hostname = replayer->header->hostname,
						       .identity = replayer->header->identity },
				      losses->skipped);
	tell_loss(context, losses->lost, "events were lost to a full buffer");
	tell_loss(context, losses->unjudged, "events were not judged by the kernel");
	tell_loss(context, losses->untracked, "processes could not be tracked; their facts are unknown");
	tell_loss(context, losses->skipped, "runs of picket's programs were skipped by the kernel");
}

static void on_news(const struct recorded_news *recorded, void *context)
{
	const struct replayer *replayer = context;
	struct news news = { .rule = recorded->rule,
			     .text = recorded->text,
			     .priority = MIN(recorded->priority, (uint32_t)PRIORITY_DEBUG) };

	_Static_assert(ARRAY_SIZE(news.extras) == NEWS_FIELDS_MOST, "a field would be lost");
	for (size_t i = 0; i < NEWS_FIELDS_MOST; i++)
		news.extras[i] = (struct alert_extra){ recorded->fields[i].key, recorded->fields[i].text, 0 };
	alerter_announce(replayer->alerter,
			 &(struct event){ .time = recorded->time,
					  .hostname = replayer->header->hostname,
					  .identity = replayer->header->identity,
					  .level = recorded->level },
			 &news);
}

static void on_secret(const struct recorded_secret *secret, void *context)
{
	AUTO(arena_free) struct arena arena = { 0 };
	struct replayer *replayer = context;
	struct event event = { .time = secret->time,
			       .hostname = replayer->header->hostname,
			       .identity = replayer->header->identity,
			       .level = secret->level };

	replayer->time = secret->time;
	secret_event_fill(&event, secret->kind, secret->stream);

	const match_list matches = own_event_matches(replayer->alerter, &event, spend, replayer, &arena);

	raise_secret_alerts(replayer->alerter, &event, &matches);
}

static void tell_doubts(const struct replayer *replayer)
{
	VEC_EACH(plan, &replayer->alerter->policy->plans) {
		const uint64_t count = doubts_of(replayer, plan)->events;

		if (count)
			log_line("rule \"%s\" is undecided on %" PRIu64
				 " event%s: it depends on a secret that was masked",
				 plan->rule->name, count, count == 1 ? "" : "s");
	}
}

struct reading replay_recording(int fd, struct alerter *alerter)
{
	return replay_under_profile(fd, alerter, NULL);
}

struct reading replay_under_profile(int fd, struct alerter *alerter, struct profile_replay *profile)
{
	struct replayer replayer = { .alerter = alerter, .profile = profile };

	replayer.doubts = NEW_ARRAY(&replayer.arena, struct doubt_count, alerter->policy->plans.count);
	/* Alerts on the terminal show progress by themselves, and would run into the line. */
	if (!isatty(alerter->terminal.fd))
		replayer.progress = progress_start("replaying", fd);
	alerter->review = review;
	alerter->reviewer = &replayer;

	const struct reading reading =
		recording_read(fd, &(struct recording_visitor){ .on_header = on_header,
								.on_event = on_event,
								.on_losses = on_losses,
								.context = &replayer,
								.on_news = on_news,
								.on_secret = on_secret });

	progress_clear(&replayer.progress);
	alerter->review = NULL;
	alerter->reviewer = NULL;
	tell_doubts(&replayer);
	arena_free(&replayer.arena);
	if (reading.foreign)
		log_line("%" PRIu64 " entries are of kinds that only a newer picket knows, and were skipped",
			 reading.foreign);
	if (alerter->undecided)
		log_line("%" PRIu64
			 " events had an unknown fact, and could not be judged by the alert rule %s",
			 alerter->undecided, alerter->undecided_rule->name);
	return reading;
}
