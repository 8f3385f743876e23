#include "report/summary.h"

#include "lang/level.h"
#include "mask/mask.h"
#include "report/clip.h"
#include "report/effects.h"
#include "report/places.h"
#include "report/retell.h"

#include <inttypes.h>

enum {
	FILES_BYTES_MOST = 32 << 20,
	PROCESSES_BYTES_MOST = 16 << 20,
	DESTINATIONS_BYTES_MOST = 4 << 20,
	ATTEMPT_SLOTS = 4096,
	LEVELS_MOST = 100,
	LABELS_MOST = 32,
	TEXT_BYTES_MOST = 256,
};

#define LEVEL_NEWS "Level changed"
#define LATE_START_NEWS "History incomplete"

/* The last event. Its alerts follow it, and alone tell that Landlock or a mount has refused it. */
struct moment {
	struct doing doing;
	struct effect effect;
	struct buf path; /* holds effect.path */
	struct twig *process, *destination;
	uint32_t counted; /* VERB_BITs */
};

/* A thread's last connection. It is counted as it begins, before the network or the server can refuse it. */
struct attempt {
	uint64_t thread;
	const struct twig *destination; /* NULL once it is settled */
	int64_t time;
};

struct gatherer {
	struct summary *summary;
	struct progress *progress;
	const struct recording_header *header;
	struct alerter reteller;
	struct known_kinds kinds;
	struct moment moment;
	struct attempt attempts[ATTEMPT_SLOTS];
	struct process_family family;
	int64_t started;
	bool kills_late;
};

static const char *kept_text(struct summary *summary, const char *text)
{
	AUTO(arena_free) struct arena arena = { 0 };

	return clipped(mask_string(NULL, text, &arena), TEXT_BYTES_MOST, &summary->arena);
}

static void on_header(const struct recording_header *header, void *context)
{
	AUTO(arena_free) struct arena arena = { 0 };
	struct gatherer *gatherer = context;
	struct summary *summary = gatherer->summary;
	const struct identity *identity = identity_mask(NULL, header->identity, &arena);

	gatherer->header = header;
	gatherer->kills_late = strcmp(header->backend, "tracepoint") == 0;
	summary->id = kept_text(summary, identity->id);
	summary->name = kept_text(summary, identity->name);
	summary->hostname = kept_text(summary, header->hostname);
	summary->backend = kept_text(summary, header->backend);
	summary->holds_alerts = header->alerts;
	gatherer->started = MAX(identity->started, 0);
	for (size_t i = 0; i < MIN(identity->labels.count, (size_t)LABELS_MOST); i++)
		VEC_PUSH(&summary->arena, &summary->labels,
			 { .key = kept_text(summary, identity->labels.items[i].key),
			   .value = kept_text(summary, identity->labels.items[i].value) });
}

static void count_overall(struct summary *summary, enum verb verb, int64_t time)
{
	summary->totals.of[verb]++;
	timeline_at(&summary->timeline, time)->verbs.of[verb]++;
}

static void count_at(struct gatherer *gatherer, enum verb verb, struct str path)
{
	AUTO(arena_free) struct arena arena = { 0 };
	struct summary *summary = gatherer->summary;
	const struct moment *moment = &gatherer->moment;
	const struct doing as_first = { .time = moment->doing.time, .pid = moment->process->doer.pid };

	count_overall(summary, verb, moment->doing.time);
	tree_count(&summary->processes, moment->process, verb, &as_first);
	/* It may be from before recordings were masked. */
	if (path.len && !summary->holds_alerts)
		path = mask_text(NULL, path, &arena);
	if (path.len)
		tree_count(&summary->files, file_twig(&summary->files, path), verb, &moment->doing);
	if (moment->destination)
		tree_count(&summary->destinations, moment->destination, verb, &moment->doing);
}

/* One act is refused once, however many rules match it. */
static void count_outcome(struct gatherer *gatherer, enum outcome outcome)
{
	const enum verb verb = outcome == OUTCOME_WOULD_DENY ? VERB_WOULD_REFUSE : VERB_REFUSED;

	if (outcome == OUTCOME_ALLOWED || gatherer->moment.counted & VERB_BIT(verb))
		return;
	gatherer->moment.counted |= VERB_BIT(verb);
	count_at(gatherer, verb, gatherer->moment.effect.path);
}

