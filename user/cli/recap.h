/* What a run has kept off the terminal, folded and bounded, for its receipt. */
#pragma once

#include "alert/alert.h"
#include "base/fingerprint.h"

enum recap_part {
	RECAP_REFUSALS,
	RECAP_ALERTS, /* of acts that went through */
	RECAP_NEWS,   /* levels, approvals, losses, and picket's other lines */
	RECAP_PARTS,
};

enum {
	RECAP_LINES_MOST = 10, /* of each part */
};

struct recap_line {
	struct fingerprint print;
	const char *text, *hint;
	enum priority priority;
	uint64_t count;
};

/* A zeroed struct is empty. */
struct recap {
	struct arena arena;
	struct recap_lines {
		struct recap_line lines[RECAP_LINES_MOST];
		size_t count;
		uint64_t total; /* with repeats, and those that found no room */
	} parts[RECAP_PARTS];
};

void recap_note_alert(struct recap *recap, const struct alert *alert, const Feed__Record *record,
		      const struct masker *masker);
/* The text must be masked. */
void recap_note_news(struct recap *recap, const char *text);
/* Logs its lines. */
void recap_tell(const struct recap *recap);
/* "2 refusals, 1 notice", or NULL if it is empty. */
const char *recap_sum(const struct recap *recap, struct arena *arena);
void recap_free(struct recap *recap);
