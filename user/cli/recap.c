#include "cli/recap.h"

#include "base/log.h"
#include "why/refusal.h"

#include <inttypes.h>

static const char *const nouns[RECAP_PARTS] = {
	[RECAP_REFUSALS] = "refusal",
	[RECAP_ALERTS] = "alert",
	[RECAP_NEWS] = "notice",
};

/*
 * Counts one more, and gives a line to fill if it is the first of its kind and finds room. The first stay,
 * since later ones often follow from them, but a flood cannot keep out a graver one.
 */
static struct recap_line *count_line(struct recap_lines *part, struct fingerprint print,
				     enum priority priority)
{
	struct recap_line *slightest = part->lines;

	part->total++;
	for (struct recap_line *line = part->lines; line < part->lines + part->count; line++) {
		if (fingerprint_equal(line->print, print)) {
			line->count++;
			return NULL;
		}
		slightest = line->priority >= slightest->priority ? line : slightest;
	}
	if (part->count == RECAP_LINES_MOST && priority >= slightest->priority)
		return NULL;

	struct recap_line *line = part->count < RECAP_LINES_MOST ? &part->lines[part->count++] : slightest;

	*line = (struct recap_line){ .print = print, .priority = priority, .count = 1 };
	return line;
}

static void note_text(struct recap *recap, enum recap_part part, const char *text, enum priority priority)
{
	struct fingerprint print = { 0 };

	fingerprint_add_text(&print, text);

	struct recap_line *line = count_line(&recap->parts[part], print, priority);

	if (line)
		line->text = arena_printf(&recap->arena, "%s", text);
}

static void note_refusal(struct recap *recap, const struct alert *alert, const Feed__Record *record,
			 const struct masker *masker)
{
	AUTO(refusal_note_free) struct refusal_note note = refusal_note_of(alert, record, masker);
	const char *what = json_text_at(note.facts, "what");
	const char *hint = json_text_at(note.facts, "hint");
	const char *rule = json_text_at(note.facts, "rule");
	struct fingerprint print = { 0 };

	fingerprint_add_text(&print, record->outcome);
	fingerprint_add_text(&print, rule);
	fingerprint_add_text(&print, json_text_at(note.facts, "target"));
	fingerprint_add_text(&print, what);

	struct recap_line *line = count_line(&recap->parts[RECAP_REFUSALS], print, alert->rule->priority);

	if (!line)
		return;

	const char *target = json_text_at(note.facts, "target");

	line->text =
		arena_printf(&recap->arena, "%s%s%s [%s: \"%s\"]", what, strstr(what, target) ? "" : ": ",
			     strstr(what, target) ? "" : target, record->outcome, rule);
	line->hint = *hint ? arena_printf(&recap->arena, "%s", hint) : NULL;
}

/* Without the fields that name the sandbox. */
static const char *sentence_in(const char *message, struct arena *arena)
{
	const char *fields = strstr(message, " | sandbox=");

	return fields ? arena_copy(arena, message, (size_t)(fields - message)) : message;
}

void recap_note_alert(struct recap *recap, const struct alert *alert, const Feed__Record *record,
		      const struct masker *masker)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const enum priority priority = alert->rule->priority;

	if (alert->outcome != OUTCOME_ALLOWED)
		note_refusal(recap, alert, record, masker);
	else if (alert->kind == FEED__KIND__ALERT)
		note_text(recap, RECAP_ALERTS,
			  arena_printf(&arena, "%s alert of \"%s\"", priority_name(priority), record->rule),
			  priority);
	else if (!record_field(record, "picket.widened")) /* The receipt has those anyway. */
		note_text(recap, RECAP_NEWS, sentence_in(record->message, &arena), priority);
}

void recap_note_news(struct recap *recap, const char *text)
{
	note_text(recap, RECAP_NEWS, text, PRIORITY_WARNING);
}

static const char *counted(uint64_t count, const char *before, enum recap_part part, struct arena *arena)
{
	return arena_printf(arena, "%" PRIu64 " %s%s%s", count, before, nouns[part], count == 1 ? "" : "s");
}

void recap_tell(const struct recap *recap)
{
	AUTO(arena_free) struct arena arena = { 0 };

	for (enum recap_part kind = 0; kind < RECAP_PARTS; kind++) {
		const struct recap_lines *part = &recap->parts[kind];
		uint64_t others = part->total;

		for (const struct recap_line *line = part->lines; line < part->lines + part->count; line++) {
			log_line("receipt: %s%s%s%s", line->text,
				 line->count > 1 ? arena_printf(&arena, ", %" PRIu64 " times", line->count)
						 : "",
				 line->hint ? "; to allow it: " : "", line->hint ?: "");
			others -= line->count;
		}
		if (others)
			log_line("receipt: and %s", counted(others, "other ", kind, &arena));
	}
}

const char *recap_sum(const struct recap *recap, struct arena *arena)
{
	const char *sum = NULL;

	for (enum recap_part part = 0; part < RECAP_PARTS; part++)
		if (recap->parts[part].total)
			sum = arena_printf(arena, "%s%s%s", sum ?: "", sum ? ", " : "",
					   counted(recap->parts[part].total, "", part, arena));
	return sum;
}

void recap_free(struct recap *recap)
{
	arena_free(&recap->arena);
	*recap = (struct recap){ 0 };
}
