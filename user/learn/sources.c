#include "learn/sources.h"

#include "base/log.h"
#include "base/progress.h"
#include "compile/backend.h"
#include "lang/ascii.h"
#include "learn/alert_acts.h"
#include "learn/recorded_acts.h"
#include "record/reader.h"

#include <errno.h>
#include <inttypes.h>

#define RECORDING_START '\x89'
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum {
	LINE_BYTES_MOST = 1 << 20,
	CHUNK_BYTES = 64 << 10,
	PROBLEMS_TOLD = 5,
	SANDBOXES_MOST = 1000,
};

struct pass {
	struct study *study;
	struct lesson *lesson;
	const char *name;
	struct arena arena;
	struct progress progress;
	bool has_begun, has_failed;

	const struct recording_header *header;
	struct act_reader acts;
	uint64_t lost;

	uint64_t lines, counts[ALERT_MALFORMED + 1];
	struct table sandboxes;
};

static void warn_of_blind_spots(const struct pass *pass)
{
	const struct judge *judge = &pass->study->learner->judge;

	if (!pass->header->setting)
		lesson_warn_always(
			pass->lesson,
			"%s is from an older picket, or the history of a run: its workspace and home are guessed, and it may lack "
			"names of hosts, and what tracepoint refused",
			pass->name);
	else if (judge->profile.refused & ~judge->setting.baseline)
		lesson_warn_always(
			pass->lesson,
			"%s was recorded without all of the baseline, so it does not show what that "
			"would refuse; record with --mode audit instead",
			pass->name);
}

static void on_header(const struct recording_header *header, void *context)
{
	struct pass *pass = context;

	pass->header = header;
	if (!pass->study->is_backend_given)
		pass->study->learner->tree.is_fenced |=
			strcmp(header->backend, backend_name(BACKEND_TRACEPOINT)) == 0;
}

static void on_event(const struct recorded_event *recorded, void *context)
{
	struct pass *pass = context;

	if (!pass->has_begun) {
		pass->has_begun = true;
		pass->has_failed = learner_begin(pass->study->learner, pass->header, &recorded->event) < 0;
		warn_of_blind_spots(pass);
	}
	progress_step(&pass->progress);
	if (!pass->has_failed)
		act_reader_add(&pass->acts, recorded);
}

static void on_losses(const struct recorded_losses *losses, void *context)
{
	struct pass *pass = context;

	pass->lost += losses->lost + losses->unjudged + losses->skipped + losses->untracked;
}

static void on_news(const struct recorded_news *news, void *context)
{
	const struct pass *pass = context;

	if (strcmp(news->rule, "History incomplete") == 0)
		lesson_warn_always(pass->lesson, "%s lacks the start of the work, so entries may be missing",
				   pass->name);
}

static enum source_result read_recording(struct pass *pass, int fd)
{
	struct learner *learner = pass->study->learner;

	pass->acts.judge = &learner->judge;
	pass->acts.take = learner_take;
	pass->acts.context = learner;

	const struct reading reading = recording_read(fd, &(struct recording_visitor){ .on_header = on_header,
										       .on_event = on_event,
										       .on_losses = on_losses,
										       .on_news = on_news,
										       .context = pass });

	progress_clear(&pass->progress);
	pass->study->events += reading.events;
	if (reading.err && !reading.events)
		log_line("%s %s", pass->name, reading_problem(&reading, &pass->arena));
	if (pass->has_failed || (reading.err && !reading.events))
		return SOURCE_USELESS;
	if (pass->lost)
		lesson_warn_always(pass->lesson, "%s lost %" PRIu64 " event%s, so entries may be missing",
				   pass->name, pass->lost, pass->lost == 1 ? "" : "s");
	if (reading.foreign)
		lesson_warn_always(pass->lesson,
				   "%s has %" PRIu64
				   " entries that only a newer picket knows, so entries may be missing",
				   pass->name, reading.foreign);
	if (reading.err)
		lesson_warn_always(pass->lesson, "%s %s, so entries may be missing", pass->name,
				   reading_problem(&reading, &pass->arena));
	return reading.err ? SOURCE_DAMAGED : SOURCE_WHOLE;
}

static void complain_of_line(struct pass *pass, const char *problem)
{
	if (pass->counts[ALERT_MALFORMED]++ >= PROBLEMS_TOLD)
		return;
	progress_clear(&pass->progress);
	log_line("%s:%" PRIu64 ": %s", pass->name, pass->lines, problem);
}

/* A container's log has picket's own messages between the alerts. */
static void take_line(struct pass *pass, struct str line)
{
	AUTO(arena_free) struct arena arena = { 0 };

	pass->lines++;
	progress_step(&pass->progress);
	if (str_starts(line, str_of(BYTE_ORDER_MARK)))
		line = str_slice(line, strlen(BYTE_ORDER_MARK), line.len);
	if (!str_trim(line).len || str_starts(line, str_of(LOG_PREFIX)))
		return;

	const struct alert_reading reading =
		alert_line_read(line, learner_take, pass->study->learner, &arena);

	if (reading.use == ALERT_MALFORMED)
		complain_of_line(pass, reading.problem);
	else
		pass->counts[reading.use]++;
	if (reading.sandbox && pass->sandboxes.count < SANDBOXES_MOST)
		table_slot(&pass->arena, &pass->sandboxes,
			   (struct str){ reading.sandbox, strnlen(reading.sandbox, NAME_MAX) });
}