static void enter_moment(struct gatherer *gatherer, const struct recorded_event *recorded)
{
	struct summary *summary = gatherer->summary;
	struct moment *moment = &gatherer->moment;
	const struct event *event = &recorded->event;
	const struct value *name = &event->lineage[0].texts[TEXT_NAME];

	tree_trim(&summary->files);
	family_trim(&gatherer->family);
	if (tree_trim(&summary->destinations))
		memset(gatherer->attempts, 0, sizeof(gatherer->attempts));
	moment->doing = (struct doing){ .time = event->time, .pid = event->lineage[0].pid };
	if (name->presence == VALUE_PRESENT)
		memcpy(moment->doing.name, name->text.data, MIN(name->text.len, (size_t)DOER_ROOM - 1));
	moment->effect = effect_of(&gatherer->kinds, recorded, gatherer->kills_late);
	buf_cut(&moment->path, 0);
	buf_add_str(&moment->path, moment->effect.path);
	moment->effect.path = buf_str(&moment->path);
	moment->process = family_place(&gatherer->family, event);
	moment->destination =
		moment->effect.has_destination ? destination_twig(&summary->destinations, recorded) : NULL;
	moment->counted = 0;
	tree_touch(moment->process, &moment->doing);
}

static void follow_attempt(struct gatherer *gatherer, const struct event *event)
{
	struct summary *summary = gatherer->summary;
	const struct moment *moment = &gatherer->moment;
	const uint64_t thread =
		event_has(event, FACT_TID) ? event->facts.number[FACT_TID] : moment->doing.pid;
	struct attempt *attempt = &gatherer->attempts[thread % ATTEMPT_SLOTS];

	if (event->kind == EVENT_CONNECT && !moment->effect.ends_attempt && !event->only_enforced) {
		*attempt =
			(struct attempt){ thread,
					  moment->effect.verb == VERB_CONTACTED ? moment->destination : NULL,
					  event->time };
		return;
	}
	if (!moment->effect.ends_attempt || !attempt->destination || attempt->thread != thread ||
	    attempt->destination != moment->destination || !moment->process->own.of[VERB_CONTACTED] ||
	    !moment->destination->own.of[VERB_CONTACTED])
		return;
	attempt->destination = NULL;
	summary->totals.of[VERB_CONTACTED]--;
	timeline_at(&summary->timeline, attempt->time)->verbs.of[VERB_CONTACTED]--;
	tree_take_back(&summary->processes, moment->process, VERB_CONTACTED);
	tree_take_back(&summary->destinations, moment->destination, VERB_CONTACTED);
}

/* A run's first event is of its command, whose parent is picket. */
static void begin(struct gatherer *gatherer, const struct event *first)
{
	struct summary *summary = gatherer->summary;

	timeline_begin(&summary->timeline, first->time);
	if (first->identity->has_launcher && first->lineage_count > 1 && !summary->late_start &&
	    !summary->losses.lost)
		gatherer->family.outsider = first->lineage[1].pid;
}

static void on_event(const struct recorded_event *recorded, void *context)
{
	struct gatherer *gatherer = context;
	struct summary *summary = gatherer->summary;
	const struct effect *effect = &gatherer->moment.effect;

	progress_step(gatherer->progress);
	if (!gatherer->moment.process)
		begin(gatherer, &recorded->event);
	timeline_at(&summary->timeline, recorded->event.time);
	enter_moment(gatherer, recorded);
	if (effect->verb != VERBS)
		count_at(gatherer, effect->verb, effect->path);
	if (effect->new_path.len)
		count_at(gatherer, VERB_WROTE, effect->new_path);
	if (!recorded->of_network)
		follow_attempt(gatherer, &recorded->event);
	count_outcome(gatherer, recorded->fenced ? OUTCOME_DENIED : recorded->outcome);
	if (!summary->levels.count)
		summary->level = recorded->event.level;
	if (!summary->holds_alerts)
		retell_event(&gatherer->reteller, gatherer->header, recorded);
}

