/* The last lines of a run: what its command did, by the kernel's counts. */
#pragma once

#include "alert/alert.h"
#include "base/table.h"
#include "cli/receipt_changes.h"
#include "kernel/activity.h"

/* A zeroed struct is empty. */
struct receipt {
	struct arena arena;
	struct activity activity;
	uint64_t calls;
	/* What only an alert tells of: the refusals of Landlock, seccomp and the limits, and audited rules.
	 */
	uint64_t uncounted[OUTCOME_COUNT];
	bool in_report, is_counted;
	struct table by_name;
	VEC(struct refuser *) refusers;
	struct protected_files protected_files; /* as they were at start */
};

/* Takes the counts while the kernel has them: a daemon drops those of a sandbox that has ended. */
void receipt_update(struct receipt *receipt, const struct guard *guard, uint64_t sandbox, bool with_calls);
/* The alerts between these two are about one act. */
void receipt_begin_report(struct receipt *receipt, enum outcome outcome);
void receipt_end_report(struct receipt *receipt);
void receipt_note_alert(struct receipt *receipt, const struct alert *alert);
/* Logs it. */
void receipt_give(struct receipt *receipt, const struct counters *counters, uint64_t lost);
void receipt_free(struct receipt *receipt);