/* Stops at a line that is too long, and early in a file that plainly holds no alerts. */
static int read_lines(struct pass *pass, int fd)
{
	AUTO(buf_free) struct buf line = { 0 };
	char *chunk = NEW_ARRAY(&pass->arena, char, CHUNK_BYTES);

	for (ssize_t len; (len = read(fd, chunk, CHUNK_BYTES));) {
		if (len < 0 && errno != EINTR)
			return log_errno(-errno, "cannot read %s", pass->name);
		if (len > 0 && !pass->lines && !line.len && *chunk == RECORDING_START) {
			log_line("%s is a recording, which has to be given as a file", pass->name);
			return -ESPIPE;
		}
		for (struct str rest = { chunk, (size_t)MAX(len, 0) }; rest.len;) {
			const char *end = memchr(rest.data, '\n', rest.len);
			const size_t part = end ? (size_t)(end - rest.data) : rest.len;

			buf_add(&line, rest.data, part);
			rest = str_slice(rest, part + !!end, rest.len);
			if (line.len > LINE_BYTES_MOST) {
				progress_clear(&pass->progress);
				log_line("%s:%" PRIu64 ": the line is longer than %d MiB", pass->name,
					 pass->lines + 1, LINE_BYTES_MOST >> 20);
				return -EFBIG;
			}
			if (!end)
				continue;
			take_line(pass, buf_str(&line));
			buf_cut(&line, 0);
		}
		if (pass->counts[ALERT_MALFORMED] == pass->lines && pass->lines > PROBLEMS_TOLD)
			return 0;
	}
	if (line.len)
		take_line(pass, buf_str(&line));
	return 0;
}

static void warn_of_alerts(const struct pass *pass)
{
	const uint64_t *counts = pass->counts;

	if (!pass->study->is_profile_given)
		lesson_warn_always(
			pass->lesson,
			"alerts only show what their own profile lacks; if that is not agent, name it with --profile");
	if (!counts[ALERT_TAKEN])
		lesson_warn_always(pass->lesson, "%s has no would_deny alert of a profile", pass->name);
	if (pass->sandboxes.count > 1)
		lesson_warn_always(pass->lesson,
				   "%s mixes %zu%s sandboxes, and this allows what any of them did",
				   pass->name, pass->sandboxes.count,
				   pass->sandboxes.count == SANDBOXES_MOST ? " or more" : "");
	if (counts[ALERT_STOPPED])
		lesson_warn_always(pass->lesson,
				   "%s has acts that were refused in earnest (%" PRIu64
				   "), which are not learned",
				   pass->name, counts[ALERT_STOPPED]);
	if (counts[ALERT_LOSS])
		lesson_warn_always(pass->lesson, "%s tells of losses, so entries may be missing", pass->name);
	if (counts[ALERT_MALFORMED])
		lesson_warn_always(pass->lesson,
				   "%s has lines that are no alerts (%" PRIu64 "), so entries may be missing",
				   pass->name, counts[ALERT_MALFORMED]);
}

static enum source_result read_alerts(struct pass *pass, int fd)
{
	const uint64_t *counts = pass->counts;

	if (learner_begin(pass->study->learner, NULL, NULL) < 0 || read_lines(pass, fd) < 0)
		return SOURCE_USELESS;
	progress_clear(&pass->progress);
	if (!(counts[ALERT_TAKEN] + counts[ALERT_OTHER] + counts[ALERT_STOPPED] + counts[ALERT_LOSS])) {
		log_line(
			"%s is %s", pass->name,
			pass->lines
				? "neither a recording nor a file of alerts in Falco's JSON, one to a line, as 'jq -c' writes them"
				: "empty");
		return SOURCE_USELESS;
	}
	pass->study->alerts += counts[ALERT_TAKEN];
	warn_of_alerts(pass);
	return counts[ALERT_MALFORMED] ? SOURCE_DAMAGED : SOURCE_WHOLE;
}

enum source_result study_source(struct study *study, int fd, const char *name)
{
	AUTO(arena_free) struct arena arena = { 0 };
	struct pass *pass = NEW(&arena, struct pass);
	char first = 0;

	pass->study = study;
	pass->lesson = &study->learner->lesson;
	pass->name = name;
	pass->progress = progress_start(arena_printf(&arena, "learning from %s", name), fd);
	study->first_name = study->sources++ ? study->first_name : name;

	const bool is_recording = pread(fd, &first, 1, 0) == 1 && first == RECORDING_START;
	const enum source_result result = is_recording ? read_recording(pass, fd) : read_alerts(pass, fd);

	progress_clear(&pass->progress);
	learner_end(study->learner);
	act_reader_free(&pass->acts);
	arena_free(&pass->arena);
	return result;
}

static void add_count(struct buf *text, uint64_t count, const char *what)
{
	buf_printf(text, "%s%" PRIu64 " %s%s", text->len ? " and " : "", count, what, count == 1 ? "" : "s");
}

const struct lesson *study_finish(struct study *study)
{
	AUTO(buf_free) struct buf text = { 0 };
	struct lesson *lesson = &study->learner->lesson;

	if (study->events || !study->alerts)
		add_count(&text, study->events, "event");
	if (study->alerts)
		add_count(&text, study->alerts, "alert");
	if (study->sources == 1)
		buf_printf(&text, " in %s", study->first_name);
	else
		buf_printf(&text, " in %zu files", study->sources);
	lesson->source =
		arena_printf(&lesson->arena, "%s. Read it before you trust it.", buf_str(&text).data);
	return learner_finish(study->learner);
}