static void on_alert(const Feed__Record *record, void *context)
{
	struct gatherer *gatherer = context;
	const struct moment *moment = &gatherer->moment;
	enum outcome outcome = OUTCOME_ALLOWED;

	if (record->kind == FEED__KIND__NOTICE &&
	    (strcmp(record->rule, LEVEL_NEWS) == 0 || strcmp(record->rule, LATE_START_NEWS) == 0))
		return;
	for (enum outcome each = 0; each < OUTCOME_COUNT; each++)
		if (strcmp(record->outcome, outcome_name(each)) == 0)
			outcome = each;
	alert_log_add(&gatherer->summary->alerts, record, &gatherer->family);
	if (!moment->process || record->time != moment->doing.time || !record->n_lineage) {
		count_overall(gatherer->summary, VERB_ALERTED, record->time);
		return;
	}
	count_at(gatherer, VERB_ALERTED, moment->effect.path);
	count_outcome(gatherer, outcome);
}

static void on_retold(const struct alert *alert, const Feed__Record *record, void *context)
{
	(void)alert;
	on_alert(record, context);
}

static void add_level(struct summary *summary, const struct recorded_news *news)
{
	struct level_change change = { .time = news->time, .from = summary->level, .to = news->level };
	const char *cause = NULL;

	for (size_t i = 0; i < NEWS_FIELDS_MOST && news->fields[i].key; i++) {
		if (strcmp(news->fields[i].key, "picket.previous_level") == 0)
			level_find(str_of(news->fields[i].text), &change.from);
		if (strcmp(news->fields[i].key, "picket.cause") == 0)
			cause = news->fields[i].text;
	}
	buf_cut(&summary->last_cause, 0);
	summary->level = news->level;
	timeline_at(&summary->timeline, news->time);
	if (summary->levels.count < LEVELS_MOST - 1) {
		change.cause = kept_text(summary, cause);
		VEC_PUSH(&summary->arena, &summary->levels, change);
		return;
	}
	buf_add_clipped(&summary->last_cause, str_of(cause ?: ""), TEXT_BYTES_MOST);
	change.cause = cause ? buf_str(&summary->last_cause).data : NULL;
	summary->folded_levels += summary->levels.count == LEVELS_MOST;
	summary->levels.count = LEVELS_MOST - 1;
	VEC_PUSH(&summary->arena, &summary->levels, change);
}

/* What a history has dropped is marked as lost just before this news, which says better why. */
static void note_late_start(struct summary *summary, const struct recorded_news *news)
{
	if (summary->late_start)
		return;
	summary->late_start = arena_printf(&summary->arena, "%s.", kept_text(summary, news->text));
	summary->dropped = summary->timeline.slot_ms ? 0 : summary->losses.lost;
}

static void on_news(const struct recorded_news *news, void *context)
{
	struct gatherer *gatherer = context;
	struct summary *summary = gatherer->summary;

	if (strcmp(news->rule, LEVEL_NEWS) == 0)
		add_level(summary, news);
	else if (strcmp(news->rule, LATE_START_NEWS) == 0)
		note_late_start(summary, news);
	else if (!summary->holds_alerts)
		retell_news(&gatherer->reteller, gatherer->header, news);
}

static void on_secret(const struct recorded_secret *secret, void *context)
{
	(void)secret;
	((struct gatherer *)context)->summary->secrets++;
}

static void on_losses(const struct recorded_losses *losses, void *context)
{
	struct summary *summary = ((struct gatherer *)context)->summary;
	struct time_slot *slot = timeline_at(&summary->timeline, losses->time ?: summary->timeline.end);

	add_capped(&summary->losses.lost, losses->lost);
	add_capped(&summary->losses.unjudged, losses->unjudged);
	add_capped(&summary->losses.untracked, losses->untracked);
	add_capped(&summary->losses.skipped, losses->skipped);
	add_capped(&slot->lost, losses->lost);
	add_capped(&slot->lost, losses->unjudged);
	add_capped(&slot->lost, losses->skipped);
}

