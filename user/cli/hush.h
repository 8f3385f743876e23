/* Keeps picket's lines off a terminal while the command owns it. They go to a log, and to the receipt. */
#pragma once

#include "alert/reports.h"
#include "cli/recap.h"
#include "sandbox/run_log.h"

/* With a zeroed struct every call does nothing. */
struct hush {
	struct run_log log;
	struct recap recap;
	struct alerter *alerter;
	const struct ward *ward;
	bool is_on, is_ending;
	enum level level;
	int64_t next_bell;
};

/*
 * For a run whose stderr is a terminal. Opens the log and says where it is. With `shows_alerts`, or if there
 * can be no log, the lines stay on the terminal.
 */
void hush_prepare(struct hush *hush, struct alerter *alerter, const struct ward *ward, bool shows_alerts,
		  bool is_nested);
/* From the command's start to its end. */
void hush_begin(struct hush *hush);
void hush_end(struct hush *hush);
/* For every alert, repeats too. */
void hush_note(struct hush *hush, const struct alert *alert, const Feed__Record *record);
/* Logs what was kept off, or only how much, and where the log is. */
void hush_tell(const struct hush *hush, bool in_full);
void hush_close(struct hush *hush);
