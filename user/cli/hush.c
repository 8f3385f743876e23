#include "cli/hush.h"

#include "base/escape.h"
#include "base/log.h"
#include "exporters/format.h"
#include "mask/mask.h"
#include "sandbox/clock.h"
#include "why/live_hint.h"

#include <poll.h>

enum {
	BELL_PAUSE_MS = 10000,
};

static void add_own_line(struct hush *hush, const char *text)
{
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO(buf_free) struct buf line = { 0 };

	buf_printf(&line, "%s: " LOG_PREFIX, format_time(wall_nanoseconds(), TIME_OF_DAY, &arena));
	buf_add_printable(&line, str_of(text));
	run_log_add(&hush->log, buf_str(&line));
}

static void take_line(struct str message, void *context)
{
	AUTO(arena_free) struct arena arena = { 0 };
	struct hush *hush = context;
	const char *text = mask_string(hush->alerter->origin.masker, arena_str(&arena, message).data, &arena);

	add_own_line(hush, text);
	if (!hush->is_ending)
		recap_note_news(&hush->recap, text);
}

static void show_alert(const Feed__Record *record, void *context)
{
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO(buf_free) struct buf line = { 0 };
	struct hush *hush = context;
	const char *command = live_hint(hush->ward, record_field_text(record, "picket.hint"), &arena);
	const char *advice =
		command ? arena_printf(&arena, "to allow it without a restart: %s", command) : NULL;

	if (!hush->is_on) {
		alert_file_send(&hush->alerter->terminal, record);
		if (advice)
			log_line("%s", advice);
		return;
	}
	format_text(record, &(struct framing){ 0 }, &line);
	run_log_add(&hush->log, buf_str(&line));
	if (advice)
		add_own_line(hush, advice);
}

void hush_prepare(struct hush *hush, struct alerter *alerter, const struct ward *ward, bool shows_alerts,
		  bool is_nested)
{
	const struct identity *identity = ward->identity;

	hush->alerter = alerter;
	hush->ward = ward;
	alerter->show = show_alert;
	alerter->viewer = hush;
	if (shows_alerts)
		return;

	const int err = run_log_open(&hush->log, identity->launcher, identity->id, is_nested);

	if (err < 0) {
		log_errno(err, "alerts will come on this terminal: cannot make a log in %s", state_folder());
		return;
	}
	log_line("alerts go to %s, and to the receipt", hush->log.path);
	log_line("a bell means that the sandbox waits for you: run 'picket why %s' in another terminal",
		 identity->id);
}

void hush_begin(struct hush *hush)
{
	if (!hush->log.path)
		return;
	hush->is_on = true;
	log_divert(take_line, hush);
}

void hush_end(struct hush *hush)
{
	if (!hush->is_on)
		return;
	hush->is_ending = true;
	repeats_tell(&hush->alerter->repeats);
	repeats_free(&hush->alerter->repeats);
	log_divert(NULL, NULL);
	hush->is_on = false;
}

/* It moves no cursor. A terminal that Ctrl-S has stopped must not hold picket up. */
static void ring(struct hush *hush)
{
	hush->next_bell = monotonic_ms() + BELL_PAUSE_MS;
	if (poll(&(struct pollfd){ .fd = STDERR_FILENO, .events = POLLOUT }, 1, 0) == 1)
		write_all(STDERR_FILENO, str_of("\a"));
}

void hush_note(struct hush *hush, const struct alert *alert, const Feed__Record *record)
{
	if (!hush->is_on)
		return;

	const enum level level = hush->ward->level;
	const bool has_risen = level > hush->level && level != LEVEL_KILLED;

	hush->level = level;
	recap_note_alert(&hush->recap, alert, record, hush->alerter->origin.masker);
	if (has_risen || (record_field(record, "picket.request") && !ms_until(hush->next_bell)))
		ring(hush);
}

void hush_tell(const struct hush *hush, bool in_full)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const struct run_log *log = &hush->log;
	const char *sum = recap_sum(&hush->recap, &arena);

	if (!log->has_lines)
		return;
	/* Then it is all that there is. */
	if (in_full || log->has_lost)
		recap_tell(&hush->recap);
	log_line("%s%s%sthe log is %s%s%s", in_full ? "receipt: " : "", sum ?: "", sum ? "; " : "", log->path,
		 log->has_wrapped ? " and its .1, which have the latest" : "",
		 log->has_lost ? "; some lines could not be written there" : "");
}

void hush_close(struct hush *hush)
{
	hush_end(hush);
	run_log_close(&hush->log);
	recap_free(&hush->recap);
}
