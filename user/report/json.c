#include "report/forms.h"

#include "base/json_put.h"
#include "lang/level.h"
#include "lang/ruleset.h"
#include "report/clip.h"
#include "report/family.h"
#include "report/places.h"

struct writing {
	const struct summary *summary;
	struct buf *out;
	struct arena arena;
};

static void put_count(struct buf *out, const char *key, uint64_t count)
{
	put_number(out, key, (int64_t)count);
}

static void put_nonzero(struct buf *out, const char *key, uint64_t count)
{
	if (count)
		put_count(out, key, count);
}

static void put_verbs(struct buf *out, const char *key, const struct verb_counts *counts,
		      void (*put)(struct buf *out, const char *key, uint64_t count))
{
	put_object(out, key);
	for (enum verb verb = 0; verb < VERBS; verb++)
		put(out, verb_name(verb), counts->of[verb]);
	buf_add_char(out, '}');
}

static void put_ms(const struct writing *writing, const char *key, int64_t time)
{
	put_number(writing->out, key, timeline_ms(&writing->summary->timeline, time));
}

static void put_time(struct writing *writing, const char *key, int64_t time)
{
	put_text(writing->out, key, format_time(time, TIME_RFC3339, &writing->arena));
}

static void put_texts(struct buf *out, const char *key, const char *const *texts, size_t count)
{
	put_array(out, key);
	for (size_t i = 0; i < count; i++)
		put_text(out, NULL, texts[i]);
	buf_add_char(out, ']');
}

static void put_head(struct writing *writing)
{
	const struct summary *summary = writing->summary;
	struct buf *out = writing->out;

	put_number(out, "version", REPORT_JSON_VERSION);
	put_object(out, "sandbox");
	put_text(out, "id", summary->id);
	put_text(out, "name", summary->name);
	put_text(out, "hostname", summary->hostname);
	put_text(out, "backend", summary->backend);
	put_text(out, "level", level_name(summary->level));
	put_object(out, "labels");
	VEC_EACH(label, &summary->labels)
		put_text(out, label->key, label->value);
	buf_add_text(out, "}}");
	put_time(writing, "start", summary->timeline.start);
	put_ms(writing, "duration_ms", summary->timeline.end);
	put_count(out, "events", summary->reading.events);
	put_flag(out, "complete", !summary->gaps.count);
	put_texts(out, "gaps", summary->gaps.items, summary->gaps.count);
	put_texts(out, "remarks", summary->remarks.items, summary->remarks.count);
	put_object(out, "losses");
	put_count(out, "lost", summary->losses.lost);
	put_count(out, "unjudged", summary->losses.unjudged);
	put_count(out, "untracked", summary->losses.untracked);
	put_count(out, "skipped", summary->losses.skipped);
	buf_add_char(out, '}');
	put_verbs(out, "totals", &summary->totals, put_count);
	if (!summary->files.has_folded)
		put_verbs(out, "distinct_files", &summary->files.names, put_nonzero);
}

static void put_timeline(struct buf *out, const struct timeline *timeline)
{
	put_object(out, "timeline");
	put_number(out, "slot_ms", timeline->slot_ms);
	put_array(out, "slots");
	for (const struct time_slot *slot = timeline->slots; slot < timeline->slots + timeline->count;
	     slot++) {
		put_object(out, NULL);
		for (enum verb verb = 0; verb < VERBS; verb++)
			put_nonzero(out, verb_name(verb), slot->verbs.of[verb]);
		put_nonzero(out, "lost", slot->lost);
		buf_add_char(out, '}');
	}
	buf_add_text(out, "]}");
}

static void put_levels(struct writing *writing)
{
	struct buf *out = writing->out;

	put_array(out, "levels");
	VEC_EACH(change, &writing->summary->levels) {
		put_object(out, NULL);
		put_time(writing, "time", change->time);
		put_ms(writing, "first_ms", change->time);
		put_text(out, "from", level_name(change->from));
		put_text(out, "to", level_name(change->to));
		put_text(out, "cause", change->cause);
		buf_add_char(out, '}');
	}
	buf_add_char(out, ']');
}

