#include "report/forms.h"

#include "base/escape.h"
#include "lang/level.h"
#include "report/clip.h"
#include "report/family.h"

#include <inttypes.h>

enum {
	ALERTS_MOST = 40,
	PROCESS_LINES = 60,
	CHANGED_LINES = 80,
	OTHER_FILE_LINES = 40,
	DESTINATION_LINES = 40,
	ARGUMENTS_BYTES_MOST = 100,
	COUNTS_COLUMN = 56,
};

static const char *words_for(enum verb verb)
{
	return verb == VERB_WOULD_REFUSE ? "would refuse" : verb == VERB_ALERTED ? "alerts" : verb_name(verb);
}

static const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

static void add_text(struct buf *out, const char *text)
{
	buf_add_printable(out, str_of(text));
}

static void add_shortened(struct buf *out, struct str text)
{
	AUTO(buf_free) struct buf start = { 0 };

	buf_add_clipped(&start, text, ARGUMENTS_BYTES_MOST);
	buf_add_printable(out, buf_str(&start));
}

static void add_seconds(struct buf *out, const struct summary *summary, int64_t time)
{
	const int64_t ms = timeline_ms(&summary->timeline, time);

	buf_printf(out, "%" PRId64 ".%03" PRId64 "s", ms / 1000, ms % 1000);
}

/* The most notable first. */
static void add_verbs(struct buf *out, const struct verb_counts *counts, uint32_t verbs)
{
	const char *between = "";

	for (enum verb verb = VERBS; verb--;) {
		if (!(verbs & VERB_BIT(verb)))
			continue;
		buf_printf(out, "%s%s %" PRIu64, between, words_for(verb), counts->of[verb]);
		between = ", ";
	}
}

static void end_line(struct buf *out, size_t start, const struct verb_counts *counts, uint32_t verbs)
{
	size_t width = 0;

	for (size_t at = start; at < out->len; at++)
		width += (out->data[at] & 0xc0) != 0x80;
	if (verbs & verbs_in(counts))
		buf_printf(out, "%*s", (int)(COUNTS_COLUMN - MIN(width, (size_t)COUNTS_COLUMN - 2)), "");
	add_verbs(out, counts, verbs & verbs_in(counts));
	buf_add_char(out, '\n');
}

static void add_head(struct buf *out, const struct summary *summary, struct arena *arena)
{
	const uint32_t always = VERB_BIT(VERB_READ) | VERB_BIT(VERB_RAN) | VERB_BIT(VERB_CONTACTED) |
				VERB_BIT(VERB_WROTE) | VERB_BIT(VERB_DELETED) | VERB_BIT(VERB_REFUSED);

	add_text(out, arena_printf(arena, "Sandbox %s (%s) on %s, %s backend", summary->name, summary->id,
				   summary->hostname, summary->backend));
	buf_printf(out, "\n%" PRIu64 " event%s in ", summary->reading.events,
		   plural(summary->reading.events));
	add_seconds(out, summary, summary->timeline.end);
	buf_printf(out, " from %.19sZ; last level %s\n",
		   format_time(summary->timeline.start, TIME_RFC3339, arena), level_name(summary->level));
	add_verbs(out, &summary->totals, always | verbs_in(&summary->totals));
	buf_add_text(out,
		     summary->gaps.count ? "\n\nThis report is incomplete:\n" : "\nNo event was lost.\n");
	VEC_EACH(gap, &summary->gaps) {
		buf_add_text(out, "  ");
		add_text(out, *gap);
		buf_add_char(out, '\n');
	}
	VEC_EACH(remark, &summary->remarks)
		buf_printf(out, "%s\n", *remark);
}

static void add_levels(struct buf *out, const struct summary *summary)
{
	if (summary->levels.count)
		buf_add_text(out, "\nLevels\n");
	VEC_EACH(change, &summary->levels) {
		if (summary->folded_levels && change == &summary->levels.items[summary->levels.count - 1])
			buf_printf(out, "  (%" PRIu64 " more folded)\n", summary->folded_levels);
		buf_add_text(out, "  +");
		add_seconds(out, summary, change->time);
		buf_printf(out, " %s to %s%s", level_name(change->from), level_name(change->to),
			   change->cause ? ": " : "");
		add_text(out, change->cause ?: "");
		buf_add_char(out, '\n');
	}
}

static void add_alert(struct buf *out, const struct summary *summary, const struct kept_alert *alert)
{
	buf_add_text(out, "  +");
	add_seconds(out, summary, alert->first);
	buf_add_text(out, " [");
	add_text(out, alert->outcome);
	buf_add_text(out, "] ");
	add_text(out, alert->rule->name);
	if (alert->count > 1)
		buf_printf(out, " (%" PRIu64 " times)", alert->count);
	buf_add_text(out, "\n    ");
	add_text(out, alert->message);
	buf_add_char(out, '\n');
	VEC_EACH(forebear, &alert->chain) {
		buf_printf(out, "    %s %" PRIu32 " ", forebear == alert->chain.items ? "by" : " <",
			   forebear->pid);
		add_shortened(out, str_of(forebear->command));
		buf_add_char(out, '\n');
	}
}