static void note_gap(struct summary *summary, uint64_t count, const char *one, const char *many,
		     const char *rest)
{
	if (count)
		VEC_PUSH(&summary->arena, &summary->gaps,
			 arena_printf(&summary->arena, "%" PRIu64 " %s %s.", count, count == 1 ? one : many,
				      rest));
}

static void note_gaps(struct summary *summary)
{
	struct arena *arena = &summary->arena;
	const struct recorded_losses *losses = &summary->losses;

	if (summary->reading.err)
		VEC_PUSH(arena, &summary->gaps,
			 arena_printf(arena, "The recording %s. Whatever followed is missing.",
				      reading_problem(&summary->reading, arena)));
	if (summary->late_start)
		VEC_PUSH(arena, &summary->gaps, summary->late_start);
	note_gap(summary, losses->lost - summary->dropped, "event was", "events were",
		 "lost to a full buffer");
	note_gap(summary, losses->unjudged, "event was", "events were", "not judged by the kernel");
	note_gap(summary, losses->untracked, "process", "processes", "could not be tracked");
	note_gap(summary, losses->skipped, "run of picket's programs was", "runs of picket's programs were",
		 "skipped by the kernel, so a denied act may have gone through");
	note_gap(summary, summary->reading.foreign, "entry was", "entries were",
		 "skipped, which only a newer picket knows");
	if (!summary->holds_alerts)
		VEC_PUSH(
			arena, &summary->remarks,
			"This recording does not hold its alerts. Those shown are told from its events, and leave "
			"out alert rules and what Landlock refused; 'picket replay' tries rules on it.");
	if (summary->secrets)
		VEC_PUSH(arena, &summary->remarks,
			 arena_printf(arena, "%" PRIu64 " %s taken out of the command's output.",
				      summary->secrets,
				      summary->secrets == 1 ? "secret was" : "secrets were"));
}

void summary_read(struct summary *summary, int fd, struct progress *progress)
{
	AUTO(arena_free) struct arena arena = { 0 };
	struct gatherer *gatherer = NEW(&arena, struct gatherer);

	gatherer->summary = summary;
	gatherer->progress = progress;
	gatherer->family.tree = &summary->processes;
	gatherer->reteller = (struct alerter){
		.terminal = { .fd = -1 }, .file = { .fd = -1 }, .forward = on_retold, .context = gatherer
	};
	summary->files.bytes_most = FILES_BYTES_MOST;
	summary->processes.bytes_most = PROCESSES_BYTES_MOST;
	summary->destinations.bytes_most = DESTINATIONS_BYTES_MOST;
	summary->reading = recording_read(fd, &(struct recording_visitor){ .on_header = on_header,
									   .on_event = on_event,
									   .on_losses = on_losses,
									   .on_news = on_news,
									   .on_secret = on_secret,
									   .on_alert = on_alert,
									   .context = gatherer });
	timeline_begin(&summary->timeline, gatherer->started);
	note_gaps(summary);
	alerter_close(&gatherer->reteller);
	buf_free(&gatherer->moment.path);
	buf_free(&gatherer->family.name);
}

void summary_free(struct summary *summary)
{
	tree_free(&summary->files);
	tree_free(&summary->processes);
	tree_free(&summary->destinations);
	alert_log_free(&summary->alerts);
	buf_free(&summary->last_cause);
	arena_free(&summary->arena);
}

row_list summary_processes(const struct summary *summary, enum measure measure, size_t most,
			   struct arena *arena)
{
	row_list rows =
		tree_rows(&summary->processes, (struct allowance){ measure, most, .by_time = true }, arena);

	while (rows.count > 2 && rows.items[0].children == 1 && !rows.items[0].folded &&
	       rows.items[1].children && !verbs_in(&rows.items[1].twig->own)) {
		rows.items++;
		rows.count--;
	}
	for (size_t i = rows.count; i--;)
		rows.items[i].depth -= rows.items[0].depth;
	return rows;
}