static void put_alert(struct writing *writing, const struct kept_alert *alert)
{
	struct buf *out = writing->out;

	put_object(out, NULL);
	put_text(out, "id", alert->id);
	put_time(writing, "time", alert->first);
	put_ms(writing, "first_ms", alert->first);
	put_ms(writing, "last_ms", alert->last);
	put_count(out, "count", alert->count);
	put_text(out, "rule", alert->rule->name);
	put_text(out, "priority", priority_name(alert->priority));
	put_text(out, "outcome", alert->outcome);
	put_text(out, "message", alert->message);
	put_text(out, "target", alert->target);
	put_text(out, "hint", alert->hint);
	put_array(out, "chain");
	VEC_EACH(forebear, &alert->chain) {
		put_object(out, NULL);
		put_number(out, "pid", forebear->pid);
		put_text(out, "command", forebear->command);
		buf_add_char(out, '}');
	}
	buf_add_text(out, "]}");
}

/* Gives the number of those that are left out. */
static uint64_t put_alerts(struct writing *writing, size_t bytes)
{
	const struct alert_log *log = &writing->summary->alerts;
	const kept_alert_list alerts = alert_log_choose(log, SIZE_MAX, bytes, &writing->arena);
	struct buf *out = writing->out;
	uint64_t left = log->count;

	put_array(out, "rules");
	VEC_EACH(rule, &log->rules) {
		put_object(out, NULL);
		put_text(out, "rule", (*rule)->name);
		put_count(out, "count", (*rule)->count);
		buf_add_char(out, '}');
	}
	buf_add_char(out, ']');
	put_array(out, "alerts");
	VEC_EACH(alert, &alerts) {
		put_alert(writing, *alert);
		left -= (*alert)->count;
	}
	buf_add_char(out, ']');
	return left;
}

static void put_doer(struct buf *out, const struct twig *twig)
{
	if (verbs_in(&twig->own))
		put_text(out, "by", twig->doer.name);
}

static void name_file(struct buf *out, const struct twig *twig)
{
	AUTO(buf_free) struct buf path = { 0 };

	add_path(&path, twig);
	put_str(out, "path", buf_str(&path));
	put_doer(out, twig);
}

static void name_destination(struct buf *out, const struct twig *twig)
{
	put_str(out, "name", twig->name);
	put_doer(out, twig);
}

static void name_process(struct buf *out, const struct twig *twig)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const struct command command = command_of(twig, &arena);

	put_str(out, "program", command.program);
	put_str(out, "arguments", command.arguments);
	put_number(out, "pid", twig->doer.pid);
}

/* Gives the number of names that are left out. */
static uint64_t put_rows(const struct writing *writing, const char *key, row_list rows,
			 void (*put_name)(struct buf *out, const struct twig *twig))
{
	struct buf *out = writing->out;
	uint64_t folded = 0;

	put_array(out, key);
	VEC_EACH(row, &rows) {
		folded += row->folded;
		if (!row->depth)
			continue;
		put_object(out, NULL);
		put_name(out, row->twig);
		put_number(out, "depth", row->depth - 1);
		put_ms(writing, "first_ms", row->twig->first);
		put_ms(writing, "last_ms", row->twig->last);
		put_verbs(out, "own", &row->twig->own, put_nonzero);
		if (row->children || row->folded)
			put_verbs(out, "total", &row->twig->total, put_nonzero);
		put_nonzero(out, "folded", row->folded);
		buf_add_char(out, '}');
	}
	buf_add_char(out, ']');
	return folded;
}

void report_json(const struct summary *summary, size_t bytes, struct buf *out)
{
	struct writing writing = { .summary = summary, .out = out };
	struct arena *arena = &writing.arena;
	const struct allowance of_files = { MEASURE_PATH_BYTES, bytes / 2, .verbs = VERBS_ALL };
	const struct allowance of_destinations = { MEASURE_BYTES, bytes / 20, .verbs = VERBS_ALL };

	buf_add_char(out, '{');
	put_head(&writing);
	put_timeline(out, &summary->timeline);
	put_levels(&writing);

	const uint64_t alerts = put_alerts(&writing, bytes / 4);
	const uint64_t processes =
		put_rows(&writing, "processes", summary_processes(summary, MEASURE_BYTES, bytes / 5, arena),
			 name_process);
	const uint64_t files =
		put_rows(&writing, "files", tree_rows(&summary->files, of_files, arena), name_file);
	const uint64_t destinations =
		put_rows(&writing, "destinations", tree_rows(&summary->destinations, of_destinations, arena),
			 name_destination);

	put_object(out, "folded");
	put_count(out, "alerts", alerts);
	put_count(out, "levels", summary->folded_levels);
	put_count(out, "processes", processes);
	put_count(out, "files", files);
	put_count(out, "destinations", destinations);
	buf_add_text(out, "}}");
	arena_free(arena);
}