static bool add_alerts(struct buf *out, const struct summary *summary, struct arena *arena)
{
	const struct alert_log *log = &summary->alerts;
	const kept_alert_list alerts = alert_log_choose(log, ALERTS_MOST, SIZE_MAX, arena);
	uint64_t *shown = NEW_ARRAY(arena, uint64_t, log->rules.count);
	uint64_t unnamed = log->count;
	bool folds = false;

	if (log->count)
		buf_add_text(out, "\nAlerts\n");
	VEC_EACH(alert, &alerts) {
		add_alert(out, summary, *alert);
		shown[(*alert)->rule->place] += (*alert)->count;
	}
	VEC_EACH(rule, &log->rules) {
		unnamed -= (*rule)->count;
		if ((*rule)->count == shown[(*rule)->place])
			continue;
		buf_printf(out, "  (%" PRIu64 " more folded: ", (*rule)->count - shown[(*rule)->place]);
		add_text(out, (*rule)->name);
		buf_add_text(out, ")\n");
		folds = true;
	}
	if (unnamed)
		buf_printf(out, "  (%" PRIu64 " more folded, of other rules)\n", unnamed);
	return folds;
}

struct section {
	const char *title;
	row_list rows;
	uint32_t verbs;
	enum {
		OF_FILES,
		OF_PROCESSES,
		OF_DESTINATIONS,
	} subject;
};

/* Gives the row that the line ends with, since a folder that only leads to another shares its line. */
static const struct row *add_name(struct buf *out, const struct section *section, const struct row *row)
{
	AUTO(arena_free) struct arena arena = { 0 };

	if (section->subject == OF_PROCESSES) {
		const struct command command = command_of(row->twig, &arena);

		buf_add_printable(out, command.program);
		buf_add_text(out, command.arguments.len ? " " : "");
		add_shortened(out, command.arguments);
		return row;
	}
	if (section->subject == OF_DESTINATIONS) {
		buf_add_printable(out, row->twig->name);
		return row;
	}
	if (row->depth == 1 && !str_is(row->twig->name, UNKNOWN_NAME))
		buf_add_char(out, '/');
	for (;; row++) {
		buf_add_printable(out, row->twig->name);
		if (row->children || row->folded)
			buf_add_char(out, '/');
		if (row->children != 1 || row->folded || verbs_in(&row->twig->own) & section->verbs)
			return row;
	}
}

/* Tells whether anything was folded. */
static bool add_section(struct buf *out, const struct section *section)
{
	const struct row *rows = section->rows.items;
	int indents[TREE_DEPTH_MOST + 2] = { 0 };
	bool folds = false;

	if (section->rows.count < 2)
		return false;
	buf_printf(out, "\n%s\n", section->title);
	for (const struct row *row = rows + 1; row < rows + section->rows.count; row++) {
		const size_t start = out->len;
		const int indent = indents[row->depth - 1] + 2;

		buf_printf(out, "%*s", indent, "");
		row = add_name(out, section, row);
		indents[row->depth] = indent;
		if (row->folded)
			buf_printf(out, " (%" PRIu64 " %sfolded)", row->folded, row->children ? "more " : "");
		folds |= row->folded > 0;
		end_line(out, start,
			 section->subject == OF_PROCESSES && !row->folded ? &row->twig->own
									  : &row->twig->total,
			 section->verbs);
	}
	if (rows->folded)
		buf_printf(out, "  (%" PRIu64 " more folded)\n", rows->folded);
	return folds || rows->folded;
}

static struct section file_section(const struct summary *summary, const char *title, uint32_t verbs,
				   size_t lines, struct arena *arena)
{
	const struct allowance allowance = { MEASURE_PATH_LINES, lines, .verbs = verbs };

	return (struct section){ title, tree_rows(&summary->files, allowance, arena), verbs, OF_FILES };
}

void report_text(const struct summary *summary, struct buf *out)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const struct allowance of_destinations = { MEASURE_LINES, DESTINATION_LINES, .verbs = VERBS_ALL };
	const struct section sections[] = {
		{ "Processes", summary_processes(summary, MEASURE_LINES, PROCESS_LINES, &arena), VERBS_ALL,
		  OF_PROCESSES },
		{ "Destinations", tree_rows(&summary->destinations, of_destinations, &arena), VERBS_ALL,
		  OF_DESTINATIONS },
		file_section(summary, "Files refused", VERB_BIT(VERB_REFUSED) | VERB_BIT(VERB_WOULD_REFUSE),
			     OTHER_FILE_LINES, &arena),
		file_section(summary, "Files changed", VERBS_CHANGING, CHANGED_LINES, &arena),
		file_section(summary, "Files read", VERB_BIT(VERB_READ), OTHER_FILE_LINES, &arena),
	};

	add_head(out, summary, &arena);
	add_levels(out, summary);

	bool folds = add_alerts(out, summary, &arena);

	for (size_t i = 0; i < ARRAY_SIZE(sections); i++)
		folds |= add_section(out, &sections[i]);
	if (folds)
		buf_add_text(out,
			     "\nThe counts include what was folded. --json and --html name more of it.\n");
}
